#pragma once

#include <vector>

#include "executor/dataflow/completion_queue.h"
#include "executor/dataflow/firing_rules.h"

namespace sluice {

/// Computes the outputs of tasks for one worker, and samples the times of their kernels. Outputs
/// last until the next call. An Error names the node and the iteration.
class Evaluator {
 public:
  /// Arguments are taken from `call`. Kernels get `run` as their context.
  Evaluator(const ExecutableGraph& graph, KernelCall& call, Run& run);

  /// Tells whether a task must be given to start(), and its answer to accept().
  static bool awaits_answer(const Task& task) {
    return task.vertex->awaits_answer && !task.is_dead();
  }

  /// Consumes the task's inputs.
  Outputs evaluate(const Task& task);
  void start(Task task, CompletionQueue& completions);
  Outputs accept(Answer answer);

 private:
  Outputs compute(const Task& task);
  std::span<Tensor> call_kernel(Task task);
  void send_to_peer(Task task);
  std::span<Tensor> scratch(int count);
  Exchange& exchange();

  const ExecutableGraph& graph_;
  KernelCall& call_;
  Run& run_;
  const bool is_profiled_;
  Cost::Time until_sample_;
  /// Empty tensors, but for the outputs of the last task.
  std::vector<Tensor> scratch_ = std::vector<Tensor>(2);
};

inline Outputs Evaluator::evaluate(const Task& task) try {
  const Vertex& vertex = *task.vertex;
  const std::span<Tensor, 2> two(scratch_.data(), 2);
  if (vertex.role == Role::send) send_to_peer(task);  // It sends dead tokens too.
  if (task.is_dead()) return fire_primitive(task, two);
  switch (vertex.role) {
    case Role::ordinary:
      return compute(task);
    case Role::constant:
      copy_token(*vertex.constant, two[0]);
      return {two.first(1)};
    case Role::argument:
      two[0] = call_.take(vertex.position);
      return {two.first(1)};
    default:
      return fire_primitive(task, two);
  }
} catch (...) {
  rethrow_at(task.vertex->operation->node, tag_of(*task.iteration));
}

inline Outputs Evaluator::compute(const Task& task) {
  const Vertex& vertex = *task.vertex;
  const std::span<Tensor> inputs = task.inputs();
  std::span<Tensor> outputs(scratch_.data(), 1);
  if (vertex.scalar == nullptr || (inputs.front().rank() | inputs.back().rank()) != 0 ||
      is_profiled_) {
    outputs = call_kernel(task);
  } else {
    const std::uint64_t result =
        vertex.scalar(TensorAccess::word(inputs.front()), TensorAccess::word(inputs.back()));
    TensorAccess::set_word(outputs[0], vertex.scalar_dtype, result);
    if (cost_of(task) != Cost::Time()) vertex.operation->cost.set({});
  }
  discard_tokens(inputs);
  return {outputs};
}

}  // namespace sluice
