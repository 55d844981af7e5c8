#pragma once

/// Include firing_rules.h, which explains the model and defines the rules.

#include <cstdint>
#include <span>

#include "executor/dataflow/agenda.h"
#include "executor/dataflow/iterations.h"
#include "executor/runtime/run.h"

namespace sluice {

/// What a firing sends: tokens for the ports from `first_port` on. The other ports are dead.
struct Outputs {
  std::span<Tensor> tokens;
  /// Whether the firing was dead, as its control edges then are.
  bool is_dead = false;
  int first_port = 0;

  static Outputs of(Tensor& token) { return {{&token, 1}, !token.has_value()}; }

  bool is_live(int port) const {
    if (port == Edge::control) return !is_dead;
    return static_cast<std::size_t>(port - first_port) < tokens.size() && on(port).has_value();
  }
  Tensor& on(int port) const { return tokens[port - first_port]; }
  const Tensor& value_for(const Edge& edge) const {
    return edge.constant != nullptr ? *edge.constant : on(edge.port);
  }
};

/// Applies the firing rules for one worker, and adds the tasks that become ready to its agenda. It
/// runs no kernel. The routers of a run's workers may all be in use at once.
class TokenRouter {
 public:
  /// The function's results, or the values of the outermost frame's Exits, become `call`'s outputs.
  TokenRouter(KernelCall& call, Agenda& agenda);

  /// Says whether no other router can be in use until this is next called.
  void set_alone(bool is_alone) { is_alone_ = is_alone; }

  /// Opens the first iteration. A loop takes its Enters' tokens from the call's inputs.
  void start(FrameInstance& outermost);
  /// Must be called with a task's iteration before the task fires, and with null before tasks pass
  /// to another worker. It may end the former iteration, and so make tasks ready.
  void turn_to(Iteration* iteration) {
    if (iteration != current_) settle_and_turn_to(iteration);
  }
  /// Sends on the outputs of a task, and discards them. Throws Error if a Merge gets two live
  /// inputs, or an Exit is live twice.
  void finish(const Task& task, Outputs outputs);
  /// Leaves a task unfinished, for any worker to finish later.
  void suspend(const Task& task);

 private:
  void send(const Vertex& sender, Outputs outputs, Iteration& to);
  void deliver(std::span<const Edge> edges, Outputs outputs, Iteration& to);
  void receive(const Edge& edge, bool is_dead, Iteration& to);

  void receive_at_merge(const Edge& edge, bool is_dead, Iteration& to);
  void fire_enter(const Vertex& enter, Tensor& token, Iteration& from);
  void send_into(FrameInstance& instance, const Vertex& enter, Tensor& token);
  Iteration* fire_exit(const Vertex& exit, Tensor& token, Iteration& from);
  Iteration* fire_next_iteration(const Vertex& next, Tensor& token, Iteration& from);

  /// Every task holds its iteration, but workers would contend if each task changed the shared
  /// count. So a worker keeps a balance for the iteration that it is in, and settles that when it
  /// turns to another. Until then the shared count still includes the task that brought it there.
  void make_ready(const Task& task) {
    if (task.iteration == current_) {
      --released_;
    } else {
      task.iteration->holds.add(1, is_alone_);
    }
    agenda_.add(task);
  }
  void begin(Iteration& iteration);
  void settle_and_turn_to(Iteration* iteration);
  void release(Iteration& iteration, std::int64_t holds = 1);
  Iteration* retire(Iteration& iteration);

  [[noreturn]] static void reject_live_inputs(const Node& merge, int a, int b,
                                              const Iteration& iteration);
  [[noreturn]] static void reject_second_exit(const Node& exit);
  void observe(void (Observer::*hook)(const Tag&), const Iteration& iteration);
  void observe(const Vertex& sender, Outputs outputs, const Iteration& to);

  KernelCall& call_;
  Run& run_;
  Agenda& agenda_;
  Observer* const observer_;
  const bool uses_compiled_loops_;
  bool is_alone_ = true;
  /// The iteration of the last task, and the holds on it that have been released less those that
  /// have been added, which Iteration::holds does not show yet.
  Iteration* current_ = nullptr;
  std::int64_t released_ = 0;
};

/// The tag that an observer is given, which starts with the enclosing function calls.
Tag observed_tag_of(const Iteration& iteration, const Run& run);

}  // namespace sluice
