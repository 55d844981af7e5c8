#include "control_flow/analysis/frames.h"

#include <algorithm>
#include <limits>

#include "core/graph/graph_data.h"
#include "core/graph/traversal.h"
#include "core/support/errors.h"

namespace sluice {

Frames::Frames(const Graph& graph, const std::vector<bool>& included) {
  place_all(graph, included);
  if (size() > 1) order_by_frames(graph);
  list_members();
  check_back_edges();
  if (size() > 1) check_loops_can_end(graph);
}

Frames Frames::unchecked(const Graph& graph) {
  Frames frames;
  frames.place_all(graph, {});
  frames.list_members();
  return frames;
}

std::vector<int> Frames::circular_frames() const {
  return map_to_vector(late_enters_on(ordering_by_frames().cycle), &LateEnter::frame);
}

void Frames::place_all(const Graph& graph, const std::vector<bool>& included) {
  frames_.resize(1);
  places_.resize(graph.nodes().size());
  std::unordered_map<std::string, int> by_name;
  for (const Node* node : topological_order(graph)) {
    if (included.empty() || included[node->id()]) place(*node, by_name);
  }
}

std::string Frames::describe(int frame) const {
  return frame == Frame::root ? "the root frame" : fmt::format("frame '{}'", frames_[frame].name);
}

void Frames::place(const Node& node, std::unordered_map<std::string, int>& by_name) {
  const Role role = role_of(node);
  const int frame = frame_of_inputs(node);
  if (frame == Frame::root && (role == Role::exit || role == Role::next_iteration)) {
    throw error_at(node, "it is not inside any frame").with_fix("feed it by way of an Enter");
  }
  Place place{frame, frame};
  if (role == Role::enter) place.sends_to = enter_frame(node, frame, by_name);
  if (role == Role::exit) place.sends_to = frames_[frame].parent;
  places_[node.id()] = place;
  order_.push_back(&node);
}

int Frames::frame_of_inputs(const Node& node) const {
  const Node* first = nullptr;
  int position = 0;
  for_each_source(node, [&](const Node& source) {
    const bool is_data = position++ < std::ssize(node.inputs());
    if (is_data && is_back_edge(source, node)) return;
    if (role_of(source) == Role::next_iteration) {
      throw error_at(source, "it feeds '{}', but may only be a data input of a Merge", node.name());
    }
    if (first == nullptr) first = &source;
    if (output_frame_of(source) == output_frame_of(*first)) return;
    throw error_at(node, "its input '{}' is in {}, but '{}' is in {}", first->name(),
                   describe(output_frame_of(*first)), source.name(),
                   describe(output_frame_of(source)))
        .with_fix("bring values into a frame with an Enter, and out of it with an Exit");
  });
  return first == nullptr ? Frame::root : output_frame_of(*first);
}

int Frames::enter_frame(const Node& enter, int parent,
                        std::unordered_map<std::string, int>& by_name) try {
  const auto& name = enter.attr<std::string>("frame_name");
  const std::int64_t limit = enter.attr<std::int64_t>("parallel_iterations");
  if (name.empty()) throw Error("its frame_name is empty");
  if (limit < 1) throw error("its parallel_iterations is {}", limit).with_fix("make it at least 1");
  const auto [known, is_new] = by_name.emplace(name, size());
  if (is_new) {
    const int depth = frames_[parent].depth + 1;
    if (depth > max_nesting) throw too_deeply_nested();
    frames_[parent].children.push_back(size());
    frames_.push_back({name, parent, depth, std::numeric_limits<int>::max()});
  }
  Frame& frame = frames_[known->second];
  if (frame.parent != parent) {
    throw error("it enters frame '{}' from {}, but '{}' does so from {}", name, describe(parent),
                frame.enters.front()->name(), describe(frame.parent))
        .with_fix("give each frame a name of its own");
  }
  frame.parallel_iterations =
      static_cast<int>(std::min<std::int64_t>(frame.parallel_iterations, limit));
  frame.enters.push_back(&enter);
  return known->second;
} catch (const Error& failure) {
  throw failure.at_node(enter.name(), enter.op());
}

Ordering Frames::ordering_by_frames() const {
  // Each frame gets two more vertices: a start, after its Enters, and an end, before its Exits.
  const auto count = static_cast<int>(places_.size());
  const auto start = [&](int frame) { return count + 2 * frame; };
  const auto end = [&](int frame) { return count + 2 * frame + 1; };
  Needs needs;
  for (const Node* node : order_) {
    const int frame = frame_of(*node);
    for_each_source(*node, [&](const Node& source) {
      if (covers(source) && !is_back_edge(source, *node))
        needs.emplace_back(node->id(), source.id());
    });
    needs.emplace_back(node->id(), role_of(*node) == Role::exit ? end(frame) : start(frame));
    if (role_of(*node) != Role::exit) needs.emplace_back(end(frame), node->id());
    if (role_of(*node) == Role::enter)
      needs.emplace_back(start(output_frame_of(*node)), node->id());
  }
  for (int frame = 1; frame < size(); ++frame) {
    needs.emplace_back(end(frame), start(frame));
    needs.emplace_back(end(frames_[frame].parent), end(frame));
  }
  return order_by_needs(start(size()), needs);
}

std::vector<Frames::LateEnter> Frames::late_enters_on(const std::vector<int>& cycle) const {
  const auto count = static_cast<int>(places_.size());
  std::vector<LateEnter> found;
  for (std::size_t i = 0; i < cycle.size(); ++i) {
    const bool is_start = cycle[i] >= count && (cycle[i] - count) % 2 == 0;
    if (is_start) found.push_back({(cycle[i] - count) / 2, cycle[(i + 1) % cycle.size()]});
  }
  return found;
}

void Frames::order_by_frames(const Graph& graph) {
  const Ordering ordering = ordering_by_frames();
  if (const std::vector<LateEnter> late = late_enters_on(ordering.cycle); !late.empty()) {
    throw error_at(*graph.nodes()[late[0].node_id],
                   "it enters {}, but depends on an Exit of that frame", describe(late[0].frame))
        .with_fix("carry the value round the loop, or use a second loop");
  }
  order_.clear();
  for (const int vertex : ordering.order) {
    if (vertex < std::ssize(places_) && covers(*graph.nodes()[vertex])) {
      order_.push_back(graph.nodes()[vertex]);
    }
  }
}

void Frames::list_members() {
  for (const Node* node : order_) {
    Frame& frame = frames_[frame_of(*node)];
    frame.nodes.push_back(node);
    const Role role = role_of(*node);
    if (is_header_merge(*node)) frame.headers.push_back(node);
    if (role == Role::next_iteration) frame.next_iterations.push_back(node);
    if (role == Role::exit) frame.exits.push_back(node);
    if (role != Role::loop_cond || frame.parent < 0) continue;
    if (frame.loop_cond != nullptr) {
      throw error_at(*node, "frame '{}' already has the LoopCond '{}'", frame.name,
                     frame.loop_cond->name());
    }
    frame.loop_cond = node;
  }
}

void Frames::check_back_edges() const {
  for (const Frame& frame : frames_) {
    for (const Node* merge : frame.headers) {
      for (const Value input : merge->inputs()) {
        const int from = output_frame_of(input.node());
        if (from == frame_of(*merge)) continue;
        throw error_at(*merge, "it is in {}, but its back edge '{}' is in {}",
                       describe(frame_of(*merge)), input.name(), describe(from))
            .with_fix("feed it from an Enter and a NextIteration of one frame");
      }
    }
  }
}

void Frames::check_loops_can_end(const Graph& graph) const {
  // For each node, the depth of the innermost frame around it in which it depends on a Switch.
  std::vector<int> switched_at(places_.size());
  std::vector<const Node*> pending;
  for (const Node* node : order_) {
    if (role_of(*node) != Role::switch_) continue;
    switched_at[node->id()] = frames_[frame_of(*node)].depth;
    pending.push_back(node);
  }
  // The deepest go first, so that no node is visited once for each level.
  std::ranges::stable_sort(pending, [&](const Node* a, const Node* b) {
    return switched_at[a->id()] < switched_at[b->id()];
  });
  const Uses uses(graph);
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    const int depth = std::min(switched_at[node.id()], frames_[output_frame_of(node)].depth);
    for (const Use use : uses.of(node)) {
      if (!covers(*use.node) || switched_at[use.node->id()] >= depth) continue;
      switched_at[use.node->id()] = depth;
      pending.push_back(use.node);
    }
  }
  for (const Frame& frame : frames_) {
    for (const Node* next : frame.next_iterations) {
      if (switched_at[next->id()] == frame.depth) continue;
      throw error_at(*next, "it depends on no Switch in frame '{}', so the loop would never end",
                     frame.name)
          .with_fix("give it an input or a control input from the loop's body");
    }
  }
}

const Node* enclosing_enter(const Node& node) {
  int exits = 0;
  // No chain without a cycle is longer than the graph.
  std::size_t steps = node.graph().nodes().size();
  for (const Node* at = &node; at != nullptr && steps > 0; --steps) {
    if (role_of(*at) == Role::exit) ++exits;
    if (role_of(*at) == Role::enter && exits-- == 0) return at;
    const Node* next = nullptr;
    for_each_source(*at, [&](const Node& source) {
      if (next == nullptr && !is_back_edge(source, *at)) next = &source;
    });
    at = next;
  }
  return nullptr;
}

}  // namespace sluice
