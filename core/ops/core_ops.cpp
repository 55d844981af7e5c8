/// The ops that the executor and the transforms know by their Role.

#include "core/graph/op.h"
#include "core/ops/shape_inference.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

/// Every output is the first input, passed on.
void forwarded(const Node& node, std::span<ValueType> outputs) {
  for (ValueType& output : outputs) {
    const ValueType bare = std::exchange(output, node.input(0).type());
    output.dtype = bare.dtype;
    output.is_ref = bare.is_ref;
  }
}

void merged(const Node& node, std::span<ValueType> outputs) {
  forwarded(node, outputs.first(1));
  for (const Value input : node.inputs()) outputs[0] = generalize(outputs[0], input.type());
  outputs[1].shape = Shape{};
}

PartialShape declared_shape(const Node& node) { return node.attr<PartialShape>("shape"); }

/// A feed must fit the declared shape, but the default is passed on unchecked, as in TensorFlow.
PartialShape declared_or_default_shape(const Node& node) {
  return generalize(declared_shape(node), node.input(0).shape());
}

const Tensor& value_of_constant(const Node& node) {
  const auto& value = node.attr<Tensor>("value");
  if (value.dtype() != node.output().dtype()) {
    throw error("its value is {}, but its dtype is {}", describe(value), node.output().dtype());
  }
  return value;
}

void add_source_ops(OpRegistry& ops) {
  Op::add(ops,
          {.name = "Const",
           .outputs = {"output: dtype"},
           .shape = [](const Node& node) { return value_of_constant(node).shape(); },
           .kernel =
               [](const Node& node) {
                 return [value = value_of_constant(node)](KernelCall& /*call*/) { return value; };
               }},
          Role::constant);
  Op::add(ops,
          {.name = "Placeholder",
           .outputs = {"output: dtype"},
           .defaults = {{"shape", PartialShape()}},
           .shape = declared_shape},
          Role::placeholder);
  Op::add(ops,
          {.name = "PlaceholderWithDefault",
           .inputs = {"input: dtype"},
           .outputs = {"output: dtype"},
           .shape = declared_or_default_shape},
          Role::marker);
  Op::add(ops, {.name = "_Arg", .outputs = {"output: T"}}, Role::argument);
}

/// Adds an op that passes its first input on.
void add_forwarding_op(OpRegistry& ops, OpDef def, Role role) {
  def.shape = forwarded;
  Op::add(ops, std::move(def), role);
}

/// Adds the v1 primitives, for values if `ref` is "" and for reference variables if it is "Ref".
void add_v1_ops(OpRegistry& ops, const std::string& ref) {
  const std::string type = ref.empty() ? "T" : "Ref(T)";
  const std::string data = "data: " + type;
  const std::string output = "output: " + type;
  add_forwarding_op(ops, {ref + "Identity", {"input: " + type}, {output}}, Role::identity);
  add_forwarding_op(
      ops,
      {ref + "Switch", {data, "pred: bool"}, {"output_false: " + type, "output_true: " + type}},
      Role::switch_);
  add_forwarding_op(
      ops, {ref + "Enter", {data}, {output}, {{"is_constant", false}, {"parallel_iterations", 10}}},
      Role::enter);
  add_forwarding_op(ops, {ref + "Exit", {data}, {output}}, Role::exit);
  add_forwarding_op(ops, {ref + "NextIteration", {data}, {output}}, Role::next_iteration);
  Op::add(ops,
          {.name = ref + "Merge",
           .inputs = {ref.empty() ? "inputs: N * T" : "inputs: Ref(N * T)"},
           .outputs = {output, "value_index: int32"},
           .shape = merged},
          Role::merge);
}

/// Adds the functional ops. Sluice makes no difference between the stateless ones and the rest.
void add_functional_ops(OpRegistry& ops, bool stateful) {
  const auto add = [&](OpDef def, Role role) {
    def.stateful = stateful;
    Op::add(ops, std::move(def), role);
  };
  const std::string kind = stateful ? "" : "Stateless";
  add({kind + "If", {"cond: Tcond", "input: Tin..."}, {"output: Tout..."}}, Role::if_);
  add({kind + "Case", {"branch_index: int32", "input: Tin..."}, {"output: Tout..."}}, Role::case_);
  add({kind + "While", {"input: T..."}, {"output: T..."}, {{"parallel_iterations", 10}}},
      Role::while_);
  add({stateful ? "StatefulPartitionedCall" : "PartitionedCall",
       {"args: Tin..."},
       {"output: Tout..."}},
      Role::call);
}

}  // namespace

void add_core_ops(OpRegistry& ops) {
  add_source_ops(ops);
  for (const char* name : {"StopGradient", "PreventGradient", "Snapshot", "GuaranteeConst"}) {
    add_forwarding_op(ops, {name, {"input: T"}, {"output: T"}}, Role::marker);
  }
  Op::add(ops, {.name = "NoOp"}, Role::no_op);

  add_v1_ops(ops, "");
  add_v1_ops(ops, "Ref");
  add_forwarding_op(ops,
                    {"_SwitchN", {"data: T", "output_index: int32"}, {"outputs: num_outs * T"}},
                    Role::switch_);
  add_forwarding_op(ops, {"LoopCond", {"input: bool"}, {"output: bool"}}, Role::loop_cond);
  Op::add(ops, {.name = "ControlTrigger"}, Role::control_trigger);

  add_functional_ops(ops, true);
  add_functional_ops(ops, false);
}

}  // namespace sluice
