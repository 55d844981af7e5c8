#include "executor/dataflow/evaluator.h"

#include "core/support/errors.h"
#include "executor/transport/exchange.h"

namespace sluice {
namespace {

constexpr Cost::Time least_kernel_cost(50);

/// How much work to do before timing a kernel again: on average, enough to make the two readings of
/// the clock cost about 1%. It varies with the time, so that each kernel has its turn.
Cost::Time sampling_gap(Clock::time_point now) {
  constexpr Cost::Time longest(8191);
  return now.time_since_epoch() % longest;
}

}  // namespace

Evaluator::Evaluator(const ExecutableGraph& graph, KernelCall& call, Run& run)
    : graph_(graph),
      call_(call),
      run_(run),
      is_profiled_(run.is_profiled()),
      until_sample_(sampling_gap(Clock::now())) {}

void Evaluator::send_to_peer(Task task) {
  run_.check();
  exchange().send(task.vertex->node(), tag_of(*task.iteration), task.inputs()[0]);
}

std::span<Tensor> Evaluator::call_kernel(Task task) {
  run_.check();
  const Operation& operation = *task.vertex->operation;
  const std::span<Tensor> inputs = task.inputs();
  const std::span<Tensor> outputs = scratch(task.vertex->output_count);
  KernelCall call(run_, inputs.data(), graph_.input_slots(inputs.size()), outputs);
  std::int64_t elements = 0;
  for (const int input : task.vertex->measured_inputs) elements += inputs[input].size();
  // Costly kernels are timed always, and light ones seldom, unless their inputs have grown.
  until_sample_ -= cost_of(task) + least_kernel_cost;
  if (until_sample_ > Cost::Time() && !operation.cost.is_outgrown_by(elements) && !is_profiled_) {
    operation.run(call, outputs);
    return outputs;
  }
  const Clock::time_point start = Clock::now();
  operation.run(call, outputs);
  const Clock::time_point end = Clock::now();
  operation.cost.update(end - start, elements);
  until_sample_ = sampling_gap(end);
  if (is_profiled_) {
    run_.profile_call(task.iteration->instance.layout().frame->name, operation.name, end - start);
  }
  return outputs;
}

std::span<Tensor> Evaluator::scratch(int count) {
  const auto size = static_cast<std::size_t>(count);
  if (size > scratch_.size()) scratch_.resize(size);
  return {scratch_.data(), size};
}

void Evaluator::start(Task task, CompletionQueue& completions) try {
  run_.check();
  if (task.vertex->role == Role::receive) {
    Exchange& messages = exchange();
    return messages.receive(task.vertex->node(), tag_of(*task.iteration), completions.begin(task));
  }
  // The kernel may keep its inputs for longer than a borrowed feed lasts.
  std::vector<Tensor> inputs = map_to_vector(task.inputs(), &Tensor::owned);
  task.vertex->operation->traits().start(std::move(inputs), completions.begin(task));
} catch (...) {
  rethrow_at(&task.vertex->node(), tag_of(*task.iteration));
}

Outputs Evaluator::accept(Answer answer) {
  const Task task = answer.task;
  try {
    run_.check();
    std::vector<Tensor> given = outputs_in(std::move(answer));
    const std::span<Tensor> outputs = scratch(task.vertex->output_count);
    std::ranges::move(given, outputs.begin());
    discard_tokens(task.inputs());
    return {outputs, task.is_dead()};
  } catch (...) {
    rethrow_at(&task.vertex->node(), tag_of(*task.iteration));
  }
}

Exchange& Evaluator::exchange() {
  if (run_.exchange() == nullptr) throw Error("it can run only as part of a partitioned run");
  return *run_.exchange();
}

}  // namespace sluice
