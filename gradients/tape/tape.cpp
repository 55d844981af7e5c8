#include "gradients/tape/tape.h"

#include <algorithm>
#include <array>

#include <sluice/distributed.h>

#include "core/graph/function.h"
#include "core/graph/specs.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

/// A longer chain of invariant nodes is saved instead, which bounds the recursion.
constexpr int max_recomputed_depth = 32;
/// The longest chain of cheap ops that is run to spare one history.
constexpr int max_cheap_depth = 4;

/// Tells whether a node takes about as long as a push and a pop of its value would.
bool is_cheap(const Node& node) {
  constexpr auto ops =
      std::to_array<std::string_view>({"Add",          "AddV2",      "Sub",
                                       "Mul",          "Neg",        "Square",
                                       "Maximum",      "Minimum",    "Cast",
                                       "Equal",        "NotEqual",   "Less",
                                       "Greater",      "LessEqual",  "Reshape",
                                       "GreaterEqual", "LogicalAnd", "LogicalOr",
                                       "Pack",         "ExpandDims", "Squeeze",
                                       "LogicalNot",   "Slice",      "StridedSlice",
                                       "Gather",       "GatherV2",   "TensorListGetItem"});
  return std::ranges::count(ops, node.op()) > 0 && is_plain(node.output().dtype()) &&
         std::ranges::none_of(node.inputs(), [](Value input) { return input.type().is_ref; });
}

/// What a measurement gives, if the value's static shape settles that.
std::optional<Tensor> known_measure(const Node& measurement, const PartialShape& shape) {
  const DType dtype = measurement.output().dtype();
  if (measurement.op() == "Rank" && shape.has_rank()) return Tensor(shape.rank());
  if (!shape.is_complete()) return std::nullopt;
  if (measurement.op() == "Shape") return shape_operand(shape).converted(dtype);
  if (measurement.op() == "Size") return Tensor(shape.sizes().element_count()).converted(dtype);
  return std::nullopt;
}

Value origin_within(Value value, const Library& library, int depth);

/// The input that a functional op always returns at a port, if there is one.
Value passed_through(Value output, const Library& library, int depth) {
  if (depth == max_nesting) return {};
  const Node& node = output.node();
  const bool is_loop = role_of(node) == Role::while_;
  const std::vector<FunctionName> callees = callees_of(node);
  Value common;
  for (const FunctionName& name : std::span(callees).subspan(is_loop ? 1 : 0)) {
    const Function& function = find_function(library, name.name);
    const Value result = origin_within(function.results.at(output.port()), library, depth + 1);
    if (role_of(result) != Role::argument) return {};
    const auto position =
        is_loop ? output.port() : std::ranges::find(function.args, result) - function.args.begin();
    const Value input = args_of(node)[position];
    if (function.args[position] != result || (common && common != input)) return {};
    common = input;
  }
  return common;
}

Value origin_within(Value value, const Library& library, int depth) {
  for (;;) {
    value = look_through(value, [](const Node& node) {
      return is_identity_or_switch(node) &&
             node.input(0).type().is_ref == node.output().type().is_ref;
    });
    const Value source =
        is_functional(role_of(value)) ? passed_through(value, library, depth) : Value();
    if (!source || source.type().is_ref != value.type().is_ref) return value;
    value = source;
  }
}

/// A variant may be a list on one side of a branch only, so it is measured where it was used.
Value measured_origin_of(Value value) {
  return value.dtype() == DType::variant ? through_identities(value) : origin_of(value);
}

}  // namespace

bool is_measurement(const Node& node) {
  const std::string& op = node.op();
  return op == "Shape" || op == "Size" || op == "Rank" || op == "VariableShape" ||
         op == "TensorListLength" || op == "TensorListElementShape";
}

Value origin_of(Value value) { return origin_within(value, data_of(value.graph()).library(), 0); }

Value input_returned_as(Value output) {
  return passed_through(output, data_of(output.graph()).library(), 0);
}

Guard Tape::guard_of(Value value) {
  return forward().guard_of(value).value_or(structure_.guard_of(value));
}

Tape::MeasurementKey Tape::key_of(const Node& measurement, Value value) {
  return {value.node().id(), value.port(), measurement.op(), measurement.output().dtype()};
}

Value Tape::apply(const Node& measurement, Value value, GuardedBuilder& builder, Guard guard) {
  return builder.copy(measurement, builder.prefix() + "/" + measurement.op(), {value}, guard)
      .output();
}

Value TopTape::measure(const Node& measurement, Value value) {
  Value& result = measured_[key_of(measurement, value)];
  if (!result) result = apply(measurement, value, builder_, guard_of(value));
  return result;
}

NestedTape::NestedTape(Tape& outer, Structure& structure, int frame, Runs runs)
    : Tape(structure), outer_(outer), runs_(runs) {
  // These may have been saved already, for an earlier gradient.
  for (const Node* node : structure.frames()[frame].nodes) {
    if (!is_measurement(*node)) continue;
    const Value value = measured_origin_of(node->input(0));
    if (structure.firing_guard(*node) != structure.guard_of(value)) continue;
    Value& known = forward_measurements_[key_of(*node, value)];
    if (!known || node->id() < known.node().id()) known = node->output();
  }
}

Value NestedTape::recall(Value value) {
  value = origin_of(value);
  if (const auto known = recalled_.find(value); known != recalled_.end()) return known->second;
  const Value result = recall_anew(value);
  return recalled_[value] = result;
}

Value NestedTape::recall_anew(Value value) {
  if (can_recompute(value.node())) return recompute(value.node()).output(value.port());
  if (const Value outside = outer_value(value)) return bring_in(outer_.recall(outside));
  if (value.dtype() == DType::resource) {
    throw error_at(value.node(),
                   "the gradient needs this variable's handle, which does not come unchanged from "
                   "outside its loop or function")
        .with_fix("keep each handle in one position, or read the variable and pass its value");
  }
  if (step_of_counter(value)) return count_back(value);
  return runs_ == Runs::repeatedly && is_cheap(value.node()) ? defer(value) : save(value);
}

/// What each trip adds to an int32 scalar variable, if that is always the same; or nothing.
Value NestedTape::step_of_counter(Value value) {
  const std::optional<Variable> variable = variable_of(value);
  if (!variable || !knows_trip() || value.dtype() != DType::int32 || value.shape().rank() != 0)
    return {};
  const Node& add = origin_of(variable->next).node();
  if ((add.op() != "AddV2" && add.op() != "Add") || origin_of(add.input(0)) != value) return {};
  const Value step = origin_of(add.input(1));
  return outer_value(step) || role_of(step) == Role::constant ? step : Value();
}

Value NestedTape::count_back(Value counter) {
  const std::string name = backward().prefix() + "/count";
  const Value first = bring_in(outer_.recall(variable_of(counter)->first));
  const Values factors = {trip_being_undone(), recall(step_of_counter(counter))};
  const Value gain = backward().add({"Mul", factors, {}, name + "/gain"}, Guard::always).output();
  return backward().add({"AddV2", {first, gain}, {}, name}, Guard::always).output();
}

/// The sweep goes backwards, so it cannot tell yet whether a value's inputs will be saved too.
Value NestedTape::defer(Value value) {
  deferred_.push_back(value);
  const Attrs attrs = {{"dtype", value.dtype()}, {"shape", value.shape()}};
  const std::string name = backward().prefix() + "/recalled/" + value.node().name();
  const DeviceScope device(backward().graph(), value.node().device());
  const Value stand_in = backward().add({"FakeParam", {}, attrs, name}, guard_of(value)).output();
  data_of(stand_in.graph()).set_type(stand_in, value.type());  // A fake's unknown sizes are 0.
  return stand_in;
}

bool NestedTape::is_at_hand(Value value, int depth) {
  return recalled_.contains(value) || outer_value(value) || can_recompute(value.node()) ||
         step_of_counter(value) || follows_cheaply(value.node(), depth);
}

bool NestedTape::follows_cheaply(const Node& node, int depth) {
  return depth < max_cheap_depth && is_cheap(node) &&
         std::ranges::all_of(node.inputs(),
                             [&](Value input) { return is_at_hand(origin_of(input), depth + 1); });
}

void NestedTape::settle() {
  GraphData& data = data_of(backward().graph());
  while (!deferred_.empty()) {
    const Value value = deferred_.back();
    deferred_.pop_back();
    const Node& node = value.node();
    const Value stand_in = recalled_.at(value);
    if (follows_cheaply(node)) {
      const Values inputs = map_to_vector(node.inputs(), [&](Value x) { return recall(x); });
      data.replace(stand_in.node(), node.op(), inputs, node.attrs());
    } else {
      data.replace(stand_in.node(), "Identity", {save(value)}, {});
    }
    data.set_type(stand_in, value.type());
  }
}

bool NestedTape::can_recompute(const Node& node, int depth) {
  if (role_of(node) == Role::constant) return true;
  if (runs_ == Runs::once || role_of(node) != Role::ordinary || op_of(node).def().stateful ||
      depth == max_recomputed_depth) {
    return false;
  }
  if (const auto known = is_recomputable_.find(&node); known != is_recomputable_.end()) {
    return known->second;
  }
  const bool result = std::ranges::all_of(node.inputs(), [&](Value input) {
    const Value origin = origin_of(input);
    return !input.type().is_ref && (outer_value(origin) || can_recompute(origin.node(), depth + 1));
  });
  return is_recomputable_[&node] = result;
}

const Node& NestedTape::recompute(const Node& node) {
  const Values inputs = map_to_vector(node.inputs(), [&](Value input) { return recall(input); });
  const Node& twin =
      backward().copy(node, backward().prefix() + "/" + node.op(), inputs, guard_of(node.output()));
  for (const Value output : node.outputs()) recalled_[output] = twin.output(output.port());
  return twin;
}

Value NestedTape::measure(const Node& measurement, Value value) {
  value = measured_origin_of(value);
  const MeasurementKey key = key_of(measurement, value);
  if (const auto known = measured_.find(key); known != measured_.end()) return known->second;
  const Value result = measure_anew(measurement, value);
  return measured_[key] = result;
}

Value NestedTape::measure_anew(const Node& measurement, Value value) {
  const Guard guard = guard_of(value);
  if (const std::optional<Tensor> known = known_measure(measurement, value.shape()))
    return backward().constant(*known, backward().prefix() + "/" + measurement.op(), guard);
  const Value origin = origin_of(value);
  if (recalled_.contains(origin) || can_recompute(origin.node())) {
    return apply(measurement, recall(origin), backward(), guard);
  }
  const bool is_in_branch =
      runs_ == Runs::once || backward().local(guard) != backward().local(guard_of(origin));
  const Value outside = outer_value(origin);
  if (outside && !(is_in_branch && value.dtype() == DType::variant)) {
    return bring_in(outer_.measure(measurement, outside));
  }
  Value& result = forward_measurements_[key_of(measurement, value)];
  if (!result) result = apply(measurement, forward().note(value, guard), forward(), guard);
  return recall(result);
}

}  // namespace sluice
