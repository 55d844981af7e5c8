#include "control_flow/build/guarded_builder.h"

#include <algorithm>

#include "core/graph/graph_data.h"
#include "core/graph/specs.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

const Predicate& testable(const Predicate& predicate) {
  if (!predicate.is_opaque()) return predicate;
  throw error_at(predicate.value.node(),
                 "a gradient must know when this node is live, but it ends neither a branch nor a "
                 "while loop")
      .with_fix("merge the sides of one predicate at a time, and leave a loop on one predicate");
}

}  // namespace

GuardedBuilder::GuardedBuilder(Graph& graph, Guards& guards, std::string prefix,
                               Predicates predicates, Guard base)
    : graph_(graph),
      guards_(guards),
      prefix_(std::move(prefix)),
      predicates_(std::move(predicates)),
      base_(base),
      pivots_{{base, nullptr}} {}

Value GuardedBuilder::note(Value value, Guard guard) {
  live_under_[value] = local(guard);
  return value;
}

const Node& GuardedBuilder::note(const Node& node, Guard guard) {
  for (const Value output : node.outputs()) note(output, guard);
  return node;
}

std::optional<Guard> GuardedBuilder::guard_of(Value value) const {
  const auto found = live_under_.find(value);
  return found == live_under_.end() ? std::nullopt : std::optional(found->second);
}

const Node* GuardedBuilder::pivot_unless_tied(const Values& inputs, Guard guard) {
  // Only work on a dead value has this guard, and no Switch leads to it.
  if (guard == Guard::never) return find_or(pivots_, guard, nullptr);
  const auto ties = [&](Value input) { return guard_of(input) == local(guard); };
  return std::ranges::any_of(inputs, ties) ? nullptr : pivot(local(guard));
}

const Node& GuardedBuilder::add(NodeSpec spec, Guard guard) {
  if (const Node* tie = pivot_unless_tied(spec.inputs, guard)) spec.after.emplace_back(*tie);
  return note(data_of(graph_).append(std::move(spec)), guard);
}

const Node& GuardedBuilder::copy(const Node& original, std::string name, Values inputs,
                                 Guard guard) {
  std::vector<const Node*> after;
  if (const Node* tie = pivot_unless_tied(inputs, guard)) after.push_back(tie);
  return note(data_of(graph_).append_copy(original, std::move(name), std::move(inputs), after),
              guard);
}

Value GuardedBuilder::constant(const Tensor& value, std::string name, Guard guard) {
  return add(constant_spec(value, std::move(name)), guard).output();
}

Value GuardedBuilder::tied(Value value, Guard guard) {
  if (pivot_unless_tied({value}, guard) == nullptr) return value;
  return add({"Identity", {value}, {}, prefix_ + "/tied"}, guard).output();
}

std::optional<GuardedBuilder::Fork> GuardedBuilder::last_fork(Guard guard, Guard other) const {
  std::vector<Condition> later;
  for (; guard != other && guards_.depth(guard) > 0; guard = guards_.parent(guard)) {
    const Condition condition = guards_.last(guard);
    if (!guards_.side_of(other, condition.predicate)) {
      return Fork{condition, guards_.both(guards_.parent(guard), guards_.of(std::move(later)))};
    }
    later.push_back(condition);
  }
  return std::nullopt;
}

const Node* GuardedBuilder::pivot(Guard guard) {
  if (const auto known = pivots_.find(guard); known != pivots_.end()) return known->second;
  const Fork fork = last_fork(guard, base_).value();
  const Value taken = route(selector(fork.condition.predicate, fork.rest), fork);
  return pivots_[guard] = &add(pivot_spec(taken, prefix_ + "/pivot"), guard);
}

Value GuardedBuilder::selector(int predicate, Guard guard) {
  const std::pair key(predicate, guard);
  if (const auto known = selectors_.find(key); known != selectors_.end()) return known->second;
  const Value value = tied(predicates_(testable(guards_.predicate(predicate)).shared_copy), guard);
  return selectors_[key] = value;
}

Value GuardedBuilder::route(Value value, Fork fork) {
  const auto [predicate, side] = fork.condition;
  const Value chosen = selector(predicate, fork.rest);
  const Node*& node = switches_[value][chosen];
  if (node == nullptr) {
    const int sides = guards_.predicate(predicate).sides;
    node = &data_of(graph_).append(switch_spec(value, chosen, sides, prefix_ + "/Switch"));
  }
  return note(node->output(side), guards_.with(fork.rest, fork.condition));
}

Value GuardedBuilder::switch_into(Guarded value, Guard to) {
  Guard guard = local(value.guard);
  for (const Condition condition : guards_.conditions(local(to))) {
    if (guards_.side_of(guard, condition.predicate)) continue;
    value.value = route(value.value, {condition, guard});
    guard = guards_.with(guard, condition);
  }
  return value.value;
}

Value GuardedBuilder::merge_out(const std::vector<Guarded>& values, Guard to,
                                const std::string& name, const Combine& combine) {
  // For each predicate, and each guard under which it is tested, the values on each side.
  std::map<std::pair<int, Guard>, std::vector<Values>> forks;
  Values arrived;
  const auto file = [&](Guarded item) {
    const std::optional<Fork> fork = last_fork(local(item.guard), local(to));
    if (!fork) return arrived.push_back(item.value);
    std::vector<Values>& sides = forks[{fork->condition.predicate, fork->rest}];
    sides.resize(testable(guards_.predicate(fork->condition.predicate)).sides);
    sides[fork->condition.side].push_back(item.value);
  };
  std::ranges::for_each(values, file);

  // A later predicate may be live only on one side of an earlier one, so it is merged first.
  while (!forks.empty()) {
    const auto fork = forks.extract(std::prev(forks.end()));
    const auto [predicate, rest] = fork.key();
    Values alternatives;
    for (const Values& side : fork.mapped()) {
      const Condition taken{predicate, static_cast<int>(alternatives.size())};
      alternatives.push_back(combine(side, guards_.with(rest, taken)));
    }
    const Node& merge = data_of(graph_).append({"Merge", std::move(alternatives), {}, name});
    file({note(merge.output(), rest), rest});
  }
  return combine(arrived, local(to));
}

Value GuardedBuilder::update(Guarded state, Guard guard, const std::string& name,
                             const std::function<Value(Value)>& change) {
  const Value changed = change(switch_into(state, guard));
  return merge_out({{changed, guard}}, state.guard, name + "/Merge",
                   [&](const Values& live, Guard side) {
                     return live.empty() ? switch_into(state, side) : live[0];
                   });
}

}  // namespace sluice
