#include "gradients/v1/loop_state.h"

#include <sluice/distributed.h>

#include "core/graph/annotations.h"
#include "core/graph/specs.h"
#include "core/support/errors.h"
#include "gradients/tape/history.h"
#include "gradients/tape/rule_tracer.h"

namespace sluice {
namespace {

using Piece = ConstructionStep::Kind;

Value header_input(const Node& header, Role role) {
  return header.input(role_of(header.input(0)) == role ? 0 : 1).node().input(0);
}

/// What a loop variable starts from, outside the loop; and what the body gives it.
Value first_value_of(const Node& header) { return header_input(header, Role::enter); }
Value next_value_of(const Node& header) { return header_input(header, Role::next_iteration); }

/// A counter is live in every trip, so it is also the pivot that keeps nodes without inputs, such
/// as constants, in the body. Returns its value there.
Value make_pivot(FrameBuilder& loop, const LoopVariable& count, const std::string& name) {
  const Node& pivot = loop.add(pivot_spec(count.in_body(), name + "/pivot"), loop.body());
  loop.set_pivot(loop.body(), pivot);
  return pivot.output();
}

Value step_by_one(FrameBuilder& loop, Value count, const char* op, const std::string& name,
                  const char* step_name) {
  const Value one = loop.constant(1, name + "/one", loop.body());
  return loop.add({op, {count, one}, {}, name + step_name}, loop.body()).output();
}

}  // namespace

// 1. The gradient state manager.

GradientStateManager::GradientStateManager(Tape& root, Adjoints& adjoints, Differentiation& context)
    : root_(root),
      adjoints_(adjoints),
      frames_(root.structure().frames()),
      context_(context),
      loops_(frames_.size()) {}

void GradientStateManager::visit_exit(const Node& exit) {
  const int index = frames_.frame_of(exit);
  const Frame& frame = frames_[index];
  // One variable can feed another, so the backward loop needs the gradients of all the Exits. The
  // sweep goes backwards, so they are complete when it comes to the first.
  if (&exit != frame.exits.front()) return;
  LoopState::ExitGradients gradients;
  for (const Node* each : frame.exits) {
    if (!adjoints_.is_active(each->input(0))) continue;
    if (const Value gradient = adjoints_.incoming(each->output()))
      gradients.emplace_back(each, gradient);
    context_.log.note({Piece::sum, each});
  }
  if (gradients.empty()) return;
  if (!root_.structure().loop(index)) {
    throw error("a gradient comes to frame '{}', which is not a while loop", frame.name)
        .with_fix(
            "put its NextIterations on one side of one predicate, and its Exits on the other");
  }
  const int snapshots = context_.snapshots.for_loop(context_.path + frame.name);
  loops_[index] =
      std::make_unique<LoopState>(tape(frame.parent), index, adjoints_, context_, snapshots);
  loops_[index]->start_backward_loop(gradients);
}

void GradientStateManager::visit_header(const Node& header, Value gradient) {
  loops_[frames_.frame_of(header)]->close_b_switch(header, gradient);
}

void GradientStateManager::visit_constant_enter(const Node& enter, Value gradient) {
  loops_[frames_.output_frame_of(enter)]->accumulate(enter, gradient);
  context_.log.note({Piece::b_acc, &enter});
}

void GradientStateManager::post_process() {
  // An inner loop may yet ask the one around it to save something.
  for (auto loop = loops_.rbegin(); loop != loops_.rend(); ++loop) {
    if (*loop) (*loop)->post_process();
  }
}

// 2. The forward and backward counters.

LoopState::LoopState(Tape& outer, int frame, Adjoints& adjoints, Differentiation& context,
                     int snapshots)
    : NestedTape(outer, outer.structure(), frame, Runs::repeatedly),
      adjoints_(adjoints),
      log_(context.log),
      frame_(structure().frames()[frame]),
      loop_(structure().loop(frame).value()),
      body_(structure().guards().with(Guard::always, loop_.goes_on)),
      name_(
          data_of(outer.backward().graph()).unique_scope_name(context.prefix + "/" + frame_.name)),
      forward_(FrameBuilder::of_frame(structure(), frame, outer.forward(), name_ + "/forward")),
      // A backward branch tests the predicate as it was in the matching forward iteration.
      backward_(GuardedBuilder(
                    outer.backward().graph(), structure().guards(), name_,
                    [this](Value predicate) { return recall(predicate); }, body_),
                outer.backward(), {name_, frame_.parallel_iterations, loop_.guard, body_}),
      snapshot_count_(snapshots) {
  for (const Node* exit : frame_.exits) exits_.emplace(&exit->input(0).node(), exit);
  for (const Node* node : frame_.nodes) {
    if (!is_loop_switch(structure(), *node) || !is_header_merge(node->input(0).node())) continue;
    const Node*& chosen = switches_[&node->input(0).node()];
    if (chosen == nullptr || exits_.contains(node)) chosen = node;
  }
  for (const Node* header : frame_.headers) {
    if (const Node* push = push_between(header->output(), next_value_of(*header)))
      histories_.emplace(origin_of(push->input(1)), header);
    if (is_only_popped(header->output(), next_value_of(*header))) snapshot_count_ = 0;
  }
  // For an inner loop, recall() saves the number of trips in each iteration of the outer one.
  build_backward_counter(outer.recall(build_forward_counter()));
}

/// Adds `f_count` to the forward loop, and returns its final value: the number of trips.
Value LoopState::build_forward_counter() {
  const std::string name = name_ + "/f_count";
  const Value zero = outer().forward().constant(0, name + "/zero", loop_.guard);
  const LoopVariable f_count = forward_.add_variable(zero, name, zero.type());
  forward_.set_pivot(Guard::always, f_count.header());
  trip_ = make_pivot(forward_, f_count, name);
  f_count.close(step_by_one(forward_, trip_, "AddV2", name, "/up"));
  const Value trips = f_count.exit();
  log_.note({Piece::forward_counter, frame_.exits.front(), &f_count.header()});
  return trips;
}

/// Starts a loop as `for (count = first; count > 0;)`. Returns the count, and its value in the
/// body.
std::pair<LoopVariable, Value> LoopState::count_down(FrameBuilder& loop, Value first,
                                                     const std::string& name) {
  GraphData& data = data_of(loop.graph());
  LoopVariable count = loop.start_variable(first, name, {DType::int32, Shape{}});
  const Value zero = data.append(constant_spec(0, name + "/zero", {count.header()})).output();
  const Value more =
      data.append({"Greater", {count.in_condition(), zero}, {}, name + "/more"}).output();
  const Value goes_on = data.append({"LoopCond", {more}, {}, loop.prefix() + "/LoopCond"}).output();
  loop.set_predicate(goes_on, 1);
  count.add_switch(goes_on);
  return {count, make_pivot(loop, count, name)};
}

/// The backward loop is `for (b_count = trips; b_count > 0; --b_count)`.
void LoopState::build_backward_counter(Value trips) {
  const std::string name = name_ + "/b_count";
  const auto [b_count, in_body] = count_down(backward_, trips, name);
  b_count.close(step_by_one(backward_, in_body, "Sub", name, "/down"));
  b_count_ = b_count;
  log_.note({Piece::backward_counter, frame_.exits.front(), &b_count.header()});
}

// 3. The b_switch merges and the switch map.

void LoopState::start_backward_loop(const ExitGradients& gradients) {
  std::unordered_map<const Node*, Values> by_header;
  for (const auto& [exit, gradient] : gradients) {
    const Node& origin = origin_of(exit->input(0)).node();
    if (is_header_merge(origin)) {
      by_header[&origin].push_back(gradient);
    } else if (is_constant_enter(origin)) {
      // The Exit gives a loop constant back unchanged, so its gradient bypasses the loop.
      adjoints_.add(origin.input(0), {gradient, loop_.guard});
    } else {
      throw error_at(*exit,
                     "a gradient comes to it, but it gives '{}', which is not a loop variable",
                     origin.name())
          .with_fix("let the variables leave the loop, and compute it from them afterwards");
    }
  }
  // A variable needs a b_switch even if its Exit has no gradient, since it may feed one that has.
  for (const Node* header : frame_.headers) {
    if (adjoints_.is_active(header->output())) open_b_switch(*header, by_header[header]);
  }
  for (const Node* enter : frame_.enters) {
    if (is_constant_enter(*enter) && adjoints_.needs_running_sum(enter->output()))
      start_running_sum(*enter);
  }
}

/// The first half of a Switch's gradient, built when the sweep is at the loop's Exits. The b_switch
/// starts as the gradient of the variable's last value. In the backward body it is that of the
/// variable's next value, from which the sweep goes on; and when it exits, it is that of the first
/// value.
void LoopState::open_b_switch(const Node& header, const Values& exit_gradients) {
  const Value variable = header.output();
  const Value start = exit_gradients.empty()
                          ? zeros_like_last_value(header)
                          : sum_of(outer(), variable, adjoints_.layout(variable), exit_gradients,
                                   loop_.guard, adjoints_.name_for(header));
  const LoopVariable b_switch =
      backward_.add_variable(start, name_ + "/b_switch", type_of_gradient(variable, start));
  switch_map_.emplace(&switch_of(header), b_switch);
  annotate(b_switch.header(), forward_switch_annotation, switch_of(header).name());
  const Value at_exit = exit_of(b_switch);

  const Value next = next_value_of(header);
  const Guarded in_body{b_switch.in_body(), body_};
  if (adjoints_.is_copy_of(next, variable) && adjoints_.needs_running_sum(variable)) {
    // The body only slices the variable, so it adds to the gradient in place. See slices.h.
    adjoints_.start_running_sum(variable, in_body);
  } else if (adjoints_.is_table(variable) && outer_value(variable)) {
    // The rows so far skip the body, since a sum of rows is cheapest if they are its first term.
    adjoints_.add(variable, in_body);
  } else {
    adjoints_.add(next, in_body);
  }
  adjoints_.add(first_value_of(header), {at_exit, loop_.guard});
  log_.note({Piece::b_switch, &switch_of(header), &b_switch.header()});
}

Value LoopState::exit_of(const LoopVariable& variable) {
  const Value last = variable.exit(variable.header().name());
  b_results_.emplace_back(variable, &last.node());
  return last;
}

/// The gradient of a last value that nothing uses. If the variable may change its shape, that takes
/// the value itself.
Value LoopState::zeros_like_last_value(const Node& header) {
  const Value variable = header.output();
  const bool keeps_shape =
      (is_floating(variable.dtype()) && variable.shape().is_complete()) || outer_value(variable);
  const Value model = keeps_shape ? first_value_of(header) : last_value_of(header);
  return zeros_for(outer(), model, adjoints_.layout(variable), loop_.guard, name_ + "/b_switch");
}

/// A graph that was cut down to what its outputs need may lack the Exit, which is then added.
Value LoopState::last_value_of(const Node& header) {
  const Node& ports = switch_of(header);
  const Node*& exit = exits_[&ports];
  if (exit == nullptr) exit = &forward_.existing_variable(header, &ports).exit().node();
  return exit->output();
}

/// A variable's Switch, which is likewise added if it is missing.
const Node& LoopState::switch_of(const Node& header) {
  const Node*& found = switches_[&header];
  if (found == nullptr) found = &forward_.existing_variable(header, nullptr).in_body().node();
  return *found;
}

// 4. The history. A rule gets a forward value by NestedTape::recall(), which calls these.

/// A value that is the same in every iteration needs no history. In the example, x.
Value LoopState::outer_value(Value value) {
  const Node& node = value.node();
  if (is_constant_enter(node)) return node.input(0);
  const bool never_changes = is_header_merge(node) && origin_of(next_value_of(node)) == value;
  return never_changes ? first_value_of(node) : Value();
}

std::optional<NestedTape::Variable> LoopState::variable_of(Value value) {
  if (!is_header_merge(value.node()) || value.port() != 0) return std::nullopt;
  return Variable{first_value_of(value.node()), next_value_of(value.node())};
}

/// What never changes enters the backward loop as a loop constant.
Value LoopState::bring_in(Value outer) {
  Value& inner = backward_constants_[outer];
  if (inner) return inner;
  inner = backward_.add_constant(outer);
  b_constants_.push_back(&inner.node());
  return inner;
}

/// That is b_count - 1, from which a counter of the forward loop can be worked out.
Value LoopState::trip_being_undone() { return next_value_of(b_count_->header()); }

/// Any other value is pushed on a list, which is one more variable of each loop. In the example, v.
/// If the value is in a branch, update() pushes and pops only in the iterations that take that
/// branch.
Value LoopState::save(Value value) {
  const std::size_t first_new = value.graph().nodes().size();
  const Guard guard = backward_.local(guard_of(value));
  const std::string b_name = name_ + "/b_history";
  const Value history = snapshot_count_ > 0
                            ? new_history(outer().backward(), value.type(), b_name, loop_.guard)
                            : outer().recall(history_of(value, guard));
  const LoopVariable b_history = backward_.add_variable(history, b_name, history.type());
  if (snapshot_count_ > 0) unfilled_.push_back({value, b_history});
  Popped popped;
  const auto pop = [&](Value list) {
    popped = pop_history(backward_, list, value.type(), b_name, guard);
    return popped.rest;
  };
  b_history.close(backward_.update({b_history.in_body(), body_}, guard, b_name, pop));
  log_.note({Piece::history, &value.node(), &b_history.header()}, first_new);
  return popped.value;
}

/// The list as the forward loop leaves it. An earlier gradient of the loop may have made one.
Value LoopState::history_of(Value value, Guard guard) {
  if (const auto kept = histories_.find(value); kept != histories_.end() && guard == body_)
    return last_value_of(*kept->second);
  const std::string name = name_ + "/history";
  const Value empty = new_history(outer().forward(), value.type(), name, loop_.guard);
  const LoopVariable history = forward_.add_variable(empty, name, empty.type());
  const auto push = [&](Value list) { return push_history(forward_, list, value, name, guard); };
  history.close(forward_.update({history.in_body(), body_}, guard, name, push));
  return history.exit();
}

// 5. Closing a b_switch.

/// The second half, built when the sweep has come through the body to the header. The variable's
/// gradient at the start of this trip is that of its next value in the trip before, which the
/// backward loop does next.
void LoopState::close_b_switch(const Node& header, Value gradient) {
  const LoopVariable& b_switch = switch_map_.at(&switch_of(header));
  b_switch.close(gradient);
  log_.note({Piece::back_edge, &header, &b_switch.header()});
}

// 6. The b_acc accumulators.

/// Every trip uses a loop constant, so its gradient is the sum of `gradient` over all of them.
void LoopState::accumulate(const Node& enter, Value gradient) {
  const DeviceScope with_its_term(enter.graph(), gradient.node().device());
  // If start_running_sum() has opened the b_acc, the gradient includes the sum so far.
  if (const auto open = b_accs_.find(&enter); open != b_accs_.end())
    return open->second.close(gradient);
  const GradientLayout layout = layout_of(gradient, enter.output());
  const Value total = open_b_acc(enter, zeros_for_b_acc(enter, layout));
  const LoopVariable& b_acc = b_accs_.at(&enter);
  b_acc.close(sum_of(*this, enter.output(), layout, {b_acc.in_body(), gradient}, body_,
                     b_acc.header().name()));
  adjoints_.add(enter.input(0), {total, loop_.guard});
}

/// Adds a b_acc, with its back edge open, and returns its final value.
Value LoopState::open_b_acc(const Node& enter, Value start) {
  const LoopVariable b_acc =
      backward_.add_variable(start, name_ + "/b_acc", type_of_gradient(enter.output(), start));
  b_accs_.emplace(&enter, b_acc);
  return exit_of(b_acc);
}

Value LoopState::zeros_for_b_acc(const Node& enter, GradientLayout layout) {
  return zeros_for(outer(), enter.input(0), layout, loop_.guard, name_ + "/b_acc");
}

/// For a constant that the body slices, as in x[i], the b_acc is opened before the body is visited,
/// so that each slice's gradient can be added to it in place. It goes on from the running sum of
/// the frame around, if there is one; but that can go through a loop only once, and a value may
/// have several Enters.
void LoopState::start_running_sum(const Node& enter) {
  const auto through_loop = [&](Value start) {
    const Value total = open_b_acc(enter, start);
    adjoints_.start_running_sum(enter.output(), {b_accs_.at(&enter).in_body(), body_});
    return total;
  };
  Guarded* sum = adjoints_.running_sum_for(enter.input(0));
  if (sum != nullptr && outer_sums_.insert(sum).second) {
    sum->value =
        outer().backward().update(*sum, loop_.guard, adjoints_.name_for(enter), through_loop);
  } else {
    const Value total = through_loop(zeros_for_b_acc(enter, GradientLayout::dense));
    adjoints_.add(enter.input(0), {total, loop_.guard});
  }
  log_.note({Piece::running_sum, &enter, &b_accs_.at(&enter).header()});
}

// 7. Post-processing.

/// If the body overwrites a variable without reading it, no gradient comes to its header, and
/// nothing closes its b_switch. The gradient of each earlier value is then zeros, of the shape that
/// it had in that iteration.
void LoopState::post_process() {
  for (const auto& [forward_switch, b_switch] : switch_map_) {
    if (!b_switch.is_open()) continue;
    const Value variable = forward_switch->input(0);
    const DeviceScope device(variable.graph(), variable.node().device());
    const GradientLayout layout = layout_of(b_switch.in_condition(), variable);
    b_switch.close(zeros_for(*this, variable, layout, body_, b_switch.header().name() + "/zeros"));
    log_.note({Piece::zeros, &variable.node(), &b_switch.header()});
  }
  settle();
  if (!unfilled_.empty()) use_snapshots();
}

}  // namespace sluice
