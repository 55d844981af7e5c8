#pragma once

/// The bookkeeping of the dataflow schedule: which tokens have come, and what they make ready.

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "executor/plan/plan.h"
#include "executor/runtime/run.h"

namespace sluice {

struct Instance;

/// One iteration of one instance of a frame. A token's tag is the iteration that it is in.
struct Iteration {
  Instance* instance = nullptr;
  std::int64_t number = 0;
  /// Its nodes that are ready or running, and its loops that have not ended.
  int busy = 0;
  std::vector<Wiring::Waiting> waiting;
  /// The tokens that have come for each input of each node. A dead one has no value.
  std::vector<Tensor> inputs;
  /// The loops that it has entered, by their position among its frame's children.
  std::vector<std::unique_ptr<Instance>> children;
};

/// One execution of a frame, from its first Enter to its end.
struct Instance {
  /// A token that is kept for iterations that do not exist yet.
  struct Kept {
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
  /// Loop constants, for each iteration to come.
  std::vector<Kept> constants;
  /// NextIteration tokens, for an iteration that parallel_iterations does not yet allow.
  std::vector<Kept> parked;
  std::vector<bool> has_exited;
  /// For a loop that is run as one operation, and so has no iterations: its Enters' tokens.
  std::vector<Tensor> gathered;
};

/// Something that can run: a node, or a whole loop, in one iteration.
struct Task {
  Iteration* iteration = nullptr;
  const Operation* operation = nullptr;
  /// Set for a whole loop.
  Instance* loop = nullptr;
  bool is_dead = false;
  /// For a Merge.
  int live_input = -1;
};

/// Carries the tokens of one frame instance, and of the loops inside it, by the firing rules. It
/// runs no kernel, and is not safe for threads: the scheduler calls it under a lock.
class TokenRouter {
 public:
  /// Results, or the values of the frame's Exits, are set as the outputs of `call`.
  TokenRouter(const Plan& plan, KernelCall& call);

  /// Opens the first iteration. A loop takes its Enters' tokens from the call's inputs.
  void start(int frame, std::int64_t first_iteration);
  /// Passes on the outputs of a task that has run, and ends whatever that leaves finished. Throws
  /// Error if a Merge gets two live inputs, or an Exit is live twice.
  void finish(const Task& task, std::span<Tensor> outputs);

  /// The tasks that have become ready, for the scheduler to take away.
  std::vector<Task>& ready() { return ready_; }

  /// Where a task's inputs are. They are its own until it is finished.
  std::span<Tensor> inputs_of(const Task& task) const;
  Tag tag_of(const Iteration& iteration) const;
  /// The same, after the calls around it, as an observer is told it.
  Tag observed_tag_of(const Iteration& iteration) const;

 private:
  void send(const Node& sender, std::span<Tensor> outputs, bool is_dead, Iteration& to);
  void send(const Node& sender, Tensor token, Iteration& to);
  void deliver(const Wiring::Edge& edge, Tensor value, bool is_dead, Iteration& to);
  void deliver_to_merge(const Wiring::Edge& edge, Tensor value, Iteration& to);
  void make_ready(const Task& task);

  Instance& entered_by(const Node& enter, Iteration& from);
  void begin(Instance& instance, int frame, bool as_one_operation);
  void enter(const Node& node, Tensor token, Instance& instance);
  void exit(const Node& node, Tensor token, Instance& instance);
  void next_iteration(const Node& node, Tensor token, Iteration& from);

  Iteration& open_iteration(Instance& instance);
  void retire_iterations(Instance* instance);
  void retire_oldest(Instance& instance);
  Instance* end(Instance& instance);
  void observe(void (Observer::*hook)(const Tag&), const Iteration& iteration);
  void observe(const Node& sender, std::span<const Tensor> outputs, bool is_dead,
               const Iteration& to);

  const Plan& plan_;
  const Wiring& wiring_;
  KernelCall& call_;
  Run& run_;
  Instance outermost_;
  std::vector<Task> ready_;
};

}  // namespace sluice
