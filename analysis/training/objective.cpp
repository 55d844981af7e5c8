#include "analysis/training/objective.h"

#include <algorithm>

#include <fnmatch.h>

#include <sluice/ops.h>
#include <sluice/summary.h>

#include "core/graph/variable_nodes.h"
#include "core/support/containers.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

constexpr const char* labels_name = "labels";

Values variables_like(const Graph& graph, const std::string& pattern) {
  const auto matches = [&](const std::string& name) {
    return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  };
  Values found;
  for (const Node* node : graph.nodes()) {
    if (is_variable(*node) && is_floating(declared_type(node->output()).dtype) &&
        (matches(node->name()) || matches(variable_name(*node))))
      found.push_back(node->output());
  }
  if (found.empty()) throw error("no variable of floats has a name like '{}'", pattern);
  return found;
}

Values variables_to_train(const Graph& graph, const Session& session,
                          const std::vector<std::string>& patterns) {
  Values chosen;
  for (const std::string& pattern : patterns) {
    for (const Value variable : variables_like(graph, pattern)) {
      if (std::ranges::count(chosen, variable) == 0) chosen.push_back(variable);
    }
  }
  if (patterns.empty())
    chosen = map_to_vector(session.trainable_variables(),
                           [&](Value own) { return graph.value(own.name()); });
  if (chosen.empty()) {
    throw Error("the model has no trainable variables")
        .with_fix("use one that is not frozen, or name the variables to train");
  }
  return chosen;
}

/// Reshaping refuses labels that would otherwise be broadcast against the wrong axis.
Value shaped_like(Value labels, Value output) {
  return reshape(cast(labels, output.dtype()), shape_of(output));
}

Value cross_entropy(Value log_probabilities, Value labels) {
  if (!is_integer(labels.dtype()))
    return -sum(shaped_like(labels, log_probabilities) * log_probabilities, {-1});
  const Value classes =
      gather(shape_of(log_probabilities), apply_op("Rank", {log_probabilities}) - 1);
  const Value rows = reshape(log_probabilities, stack({labels.graph().constant(-1), classes}));
  // Unlike OneHot, this refuses a class that does not exist.
  const Value indices = reshape(cast(labels, DType::int32), std::vector{-1});
  return -apply_op("GatherV2", {rows, indices, labels.graph().constant(1)}, {{"batch_dims", 1}});
}

Value loss_against(Loss kind, Value output, Value labels) {
  constexpr double least_probability = 1e-7;  // As in Keras.
  if (kind == Loss::squared_error) return square(output - shaped_like(labels, output));
  if (output.shape()[output.shape().rank() - 1] != 1) {
    return cross_entropy(kind == Loss::cross_entropy ? log(maximum(output, least_probability))
                                                     : apply_op("LogSoftmax", {output}),
                         labels);
  }
  // A lone output is for one class of two.
  const Value is_true = shaped_like(labels, output);
  if (kind == Loss::cross_entropy_of_logits)
    return apply_op("Softplus", {output}) - is_true * output;
  return -(is_true * log(maximum(output, least_probability)) +
           (1 - is_true) * log(maximum(1 - output, least_probability)));
}

}  // namespace

Objective::Objective(const Session& session, const Examples& examples,
                     const TrainingOptions& options)
    : session_(session),
      graph_(session.graph()),
      loss_(add_loss(examples, options)),
      step_(minimize(loss_, variables_to_train(graph_, session, options.variables),
                     options.optimizer, options.gradient)) {}

Value Objective::add_loss(const Examples& examples, const TrainingOptions& options) {
  Value output = graph_.value(session_.output(options.output).name());
  if (!is_floating(output.dtype()))
    throw error_at(output.node(), "it is {}, and a loss needs floats", output.dtype());
  if (options.loss != Loss::own) {
    const auto labels = examples.rows.find(labels_name);
    if (labels == examples.rows.end())
      throw error("the loss needs an array named '{}'", labels_name);
    labels_ = graph_.placeholder(labels_name, labels->second.dtype());
    output = loss_against(options.loss, output, labels_);
  }
  return cast(mean(output), DType::float64);
}

Value Objective::input(const std::string& name) const {
  return labels_ && name == labels_name ? labels_ : graph_.value(session_.input(name).name());
}

}  // namespace sluice
