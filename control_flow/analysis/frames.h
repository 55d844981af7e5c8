#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include <sluice/graph.h>

#include "core/support/digraph.h"

namespace sluice {

/// The nodes between the Enters of one frame_name and their Exits; or the root, outside them all.
struct Frame {
  static constexpr int root = 0;

  std::string name = {};
  int parent = -1;
  int depth = 0;
  /// The least that any of its Enters allows.
  int parallel_iterations = 1;
  std::vector<int> children = {};
  /// The nodes that fire in it, in order. Its Exits are among them; its Enters fire in the parent.
  std::vector<const Node*> nodes = {};
  std::vector<const Node*> enters = {}, headers = {}, next_iterations = {}, exits = {};
  const Node* loop_cond = nullptr;
};

/// The frames of a v1 graph, numbered so that a parent comes before its children.
class Frames {
 public:
  /// Covers the nodes that are marked in `included`, by id; all of them if it is empty. An edge
  /// from any other node counts as one from the root. Throws Error, naming a node, if the frames
  /// are malformed, or if a loop can be seen never to end.
  explicit Frames(const Graph& graph, const std::vector<bool>& included = {});

  /// Places the nodes, but checks no more than that takes, and leaves them in topological order.
  static Frames unchecked(const Graph& graph);
  /// For unchecked() frames: some that cannot each run as a whole, since an Enter depends on an
  /// Exit. None if all can.
  std::vector<int> circular_frames() const;

  int size() const { return static_cast<int>(frames_.size()); }
  const Frame& operator[](int frame) const { return frames_[frame]; }

  /// Nodes that were added to the graph afterwards are not covered.
  bool covers(const Node& node) const {
    return node.id() < std::ssize(places_) && places_[node.id()].fires_in >= 0;
  }
  /// The frame in which a covered node fires.
  int frame_of(const Node& node) const { return places_[node.id()].fires_in; }
  /// The frame to which a node's tokens go: the child for an Enter, the parent for an Exit.
  int output_frame_of(const Node& node) const {
    return covers(node) ? places_[node.id()].sends_to : Frame::root;
  }

  /// The covered nodes, each after its inputs but for back edges. All of a frame's Enters come
  /// before the nodes inside it, and all of its Exits after them.
  std::span<const Node* const> order() const { return order_; }

 private:
  struct Place {
    int fires_in = -1;
    int sends_to = -1;
  };

  /// An Enter that depends on an Exit of its own frame.
  struct LateEnter {
    int frame;
    int node_id;
  };

  Frames() = default;
  void place_all(const Graph& graph, const std::vector<bool>& included);
  void place(const Node& node, std::unordered_map<std::string, int>& by_name);
  int frame_of_inputs(const Node& node) const;
  int enter_frame(const Node& enter, int parent, std::unordered_map<std::string, int>& by_name);
  Ordering ordering_by_frames() const;
  std::vector<LateEnter> late_enters_on(const std::vector<int>& cycle) const;
  void order_by_frames(const Graph& graph);
  void list_members();
  void check_back_edges() const;
  void check_loops_can_end(const Graph& graph) const;
  std::string describe(int frame) const;

  std::vector<Frame> frames_;
  std::vector<Place> places_;
  std::vector<const Node*> order_;
};

/// The Enter of the innermost frame to which a node's tokens go; null for the root. It follows one
/// chain of inputs, so it needs no Frames, and does not mind faults elsewhere in the graph.
const Node* enclosing_enter(const Node& node);

}  // namespace sluice
