#include "gradients/v1/loop_state.h"

#include <sluice/distributed.h>

#include "core/graph/annotations.h"
#include "core/graph/graph_data.h"
#include "core/support/errors.h"
#include "gradients/rules/algebra.h"
#include "gradients/tape/history.h"
#include "gradients/tape/rule_tracer.h"

namespace sluice {
namespace {

Value header_input(const Node& header, Role role) {
  return header.input(role_of(header.input(0)) == role ? 0 : 1).node().input(0);
}

}  // namespace

Value first_value_of(const Node& header) { return header_input(header, Role::enter); }
Value next_value_of(const Node& header) { return header_input(header, Role::next_iteration); }

LoopState::LoopState(Tape& outer, int frame, const std::string& prefix)
    : NestedTape(outer, outer.structure(), frame, Runs::repeatedly),
      frame_(structure().frames()[frame]),
      loop_(structure().loop(frame).value()),
      body_(structure().guards().with(Guard::always, loop_.goes_on)),
      name_(data_of(outer.backward().graph()).unique_scope_name(prefix + "/" + frame_.name)),
      forward_(FrameBuilder::of_frame(structure(), frame, outer.forward(), name_ + "/forward")),
      backward_(GuardedBuilder(
                    outer.backward().graph(), structure().guards(), name_,
                    [this](Value predicate) { return recall(predicate); }, body_),
                outer.backward(), {name_, frame_.parallel_iterations, loop_.guard, body_}) {
  for (const Node* exit : frame_.exits) exits_.emplace(&exit->input(0).node(), exit);
  for (const Node* node : frame_.nodes) {
    if (!is_loop_switch(structure(), *node) || !is_header_merge(node->input(0).node())) continue;
    const Node*& chosen = switches_[&node->input(0).node()];
    if (chosen == nullptr || exits_.contains(node)) chosen = node;
  }
  build_backward_counter(outer.recall(build_forward_counter()));
}

Value LoopState::build_forward_counter() {
  const std::string name = name_ + "/f_count";
  const Value zero = outer().forward().constant(0, name + "/zero", loop_.guard);
  const FrameBuilder::Variable count = forward_.add_variable(zero, name, zero.type());
  const Node& pivot = forward_.add({"Identity", {count.inside}, {}, name + "/pivot"}, body_);
  forward_.set_pivot(Guard::always, *count.header);
  forward_.set_pivot(body_, pivot);
  const Value one = forward_.constant(1, name + "/one", body_);
  forward_.close(*count.header,
                 forward_.add({"AddV2", {pivot.output(), one}, {}, name + "/up"}, body_).output());
  return forward_.exit(count.leaving, name);
}

void LoopState::build_backward_counter(Value trips) {
  const std::string name = name_ + "/b_count";
  GraphData& data = data_of(backward_.graph());
  const Node& header = backward_.start(trips, name, {DType::int32, Shape{}});
  const Node& zero = data.append(
      {"Const", {}, {{"dtype", DType::int32}, {"value", Tensor(0)}}, name + "/zero", {header}});
  const Node& more = data.append({"Greater", {header.output(), zero.output()}, {}, name + "/more"});
  backward_.set_predicate(
      data.append({"LoopCond", {more.output()}, {}, name_ + "/LoopCond"}).output(), 1);
  const Node& pivot = backward_.add(
      {"Identity", {backward_.route(header, name).inside}, {}, name + "/pivot"}, body_);
  backward_.set_pivot(body_, pivot);
  const Value one = backward_.constant(1, name + "/one", body_);
  backward_.close(
      header, backward_.add({"Sub", {pivot.output(), one}, {}, name + "/down"}, body_).output());
}

// Forward values.

Value LoopState::outer_value(Value value) {
  const Node& node = value.node();
  if (is_constant_enter(node)) return node.input(0);
  const bool never_changes = is_header_merge(node) && origin_of(next_value_of(node)) == value;
  return never_changes ? first_value_of(node) : Value();
}

Value LoopState::bring_in(Value outer) {
  Value& inner = brought_in_[outer];
  if (!inner) inner = backward_.add_constant(outer);
  return inner;
}

Value LoopState::save(Value value) {
  const std::string name = name_ + "/history";
  const Guard guard = backward_.local(guard_of(value));

  const Value empty = new_history(outer().forward(), value.type(), name, loop_.guard);
  const FrameBuilder::Variable filling = forward_.add_variable(empty, name, empty.type());
  const auto push = [&](Value list) { return push_history(forward_, list, value, name, guard); };
  forward_.close(*filling.header, forward_.update({filling.inside, body_}, guard, name, push));
  const Value full = outer().recall(forward_.exit(filling.leaving, name));

  const std::string back_name = name_ + "/b_history";
  const FrameBuilder::Variable draining = backward_.add_variable(full, back_name, empty.type());
  Popped popped;
  const auto pop = [&](Value list) {
    return (popped = pop_history(backward_, list, value.type(), back_name, guard)).rest;
  };
  backward_.close(*draining.header,
                  backward_.update({draining.inside, body_}, guard, back_name, pop));
  return popped.value;
}

// Loop variables.

/// Pruning may have left a variable without a Switch, or without an Exit.
const Node& LoopState::switch_of(const Node& header) {
  const Node*& found = switches_[&header];
  if (found == nullptr) found = &forward_.route(header, name_ + "/forward").inside.node();
  return *found;
}

Value LoopState::last_value(const Node& header) {
  const Node& ports = switch_of(header);
  if (const auto exit = exits_.find(&ports); exit != exits_.end()) return exit->second->output();
  return forward_.exit(ports.output(1 - loop_.goes_on.side), name_ + "/forward");
}

LoopState::SwitchGradients LoopState::visit_switch_from_exit(const Node& header,
                                                             GradientLayout layout,
                                                             Value gradient) {
  const std::string name = name_ + "/b_switch";
  const Value variable = header.output();
  if (!gradient) {
    const bool keeps_shape =
        (is_floating(variable.dtype()) && variable.shape().is_complete()) || outer_value(variable);
    gradient = zeros_for(outer(), keeps_shape ? first_value_of(header) : last_value(header), layout,
                         loop_.guard, name);
  }
  const FrameBuilder::Variable b_switch =
      backward_.add_variable(gradient, name, type_of_gradient(variable, gradient));
  switch_map_[&switch_of(header)] = b_switch.header;
  annotate(*b_switch.header, forward_switch_annotation, switch_of(header).name());
  return {b_switch.inside, backward_.exit(b_switch.leaving, b_switch.header->name())};
}

void LoopState::visit_switch_from_body(const Node& header, Value gradient) {
  backward_.close(*switch_map_.at(&switch_of(header)), gradient);
}

void LoopState::post_process() {
  for (const auto& [forward_switch, b_switch] : switch_map_) {
    if (!FrameBuilder::is_open(*b_switch)) continue;
    // Nothing in the body depends on this variable, whose shape may differ in each iteration.
    const Value variable = forward_switch->input(0);
    const DeviceScope device(variable.graph(), variable.node().device());
    const GradientLayout layout = layout_of(b_switch->output(), variable);
    backward_.close(*b_switch,
                    zeros_for(*this, variable, layout, body_, b_switch->name() + "/zeros"));
  }
}

LoopState::Accumulator LoopState::open_accumulator(const Node& enter, Value start) {
  const FrameBuilder::Variable sum =
      backward_.add_variable(start, name_ + "/b_acc", type_of_gradient(enter.output(), start));
  accumulators_[&enter] = sum.header;
  return {sum.inside, backward_.exit(sum.leaving, sum.header->name())};
}

Value LoopState::zeros_for_accumulator(const Node& enter, GradientLayout layout) {
  return zeros_for(outer(), enter.input(0), layout, loop_.guard, name_ + "/b_acc");
}

Value LoopState::accumulate(const Node& enter, Value gradient) {
  if (const auto open = accumulators_.find(&enter); open != accumulators_.end()) {
    backward_.close(*open->second, gradient);
    return {};
  }
  const GradientLayout layout = layout_of(gradient, enter.output());
  const Accumulator sum = open_accumulator(enter, zeros_for_accumulator(enter, layout));
  const Node& header = *accumulators_.at(&enter);
  backward_.close(
      header, sum_of(*this, enter.output(), layout, {sum.so_far, gradient}, body_, header.name()));
  return sum.total;
}

}  // namespace sluice
