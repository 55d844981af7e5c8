/// The gradient of an If or a Case is the same op on the same selector. A call is a lone branch.

#include <algorithm>
#include <deque>

#include "control_flow/build/functional_ops.h"
#include "core/support/errors.h"
#include "gradients/functional/function_tape.h"
#include "gradients/rules/algebra.h"
#include "gradients/tape/fakes.h"

namespace sluice {
namespace {

/// What a function saves becomes an output of its caller, which must save that in turn. Lest this
/// be quadratic in the depth of calls and branches, every so many levels pack theirs into tuples.
constexpr std::size_t levels_between_tuples = 8;
constexpr std::size_t most_in_tuple = 64;

/// What the branches of one op share.
struct Branches {
  /// How many saved values go in one Optional; 0 if they leave as they are.
  std::size_t values_per_optional;
  CaptureList captures = {};
  /// The outputs that have been added for saved values, by the kind of value. Branches share them,
  /// so that there are only as many as one branch needs.
  std::map<std::string, std::vector<int>> ports = {};
  /// A value that some branch returns in each.
  Values examples = {};
};

std::string kind_of(const ValueType& type, bool with_shape) {
  return with_shape
             ? fmt::format("{}{} {}{}", type.dtype, type.shape, type.held_dtype, type.held_shape)
             : fmt::format("{} {}", type.dtype, type.held_dtype);
}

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

  /// Makes the forward branch return what it has saved, and stand-ins in the other added outputs.
  void return_saved_values() {
    Function& function = functions().forward;
    for (const Value example : branches_.examples) {
      const auto own = saved_.find(static_cast<int>(function.results.size()));
      function.results.push_back(own != saved_.end() ? own->second : stand_in_for(example));
    }
  }

 private:
  /// An Optional of saved values: the node that makes it, and the one that takes it apart.
  struct Tuple {
    const Node *pack = nullptr, *unpack = nullptr;
  };

  Value stand_in_for(Value example) {
    return branches_.values_per_optional > 0
               ? forward().add({"OptionalNone"}, Guard::always).output()
               : add_fake(forward(), example.type(), Guard::always);
  }

  Value outer_value(Value value) override {
    if (const auto position = position_of_arg(value)) return args_of(node())[*position];
    const auto port = result_ports_.find(value);
    return port == result_ports_.end() ? Value() : node().output(port->second);
  }

  Value save(Value value) override {
    if (branches_.values_per_optional == 0) {
      return arg_for_output(add_result(always_live(value), kind_of(value.type(), true)),
                            value.type());
    }
    if (const auto port = optional_ports_.find(value); port != optional_ports_.end()) {
      return unpack(port->second, value).output();
    }
    // TensorFlow cannot add optionals of bools, so what has no gradient is kept apart.
    const std::string kind = branches_.values_per_optional == 1 ? kind_of(value.type(), false)
                             : is_differentiable(value.dtype()) ? "differentiable"
                                                                : "discrete";
    Tuple& tuple = open_tuples_[kind];
    if (tuple.pack != nullptr && tuple.pack->inputs().size() < branches_.values_per_optional) {
      return add_to(tuple, value);
    }
    tuple.pack = &forward().add({"OptionalFromValue", {always_live(value)}, {}, "saved/optional"},
                                Guard::always);
    tuple.unpack = &unpack(add_result(tuple.pack->output(), kind), value);
    return tuple.unpack->output();
  }

  /// A value from inside a v1 branch may be replaced by a fake of another shape.
  PartialShape saved_shape(Value value) {
    return guard_of(value) == Guard::always ? value.shape() : PartialShape();
  }

  const Node& unpack(int port, Value value) {
    const Attrs attrs = {{"output_types", std::vector{value.dtype()}},
                         {"output_shapes", std::vector{saved_shape(value)}}};
    const Value optional = arg_for_output(port, {DType::variant, Shape{}});
    return backward().add({"OptionalGetValue", {optional}, attrs, "recalled/value"}, Guard::always);
  }

  Value add_to(const Tuple& tuple, Value value) {
    Values packed = inputs_of(*tuple.pack);
    packed.push_back(always_live(value));
    data_of(forward().graph()).redefine(*tuple.pack, std::move(packed), {});

    auto dtypes = tuple.unpack->attr<std::vector<DType>>("output_types");
    auto shapes = tuple.unpack->attr<std::vector<PartialShape>>("output_shapes");
    dtypes.push_back(value.dtype());
    shapes.push_back(saved_shape(value));
    GraphData& data = data_of(backward().graph());
    data.redefine(*tuple.unpack, {tuple.unpack->input(0)},
                  {{"output_types", dtypes}, {"output_shapes", shapes}});
    const Value recalled = tuple.unpack->output(tuple.unpack->output_count() - 1);
    data.set_type(recalled, {value.dtype(), shapes.back()});
    return backward().note(recalled, Guard::always);
  }

  /// Returns the output of the forward op in which the result will leave.
  int add_result(Value result, const std::string& kind) {
    std::vector<int>& ports = branches_.ports[kind];
    const std::size_t index = ports_used_[kind]++;
    if (index == ports.size()) {
      ports.push_back(node().output_count() + static_cast<int>(branches_.examples.size()));
      branches_.examples.push_back(result);
    }
    saved_.emplace(ports[index], result);
    return ports[index];
  }

  Branches& branches_;
  std::unordered_map<Value, int> result_ports_, optional_ports_;
  std::map<std::string, std::size_t> ports_used_;
  std::map<std::string, Tuple> open_tuples_;
  std::map<int, Value> saved_;  // By port.
};

std::size_t values_per_optional(const Differentiation& context, std::size_t branch_count) {
  if (!context.use_optionals) return 0;
  if ((context.open_functions.size() + 1) % levels_between_tuples == 0) return most_in_tuple;
  return branch_count > 1 ? 1 : 0;
}

/// Gives a backward branch its first arguments, and returns the gradients and running sums that
/// they stand for.
Values add_given_args(const FunctionalOp& op, const Mask& chosen, BranchTape& tape) {
  Values given;
  for (int i = 0; i < std::ssize(op.incoming); ++i) {
    if (op.incoming[i]) tape.add_seed(i, given.emplace_back(op.incoming[i]));
  }
  for (int i = 0; i < std::ssize(chosen); ++i) {
    if (chosen[i] && op.running_sums[i])
      tape.add_running_sum(i, given.emplace_back(op.running_sums[i]));
  }
  return given;
}

const Node& add_backward_op(const FunctionalOp& op, const Callees& callees, const Values& given,
                            const Values& captured) {
  const Role role = role_of(op.node);
  Values inputs;
  if (role != Role::call) inputs.push_back(op.tape.recall(op.node.input(0)));
  inputs.insert(inputs.end(), given.begin(), given.end());
  inputs.insert(inputs.end(), captured.begin(), captured.end());

  NodeSpec spec = functional_spec(role, callees, std::move(inputs));
  spec.name = op.name + "/" + spec.op;
  return op.tape.backward().add(std::move(spec), op.guard);
}

}  // namespace

Gradients branch_gradient(Differentiation& context, const FunctionalOp& op) {
  const Mask chosen = intersection(needed_args(context, op), op.active);
  if (chosen == Mask(chosen.size())) return {};

  const std::size_t count = callees_of(op.node).size();
  Branches branches{values_per_optional(context, count)};
  std::deque<FunctionPair> pairs;
  std::deque<BranchTape> tapes;
  Callees forward;
  Callees backward;
  Values given;
  for (std::size_t index = 0; index < count; ++index) {
    FunctionPair& pair = pairs.emplace_back(op.node, index);
    BranchTape& tape = tapes.emplace_back(op, pair, branches);
    given = add_given_args(op, chosen, tape);
    pair.backward.results = tape.differentiate(context, chosen);
    forward.push_back(&pair.forward);
    backward.push_back(&pair.backward);
  }
  for (BranchTape& tape : tapes) tape.return_saved_values();
  if (!branches.examples.empty()) {
    const std::vector<ValueType> types = result_types(forward);
    extend_functional_op(op.node, forward, {},
                         {types.begin() + op.node.output_count(), types.end()});
  }
  const Values captured = branches.captures.resolve(op);
  for (BranchTape& tape : tapes) tape.arrange_args(captured);
  return spread_over(chosen, add_backward_op(op, backward, given, captured).outputs());
}

}  // namespace sluice
