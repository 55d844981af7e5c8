#pragma once

#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include <sluice/graph.h>

namespace sluice {

/// Tells whether a node is an Identity, Switch or LoopCond that does not read a ref.
bool copies_predicate(const Node& node);
/// The value in the same frame that a predicate is a copy of, through such nodes.
Value original_predicate(Value value);

/// A value on which Switches choose, and the number of their ports.
struct Predicate {
  Value value;
  int sides = 0;
  /// The first Switch on it.
  const Node* first_switch = nullptr;
  /// The last Identity of `value` that all its Switches go through, or else `value`. A feed may
  /// replace that copy, so it is the one that a new Switch must test.
  Value shared_copy = {};

  /// An opaque predicate stands for "`value` is live", where no set of Switches says when it is.
  bool is_opaque() const { return first_switch == nullptr; }
};

/// "This predicate takes this side": for a Switch, side 0 is false and side 1 is true.
struct Condition {
  int predicate = 0;  ///< An index for Guards::predicate().
  int side = 0;

  friend auto operator<=>(const Condition&, const Condition&) = default;
};

/// A set of conditions. A token is live if and only if all of its guard's conditions hold. Equal
/// sets are equal Guards.
enum class Guard : int {
  always = 0,
  never = 1,  ///< Any set that contradicts itself.
};

/// The guards of one graph, interned, with their set operations.
///
/// A guard's conditions are sorted in the order in which their predicates were first met, so the
/// guards form a trie, and a condition can be tested wherever those before it hold.
///
/// This answers "when is a token live?", for which the order of the tests does not matter: p and
/// then q is the same guard as q and then p. Raising needs to know which If is inside which, and so
/// has a RegionTree; a summary needs loops and calls too, and so has the tree of regions.h. Both
/// are built from these Conditions.
class Guards {
 public:
  /// The index of a Switch's predicate, which is the same for copies of one value.
  int predicate_of(const Node& switch_node);
  /// A guard that holds when `value` is live, for some reason that is not known.
  Guard opaque(Value value);
  const Predicate& predicate(int index) const { return predicates_[index]; }

  /// Guards are numbered from 0, each after its parent.
  int size() const { return static_cast<int>(entries_.size()); }
  /// The guard without its last condition, and that condition. Not for `always` or `never`.
  Guard parent(Guard guard) const { return entry(guard).parent; }
  Condition last(Guard guard) const { return entry(guard).last; }
  int depth(Guard guard) const { return entry(guard).depth; }
  std::vector<Condition> conditions(Guard guard) const;
  /// The side that a guard requires of a predicate, if any.
  std::optional<int> side_of(Guard guard, int predicate) const;

  /// Tells whether `b` holds whenever `a` does.
  bool implies(Guard a, Guard b) const;
  /// Tells whether the two can never hold together.
  bool excludes(Guard a, Guard b) const;

  /// The guard of these conditions. Throws Error if they are more than max_nesting.
  Guard of(std::vector<Condition> conditions);
  Guard with(Guard guard, Condition condition) {
    return both(guard, extend(Guard::always, condition));
  }
  /// The union of the conditions.
  Guard both(Guard a, Guard b);
  /// The conditions that the two share.
  Guard common(Guard a, Guard b);
  /// The guard that holds when one of these does, if they differ only in taking each side of one
  /// predicate once. Those that never hold are left out first.
  std::optional<Guard> either(std::span<const Guard> alternatives);

 private:
  struct Entry {
    Guard parent = Guard::always;
    Condition last = {};
    int depth = 0;
  };

  const Entry& entry(Guard guard) const { return entries_[static_cast<int>(guard)]; }
  Guard extend(Guard parent, Condition condition);

  std::vector<Predicate> predicates_;
  std::unordered_map<Value, std::vector<int>> predicates_by_value_;
  std::vector<Entry> entries_ = std::vector<Entry>(2);
  std::map<std::tuple<Guard, int, int>, Guard> children_;
  std::map<std::pair<Guard, Guard>, Guard> unions_;
};

}  // namespace sluice
