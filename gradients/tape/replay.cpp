#include "gradients/tape/replay.h"

#include <algorithm>

#include "control_flow/raising/raising.h"
#include "core/graph/traversal.h"

namespace sluice {
namespace {

/// A check that has passed once will pass again. A functional op is judged by what it holds.
bool is_unrepeatable_op(const Node& node) {
  const bool only_checks = node.op() == "Assert" || node.op().starts_with("CheckNumerics");
  if (!is_functional(role_of(node))) return has_effect(node) && !only_checks;
  return std::ranges::any_of(node.inputs(), [](Value input) { return input.type().is_ref; });
}

}  // namespace

std::vector<bool> mark_unrepeatable(const Graph& graph, const Frames& frames) {
  std::vector<bool> marked(graph.nodes().size());
  std::vector<bool> holds_one(frames.size());
  for (const Node* node : nodes_containing(graph, is_unrepeatable_op)) {
    marked[node->id()] = true;
    if (frames.covers(*node)) holds_one[frames.frame_of(*node)] = true;
  }
  for (int frame = frames.size() - 1; frame > Frame::root; --frame) {
    if (!holds_one[frame]) continue;
    holds_one[frames[frame].parent] = true;
    for (const Node* exit : frames[frame].exits) marked[exit->id()] = true;
  }
  return marked;
}

Replay::Replay(const Graph& graph, Structure& structure, int frame, Guard base)
    : graph_(graph),
      structure_(structure),
      frame_(frame),
      base_(base),
      is_repeated_(graph.nodes().size()) {}

bool Replay::is_dead(Value value) const {
  return structure_.guards().excludes(structure_.guard_of(value), base_);
}

bool Replay::is_decided(int predicate) const {
  return structure_.guards().side_of(base_, predicate).has_value();
}

/// All Switches on one predicate take the same copy of it. Two copies that were given would no
/// longer be known to be equal.
Value Replay::selector_of(const Node& switch_node) const {
  return structure_.guards().predicate(structure_.predicate_of(switch_node)).shared_copy;
}

/// The copy of a Merge leaves out its dead inputs, and so would number the others differently.
bool Replay::must_be_given(Value value) const {
  const bool is_value_index = role_of(value) == Role::merge && value.port() == 1;
  return !structure_.frames().covers(value.node()) ||
         (is_value_index &&
          std::ranges::any_of(value.node().inputs(), [&](Value input) { return is_dead(input); }));
}

void Replay::require(Value value, const std::function<bool(Value)>& is_given) {
  for (Values pending = {value}; !pending.empty();) {
    value = pending.back();
    pending.pop_back();
    if (!must_be_given(value) && !is_given(value)) {
      take_in(value.node(), pending);
    } else if (given_set_.insert(value).second) {
      given_.push_back(value);
      require_predicates(structure_.guard_of(value), pending);
    }
  }
}

/// Takes in a node, or for an Exit all that it needs of its loop, and lists the values of the frame
/// that those need.
void Replay::take_in(const Node& node, Values& pending) {
  for (std::vector<const Node*> nodes = {&node}; !nodes.empty();) {
    const Node& next = *nodes.back();
    nodes.pop_back();
    if (is_repeated_[next.id()]) continue;
    is_repeated_[next.id()] = true;
    if (structure_.frames().frame_of(next) != frame_) {
      for_each_source(next, [&](const Node& source) { nodes.push_back(&source); });
      continue;
    }
    const bool is_switch = role_of(next) == Role::switch_;
    for (const Value input : is_switch ? next.inputs().first(1) : next.inputs()) {
      if (!is_dead(input)) pending.push_back(input);
    }
    if (is_switch && !is_decided(structure_.predicate_of(next)))
      pending.push_back(selector_of(next));
    require_predicates(structure_.firing_guard(next), pending);
  }
}

void Replay::require_predicates(Guard guard, Values& pending) const {
  const Guards& guards = structure_.guards();
  for (const Condition condition : guards.conditions(guard)) {
    const Predicate& predicate = guards.predicate(condition.predicate);
    if (!is_decided(condition.predicate) && !predicate.is_opaque())
      pending.push_back(predicate.shared_copy);
  }
}

Replay::Copy::Copy(const Replay& replay, Graph& body, const Values& given)
    : replay_(replay),
      structure_(replay.structure_),
      copier_(replay.graph_, body),
      builder_(
          body, replay.structure_.guards(), "replay",
          [this](Value predicate) { return copier_(predicate); }, replay.base_) {
  for (std::size_t i = 0; i < given.size(); ++i)
    copier_.map(replay.given_[i], builder_.note(given[i], Guard::always));
  for (const Node* node : structure_.frames().order()) {
    if (replay.is_repeated_[node->id()]) copy(*node);
    // What was given from inside a branch goes back into it.
    for (const Value output : node->outputs()) {
      if (!replay.given_set_.contains(output)) continue;
      const Guard guard = structure_.guard_of(output);
      copier_.map(output, builder_.switch_into({copier_(output), Guard::always}, guard));
    }
  }
  copier_.close_back_edges();
}

void Replay::Copy::copy(const Node& node) {
  const Frames& frames = structure_.frames();
  const Role role = role_of(node);
  if (frames.frame_of(node) != replay_.frame_) {
    const Node& twin = copier_.copy(node, node.name());
    if (frames.output_frame_of(node) == replay_.frame_)
      builder_.note(twin.output(), structure_.guard_of(node));
  } else if (role == Role::switch_) {
    copy_switch(node);
  } else if (role == Role::merge) {
    copy_merge(node);
  } else if (role == Role::loop_cond) {
    copier_.map(node.output(), copier_(node.input(0)));
  } else {
    copier_.map(node, builder_.copy(node, node.name(), copier_(node.inputs()),
                                    structure_.firing_guard(node)));
  }
}

void Replay::Copy::copy_switch(const Node& node) {
  const Guard guard = structure_.firing_guard(node);
  if (const auto side = structure_.guards().side_of(replay_.base_, structure_.predicate_of(node)))
    return copier_.map(node.output(*side), builder_.tied(copier_(node.input(0)), guard));
  const Values inputs = {copier_(node.input(0)), copier_(replay_.selector_of(node))};
  const Node& twin = builder_.copy(node, node.name(), inputs, guard);
  for (const Value port : node.outputs())
    builder_.note(twin.output(port.port()), structure_.guard_of(port));
  copier_.map(node, twin);
}

void Replay::Copy::copy_merge(const Node& node) {
  const Values live =
      filter_to_vector(node.inputs(), [&](Value input) { return !replay_.is_dead(input); });
  const Node& twin = data_of(builder_.graph()).append({"Merge", copier_(live), {}, node.name()});
  for (const Value output : twin.outputs()) builder_.note(output, structure_.guard_of(node));
  copier_.map(node, twin);
}

}  // namespace sluice
