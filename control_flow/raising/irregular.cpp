/// Rewrites the Merges and frames that are not part of a plain branch or loop into ones that are,
/// and refuses the rest.

#include <algorithm>
#include <map>

#include "control_flow/raising/raising.h"
#include "core/graph/specs.h"
#include "core/graph/traversal.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

/// A constant that is live when `value` is, and that waits for `after`.
Value constant_beside(Value value, int constant, const std::string& name, Dependencies after = {}) {
  GraphData& data = data_of(value.graph());
  after.emplace_back(data.append(pivot_spec(value, name + "/pivot")));
  return data.append(constant_spec(constant, name, std::move(after))).output();
}

/// A value that is `position`, and comes to a Merge by the same way as the input there.
Value position_of_input(const Node& merge, int position) {
  const std::string name = merge.name() + "/position";
  const Value input = merge.input(position);
  const Node& source = input.node();
  const bool crosses = role_of(source) == Role::enter || role_of(source) == Role::next_iteration;
  if (!crosses || !is_header_merge(merge)) return constant_beside(input, position, name);
  Attrs attrs = source.attrs();
  attrs.erase("T");
  const Value constant = constant_beside(source.input(0), position, name, controls_of(source));
  const char* op = role_of(source) == Role::enter ? "Enter" : "NextIteration";
  return data_of(merge.graph()).append({op, {constant}, attrs, name + "/" + op}).output();
}

/// Makes a Merge into a pair of them: one of its values, and one of their positions.
void spell_out_index(const Node& merge) {
  GraphData& data = data_of(merge.graph());
  const std::vector<Value> inputs = inputs_of(merge);
  std::vector<Value> positions;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const bool repeats = i > 0 && inputs[i] == inputs[i - 1];
    positions.push_back(repeats ? positions.back() : position_of_input(merge, i));
  }
  const Node& value =
      data.append({"Merge", inputs, {}, merge.name() + "/value", controls_of(merge)});
  const Node& index = data.append({"Merge", positions, {}, merge.name() + "/index"});
  data.set_control_inputs(merge, {});
  data.replace(merge, "IdentityN", {value.output(), index.output()}, {});
}

/// The guards of a Merge's inputs; one that it takes twice in a row counts once.
std::vector<Guard> alternatives_of(const Node& merge, const Structure& structure) {
  std::vector<Guard> guards;
  Value previous;
  for (const Value input : merge.inputs()) {
    if (std::exchange(previous, input) != input) guards.push_back(structure.guard_of(input));
  }
  return guards;
}

bool is_irregular_merge(const Node& node, Structure& structure) {
  return role_of(node) == Role::merge && !is_header_merge(node) &&
         !structure.guards().either(alternatives_of(node, structure));
}

using Alternatives = std::map<Guard, Value>;

/// Some of the alternatives that differ only in taking each side of one predicate; or none.
std::vector<Guard> find_siblings(const Alternatives& alternatives, Guards& guards) {
  // A later guard is likelier to be a deep one.
  for (auto entry = alternatives.rbegin(); entry != alternatives.rend(); ++entry) {
    std::vector<Condition> conditions = guards.conditions(entry->first);
    for (auto varied = conditions.rbegin(); varied != conditions.rend(); ++varied) {
      const Condition original = *varied;
      const int sides = guards.predicate(original.predicate).sides;
      std::vector<Guard> siblings;
      for (varied->side = 0; varied->side < sides; ++varied->side) {
        const Guard sibling = guards.of(conditions);
        if (!alternatives.contains(sibling)) break;
        siblings.push_back(sibling);
      }
      if (sides > 0 && std::ssize(siblings) == sides) return siblings;
      *varied = original;
    }
  }
  return {};
}

/// Makes a Merge that closes several branches at once into a tree of Merges, if it can.
bool split_merge(const Node& merge, Structure& structure) {
  GraphData& data = data_of(merge.graph());
  Alternatives alternatives;
  for (const Value input : merge.inputs()) {
    const Guard guard = structure.guard_of(input);
    if (guard != Guard::never && alternatives.emplace(guard, input).first->second != input) {
      return false;
    }
  }
  for (;;) {
    const std::vector<Guard> siblings = find_siblings(alternatives, structure.guards());
    if (siblings.empty()) return false;
    std::vector<Value> inputs =
        map_to_vector(siblings, [&](Guard guard) { return alternatives.extract(guard).mapped(); });
    if (alternatives.empty()) {
      data.redefine(merge, std::move(inputs), {});
      return true;
    }
    const Node& part = data.append({"Merge", std::move(inputs), {}, merge.name() + "/part"});
    if (!alternatives.emplace(*structure.guards().either(siblings), part.output()).second) {
      return false;
    }
  }
}

Error irregular_loop_error(const Frame& frame, const Structure& structure) {
  const auto refusal = [&](const Node& node, std::string_view reason) {
    return error_at(node, "frame '{}' cannot become a While: {}", frame.name, reason);
  };
  for (const Node* node : frame.nodes) {
    int first_values = 0;
    for_each_source(*node,
                    [&](const Node& source) { first_values += is_variable_enter(source) ? 1 : 0; });
    if (!is_header_merge(*node)) {
      if (first_values == 0) continue;
      return refusal(*node, "this node uses an Enter that serves only the first iteration")
          .with_fix("set that Enter's is_constant");
    }
    if (first_values != 1 || node->inputs().size() != 2 || !node->control_inputs().empty()) {
      return refusal(*node, "this Merge does not join just one Enter and one NextIteration");
    }
  }
  const Guards& guards = structure.guards();
  const Guard body = structure.firing_guard(*frame.next_iterations.front());
  for (const Node* next : frame.next_iterations) {
    if (structure.firing_guard(*next) == body && guards.depth(body) == 1) continue;
    return refusal(*next, "no single predicate decides whether all its variables go round again")
        .with_fix("merge every branch of the body before the NextIterations");
  }
  for (const Node* exit : frame.exits) {
    const Guard guard = structure.firing_guard(*exit);
    if (guards.depth(guard) == 1 && guards.excludes(guard, body)) continue;
    return refusal(*exit, "this Exit is not live in exactly the last iteration")
        .with_fix("feed it from a Switch on the loop's predicate");
  }
  return refusal(*frame.enters.front(),
                 "its predicate is not a bool, or part of it can run while an Enter is dead");
}

}  // namespace

void rewrite_odd_merges(Function& function) {
  Graph& graph = function.body;
  std::vector<bool> gives_index(graph.nodes().size());
  bool has_wide_merges = false;
  const auto note_use = [&](Value value) {
    if (role_of(value) == Role::merge && value.port() == 1) gives_index[value.node().id()] = true;
  };
  std::ranges::for_each(function.results, note_use);
  for (const Node* node : graph.nodes()) {
    has_wide_merges |= role_of(*node) == Role::merge && node->inputs().size() > 2;
    std::ranges::for_each(node->inputs(), note_use);
  }
  for (std::size_t id = 0; id < gives_index.size(); ++id) {
    if (gives_index[id]) spell_out_index(*graph.nodes()[id]);
  }
  // Splitting one Merge may be what reveals the guards of another.
  while (std::exchange(has_wide_merges, false)) {
    Structure structure(graph);
    for (const Node* node : structure.frames().order()) {
      if (is_irregular_merge(*node, structure)) has_wide_merges |= split_merge(*node, structure);
    }
  }
}

void rewrite_frames_without_loops(Graph& graph) {
  const Frames frames(graph);
  for (int index = Frame::root + 1; index < frames.size(); ++index) {
    const Frame& frame = frames[index];
    if (!frame.next_iterations.empty()) continue;
    for (const std::vector<const Node*>* nodes : {&frame.enters, &frame.exits}) {
      for (const Node* node : *nodes) {
        const char* op = node->output().type().is_ref ? "RefIdentity" : "Identity";
        data_of(graph).replace(*node, op, {node->input(0)}, {});
      }
    }
  }
}

void check_is_regular(Structure& structure) {
  const Frames& frames = structure.frames();
  for (const Node* node : frames.order()) {
    const int frame = frames.frame_of(*node);
    if (is_irregular_merge(*node, structure)) {
      throw error_at(*node,
                     "it cannot become a result of an If or a Case, since no set of Switches makes "
                     "exactly one of its inputs live")
          .with_fix("give it one input from each side of the same predicate");
    }
    if (role_of(*node) == Role::exit && !structure.loop(frame)) {
      throw irregular_loop_error(frames[frame], structure);
    }
    if (role_of(*node) == Role::placeholder &&
        (frame != Frame::root || structure.firing_guard(*node) != Guard::always)) {
      throw error_at(*node, "it is inside a loop or a branch, and a function cannot be fed")
          .with_fix("take away its control inputs");
    }
  }
}

}  // namespace sluice
