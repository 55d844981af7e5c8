#include "control_flow/analysis/structure.h"

#include <algorithm>

#include "core/graph/annotations.h"
#include "core/graph/graph_data.h"
#include "core/graph/traversal.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

bool is_simple_header(const Node& merge) {
  return merge.inputs().size() == 2 && merge.control_inputs().empty() &&
         (is_variable_enter(merge.input(0).node()) || is_variable_enter(merge.input(1).node()));
}

}  // namespace

Structure::Structure(const Graph& graph, const std::vector<bool>& included)
    : frames_(graph, included), node_facts_(graph.nodes().size()), frame_facts_(frames_.size()) {
  for (const Node* node : frames_.order()) {
    try {
      analyse(*node);
    } catch (const Error& failure) {
      throw failure.at_node(node->name(), node->op());
    }
  }
  for (int frame = frames_.size() - 1; frame > Frame::root; --frame) close(frame);
}

const Structure::NodeFacts& Structure::facts_of(const Node& node) const {
  static constexpr NodeFacts uncovered;
  return frames_.covers(node) ? node_facts_[node.id()] : uncovered;
}

Guard Structure::guard_of(Value value) const {
  const NodeFacts& facts = facts_of(value.node());
  return facts.predicate < 0 ? facts.sending : port_guards_[facts.first_port_guard + value.port()];
}

void Structure::analyse(const Node& node) {
  const Role role = role_of(node);
  const int frame = frames_.frame_of(node);
  const int target = frames_.output_frame_of(node);
  note_stray_uses(node);
  frame_facts_[frame].has_stateful_nodes |= op_of(node).def().stateful;
  if (role == Role::control_trigger) return;

  NodeFacts& facts = node_facts_[node.id()];
  facts = role == Role::merge ? facts_of_merge(node) : facts_from_inputs(node);
  facts.sending = facts.firing;
  if (role == Role::switch_) {
    facts.predicate = guards_.predicate_of(node);
    facts.first_port_guard = static_cast<int>(port_guards_.size());
    for (int side = 0; side < node.output_count(); ++side) {
      port_guards_.push_back(guards_.with(facts.firing, {facts.predicate, side}));
    }
  } else if (role == Role::enter) {
    frame_facts_[target].entry = guards_.both(frame_facts_[target].entry, facts.entry);
    frame_facts_[target].has_stray_uses |=
        find_annotation(node, irregular_frame_annotation) != nullptr;
    facts.entry = facts.firing;
    facts.sending = Guard::always;
  } else if (role == Role::exit) {
    close(frame);
    const std::optional<Loop>& whole = loop(frame);
    facts.sending = whole ? whole->guard : guards_.opaque(node.output());
    facts.entry = whole ? frame_facts_[frame].entry : Guard::always;
    frame_facts_[target].is_structured &= whole.has_value();
  }
}

Structure::NodeFacts Structure::facts_from_inputs(const Node& node) {
  NodeFacts facts;
  for (const Value input : node.inputs())
    facts.firing = guards_.both(facts.firing, guard_of(input));
  for (const Node* control : node.control_inputs()) {
    facts.firing = guards_.both(facts.firing, guard_of(*control));
  }
  for_each_source(node, [&](const Node& source) {
    facts.entry = guards_.both(facts.entry, facts_of(source).entry);
  });
  return facts;
}

Structure::NodeFacts Structure::facts_of_merge(const Node& merge) {
  NodeFacts facts{.entry = Guard::never};
  std::vector<Guard> alternatives;
  Value previous;
  for (const Value input : merge.inputs()) {
    if (is_back_edge(input.node(), merge) || std::exchange(previous, input) == input) continue;
    alternatives.push_back(guard_of(input));
    facts.entry = guards_.common(facts.entry, facts_of(input.node()).entry);
  }
  const std::optional<Guard> either = guards_.either(alternatives);
  if (either) {
    facts.firing = *either;
    return facts;
  }
  frame_facts_[frames_.frame_of(merge)].is_structured = false;
  facts.firing = Guard::never;
  for (const Guard guard : alternatives) facts.firing = guards_.common(facts.firing, guard);
  // An input that is live whenever any is decides by itself; it is an error if another is live too.
  if (std::ranges::find(alternatives, facts.firing) == alternatives.end()) {
    facts.firing = guards_.both(facts.firing, guards_.opaque(merge.output()));
  }
  return facts;
}

void Structure::note_stray_uses(const Node& node) {
  bool& has_stray_uses = frame_facts_[frames_.frame_of(node)].has_stray_uses;
  for (const Value input : node.inputs()) {
    has_stray_uses |= input.port() == 1 && is_header_merge(input.node());
  }
  if (is_header_merge(node)) {
    has_stray_uses |= !is_simple_header(node);
  } else {
    for_each_source(node, [&](const Node& source) { has_stray_uses |= is_variable_enter(source); });
  }
}

void Structure::close(int frame) {
  FrameFacts& facts = frame_facts_[frame];
  if (std::exchange(facts.is_closed, true)) return;
  for (const int child : frames_[frame].children) {
    close(child);
    facts.has_stateful_nodes |= frame_facts_[child].has_stateful_nodes;
  }
  // An Exit that has not been analysed yet may be the stray use.
  for (const Node* exit : frames_[frame].exits) {
    note_stray_uses(*exit);
    node_facts_[exit->id()].firing = facts_from_inputs(*exit).firing;
  }
  const std::optional<Condition> goes_on = find_loop_condition(frames_[frame]);
  if (!goes_on || facts.has_stray_uses) return;
  Guard guard = Guard::always;
  for (const Node* enter : frames_[frame].enters) guard = guards_.both(guard, firing_guard(*enter));
  if (is_idle_unless(frame, guard, goes_on->predicate)) facts.loop = Loop{*goes_on, guard};
}

std::optional<Condition> Structure::find_loop_condition(const Frame& frame) const {
  if (frame.next_iterations.empty()) return std::nullopt;
  const Guard body = firing_guard(*frame.next_iterations.front());
  if (guards_.depth(body) != 1) return std::nullopt;
  const Condition goes_on = guards_.last(body);
  const auto is_in_body = [&](const Node* node) { return firing_guard(*node) == body; };
  const auto is_at_end = [&](const Node* node) {
    const Guard guard = firing_guard(*node);
    return guards_.depth(guard) == 1 && guards_.excludes(guard, body);
  };
  const bool is_loop = guards_.predicate(goes_on.predicate).sides == 2 &&
                       std::ranges::all_of(frame.next_iterations, is_in_body) &&
                       std::ranges::all_of(frame.exits, is_at_end);
  return is_loop ? std::optional(goes_on) : std::nullopt;
}

/// Tells whether a frame's predicate and stateful nodes are all dead unless `guard` holds in its
/// parent, so that the loop can be skipped as a whole.
bool Structure::is_idle_unless(int frame, Guard guard, int predicate) const {
  const auto waits = [&](Guard entry, Guard firing) {
    return guards_.side_of(firing, predicate) || guards_.implies(entry, guard);
  };
  if (!waits(facts_of(guards_.predicate(predicate).value.node()).entry, Guard::always))
    return false;
  for (const Node* node : frames_[frame].nodes) {
    const NodeFacts& facts = facts_of(*node);
    if (op_of(*node).def().stateful && !waits(facts.entry, facts.firing)) return false;
  }
  return std::ranges::all_of(frames_[frame].children, [&](int child) {
    const FrameFacts& facts = frame_facts_[child];
    return !facts.has_stateful_nodes || (facts.loop && waits(facts.entry, facts.loop->guard));
  });
}

}  // namespace sluice
