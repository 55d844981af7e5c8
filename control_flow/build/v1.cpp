#include <sluice/v1.h>

#include "control_flow/build/builders.h"
#include "control_flow/build/loop_variable.h"
#include "core/graph/graph_data.h"
#include "core/graph/specs.h"
#include "core/support/errors.h"

namespace sluice::v1 {
namespace {

const Node& add(const char* op, std::vector<Value> inputs, std::string name) {
  if (inputs.empty()) throw error("a {} was given no inputs", op);
  Graph& graph = inputs.front().graph();
  return graph.add({op, std::move(inputs), {}, std::move(name)});
}

/// Adds nodes to the current scope, under the user's name.
LoopVariable::Emit emit_as(Graph& graph, std::string name) {
  return [&graph, name = std::move(name)](NodeSpec spec) -> const Node& {
    spec.name = name;
    return graph.add(std::move(spec));
  };
}

}  // namespace

Switched switch_on(Value data, Value predicate, std::string name) {
  const Node& node = add("Switch", {data, predicate}, std::move(name));
  return {node.output(0), node.output(1)};
}

Merged merge(std::vector<Value> inputs, std::string name) {
  const Node& node = add("Merge", std::move(inputs), std::move(name));
  return {node.output(0), node.output(1)};
}

Value enter(Value data, const std::string& frame, EnterOptions options) {
  NodeSpec spec = enter_spec(data, frame, options.parallel_iterations, options.is_constant,
                             std::move(options.name));
  return data.graph().add(std::move(spec)).output();
}

Value header(Value entered, std::string name) {
  const Value value =
      LoopVariable(entered, {}, emit_as(entered.graph(), std::move(name))).in_condition();
  data_of(value.graph()).set_type(value, without_shapes(value.type()));
  return value;
}

void next_iteration(Value header, Value next, std::string name) {
  const Node& merge = header.node();
  const LoopVariable variable(merge, {}, emit_as(next.graph(), std::move(name)));
  if (role_of(merge) != Role::merge || merge.inputs().size() != 2 || !variable.is_open()) {
    throw error_at(merge, "it is not a header whose back edge is open")
        .with_fix("make it with v1::header(), and close it once");
  }
  variable.close(next);
}

Value loop_cond(Value predicate, std::string name) {
  return add("LoopCond", {predicate}, std::move(name)).output();
}

Value exit(Value data, std::string name) { return add("Exit", {data}, std::move(name)).output(); }

Value constant(const Tensor& value, Dependency pivot, std::string name) {
  return pivot.node().graph().add(constant_spec(value, std::move(name), {pivot})).output();
}

const Node& control_trigger(Dependencies after, std::string name) {
  if (after.empty()) throw Error("a ControlTrigger was given no nodes to wait for");
  Graph& graph = after.front().node().graph();
  return graph.add({.op = "ControlTrigger", .name = std::move(name), .after = std::move(after)});
}

}  // namespace sluice::v1
