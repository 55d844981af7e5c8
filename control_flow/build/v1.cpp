#include <sluice/v1.h>

#include "core/graph/graph_data.h"
#include "core/support/errors.h"

namespace sluice::v1 {
namespace {

const Node& add(const char* op, std::vector<Value> inputs, std::string name, Attrs attrs = {}) {
  if (inputs.empty()) throw error("a {} was given no inputs", op);
  Graph& graph = inputs.front().graph();
  return graph.add({op, std::move(inputs), std::move(attrs), std::move(name)});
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
  return add("Enter", {data}, std::move(options.name),
             {{"frame_name", frame},
              {"is_constant", options.is_constant},
              {"parallel_iterations", options.parallel_iterations}})
      .output();
}

Value header(Value entered, std::string name) {
  // The second input holds the place of the back edge, by which any shape may yet arrive.
  const Value value = merge({entered, entered}, std::move(name)).value;
  data_of(value.graph())
      .set_type(value, {.dtype = value.dtype(), .held_dtype = value.type().held_dtype});
  return value;
}

void next_iteration(Value header, Value next, std::string name) {
  const Node& merge = header.node();
  if (role_of(merge) != Role::merge || merge.inputs().size() != 2 ||
      merge.input(0) != merge.input(1)) {
    throw error_at(merge, "it is not a header whose back edge is open")
        .with_fix("make it with v1::header(), and close it once");
  }
  data_of(merge.graph())
      .set_input(merge, 1, add("NextIteration", {next}, std::move(name)).output());
}

Value loop_cond(Value predicate, std::string name) {
  return add("LoopCond", {predicate}, std::move(name)).output();
}

Value exit(Value data, std::string name) { return add("Exit", {data}, std::move(name)).output(); }

Value constant(const Tensor& value, Dependency pivot, std::string name) {
  return pivot.node()
      .graph()
      .add({"Const", {}, {{"dtype", value.dtype()}, {"value", value}}, std::move(name), {pivot}})
      .output();
}

const Node& control_trigger(Dependencies after, std::string name) {
  if (after.empty()) throw Error("a ControlTrigger was given no nodes to wait for");
  Graph& graph = after.front().node().graph();
  return graph.add({.op = "ControlTrigger", .name = std::move(name), .after = std::move(after)});
}

}  // namespace sluice::v1
