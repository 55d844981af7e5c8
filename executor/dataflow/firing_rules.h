#pragma once

/// The state of a dataflow run: frame instances, their iterations, and the tokens waiting in them.
/// firing_rules.cpp explains the model, and holds the rules.

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "executor/dataflow/dataflow_graph.h"
#include "executor/runtime/run.h"

namespace sluice {

struct FrameInstance;

/// The tokens that have reached one node in one iteration.
struct Arrivals {
  int data = 0, control = 0;
  bool is_any_dead = false;
  /// For a Merge, whose `data` counts only dead tokens: whether it has fired, and its live input.
  bool has_fired = false;
  int live_input = -1;
};

/// One iteration of one instance of a frame. A token's tag is the Iteration that holds it.
struct Iteration {
  FrameInstance* instance = nullptr;
  std::int64_t number = 0;
  /// How many of its nodes are ready or running, plus its inner loops that have not ended.
  int outstanding = 0;
  std::vector<Arrivals> arrivals;
  /// The token on each data input of each node. A dead one is a Tensor without a value.
  std::vector<Tensor> inputs;
  /// The inner loops that it has entered, by their position among its frame's children.
  std::vector<std::unique_ptr<FrameInstance>> children;
};

/// One execution of a frame, from its first Enter to the end of its last iteration.
struct FrameInstance {
  /// A token for an iteration that has not been opened yet.
  struct HeldToken {
    const Node* sender;
    Tensor value;
  };

  int frame = 0;
  /// The iteration that entered it; null for the outermost.
  Iteration* parent = nullptr;
  std::size_t missing_enters = 0;
  /// The unfinished iterations, oldest first, and finished ones whose memory is to be reused.
  std::deque<std::unique_ptr<Iteration>> open;
  std::vector<std::unique_ptr<Iteration>> spare;
  std::int64_t next_number = 0;
  /// Loop constants, which every new iteration receives.
  std::vector<HeldToken> constants;
  /// NextIteration tokens, for an iteration that parallel_iterations does not yet allow.
  std::vector<HeldToken> deferred;
  std::vector<bool> has_exited;
  /// The inputs of a loop that runs as compiled code, and so has no Iterations. Otherwise empty.
  std::vector<Tensor> compiled_inputs;
};

/// A node, or a whole compiled loop, that is ready to fire in one iteration.
struct Task {
  Iteration* iteration = nullptr;
  const Operation* operation = nullptr;
  /// Set for a compiled loop.
  FrameInstance* loop = nullptr;
  bool is_dead = false;
  /// For a Merge.
  int live_input = -1;
};

/// Computes the outputs of a live task that has no kernel. Those that it leaves unset are dead.
/// It touches no shared state, and so needs no lock.
void fire_primitive(const Task& task, std::span<Tensor> inputs, std::span<Tensor> outputs);

/// Applies the firing rules to one frame instance and the loops inside it. It runs no kernel, and
/// is not thread-safe: the scheduler calls it under a lock.
class TokenRouter {
 public:
  /// The function's results, or the values of the frame's Exits, become the outputs of `call`.
  TokenRouter(const DataflowGraph& graph, KernelCall& call)
      : graph_(graph.executable()), dataflow_(graph), call_(call), run_(Run::of(call)) {}

  /// Opens the first iteration. A loop takes its Enters' tokens from the call's inputs.
  void start(int frame, std::int64_t first_iteration);
  /// Sends on the outputs of a task that has fired, and ends the iterations that this completes.
  /// Throws Error if a Merge gets two live inputs, or an Exit is live twice.
  void finish(const Task& task, std::span<Tensor> outputs);

  /// The tasks that have become ready, for the scheduler to take away.
  std::vector<Task>& ready() { return ready_; }

  /// A task's inputs, which it may use without the lock until it is finished.
  std::span<Tensor> inputs_of(const Task& task) const;
  Tag tag_of(const Iteration& iteration) const;
  /// The tag that an observer is given, which starts with the enclosing function calls.
  Tag observed_tag_of(const Iteration& iteration) const;

 private:
  using Edge = DataflowGraph::Edge;

  void send(const Node& sender, std::span<Tensor> outputs, bool is_dead, Iteration& to);
  void send(const Node& sender, Tensor token, Iteration& to);
  void receive(const Edge& edge, Tensor value, bool is_dead, Iteration& to);
  void make_ready(const Task& task);

  void receive_at_merge(const Edge& edge, Tensor value, Iteration& to);
  void fire_enter(const Node& enter, Tensor token, Iteration& from);
  void send_into(FrameInstance& instance, const Node& enter, Tensor token);
  void fire_exit(const Node& exit, Tensor token, FrameInstance& instance);
  void fire_dead_exits(const FrameInstance& instance);
  void fire_next_iteration(const Node& node, Tensor token, Iteration& from);

  void begin_instance(FrameInstance& instance, int frame, bool is_compiled);
  Iteration& open_iteration(FrameInstance& instance);
  void retire_iterations(FrameInstance* instance);
  void retire_oldest(FrameInstance& instance);
  FrameInstance* end_instance(FrameInstance& instance);

  void enter_compiled_loop(FrameInstance& loop, const Node& enter, Tensor token);
  void exit_compiled_loop(FrameInstance& loop, std::span<Tensor> outputs);

  void observe(void (Observer::*hook)(const Tag&), const Iteration& iteration);
  void observe(const Node& sender, std::span<const Tensor> outputs, bool is_dead,
               const Iteration& to);

  const ExecutableGraph& graph_;
  const DataflowGraph& dataflow_;
  KernelCall& call_;
  Run& run_;
  FrameInstance outermost_;
  std::vector<Task> ready_;
};

}  // namespace sluice
