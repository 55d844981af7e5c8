#pragma once

#include <span>
#include <vector>

#include "executor/runtime/executable_graph.h"

namespace sluice {

/// A graph indexed for passing tokens: each node's outgoing edges, and where an iteration keeps the
/// tokens that have arrived for it.
class DataflowGraph {
 public:
  /// The port and the input of a control edge.
  static constexpr int control = -1;

  struct Edge {
    /// Null for an edge to one of the function's results, whose position `input` then is.
    const Node* target = nullptr;
    int port = control;
    int input = control;
    /// The last edge from a port moves the value, so that its consumer may reuse the buffer.
    bool is_last = false;
  };

  struct NodeInfo {
    /// Its index in Iteration::arrivals, and that of its first input in Iteration::inputs.
    int index = 0, first_input = 0;
    /// How many inputs it has. Back edges, from a NextIteration to a Merge, are not counted.
    int data_inputs = 0, control_inputs = 0;
    /// For an Enter, an Exit or an argument: which of its frame's inputs or outputs it is.
    int position = 0;
    bool is_merge = false;
    bool is_constant_enter = false;
    std::vector<Edge> edges;
  };

  struct FrameInfo {
    /// The data inputs of all its nodes together.
    int input_count = 0;
    /// Its position among its parent's children.
    int position = 0;
  };

  /// The graph must outlive this.
  explicit DataflowGraph(const ExecutableGraph& graph);

  const ExecutableGraph& executable() const { return graph_; }
  const NodeInfo& info(const Node& node) const { return nodes_[node.id()]; }
  const FrameInfo& frame_info(int frame) const { return frames_[frame]; }
  /// The nodes that have no inputs.
  std::span<const Node* const> sources() const { return sources_; }

 private:
  void lay_out(const Frame& frame, FrameInfo& layout);
  void connect(const Function& function);

  const ExecutableGraph& graph_;
  std::vector<NodeInfo> nodes_;
  std::vector<FrameInfo> frames_;
  std::vector<const Node*> sources_;
};

}  // namespace sluice
