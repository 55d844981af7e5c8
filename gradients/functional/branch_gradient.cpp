/// The gradient of an If or a Case is the same op on the same selector. A call is a lone branch.

#include <algorithm>
#include <deque>

#include "control_flow/function_scope.h"
#include "core/shape_inference.h"
#include "gradients/algebra.h"
#include "gradients/functional/function_tape.h"

namespace sluice {
namespace {

/// A value that one branch returns for the gradient's sake, in a position of its own.
struct Intermediate {
  const Function* branch;
  Value result;
};

/// What the branches of one op share.
struct Branches {
  bool use_optionals;
  CaptureList captures = {};
  std::vector<Intermediate> intermediates = {};
};

class BranchTape final : public FunctionTape {
 public:
  BranchTape(const FunctionalOp& op, FunctionPair& functions, Branches& branches)
      : FunctionTape(op, functions, branches.captures, Runs::once), branches_(branches) {
    int port = 0;
    for (const Value result : functions.forward.results) {
      const Value origin = origin_of(result);
      const bool wraps_one =
          origin.node().op() == "OptionalFromValue" && origin.node().inputs().size() == 1;
      if (wraps_one) optional_ports_.emplace(origin_of(origin.node().input(0)), port);
      result_ports_.emplace(origin, port++);
    }
  }

 private:
  Value outer_value(Value value) override {
    if (const auto position = position_of_arg(value)) return args_of(node())[*position];
    const auto port = result_ports_.find(value);
    return port == result_ports_.end() ? Value() : node().output(port->second);
  }

  Value save(Value value) override {
    if (!branches_.use_optionals)
      return arg_for_output(add_result(always_live(value)), value.type());
    const auto [port, is_new] = optional_ports_.try_emplace(value);
    if (is_new) {
      const NodeSpec wrap{"OptionalFromValue", {always_live(value)}, {}, "saved/optional"};
      port->second = add_result(forward().add(wrap, Guard::always).output());
    }
    // What is never read may not have the value's shape.
    const PartialShape shape = guard_of(value) == Guard::always ? value.shape() : PartialShape();
    const NodeSpec unwrap{
        "OptionalGetValue",
        {arg_for_output(port->second, {DType::variant, Shape{}})},
        {{"output_types", std::vector{value.dtype()}}, {"output_shapes", std::vector{shape}}},
        "recalled/value"};
    return backward().add(unwrap, Guard::always).output();
  }

  int add_result(Value result) {
    branches_.intermediates.push_back({&functions().forward, result});
    return node().output_count() + static_cast<int>(branches_.intermediates.size()) - 1;
  }

  Branches& branches_;
  std::unordered_map<Value, int> result_ports_, optional_ports_;
};

/// Makes each branch return its own intermediates, and stand-ins for those of the others.
void return_intermediates(const Node& node, std::deque<FunctionPair>& pairs,
                          const Branches& branches) {
  std::vector<ValueType> types;
  for (const auto& [owner, result] : branches.intermediates) {
    ValueType& type = types.emplace_back(result.type());
    for (FunctionPair& pair : pairs) {
      Function& function = pair.forward;
      const NodeSpec stand_in =
          branches.use_optionals ? NodeSpec{"OptionalNone"} : fake_of(result.type());
      function.results.push_back(
          &function == owner ? result : data_of(function.body).append(stand_in).output());
      type = generalize(type, function.results.back().type());
    }
  }
  std::vector<FunctionName> callees;
  callees.reserve(pairs.size());
  for (FunctionPair& pair : pairs)
    callees.push_back(data_of(node.graph()).add_function(std::move(pair.forward)));
  extend(node, callees, {}, types);
}

const Node& add_backward_op(const FunctionalOp& op, std::deque<FunctionPair>& pairs,
                            const Values& captured) {
  const Role role = role_of(op.node);
  Values inputs;
  if (role != Role::call) inputs.push_back(op.tape.recall(op.node.input(0)));
  std::copy_if(op.incoming.begin(), op.incoming.end(), std::back_inserter(inputs),
               [](Value gradient) { return static_cast<bool>(gradient); });
  inputs.insert(inputs.end(), captured.begin(), captured.end());

  std::vector<DType> dtypes;
  for (const Value result : pairs.front().backward.results) dtypes.push_back(result.dtype());
  std::vector<FunctionName> callees;
  bool stateful = false;
  for (FunctionPair& pair : pairs) {
    stateful = stateful || is_stateful(pair.backward);
    callees.push_back(data_of(op.node.graph()).add_function(std::move(pair.backward)));
  }
  NodeSpec spec = functional_op(role, callees, stateful);
  spec.inputs = std::move(inputs);
  spec.attrs.set("Tout", std::move(dtypes));
  spec.name = op.name + "/" + spec.op;
  return op.tape.backward().add(std::move(spec), op.guard);
}

}  // namespace

Gradients branch_gradient(Differentiation& context, const FunctionalOp& op) {
  const std::span<const Value> args = args_of(op.node);
  Mask chosen = needed_args(context, op);
  std::vector<ValueType> arg_types;
  for (std::size_t i = 0; i < args.size(); ++i) {
    chosen[i] = chosen[i] && op.active[i];
    arg_types.push_back(args[i].type());
  }
  if (chosen == Mask(args.size())) return {};

  const std::vector<FunctionName> callees = callees_of(op.node);
  Branches branches{context.use_optionals && callees.size() > 1};
  std::deque<FunctionPair> pairs;
  std::deque<BranchTape> tapes;
  for (const FunctionName& callee : callees) {
    FunctionPair& pair = pairs.emplace_back(callee, arg_types, op.node.graph());
    pair.backward.results =
        tapes.emplace_back(op, pair, branches).differentiate(context, op.incoming, chosen);
  }
  if (!branches.intermediates.empty()) return_intermediates(op.node, pairs, branches);
  const Values captured = branches.captures.resolve(op);
  for (BranchTape& tape : tapes) tape.arrange_args(captured);
  return spread_outputs(add_backward_op(op, pairs, captured), 0, chosen);
}

}  // namespace sluice
