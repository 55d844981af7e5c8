#include "control_flow/partition/placement.h"

#include <algorithm>
#include <deque>

#include "control_flow/partition/devices.h"
#include "core/graph/traversal.h"
#include "core/graph/variable_nodes.h"
#include "core/support/digraph.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

/// Tells whether a value cannot leave its task. A list could, but would cost its whole length in
/// every iteration.
bool is_immovable(Value value) {
  const DType dtype = value.dtype();
  return role_of(value) != Role::argument &&
         (value.type().is_ref || dtype == DType::resource || dtype == DType::variant);
}

bool has_kernel(const Node& node) {
  const Role role = role_of(node);
  return role == Role::ordinary || role == Role::unknown || is_functional(role);
}

/// Tells whether a node does more than pass values on, or keep them in a variable or a container.
bool computes(const Node& node) {
  const std::vector<Value> outputs = node.outputs();
  return has_kernel(node) &&
         (is_functional(role_of(node)) || (std::ranges::none_of(node.inputs(), is_immovable) &&
                                           std::ranges::none_of(outputs, is_immovable)));
}

/// The pairs of nodes that must be on one task.
class Ties {
 public:
  enum class Callers { tied, left_free };

  Ties(const Graph& graph, Callers callers) : count_(static_cast<int>(graph.nodes().size())) {
    const auto is_free = [&](const Node& node) {
      return callers == Callers::left_free && is_functional(role_of(node));
    };
    std::map<std::string, const Node*> variables;
    for (const Node* node : graph.nodes()) {
      const bool is_header = is_header_merge(*node);
      for (const Value input : node->inputs()) {
        if (is_free(*node) || is_free(input.node())) continue;
        if (is_header || is_immovable(input)) add(*node, input.node());
      }
      if (!is_variable(*node)) continue;
      add(*node, *variables.try_emplace(variable_name(*node), node).first->second);
    }
  }

  void add(const Node& a, const Node& b) {
    pairs_.emplace_back(a.id(), b.id());
    pairs_.emplace_back(b.id(), a.id());
  }
  /// A number for each node, which is the same for those that are tied, directly or not.
  std::vector<int> groups() const { return strong_components(count_, pairs_); }

 private:
  int count_;
  Needs pairs_;
};

/// Gives each group of tied nodes a task. The first decision for a group stands.
class Placer {
 public:
  Placer(const Graph& graph, const Ties& ties)
      : graph_(graph), group_of_(ties.groups()), groups_(group_of_.size()) {
    for (const Node* node : graph.nodes()) {
      group(*node).members.push_back(node);
      group(*node).computes |= computes(*node);
    }
  }

  int task_of(const Node& node) const { return groups_[group_of_[node.id()]].task.value_or(0); }

  void decide(const Node& node, std::optional<int> task) {
    if (!task || group(node).task) return;
    group(node).task = task;
    group(node).decider = &node;
  }

  /// Likewise, but throws Error if another node has decided otherwise.
  void insist(const Node& node, int task) {
    decide(node, task);
    if (task_of(node) == task) return;
    throw error_at(node, "it must be on task {}, but also with '{}', which must be on task {}",
                   task, group(node).decider->name(), task_of(node))
        .with_fix("place variables that one op uses on one task, and fetch only values");
  }

  void heed_devices() {
    for (const Node* node : graph_.nodes()) {
      if (has_kernel(*node)) decide(*node, task_named_by(*node));
    }
    for (const Node* node : graph_.nodes()) decide(*node, task_named_by(*node));
  }

  void compute_the_rest_on_task_0() {
    for (const Node* node : graph_.nodes()) {
      if (group(*node).computes) decide(*node, 0);
    }
  }

  /// Puts what computes nothing where its values are made, or else where they are used. A loop
  /// variable so goes where its next value is made, and not its first.
  void follow_values() {
    const Uses uses(graph_);
    spread([&](const Node& node, const Visit& visit) {
      for (const Use use : uses.of(node)) {
        const Role role = role_of(*use.node);
        const bool is_predicate = role == Role::switch_ && use.input == 1;
        if (use.input != Use::control && role != Role::enter && !is_predicate) visit(*use.node);
      }
    });
    spread([](const Node& node, const Visit& visit) { for_each_source(node, std::cref(visit)); });
  }

 private:
  using Visit = std::function<void(const Node&)>;

  struct Group {
    std::vector<const Node*> members;
    bool computes = false;
    std::optional<int> task;
    const Node* decider = nullptr;
  };

  Group& group(const Node& node) { return groups_[group_of_[node.id()]]; }

  void spread(const std::function<void(const Node&, const Visit&)>& for_each_neighbour) {
    std::deque<const Node*> pending;
    for (const Node* node : graph_.nodes()) {
      if (group(*node).task) pending.push_back(node);
    }
    for (; !pending.empty(); pending.pop_front()) {
      const int task = task_of(*pending.front());
      for_each_neighbour(*pending.front(), [&](const Node& neighbour) {
        const Group& next = group(neighbour);
        if (next.task || next.computes) return;
        decide(neighbour, task);
        pending.insert(pending.end(), next.members.begin(), next.members.end());
      });
    }
  }

  const Graph& graph_;
  std::vector<int> group_of_;
  std::vector<Group> groups_;
};

/// Ties together all that is in a frame that is not a Loop, and marks it, by id.
std::vector<bool> tie_irregular_frames(const Structure& structure, Ties& ties) {
  const Frames& frames = structure.frames();
  std::vector<bool> is_tied(frames.order().size());
  std::vector<const Node*> anchors(frames.size());
  for (int index = Frame::root + 1; index < frames.size(); ++index) {
    const Frame& frame = frames[index];
    const Node*& anchor = anchors[index] = anchors[frame.parent];
    if (anchor == nullptr && structure.loop(index)) continue;
    if (anchor == nullptr) anchor = frame.enters.front();
    for (const auto* members : {&frame.enters, &frame.nodes}) {
      for (const Node* node : *members) {
        ties.add(*node, *anchor);
        is_tied[node->id()] = true;
      }
    }
  }
  return is_tied;
}

Placer decided_placer(const Function& function, const Ties& ties, const Homes& homes) {
  Placer placer(function.body, ties);
  for (const Node* node : function.body.nodes()) {
    if (!is_variable(*node)) continue;
    placer.insist(*node, find_or(homes, variable_name(*node), 0));
  }
  for (const Value result : function.results) {
    if (is_immovable(result)) placer.insist(result.node(), 0);
  }
  placer.heed_devices();
  placer.compute_the_rest_on_task_0();
  placer.follow_values();
  return placer;
}

bool is_free_to_repeat(const Node& node) {
  const Role role = role_of(node);
  return role == Role::argument || role == Role::placeholder || role == Role::constant ||
         (is_constant_enter(node) && !is_immovable(node.output()));
}

}  // namespace

Homes homes_of_variables(const Graph& graph) {
  // A While would tie together all the variables that it takes.
  Placer placer(graph, Ties(graph, Ties::Callers::left_free));
  auto variables =
      filter_to_vector(graph.nodes(), [](const Node* node) { return is_variable(*node); });
  Homes homes;
  for (const Node* variable : variables) {
    const std::optional<int> task = task_named_by(*variable);
    if (task) homes.emplace(variable_name(*variable), *task);
    placer.decide(*variable, task);
  }
  placer.heed_devices();
  placer.follow_values();
  for (const Node* variable : variables)
    homes.emplace(variable_name(*variable), placer.task_of(*variable));
  return homes;
}

std::vector<std::vector<int>> tasks_of_nodes(const Function& function, const Structure& structure,
                                             const Homes& homes) {
  Ties ties(function.body, Ties::Callers::tied);
  const std::vector<bool> is_in_irregular_frame = tie_irregular_frames(structure, ties);
  const Placer placer = decided_placer(function, ties, homes);

  // Each node first collects the tasks of its consumers, which come later in the order.
  std::vector<std::vector<int>> tasks(function.body.nodes().size());
  for (const Value result : function.results) tasks[result.node().id()].push_back(0);
  const std::span<const Node* const> order = structure.frames().order();
  std::for_each(order.rbegin(), order.rend(), [&](const Node* node) {
    std::vector<int>& own = tasks[node->id()];
    if (own.empty() || !is_free_to_repeat(*node) || is_in_irregular_frame[node->id()]) {
      own = {placer.task_of(*node)};
    }
    std::ranges::sort(own);
    own.erase(std::unique(own.begin(), own.end()), own.end());
    for_each_source(*node, [&](const Node& source) {
      if (is_back_edge(source, *node)) return;
      tasks[source.id()].insert(tasks[source.id()].end(), own.begin(), own.end());
    });
  });
  return tasks;
}

}  // namespace sluice
