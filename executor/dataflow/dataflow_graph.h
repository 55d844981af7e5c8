#pragma once

/// A graph indexed for passing tokens: each node's outgoing edges, and where an iteration keeps the
/// tokens that have arrived for it. It is built once for a plan.

#include <atomic>
#include <span>
#include <vector>

#include <boost/container/static_vector.hpp>

#include "executor/runtime/blocks.h"

namespace sluice {

struct FrameLayout;
struct Vertex;

/// The way from a vertex to one that waits for it. It repeats what the sender needs to know of the
/// target, so that delivering a token reads only the edge.
struct Edge {
  /// The port, the input and the slot of a control edge.
  static constexpr int control = -1;

  /// Null for an edge to one of the function's results, whose position `input` then is.
  const Vertex* target = nullptr;
  /// The sender's output that decides whether the token is live, and the target's input.
  int port = control, input = control;
  /// Not null if a live token brings this, rather than the value of the port. See Shortcuts.
  const Tensor* constant = nullptr;
  /// The last edge from a port moves the value, so that its consumer may reuse the buffer.
  bool is_last = false;

  /// Of the target: the index of that input in Iteration::inputs, and as in Vertex.
  bool is_merge = false, drops_dead = false;
  int slot = control, counter = 0, awaited = 0;
};

/// Something that fires: a node, a block, or a whole compiled loop.
struct Vertex {
  /// A Merge counts its tokens in fields of this many bits, and so cannot have more.
  static constexpr int merge_count_bits = 20;

  const Operation* operation = nullptr;
  Role role = Role::ordinary;
  bool is_constant_enter = false, is_always_cheap = false;
  /// Whether it starts some work and finishes when that answers: a Recv or an asynchronous kernel.
  bool awaits_answer = false;
  DType scalar_dtype = DType::unknown;
  /// How many tokens it waits for. A Merge counts only its control inputs here.
  int awaited = 0;
  /// For a Merge, its distinct data inputs other than back edges.
  int alternatives = 0;
  /// Its index in Iteration::arrivals. Only a Merge, or a vertex that awaits several, has one.
  int counter = 0;
  /// Where its inputs are in Iteration::inputs.
  int first_input = 0, input_count = 0;
  int output_count = 0;
  /// Its first two inputs that are not constants, whose sizes stand for those of all. A constant
  /// neither grows, nor has to move to another core more than once.
  boost::container::static_vector<int, 2> measured_inputs;
  /// For an Enter, an Exit or an argument: which of its frame's inputs or outputs it is.
  int position = 0;
  /// For a NextIteration: the Enters of the variables whose next value it brings.
  std::vector<const Vertex*> variables;
  std::vector<Edge> edges;

  /// For an op that has one, its kernel for scalars; for a Const, its value; for an Enter, its
  /// frame.
  ir::ScalarFunction scalar = nullptr;
  const Tensor* constant = nullptr;
  const FrameLayout* entered = nullptr;

  /// Only for a node.
  const Node& node() const { return *operation->node; }
};

struct FrameLayout {
  const Frame* frame = nullptr;
  /// The sizes of Iteration::arrivals and Iteration::inputs.
  int counter_count = 0, input_count = 0;
  /// Its position among its parent's children.
  int position = 0;
  std::vector<const FrameLayout*> children;
  std::vector<const Vertex*> enters, exits;
  /// For the root, the nodes that have no inputs.
  std::vector<const Vertex*> sources;

  /// Whether a vertex may get only some of its tokens, which then outlast their iteration.
  bool can_starve = true;

  /// If the loop has been compiled, it can also fire like one ordinary node of its parent. That has
  /// an input edge for each Enter, and the outgoing edges of all the Exits.
  bool is_compiled = false;
  Vertex as_vertex;
  std::vector<Edge> inlets;

  /// What the runs that start in this frame have learned of sharing; see sharing_scheduler.cpp.
  mutable std::atomic<Cost::Time> patience = {};
};

/// Whether tokens skip the firings that only an observer could miss. An edge then leads straight
/// past an Identity, a Const that only waits for its pivot, or the Merge at the head of a while
/// loop, which gets just one token in each iteration; and an Exit or a NextIteration does not fire
/// only to drop a dead token.
enum class Shortcuts : bool { no, yes };

/// A block, and what is to fire in place of its nodes.
struct BlockFiring {
  const LoopBlock& block;
  const Operation& operation;
};

class DataflowGraph {
 public:
  /// The graph and the operations must outlive this. Throws Error if a Merge has too many inputs.
  DataflowGraph(const ExecutableGraph& graph, Shortcuts shortcuts,
                std::span<const BlockFiring> blocks);
  DataflowGraph(const DataflowGraph&) = delete;
  DataflowGraph& operator=(const DataflowGraph&) = delete;

  const ExecutableGraph& executable() const { return graph_; }
  const FrameLayout& layout(int frame) const { return layouts_[frame]; }

 private:
  Vertex& vertex(const Node& node) { return vertices_[node.id()]; }
  void describe(const Node& node);
  void describe(const BlockFiring& firing, Vertex& own);
  void connect(Vertex& target, std::span<const Value> inputs,
               std::span<const Node* const> controls);
  void add_edge(const Node& source, Edge edge);
  void lay_out(int frame);
  void add_compiled_loop(int frame);
  void complete(std::vector<Edge>& edges, int ports) const;

  /// Where the edges from a node that is skipped start.
  struct Bypass {
    Vertex* source = nullptr;
    int port = Edge::control;
    const Tensor* constant = nullptr;
    /// Past a loop's Merge there are two: its Enter and its NextIteration.
    Vertex* second_source = nullptr;
    /// For a node of a block, whose outputs are the source's from `port` on.
    bool is_in_block = false;
  };
  Bypass origin_of(const Node& node, int port);
  void find_bypass(const Node& node);
  void bypass_header(const Node& merge);

  const ExecutableGraph& graph_;
  const Shortcuts shortcuts_;
  std::vector<Bypass> bypasses_;
  /// One for each node, and then one for each block.
  std::vector<Vertex> vertices_;
  std::vector<FrameLayout> layouts_;
};

}  // namespace sluice
