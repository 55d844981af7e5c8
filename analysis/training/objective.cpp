#include "analysis/training/objective.h"

#include <algorithm>

#include <fnmatch.h>

#include <sluice/ops.h>
#include <sluice/summary.h>

#include "analysis/training/batches.h"
#include "analysis/training/labels.h"
#include "core/graph/variable_nodes.h"
#include "core/support/containers.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

/// A wildcard stands only for trainable variables, and so not for batch norm's averages. Any
/// variable of floats can be named in full.
Values variables_like(const Session& session, const std::string& pattern) {
  const Values trainable = session.trainable_variables();
  Values found;
  for (const Node* node : session.graph().nodes()) {
    if (!is_variable(*node) || !is_floating(declared_type(node->output()).dtype)) continue;
    const auto matches = [&](const std::string& name) {
      return name == pattern || (fnmatch(pattern.c_str(), name.c_str(), 0) == 0 &&
                                 std::ranges::count(trainable, node->output()) > 0);
    };
    if (matches(node->name()) || matches(variable_name(*node))) found.push_back(node->output());
  }
  if (found.empty()) throw error("no trainable variable has a name like '{}'", pattern);
  return found;
}

Values variables_to_train(const Graph& graph, const Session& session,
                          const std::vector<std::string>& patterns) {
  Values chosen = patterns.empty() ? session.trainable_variables() : Values();
  for (const std::string& pattern : patterns) {
    for (const Value variable : variables_like(session, pattern)) {
      if (std::ranges::count(chosen, variable) == 0) chosen.push_back(variable);
    }
  }
  if (chosen.empty()) {
    throw Error("the model has no trainable variables")
        .with_fix("use one that is not frozen, or name the variables to train");
  }
  return map_to_vector(chosen, [&](Value own) { return graph.value(own.name()); });
}

/// The shape of the output for one example. A graph seldom declares it, so this runs a batch.
Shape shape_for_an_example(const Session& session, Examples examples,
                           const TrainingOptions& options) {
  examples.rows.erase(labels_name);
  Batches batches(
      examples, [&](const std::string& name) { return session.input(name); }, options.batch_size,
      std::nullopt);
  const Executor executor(session.graph(), options.executor);
  session.initialise(executor);
  const Value output = session.output(options.output);
  const std::vector<Tensor> feeds = batches.feeds_for(0);
  const Tensor result = executor.prepare(batches.inputs(), {output})(feeds)[0];
  const Shape& shape = result.shape();
  if (shape.rank() == 0 || shape[0] != feeds[0].shape()[0]) {
    throw error_at(output.node(), "it is {}, which has no row for each of a batch's {} examples",
                   describe(result), feeds[0].shape()[0]);
  }
  return Shape(std::span(shape.begin() + 1, shape.end()));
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
    if (labels == examples.rows.end() || labels->second.size() == 0)
      throw error("the loss needs an array named '{}'", labels_name);
    const LabelledLoss added = add_loss_against(
        options.loss, output, shape_for_an_example(session_, examples, options), labels->second);
    labels_ = added.labels;
    output = added.losses;
  }
  return cast(mean(output), DType::float64);
}

Value Objective::input(const std::string& name) const {
  return labels_ && name == labels_name ? labels_ : graph_.value(session_.input(name).name());
}

}  // namespace sluice
