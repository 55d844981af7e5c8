#pragma once

#include <optional>
#include <vector>

#include "control_flow/analysis/frames.h"
#include "control_flow/analysis/guards.h"

namespace sluice {

/// A frame that is a while loop, and so can be run, differentiated or raised as a whole:
///
/// - each header Merge joins one Enter and one NextIteration, and nothing else uses that Enter;
/// - every NextIteration is live on one side of one predicate, and every Exit on the other;
/// - if any Enter is dead, then so is that predicate, and no stateful node runs.
struct Loop {
  /// When the loop goes round again. The guard of its body is just this.
  Condition goes_on;
  /// When it runs at all, as a guard of the parent frame: that of all its Enters together.
  Guard guard;
};

/// The loops and branches of a v1 graph, recovered from its edges alone.
///
/// Each token has a guard, which says when it is live in an iteration of its own frame, given that
/// all of the frame's Enters were live.
class Structure {
 public:
  /// See Frames, whose arguments and errors these are. Tokens from other nodes are always live.
  explicit Structure(const Graph& graph, const std::vector<bool>& included = {});

  const Frames& frames() const { return frames_; }
  const Guards& guards() const { return guards_; }
  Guards& guards() { return guards_; }

  /// When a node fires live, in the frame in which it fires.
  Guard firing_guard(const Node& node) const { return facts_of(node).firing; }
  /// When the control edges that leave a node are live, in the frame to which they go.
  Guard guard_of(const Node& node) const { return facts_of(node).sending; }
  /// When a value is live, in the frame to which it goes.
  Guard guard_of(Value value) const;
  /// The index in guards() of a covered Switch's predicate.
  int predicate_of(const Node& switch_node) const { return facts_of(switch_node).predicate; }

  /// The frame as a while loop, if it is one.
  const std::optional<Loop>& loop(int frame) const { return frame_facts_[frame].loop; }
  /// When a frame other than the root is entered live, in its parent.
  Guard entry_guard(int frame) const {
    return loop(frame) ? loop(frame)->guard : firing_guard(*frames_[frame].enters.front());
  }
  /// Tells whether no guard in the frame has an opaque predicate: each Merge closes one branch, and
  /// each Exit that leads into it is that of a Loop.
  bool is_structured(int frame) const { return frame_facts_[frame].is_structured; }

 private:
  struct NodeFacts {
    Guard firing = Guard::always;
    Guard sending = Guard::always;
    /// What must hold in the parent frame for the node's tokens to be live in iteration 0.
    Guard entry = Guard::always;
    int predicate = -1;
    int first_port_guard = -1;  ///< For a Switch, where its ports start in port_guards_.
  };
  struct FrameFacts {
    std::optional<Loop> loop;
    bool is_closed = false;
    bool is_structured = true;
    bool has_stateful_nodes = false;
    /// Whether a header's value_index or a variable's Enter is used in a way that a Loop's is not.
    bool has_stray_uses = false;
    /// The union of the `entry` guards of its Enters' inputs.
    Guard entry = Guard::always;
  };

  const NodeFacts& facts_of(const Node& node) const;
  void analyse(const Node& node);
  NodeFacts facts_from_inputs(const Node& node);
  NodeFacts facts_of_merge(const Node& merge);
  void note_stray_uses(const Node& node);
  void close(int frame);
  std::optional<Condition> find_loop_condition(const Frame& frame) const;
  bool is_idle_unless(int frame, Guard guard, int predicate) const;

  Frames frames_;
  Guards guards_;
  std::vector<NodeFacts> node_facts_;
  std::vector<FrameFacts> frame_facts_;
  std::vector<Guard> port_guards_;
};

}  // namespace sluice
