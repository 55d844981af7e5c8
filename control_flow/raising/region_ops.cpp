#include "control_flow/raising/region_ops.h"

#include <algorithm>
#include <unordered_map>

#include "core/graph/traversal.h"

namespace sluice {
namespace {

/// Ops, in order and without repeats.
using Waits = std::vector<int>;

void append(Waits& to, const Waits& more) { to.insert(to.end(), more.begin(), more.end()); }

void remove_all(Waits& from, const Waits& some) {
  std::erase_if(from, [&](int op) { return std::ranges::binary_search(some, op); });
}

/// Visits the nodes in topological order, and gives each its region. Control edges become *waits*,
/// which are kept only where they order an effect.
class RegionAssigner {
 public:
  RegionAssigner(const Function& function, const IsNamed& is_named)
      : function_(function),
        is_named_(is_named),
        structure_(function.body),
        tree_(structure_.guards(),
              [this](int region, int predicate) { return add_fork(region, predicate); }),
        traces_(function.body.nodes().size()) {
    const auto nodes = function.body.nodes();
    has_effects_ = std::ranges::any_of(nodes, [](auto* node) { return has_effect(*node); });
  }

  RegionOps run() && {
    choose_predicates();
    for (const Node* node : structure_.frames().order()) trace(*node);
    for (const Value result : function_.results) {
      ops_.results.push_back(output_for(result));
      append(ops_.effects, trace_of(result).pending);
    }
    for (const Node* effect : function_.effects) add_effect(*effect);
    spell_out_effects();
    ops_.regions = tree_.regions();
    return std::move(ops_);
  }

 private:
  /// What has become of a node.
  struct Trace {
    int region = BranchRegion::outside;
    /// The op that gives its values, or else the one value that it passes on.
    int op = -1;
    RegionValue passed = {};
    /// If the node is dropped, the waits that its consumers inherit.
    Waits pending = {};
    /// The waits that replace a control edge from it: none, if no effect comes before it.
    Waits done = {};
  };

  const Trace& trace_of(Value value) const { return traces_[value.node().id()]; }

  RegionValue output_for(Value value) const {
    const Trace& trace = trace_of(value);
    return trace.op >= 0 ? RegionValue{trace.op, value.port()} : trace.passed;
  }

  int region_of(Value value) {
    const int region = trace_of(value).region;
    if (role_of(value) != Role::switch_) return region;
    return tree_.with(region, {structure_.predicate_of(value.node()), value.port()});
  }

  /// Tells whether a node stays as it is, even if it does nothing.
  bool stays(const Node& node) const {
    return is_named_ && role_of(node) != Role::switch_ &&
           structure_.firing_guard(node) == Guard::always && is_named_(node);
  }

  bool only_passes_on(const Node& node) const {
    const Role role = role_of(node);
    return role == Role::switch_ ||
           (role == Role::identity && !stays(node) && !node.input(0).type().is_ref);
  }

  /// An If converts its predicate to bool itself, so it needs no ToBool.
  bool only_converts(const Node& node) const { return node.op() == "ToBool" && !stays(node); }

  /// Of the copies of a predicate, tests the last that all its Switches share, in case that is fed.
  void choose_predicates() {
    for (const Node* node : structure_.frames().order()) {
      if (role_of(*node) != Role::switch_) continue;
      const int predicate = structure_.predicate_of(*node);
      if (predicates_.contains(predicate)) continue;
      const auto is_copy = [&](const Node& copy) {
        return only_passes_on(copy) || only_converts(copy);
      };
      predicates_.emplace(
          predicate, look_through(structure_.guards().predicate(predicate).shared_copy, is_copy));
    }
  }

  int add(RegionOp op) {
    ops_.all.push_back(std::move(op));
    return static_cast<int>(ops_.all.size()) - 1;
  }

  int add_fork(int region, int predicate) {
    const Node* first_switch = structure_.guards().predicate(predicate).first_switch;
    return add(
        {RegionOp::Kind::fork, first_switch, region, {output_for(predicates_.at(predicate))}});
  }

  /// Takes out what every op in a region waits for anyway: the predicates around it.
  void remove_implied_by(int region, Waits& waits) const {
    if (waits.empty()) return;
    for (const int outer : tree_[region].path) {
      remove_all(waits, trace_of(predicates_.at(tree_[outer].condition.predicate)).done);
    }
  }

  /// Sorts the waits, and takes out those that another of them waits for.
  Waits reduced(Waits waits) const {
    std::ranges::sort(waits);
    waits.erase(std::unique(waits.begin(), waits.end()), waits.end());
    if (waits.size() < 2 || waits.size() > most_to_reduce) return waits;
    for (const int index : Waits(waits)) {
      remove_all(waits, ops_.all[index].waits);
      remove_implied_by(ops_.all[index].region, waits);
    }
    return waits;
  }

  /// Waits that are handed on from node to node are kept few, so that edges do not multiply.
  Waits bounded(Waits waits, const Node& node, int region) {
    waits = reduced(std::move(waits));
    if (waits.size() <= most_to_hand_on) return waits;
    return {add({RegionOp::Kind::wait, &node, region, {}, std::move(waits)})};
  }

  /// What a node waits for, besides its inputs' values.
  Waits waits_of(const Node& node, int region) const {
    Waits waits;
    Waits written;
    for (const Value input : node.inputs()) {
      const bool is_live = structure_.guard_of(input) != Guard::never;
      append(waits, is_live ? trace_of(input).pending : trace_of(input).done);
    }
    for (const Node* control : node.control_inputs()) {
      const Trace& trace = traces_[control->id()];
      if (stays(node) && stays(*control)) {
        written.push_back(trace.op);
      } else {
        append(waits, trace.done);
      }
    }
    waits = reduced(std::move(waits));
    remove_implied_by(region, waits);
    append(waits, written);
    std::ranges::sort(waits);
    return waits;
  }

  void trace(const Node& node) {
    Trace& trace = traces_[node.id()];
    const Role role = role_of(node);
    const bool can_run = structure_.firing_guard(node) != Guard::never;
    if (can_run && role == Role::merge) {
      trace_merge(node, trace);
    } else if (can_run && role != Role::control_trigger) {
      trace_plain_node(node, trace);
    }
    const bool is_v1 = role == Role::merge || role == Role::control_trigger;
    if (is_v1 && stays(node)) {
      RegionOp named{RegionOp::Kind::name, &node};
      if (role == Role::merge) named.inputs = {output_for(node.output())};
      named.waits = role == Role::merge ? std::exchange(trace.pending, {}) : waits_of(node, 0);
      trace.op = add(std::move(named));
    }

    Waits before;
    for_each_source(node, [&](const Node& source) { append(before, traces_[source.id()].done); });
    const bool is_inert = is_v1 || role == Role::switch_ || role == Role::no_op ||
                          role == Role::constant || only_converts(node) ||
                          (role == Role::identity && !node.input(0).type().is_ref);
    // An argument may come from an effect, but that matters only to other effects.
    const bool follows_effect = !before.empty() || (role == Role::argument && has_effects_);
    if (!can_run || is_inert) {
      trace.done = bounded(std::move(before), node, trace.region);
    } else if (follows_effect || has_effect(node)) {
      trace.done = {trace.op};
    }
  }

  void trace_plain_node(const Node& node, Trace& trace) {
    for (const Value input : node.inputs())
      trace.region = tree_.both(trace.region, region_of(input));
    for (const Node* control : node.control_inputs()) {
      trace.region = tree_.both(trace.region, traces_[control->id()].region);
    }
    Waits waits = waits_of(node, trace.region);
    if (role_of(node) == Role::switch_) {
      const Value tested = predicates_.at(structure_.predicate_of(node));
      // A fork tests another copy of the predicate, which may not wait for all that this one does.
      Waits more = trace_of(node.input(1)).done;
      remove_all(more, trace_of(tested).done);
      append(waits, more);
    }
    if (only_passes_on(node)) {
      trace.passed = output_for(node.input(0));
      trace.pending = bounded(std::move(waits), node, trace.region);
      return;
    }
    RegionOp op{RegionOp::Kind::node, &node, trace.region, {}, std::move(waits)};
    for (const Value input : node.inputs()) op.inputs.push_back(output_for(input));
    trace.op = add(std::move(op));
  }

  void trace_merge(const Node& merge, Trace& trace) {
    std::vector<Value> live;
    for (const Value input : merge.inputs()) {
      const bool repeats = !live.empty() && live.back() == input;
      if (!repeats && structure_.guard_of(input) != Guard::never) live.push_back(input);
    }
    trace.region = region_of(live[0]);
    if (live.size() == 1) {
      trace.passed = output_for(live[0]);
      trace.pending = bounded(waits_of(merge, trace.region), merge, trace.region);
      return;
    }
    const Guards& guards = structure_.guards();
    Guard guard = structure_.guard_of(live[0]);
    while (guards.side_of(structure_.firing_guard(merge), guards.last(guard).predicate)) {
      guard = guards.parent(guard);
    }
    const int predicate = guards.last(guard).predicate;
    trace.region = tree_.without(trace.region, predicate);
    const int first_side = tree_.with(trace.region, {predicate, 0});
    RegionOp join{RegionOp::Kind::join,
                  &merge,
                  trace.region,
                  std::vector<RegionValue>(live.size()),
                  waits_of(merge, first_side),
                  tree_[first_side].fork};
    for (const Value input : live) {
      join.inputs[*guards.side_of(structure_.guard_of(input), predicate)] = output_for(input);
    }
    trace.op = add(std::move(join));
  }

  void add_effect(const Node& node) {
    const Trace& trace = traces_[node.id()];
    if (stays(node)) {
      ops_.effects.push_back(trace.op);
    } else if (is_named_ && is_named_(node)) {
      ops_.effects.push_back(
          add({RegionOp::Kind::name, &node, BranchRegion::outside, {}, trace.done}));
    } else {
      append(ops_.effects, trace.done);
    }
  }

  /// A function may wait for any number of effects, and so needs no node to gather them.
  void spell_out_effects() {
    Waits pending = std::exchange(ops_.effects, {});
    std::vector<bool> is_seen(ops_.all.size());
    for (std::size_t i = 0; i < pending.size(); ++i) {
      const int index = pending[i];
      if (is_seen[index]) continue;
      is_seen[index] = true;
      const RegionOp& op = ops_.all[index];
      if (op.kind == RegionOp::Kind::wait && op.region == BranchRegion::outside) {
        append(pending, op.waits);
      } else {
        ops_.effects.push_back(index);
      }
    }
  }

  static constexpr std::size_t most_to_hand_on = 8;
  static constexpr std::size_t most_to_reduce = 256;

  const Function& function_;
  const IsNamed& is_named_;
  Structure structure_;
  RegionOps ops_;
  RegionTree tree_;
  std::vector<Trace> traces_;  // By node id.
  bool has_effects_ = false;
  /// The copy of each predicate that its forks test.
  std::unordered_map<int, Value> predicates_;
};

}  // namespace

RegionOps region_ops_of(const Function& function, const IsNamed& is_named) {
  return RegionAssigner(function, is_named).run();
}

}  // namespace sluice
