#include "control_flow/analysis/guards.h"

#include <algorithm>
#include <iterator>
#include <unordered_set>

#include "core/graph/graph_data.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

/// The last copy on the way from `original` to `copy` that only Identity nodes lead to.
Value last_plain_copy(Value copy, Value original) {
  for (Value step = copy; step != original; step = step.node().input(0)) {
    if (role_of(step) != Role::identity) copy = step.node().input(0);
  }
  return copy;
}

/// The last value that the chains of copies from `original` to `a` and to `b` have in common.
Value last_shared_copy(Value a, Value b, Value original) {
  if (a == b) return a;
  std::unordered_set<Value> before_a = {original};
  for (; a != original; a = a.node().input(0)) before_a.insert(a);
  while (!before_a.contains(b)) b = b.node().input(0);
  return b;
}

}  // namespace

bool copies_predicate(const Node& node) {
  return (is_identity_or_switch(node) || role_of(node) == Role::loop_cond) &&
         !node.input(0).type().is_ref;
}

Value original_predicate(Value value) { return look_through(value, copies_predicate); }

int Guards::predicate_of(const Node& switch_node) {
  const Value value = original_predicate(switch_node.input(1));
  std::vector<int>& candidates = predicates_by_value_[value];
  const Value copy = last_plain_copy(switch_node.input(1), value);
  for (const int index : candidates) {
    Predicate& known = predicates_[index];
    if (known.sides != switch_node.output_count()) continue;
    known.shared_copy = last_shared_copy(known.shared_copy, copy, value);
    return index;
  }
  predicates_.push_back({value, switch_node.output_count(), &switch_node, copy});
  return candidates.emplace_back(static_cast<int>(predicates_.size()) - 1);
}

Guard Guards::opaque(Value value) {
  predicates_.push_back({value});
  return extend(Guard::always, {static_cast<int>(predicates_.size()) - 1, 1});
}

Guard Guards::extend(Guard parent, Condition condition) {
  if (depth(parent) == max_nesting) throw too_deeply_nested();
  const auto [child, is_new] =
      children_.try_emplace({parent, condition.predicate, condition.side}, Guard{size()});
  if (is_new) entries_.push_back({parent, condition, depth(parent) + 1});
  return child->second;
}

std::vector<Condition> Guards::conditions(Guard guard) const {
  std::vector<Condition> result(depth(guard));
  for (auto place = result.rbegin(); place != result.rend(); ++place) {
    *place = last(guard);
    guard = parent(guard);
  }
  return result;
}

std::optional<int> Guards::side_of(Guard guard, int predicate) const {
  for (; depth(guard) > 0; guard = parent(guard)) {
    if (last(guard).predicate == predicate) return last(guard).side;
  }
  return std::nullopt;
}

bool Guards::implies(Guard a, Guard b) const {
  if (a == Guard::never || b == Guard::never) return a == Guard::never;
  for (; a != b && depth(a) >= depth(b); a = parent(a)) {
    if (depth(b) == 0) return true;
    if (last(a) == last(b)) b = parent(b);
  }
  return a == b;
}

bool Guards::excludes(Guard a, Guard b) const {
  if (a == Guard::never || b == Guard::never) return true;
  while (a != b && depth(a) > 0 && depth(b) > 0) {
    const Condition x = last(a);
    const Condition y = last(b);
    if (x.predicate == y.predicate && x.side != y.side) return true;
    if (x.predicate >= y.predicate) a = parent(a);
    if (y.predicate >= x.predicate) b = parent(b);
  }
  return false;
}

Guard Guards::of(std::vector<Condition> conditions) {
  std::ranges::sort(conditions);
  Guard guard = Guard::always;
  for (const Condition condition : conditions) {
    if (depth(guard) == 0 || last(guard).predicate != condition.predicate) {
      guard = extend(guard, condition);
    } else if (last(guard).side != condition.side) {
      return Guard::never;
    }
  }
  return guard;
}

Guard Guards::both(Guard a, Guard b) {
  if (a == b || b == Guard::always) return a;
  if (a == Guard::always) return b;
  if (a == Guard::never || b == Guard::never) return Guard::never;
  if (a > b) std::swap(a, b);
  if (const auto known = unions_.find({a, b}); known != unions_.end()) return known->second;
  std::vector<Condition> all = conditions(a);
  const std::vector<Condition> more = conditions(b);
  all.insert(all.end(), more.begin(), more.end());
  return unions_[{a, b}] = of(std::move(all));
}

Guard Guards::common(Guard a, Guard b) {
  if (a == b || b == Guard::never) return a;
  if (a == Guard::never) return b;
  if (parent(a) == parent(b)) return parent(a);
  const std::vector<Condition> x = conditions(a);
  const std::vector<Condition> y = conditions(b);
  std::vector<Condition> shared;
  std::set_intersection(x.begin(), x.end(), y.begin(), y.end(), std::back_inserter(shared));
  return of(std::move(shared));
}

std::optional<Guard> Guards::either(std::span<const Guard> alternatives) {
  std::vector<Guard> possible;
  Guard shared = Guard::never;
  for (const Guard guard : alternatives) {
    if (guard != Guard::never) possible.push_back(guard);
    shared = common(shared, guard);
  }
  if (possible.size() < 2) return shared;

  std::vector<Condition> differences;
  for (Guard guard : possible) {
    if (depth(guard) != depth(shared) + 1) return std::nullopt;
    while (side_of(shared, last(guard).predicate)) guard = parent(guard);
    differences.push_back(last(guard));
  }
  std::ranges::sort(differences);
  const int index = differences[0].predicate;
  if (predicate(index).sides != std::ssize(differences)) return std::nullopt;
  for (int side = 0; side < std::ssize(differences); ++side) {
    if (differences[side] != Condition{index, side}) return std::nullopt;
  }
  return shared;
}

}  // namespace sluice
