#include <algorithm>
#include <cmath>
#include <map>

#include <sluice/ops.h>
#include <sluice/optimizer.h>
#include <sluice/summary.h>

#include "core/graph/variable_nodes.h"
#include "core/support/errors.h"
#include "gradients/rules/support.h"

namespace sluice {
namespace {

void check_settings(const Optimizer& optimizer) {
  const auto check = [](const char* name, double value, double limit) {
    if (value >= 0 && value < limit) return;
    throw error("the optimiser's {} is {}, which is outside [0, {})", name, value, limit);
  };
  check("learning rate", optimizer.learning_rate, INFINITY);
  check("momentum", optimizer.momentum, 1);
  check("beta1", optimizer.beta1, 1);
  check("beta2", optimizer.beta2, 1);
  check("epsilon", optimizer.epsilon, INFINITY);
  check("norm to clip to", optimizer.clip_norm, INFINITY);
}

struct Slope {
  Value variable, gradient;
};

/// One for each variable, though several nodes may stand for it.
std::vector<Slope> slopes_of(Value loss, const Values& variables, GradientOptions options) {
  for (const Value variable : variables) {
    if (!is_variable(variable.node()) || !is_floating(declared_type(variable).dtype))
      throw error_at(variable.node(), "it is not a variable of floats, and so cannot be trained");
  }
  options.unconnected = Unconnected::absent;
  const Gradients found = gradients({loss}, variables, options);
  std::map<std::string, Slope> by_name;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!found[i]) continue;
    const auto [entry, is_new] =
        by_name.emplace(variable_name(variables[i].node()), Slope{variables[i], found[i]});
    if (!is_new && entry->second.variable != variables[i])
      entry->second.gradient = entry->second.gradient + found[i];
  }
  if (by_name.empty()) throw error_at(loss.node(), "it depends on none of the variables to train");
  return map_to_vector(by_name, [](const auto& entry) { return entry.second; });
}

void clip(std::vector<Slope>& slopes, double limit) {
  const Values squares = map_to_vector(slopes, [](const Slope& slope) {
    return sum(square(rules::cast_to(slope.gradient, DType::float64)));
  });
  const Value scale = limit / maximum(sqrt(sum(stack(squares))), limit);
  for (Slope& slope : slopes)
    slope.gradient = slope.gradient * rules::cast_to(scale, slope.gradient.dtype());
}

class StepBuilder {
 public:
  StepBuilder(Graph& graph, const Optimizer& optimizer) : graph_(graph), optimizer_(optimizer) {}

  OptimizerOps build(Value loss, const std::vector<Slope>& slopes) && {
    // No variable may change until everything has read it.
    Dependencies reads = {loss};
    for (const Slope& slope : slopes) reads.emplace_back(slope.gradient);
    const Node& ready = group(reads, optimizer_.name + "/ready");
    const Variable count(graph_, optimizer_.name + "/steps", std::int64_t{0});
    initializers_.emplace_back(count.initializer());
    steps_ = cast(count.read({count.assign_add(1, {ready})}), DType::float64);
    Dependencies updates = {steps_};
    for (const Slope& slope : slopes) updates.emplace_back(apply(slope, ready));
    return {group(initializers_, optimizer_.name + "/init"),
            group(updates, optimizer_.name + "/update")};
  }

 private:
  const Node& apply(const Slope& slope, const Node& ready) {
    const auto [variable, gradient] = slope;
    const auto number = [&, dtype = gradient.dtype()](double value) {
      return Operand(value).in(graph_, dtype);
    };
    const auto power = [&, dtype = gradient.dtype()](double beta) {
      return rules::cast_to(pow(beta, steps_), dtype);
    };
    const Optimizer& o = optimizer_;
    const Value rate = number(o.learning_rate);
    NodeSpec spec;
    if (o.method == Optimizer::Method::sgd) {
      spec = {"ApplyGradientDescent", {variable, rate, gradient}};
    } else if (o.method == Optimizer::Method::momentum) {
      spec = {"ApplyMomentum",
              {variable, slot(variable, "velocity"), rate, gradient, number(o.momentum)}};
    } else {
      spec = {
          "ApplyAdam",
          {variable, slot(variable, "mean"), slot(variable, "variance"), power(o.beta1),
           power(o.beta2), rate, number(o.beta1), number(o.beta2), number(o.epsilon), gradient}};
    }
    if (!variable.type().is_ref) spec.op.insert(0, "Resource");
    spec.name = fmt::format("{}/{}/update", o.name, variable.node().name());
    spec.after = {ready};
    return graph_.add(std::move(spec));
  }

  /// A variable of the optimiser's own, of the same kind and shape as one that it trains.
  Value slot(Value variable, const char* role) {
    const bool is_ref = variable.type().is_ref;
    const DType dtype = declared_type(variable).dtype;
    const std::string name = fmt::format("{}/{}/{}", optimizer_.name, variable.node().name(), role);
    const Attrs attrs = {{"dtype", dtype}, {"shape", slot_shape(variable)}, {"shared_name", name}};
    const Value own = graph_.add({is_ref ? "VariableV2" : "VarHandleOp", {}, attrs, name}).output();
    const Value now =
        is_ref ? variable : apply_op("ReadVariableOp", {variable}, {{"dtype", dtype}});
    initializers_.emplace_back(graph_.add(
        {is_ref ? "Assign" : "AssignVariableOp", {own, zeros_like(now)}, {}, name + "/init"}));
    return own;
  }

  /// The oldest op declares a scalar for any shape.
  static PartialShape slot_shape(Value variable) {
    return variable.node().op() == "Variable" ? PartialShape() : declared_type(variable).shape;
  }

  Graph& graph_;
  const Optimizer& optimizer_;
  /// The number of this step, from 1.
  Value steps_;
  Dependencies initializers_;
};

}  // namespace

OptimizerOps minimize(Value loss, const std::vector<Value>& variables, const Optimizer& optimizer,
                      const GradientOptions& options) {
  check_settings(optimizer);
  Graph& graph = loss.graph();
  if (graph.find(optimizer.name + "/steps") != nullptr) {
    throw error("the graph already has an optimiser named '{}'", optimizer.name)
        .with_fix("give this one another name");
  }
  std::vector<Slope> slopes = slopes_of(loss, variables, options);
  if (optimizer.clip_norm > 0) clip(slopes, optimizer.clip_norm);
  return StepBuilder(graph, optimizer).build(loss, slopes);
}

}  // namespace sluice
