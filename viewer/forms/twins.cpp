#include "viewer/forms/twins.h"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "control_flow/analysis/structure.h"
#include "control_flow/raising/raising.h"
#include "viewer/forms/call_tree.h"
#include "viewer/forms/namesakes.h"

namespace sluice {
namespace {

/// Tells whether a node only moves values about, in either form.
bool is_plumbing(const Node& node) {
  const Role role = role_of(node);
  return is_v1_primitive(role) || is_functional(role) || role == Role::argument ||
         role == Role::identity;
}

/// Tells whether a node has a name such as "Mul_1", which a conversion may give to another Mul.
bool is_named_for_op(const Node& node) { return base_name_of(node.name()).starts_with(node.op()); }

/// Walks back along the edges of both graphs at once. Where one has v1 control flow and the other
/// does not, `v1` is the index of the former, and the names `x` and `y` are for its value and the
/// other's.
class TwinFinder {
 public:
  TwinFinder(const Graph& first, const Graph& second) : trees_{CallTree(first), CallTree(second)} {}

  std::vector<Twins> run(const std::vector<Value>& first_ends,
                         const std::vector<Value>& second_ends) && {
    const auto namesakes = find_namesakes(trees_[0].nodes(), trees_[1].nodes());
    for (const auto& [a, b] : namesakes) {
      if (is_plumbing(*a) || is_plumbing(*b) || is_named_for_op(*a)) continue;
      named_.insert({a, b});
      pair_ops(*a, *b);
    }
    for (std::size_t i = 0; i < first_ends.size(); ++i) expect(0, first_ends[i], second_ends.at(i));
    follow_edges();
    // The other names serve only where the edges have led to no pair.
    for (const auto& [a, b] : namesakes) {
      if (paired_.contains(a) || paired_.contains(b) || a->op() != b->op()) continue;
      pair_ops(*a, *b);
      follow_edges();
    }
    for (const int v1 : {0, 1}) pair_leftovers(v1);
    for (std::size_t i = 0; i < first_ends.size(); ++i)
      pair_ends(first_ends[i].node(), second_ends[i].node());
    return std::move(twins_);
  }

 private:
  using Crossing = CallTree::Crossing;
  using ValuePair = std::array<Value, 2>;

  void pair(int v1, const Node& x, const Node& y) {
    const auto [a, b] = v1 == 0 ? std::pair(&x, &y) : std::pair(&y, &x);
    if (!pairs_.emplace(a, b).second) return;
    twins_.push_back({a, b, !is_plumbing(x) && !is_plumbing(y)});
    paired_.insert({a, b});
  }

  /// Elsewhere an Identity is looked through, but one that is fetched must give what its twin does.
  void pair_ends(const Node& a, const Node& b) {
    const auto has_the_value = [](const Node& node) {
      return node.output_count() == 1 && (role_of(node) == Role::identity || !is_plumbing(node));
    };
    if (!has_the_value(a) || !has_the_value(b)) return;
    std::erase_if(twins_, [&](const Twins& each) { return each.first == &a && each.second == &b; });
    twins_.push_back({&a, &b, true});
  }

  /// Notes that two values correspond, for match() to look into.
  void expect(int v1, Value x, Value y) {
    const Value a = trees_[0].original(v1 == 0 ? x : y);
    const Value b = trees_[1].original(v1 == 0 ? y : x);
    if (seen_.emplace(&a.node(), a.port(), &b.node(), b.port()).second) pending_.push_back({a, b});
  }

  void pair_ops(const Node& a, const Node& b) {
    pair(0, a, b);
    if (a.op() != b.op() || a.inputs().size() != b.inputs().size()) return;
    for (std::size_t i = 0; i < a.inputs().size(); ++i) expect(0, a.inputs()[i], b.inputs()[i]);
  }

  void follow_edges() {
    for (; !pending_.empty(); pending_.pop_front()) match(pending_.front());
  }

  void match(ValuePair values) {
    const Node& a = values[0].node();
    const Node& b = values[1].node();
    for (const int v1 : {0, 1}) {
      const Value x = values[v1];
      const Value y = values[1 - v1];
      const Crossing crossing = trees_[1 - v1].crossing_of(y);
      if (crossing.op != nullptr && match_forms(v1, x, y, crossing)) return;
    }
    if (is_plumbing(a) ? a.op() == b.op() : !is_plumbing(b)) {
      if (!named_.contains(&a) && !named_.contains(&b)) pair_ops(a, b);
      return;
    }
    // Only one of the two passes this value into a branch or a loop.
    for (const int side : {0, 1}) {
      const Value outer = outer_value(side, values[side]);
      if (outer) return expect(side, outer, values[1 - side]);
    }
  }

  /// What a Switch, a constant Enter or an unchanging argument passes on; empty for any other
  /// value.
  Value outer_value(int side, Value value) const {
    const Node& node = value.node();
    if (role_of(node) == Role::switch_ || is_constant_enter(node)) return node.input(0);
    const Crossing crossing = trees_[side].crossing_of(value);
    if (crossing.op == nullptr) return {};
    if (role_of(*crossing.op) != Role::while_)
      return crossing.is_argument ? crossing.passed() : Value();
    const Function& body = *trees_[side].callees(*crossing.op)[1];
    const bool is_unchanged =
        trees_[side].original(body.results[crossing.position]) == body.args[crossing.position];
    return is_unchanged ? crossing.passed() : Value();
  }

  /// Tells whether `x` is from a v1 node that can stand for `y`, which crosses a functional op.
  bool match_forms(int v1, Value x, Value y, const Crossing& crossing) {
    const Node& node = x.node();
    if (!is_v1_primitive(role_of(node))) return false;
    if (role_of(*crossing.op) == Role::while_) return match_loop(v1, node, y, crossing);
    if (is_loop_part(node)) return false;
    if (role_of(node) == Role::switch_ && crossing.is_argument) {
      match_switch(v1, node, crossing);
      return true;
    }
    if (role_of(node) != Role::merge || crossing.is_argument) return false;
    match_merge(v1, node, crossing);
    return true;
  }

  bool match_loop(int v1, const Node& node, Value y, const Crossing& crossing) {
    if (!is_loop_part(node) || (is_constant_enter(node) && !outer_value(1 - v1, y))) return false;
    const Node& loop = *crossing.op;
    const Function& cond = *trees_[1 - v1].callees(loop)[0];
    const Function& body = *trees_[1 - v1].callees(loop)[1];
    const int position = crossing.position;
    const Role role = role_of(node);
    pair(v1, node, loop);
    owners_.try_emplace(part_of(node), &loop);
    if (role != Role::exit) pair(v1, node, body.args[position].node());
    if (role == Role::merge || role == Role::enter) pair(v1, node, cond.args[position].node());
    if (role == Role::switch_) expect(v1, node.input(1), cond.results[0]);
    if (role != Role::merge) {
      expect(v1, node.input(0), role == Role::enter ? crossing.passed() : y);
      return true;
    }
    for (const Value input : node.inputs()) {
      if (role_of(input) == Role::next_iteration) {
        pair(v1, input.node(), body.results[position].node());
        expect(v1, input.node().input(0), body.results[position]);
      } else {
        expect(v1, input, body.args[position]);
      }
    }
    return true;
  }

  void match_switch(int v1, const Node& node, const Crossing& crossing) {
    pair(v1, node, *crossing.op);
    owners_.try_emplace(part_of(node), crossing.op);
    for (const Function* side : trees_[1 - v1].callees(*crossing.op))
      pair(v1, node, side->args[crossing.position].node());
    expect(v1, node.input(0), crossing.passed());
    expect(v1, node.input(1), crossing.op->input(0));
  }

  void match_merge(int v1, const Node& merge, const Crossing& crossing) {
    pair(v1, merge, *crossing.op);
    const std::vector<const Function*>& sides = trees_[1 - v1].callees(*crossing.op);
    for (const Value input : merge.inputs()) {
      const std::optional<Condition> condition = condition_of(merge, input);
      if (!condition || condition->side >= std::ssize(sides)) continue;
      const Value result = sides[condition->side]->results[crossing.position];
      const Predicate& predicate = structure_of(merge).guards().predicate(condition->predicate);
      pair(v1, merge, result.node());
      expect(v1, input, result);
      expect(v1, predicate.value, crossing.op->input(0));
    }
    owners_.try_emplace(part_of(merge), crossing.op);
  }

  /// A pivot, a LoopCond or a variable that nothing reads is on no path that was walked, but is
  /// still a part of its If or While.
  void pair_leftovers(int v1) {
    for (const Node* node : trees_[v1].nodes()) {
      const Role role = role_of(*node);
      if (paired_.contains(node) || !is_v1_primitive(role) || role == Role::control_trigger)
        continue;
      const Node* owner = find_or(owners_, part_of(*node), nullptr);
      if (owner == nullptr) continue;
      if (role == Role::loop_cond)
        pair(v1, *node, trees_[1 - v1].callees(*owner)[0]->results[0].node());
      pair(v1, *node, *owner);
    }
  }

  // The loops and branches of the v1 form.

  /// In a graph or a function: `while_` and the index of a frame, or `if_` and that of a predicate.
  using Construct = std::tuple<const Graph*, Role, int>;

  Construct part_of(const Node& node) {
    const Structure& structure = structure_of(node);
    if (!is_loop_part(node)) {
      if (role_of(node) == Role::switch_)
        return {&node.graph(), Role::if_, structure.predicate_of(node)};
      const Condition none{.predicate = -1};
      return {&node.graph(), Role::if_, condition_of(node, node.input(0)).value_or(none).predicate};
    }
    const Frames& frames = structure.frames();
    return {&node.graph(), Role::while_,
            role_of(node) == Role::enter ? frames.output_frame_of(node) : frames.frame_of(node)};
  }

  /// The side of a predicate that an input of a branch's Merge comes from, if it is ever live.
  std::optional<Condition> condition_of(const Node& merge, Value input) {
    const Structure& structure = structure_of(merge);
    const Guard guard = structure.guard_of(input);
    if (guard == Guard::never) return std::nullopt;
    for (const Condition condition : structure.guards().conditions(guard)) {
      if (!structure.guards().side_of(structure.firing_guard(merge), condition.predicate))
        return condition;
    }
    return std::nullopt;
  }

  bool is_loop_part(const Node& node) {
    const Role role = role_of(node);
    if (role == Role::merge) return is_header_merge(node);
    if (role != Role::switch_) return is_v1_primitive(role) && role != Role::control_trigger;
    const Structure& structure = structure_of(node);
    const std::optional<Loop>& loop = structure.loop(structure.frames().frame_of(node));
    return loop && loop->goes_on.predicate == structure.predicate_of(node);
  }

  const Structure& structure_of(const Node& node) {
    return structures_.try_emplace(&node.graph(), node.graph()).first->second;
  }

  std::array<CallTree, 2> trees_;
  std::map<const Graph*, Structure> structures_;
  std::map<Construct, const Node*> owners_;
  std::deque<ValuePair> pending_;
  std::set<std::tuple<const Node*, int, const Node*, int>> seen_;
  std::set<std::pair<const Node*, const Node*>> pairs_;
  /// The ordinary nodes that are paired by name, and so take no other twin; and all that have a
  /// twin.
  std::unordered_set<const Node*> named_, paired_;
  std::vector<Twins> twins_;
};

}  // namespace

std::vector<Twins> find_twins(const Graph& first, const std::vector<Value>& first_ends,
                              const Graph& second, const std::vector<Value>& second_ends) {
  return TwinFinder(first, second).run(first_ends, second_ends);
}

}  // namespace sluice
