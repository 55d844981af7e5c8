#include "gradients/snapshots/snapshots.h"

#include <algorithm>

#include "core/graph/annotations.h"
#include "core/graph/scope.h"
#include "core/graph/specs.h"
#include "gradients/tape/fakes.h"
#include "gradients/tape/history.h"

namespace sluice {
namespace {

/// The forward loop's new variables are the trip of the next snapshot, the stride, a list for each
/// value of the state, and a list for each value that is recorded.
enum AddedVariable : std::size_t { due_variable, stride_variable, first_list_variable };

Value element_at(Value list, Value index, const ValueType& type) {
  const Value shape = list.graph().constant(shape_operand(type.shape));
  return apply_op("TensorListGetItem", {list, index, shape}, {{"element_dtype", type.dtype}});
}

}  // namespace

bool is_only_popped(Value variable, Value next) {
  const Node& pop = origin_of(next).node();
  return pop.op() == "TensorListPopBack" && origin_of(pop.input(0)) == variable;
}

Snapshots::Snapshots(int count, Body body, Values saved)
    : count_(count), slots_(count - 1 + count % 2), body_(body), saved_(std::move(saved)) {
  plan();
  for (const Value given : replay_->given()) {
    Values& kind = body_.tape.outer_value(given)   ? invariants_
                   : body_.tape.variable_of(given) ? state_
                                                   : recorded_;
    kind.push_back(given);
  }
}

/// A list that the loop fills would make every snapshot large. If the histories need no more of it
/// than its length or the shapes of its elements, those are recorded and the list is left out.
void Snapshots::plan() {
  const std::vector<bool> is_unrepeatable =
      mark_unrepeatable(body_.tape.forward().graph(), body_.structure.frames());
  Values needed_lists;
  const auto is_recorded = [&](Value value) {
    const Value list = list_measured_by(value);
    return is_unrepeatable[value.node().id()] ||
           (list && std::ranges::count(needed_lists, list) == 0);
  };
  require_saved_values(is_recorded);
  needed_lists = replay_->given();
  require_saved_values(is_recorded);
}

void Snapshots::require_saved_values(const std::function<bool(Value)>& is_recorded) {
  NestedTape& tape = body_.tape;
  const auto is_given = [&](Value value) {
    return tape.outer_value(value) || tape.variable_of(value) || is_recorded(value);
  };
  replay_.emplace(tape.forward().graph(), body_.structure, body_.frame, body_.guard);
  for (const Value value : saved_) replay_->require(value, is_given);
  for (std::size_t i = 0; i < replay_->given().size(); ++i) {
    const Value given = replay_->given()[i];
    if (const auto variable = tape.variable_of(given); variable && !tape.outer_value(given))
      replay_->require(variable->next, is_given);
  }
}

/// The changing list of which a value is the length or an element's shape; or nothing.
Value Snapshots::list_measured_by(Value value) const {
  if (!is_measurement(value.node())) return {};
  const Value list = look_through(value.node().input(0), [](const Node& node) {
    return is_identity_or_switch(node) ||
           (node.op().starts_with("TensorList") && node.input(0).dtype() == DType::variant);
  });
  const bool changes = body_.tape.variable_of(list) && !body_.tape.outer_value(list);
  return changes && list.dtype() == DType::variant ? list : Value();
}

Values Snapshots::first_values(GuardedBuilder& outer, Guard guard, const std::string& name) const {
  Values first = {outer.constant(0, name + "/due", guard),
                  outer.constant(1, name + "/stride", guard)};
  for (const Value value : state_)
    first.push_back(new_history(outer, value.type(), name + "/list", guard));
  for (const Value value : recorded_)
    first.push_back(new_history(outer, value.type(), name + "/record", guard));
  return first;
}

Values Snapshots::next_values(const BlockSite& site, Value trip, const Values& now) const {
  const std::size_t first_record = first_list_variable + state_.size();
  Values args(now.begin(), now.begin() + static_cast<std::ptrdiff_t>(first_record));
  args.insert(args.end(), state_.begin(), state_.end());
  args.push_back(trip);
  Values next = add_block(site, args, [&](const Values& given) {
    const auto lists = given.begin() + first_list_variable;
    const auto state = lists + std::ssize(state_);
    const Value due = given[due_variable];
    const Value stride = given[stride_variable];
    const Value is_due = equal(given.back(), due);
    const Value is_full = equal(given.back(), stride * slots_);
    Values results = {where(is_due, due + stride, due), where(is_full, stride * 2, stride)};
    const Values stored = cond(
        logical_and(is_due, logical_not(is_full)),
        [&] {
          return store(given.back(), {lists, state}, {state, given.end() - 1});
        },
        [&] { return Values(lists, state); }, {.name = "if_due", .form = Form::functional});
    results.insert(results.end(), stored.begin(), stored.end());
    return results;
  });
  for (const Value value : recorded_) {
    const Value live =
        live_under(site.guard, {value, body_.structure.guard_of(value)}, site.builder);
    next.push_back(
        push_history(site.builder, now[next.size()], live, site.name + "/record", site.guard));
  }
  return next;
}

/// The lists grow until they are full, so that a short loop does not pay for all the slots.
Values Snapshots::store(Value trip, const Values& lists, const Values& state) const {
  const auto each = [&](const std::function<Value(Value list, Value value)>& put) {
    Values results;
    for (std::size_t i = 0; i < lists.size(); ++i) results.push_back(put(lists[i], state[i]));
    return results;
  };
  const auto append = [&](Value list, Value value) {
    return apply_op("TensorListPushBack", {list, value},
                    {{std::string(snapshot_annotation), count_}});
  };
  const auto overwrite = [&](Value list, Value value) {
    return apply_op("TensorListSetItem", {list, trip % slots_, value});
  };
  return cond(
      trip < slots_, [&] { return each(append); }, [&] { return each(overwrite); },
      {.name = "if_room", .form = Form::functional});
}

Values Snapshots::constants() const {
  return map_to_vector(invariants_, [&](Value value) { return body_.tape.outer_value(value); });
}

Snapshots::Stretch Snapshots::rerun(Value end, const Kept& kept) const {
  const Value stride = kept.variables[stride_variable - 1];
  const Value begin = (end - 1) / stride * stride;
  const Value slot = begin % slots_;
  Values start;
  for (const Value value : state_) {
    const Value list = kept.variables[first_list_variable - 1 + start.size()];
    start.push_back(element_at(list, slot, value.type()));
  }
  start.insert(start.end(), kept.histories.begin(), kept.histories.end());
  const auto [trip, last] = while_loop(
      std::tuple(begin, start), [&](Value trip, const Values& /*now*/) { return trip < end; },
      [&](Value trip, const Values& now) {
        return std::tuple(trip + 1, repeat_trip(trip, now, kept));
      },
      {.name = "rerun", .form = Form::functional});
  return {begin, end - begin, {last.begin() + std::ssize(state_), last.end()}};
}

/// `now` has the state and then the histories, and so has the result.
Values Snapshots::repeat_trip(Value trip, const Values& now, const Kept& kept) const {
  Scope& scope = data_of(trip.graph()).current_scope();
  std::unordered_map<Value, Value> given;
  for (std::size_t i = 0; i < state_.size(); ++i) given[state_[i]] = now[i];
  for (std::size_t i = 0; i < invariants_.size(); ++i)
    given[invariants_[i]] = scope.import(kept.constants[i]);
  const auto records = kept.variables.end() - std::ssize(recorded_);
  for (int i = 0; i < std::ssize(recorded_); ++i)
    given[recorded_[i]] = element_at(records[i], trip, recorded_[i].type());
  Replay::Copy copy(*replay_, scope.graph(),
                    map_to_vector(replay_->given(), [&](Value value) { return given.at(value); }));

  Values next;
  for (const Value value : state_) next.push_back(copy(body_.tape.variable_of(value)->next));
  for (const Value value : saved_) {
    const Guard guard = body_.structure.guard_of(value);
    const Value history = copy.builder().note(now[next.size()], Guard::always);
    next.push_back(
        copy.builder().update({history, Guard::always}, guard, "history", [&](Value list) {
          return push_history(copy.builder(), list, copy(value), "history", guard);
        }));
  }
  return next;
}

}  // namespace sluice
