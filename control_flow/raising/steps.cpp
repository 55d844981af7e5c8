#include "control_flow/raising/steps.h"

#include <algorithm>
#include <unordered_map>

#include "control_flow/raising/places.h"
#include "core/graph/traversal.h"

namespace sluice {
namespace {

/// Steps, in order and without repeats.
using Waits = std::vector<int>;

void append(Waits& to, const Waits& more) { to.insert(to.end(), more.begin(), more.end()); }

void remove_all(Waits& from, const Waits& some) {
  std::erase_if(from, [&](int step) { return std::binary_search(some.begin(), some.end(), step); });
}

class StepMaker {
 public:
  StepMaker(const Function& function, const IsNamed& is_named)
      : function_(function),
        is_named_(is_named),
        structure_(function.body),
        places_(steps_, structure_.guards()),
        traces_(function.body.nodes().size()) {
    const auto nodes = function.body.nodes();
    has_effects_ =
        std::any_of(nodes.begin(), nodes.end(), [](auto* node) { return has_effect(*node); });
  }

  Steps run() && {
    choose_predicates();
    for (const Node* node : structure_.frames().order()) trace(*node);
    for (const Value result : function_.results) {
      steps_.results.push_back(output_for(result));
      append(steps_.effects, trace_of(result).pending);
    }
    for (const Node* effect : function_.effects) add_effect(*effect);
    spell_out_effects();
    return std::move(steps_);
  }

 private:
  /// What has become of a node.
  struct Trace {
    int place = Place::outside;
    /// The step that gives its values, or else the one value that it passes on.
    int step = -1;
    StepOutput passed = {};
    /// What those who take its values must wait for, since it would have.
    Waits pending = {};
    /// What it means to wait for the node: nothing, if no effect comes before it.
    Waits done = {};
  };

  const Trace& trace_of(Value value) const { return traces_[value.node().id()]; }

  StepOutput output_for(Value value) const {
    const Trace& trace = trace_of(value);
    return trace.step >= 0 ? StepOutput{trace.step, value.port()} : trace.passed;
  }

  int place_of(Value value) {
    const int place = trace_of(value).place;
    if (role_of(value) != Role::switch_) return place;
    return places_.with(place, {structure_.predicate_of(value.node()), value.port()});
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

  /// An If does for itself what ToBool does.
  bool only_converts(const Node& node) const { return node.op() == "ToBool" && !stays(node); }

  /// Of the copies of a predicate, tests the last that all its Switches share, in case that is fed.
  void choose_predicates() {
    for (const Node* node : structure_.frames().order()) {
      if (role_of(*node) != Role::switch_) continue;
      const int predicate = structure_.predicate_of(*node);
      if (predicates_.contains(predicate)) continue;
      Value tested = structure_.guards().predicate(predicate).shared_copy;
      while (only_passes_on(tested.node()) || only_converts(tested.node())) {
        tested = tested.node().input(0);
      }
      predicates_.emplace(predicate, tested);
    }
  }

  int add(RaisingStep step) {
    steps_.all.push_back(std::move(step));
    return static_cast<int>(steps_.all.size()) - 1;
  }

  /// Takes out what every step in a place waits for anyway: the predicates around it.
  void remove_implied_by(int place, Waits& waits) const {
    if (waits.empty()) return;
    for (const int outer : steps_.places[place].trail) {
      remove_all(waits, trace_of(predicates_.at(places_.last(outer).predicate)).done);
    }
  }

  /// Sorts the waits, and takes out those that another of them waits for.
  Waits reduced(Waits waits) const {
    std::sort(waits.begin(), waits.end());
    waits.erase(std::unique(waits.begin(), waits.end()), waits.end());
    if (waits.size() < 2 || waits.size() > most_to_reduce) return waits;
    for (const int index : Waits(waits)) {
      remove_all(waits, steps_.all[index].waits);
      remove_implied_by(steps_.all[index].place, waits);
    }
    return waits;
  }

  /// Waits that are handed on from node to node are kept few, lest the edges multiply.
  Waits bounded(Waits waits, const Node& node, int place) {
    waits = reduced(std::move(waits));
    if (waits.size() <= most_to_hand_on) return waits;
    return {add({RaisingStep::Kind::wait, &node, place, {}, std::move(waits)})};
  }

  /// What a node waits for, besides its inputs' values.
  Waits waits_of(const Node& node, int place) const {
    Waits waits;
    Waits written;
    for (const Value input : node.inputs()) {
      const bool is_live = structure_.guard_of(input) != Guard::never;
      append(waits, is_live ? trace_of(input).pending : trace_of(input).done);
    }
    for (const Node* control : node.control_inputs()) {
      const Trace& trace = traces_[control->id()];
      if (stays(node) && stays(*control)) {
        written.push_back(trace.step);
      } else {
        append(waits, trace.done);
      }
    }
    waits = reduced(std::move(waits));
    remove_implied_by(place, waits);
    append(waits, written);
    std::sort(waits.begin(), waits.end());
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
      RaisingStep named{RaisingStep::Kind::name, &node};
      if (role == Role::merge) named.inputs = {output_for(node.output())};
      named.waits = role == Role::merge ? std::exchange(trace.pending, {}) : waits_of(node, 0);
      trace.step = add(std::move(named));
    }

    Waits before;
    for_each_source(node, [&](const Node& source) { append(before, traces_[source.id()].done); });
    const bool is_inert = is_v1 || role == Role::switch_ || role == Role::no_op ||
                          role == Role::constant || only_converts(node) ||
                          (role == Role::identity && !node.input(0).type().is_ref);
    // An argument may come from an effect, but that matters only to other effects.
    const bool follows_effect = !before.empty() || (role == Role::argument && has_effects_);
    if (!can_run || is_inert) {
      trace.done = bounded(std::move(before), node, trace.place);
    } else if (follows_effect || has_effect(node)) {
      trace.done = {trace.step};
    }
  }

  void trace_plain_node(const Node& node, Trace& trace) {
    for (const Value input : node.inputs())
      trace.place = places_.both(trace.place, place_of(input));
    for (const Node* control : node.control_inputs()) {
      trace.place = places_.both(trace.place, traces_[control->id()].place);
    }
    Waits waits = waits_of(node, trace.place);
    if (role_of(node) == Role::switch_) {
      const int predicate = structure_.predicate_of(node);
      const Value tested = predicates_.at(predicate);
      places_.set_predicate(predicate, output_for(tested));
      // A fork tests another copy of the predicate, which may not wait for all that this one does.
      Waits more = trace_of(node.input(1)).done;
      remove_all(more, trace_of(tested).done);
      append(waits, more);
    }
    if (only_passes_on(node)) {
      trace.passed = output_for(node.input(0));
      trace.pending = bounded(std::move(waits), node, trace.place);
      return;
    }
    RaisingStep step{RaisingStep::Kind::node, &node, trace.place, {}, std::move(waits)};
    for (const Value input : node.inputs()) step.inputs.push_back(output_for(input));
    trace.step = add(std::move(step));
  }

  void trace_merge(const Node& merge, Trace& trace) {
    std::vector<Value> live;
    for (const Value input : merge.inputs()) {
      const bool repeats = !live.empty() && live.back() == input;
      if (!repeats && structure_.guard_of(input) != Guard::never) live.push_back(input);
    }
    trace.place = place_of(live[0]);
    if (live.size() == 1) {
      trace.passed = output_for(live[0]);
      trace.pending = bounded(waits_of(merge, trace.place), merge, trace.place);
      return;
    }
    const Guards& guards = structure_.guards();
    Guard guard = structure_.guard_of(live[0]);
    while (guards.side_of(structure_.firing_guard(merge), guards.last(guard).predicate)) {
      guard = guards.parent(guard);
    }
    const int predicate = guards.last(guard).predicate;
    trace.place = places_.without(trace.place, predicate);
    const int first_side = places_.with(trace.place, {predicate, 0});
    RaisingStep join{RaisingStep::Kind::join,
                     &merge,
                     trace.place,
                     std::vector<StepOutput>(live.size()),
                     waits_of(merge, first_side),
                     steps_.places[first_side].fork};
    for (const Value input : live) {
      join.inputs[*guards.side_of(structure_.guard_of(input), predicate)] = output_for(input);
    }
    trace.step = add(std::move(join));
  }

  void add_effect(const Node& node) {
    const Trace& trace = traces_[node.id()];
    if (stays(node)) {
      steps_.effects.push_back(trace.step);
    } else if (is_named_ && is_named_(node)) {
      steps_.effects.push_back(
          add({RaisingStep::Kind::name, &node, Place::outside, {}, trace.done}));
    } else {
      append(steps_.effects, trace.done);
    }
  }

  /// A function may wait for any number of effects, and so needs no node to gather them.
  void spell_out_effects() {
    Waits pending = std::exchange(steps_.effects, {});
    std::vector<bool> is_seen(steps_.all.size());
    for (std::size_t i = 0; i < pending.size(); ++i) {
      const int index = pending[i];
      if (is_seen[index]) continue;
      is_seen[index] = true;
      const RaisingStep& step = steps_.all[index];
      if (step.kind == RaisingStep::Kind::wait && step.place == Place::outside) {
        append(pending, step.waits);
      } else {
        steps_.effects.push_back(index);
      }
    }
  }

  static constexpr std::size_t most_to_hand_on = 8;
  static constexpr std::size_t most_to_reduce = 256;

  const Function& function_;
  const IsNamed& is_named_;
  Structure structure_;
  Steps steps_;
  Places places_;
  std::vector<Trace> traces_;  // By node id.
  bool has_effects_ = false;
  /// The copy of each predicate that its forks test.
  std::unordered_map<int, Value> predicates_;
};

}  // namespace

Steps steps_of(const Function& function, const IsNamed& is_named) {
  return StepMaker(function, is_named).run();
}

}  // namespace sluice
