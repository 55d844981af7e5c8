#include "executor/plan/plan.h"

#include <algorithm>

#include "control_flow/partition/partition.h"
#include "core/support/errors.h"
#include "core/values/variable.h"
#include "executor/dataflow/scheduler.h"
#include "executor/runtime/run.h"
#include "executor/compiler/compiler.h"
#include "executor/interpreter/interpreter.h"
#include "executor/runtime/stack_guard.h"

namespace sluice {
namespace {

/// The kernel of an Identity that turns a ref into a value.
Kernel read_of_ref(const Node& node) {
  return [dtype = node.output().dtype()](KernelCall& call) {
    const VariableCell* cell = object_if<VariableCell>(call.input(0));
    return cell != nullptr ? cell->read(dtype) : call.take(0);  // A ref that was fed is a value.
  };
}

bool reads_ref(const Node& node) {
  return role_of(node) == Role::identity && node.input(0).type().is_ref &&
         !node.output().type().is_ref;
}

/// The kernel of a placeholder that has not been fed, but may turn out dead.
Kernel unfed_placeholder() {
  return [](KernelCall& /*call*/) { throw Error("it has not been fed").with_fix("feed it"); };
}

}  // namespace

Plan::Plan(Function function, const KernelSource& kernel_for, std::span<const Optimization> without)
    : function_(std::move(function)),
      structure_(function_.body),
      operations_(function_.body.nodes().size()),
      frame_plans_(frames().size()),
      argument_slots_(consecutive_slots(function_.args.size())) {
  choose_kernels(kernel_for);
  find_asynchronous_frames();
  plan_frames(without);
}

Plan::~Plan() = default;

void Plan::choose_kernels(const KernelSource& kernel_for) {
  for (const Node* node : function_.body.nodes()) {
    Operation& operation = operations_[node->id()];
    operation.node = node;
    operation.name = node->op();
    const Role role = role_of(*node);
    try {
      if (role == Role::ordinary || role == Role::constant) {
        operation.role = role;
        operation.kernel = kernel_for(*node);
        operation.is_asynchronous = static_cast<bool>(operation.traits().start);
      } else if (is_transfer(node)) {
        operation.role = role;
        operation.is_asynchronous = true;
      } else if (is_functional(role)) {
        operation.kernel = kernel_for(*node);
      } else if (reads_ref(*node)) {
        operation.kernel = read_of_ref(*node);
      } else if (role == Role::placeholder) {
        operation.kernel = unfed_placeholder();
      } else {
        operation.role = role;
        continue;
      }
    } catch (...) {
      rethrow_at(node, {});
    }
    for (const Value output : node->outputs()) {
      operation.output_dtypes.push_back(output.type().is_ref ? DType::resource : output.dtype());
    }
  }
}

void Plan::find_asynchronous_frames() {
  for (const Operation& operation : operations_) {
    frame_plans_[frames().frame_of(*operation.node)].is_asynchronous |= operation.is_asynchronous;
  }
  for (int frame = frames().size() - 1; frame > Frame::root; --frame) {
    frame_plans_[frames()[frame].parent].is_asynchronous |= is_asynchronous(frame);
  }
}

void Plan::plan_frames(std::span<const Optimization> without) {
  const Sequencer sequencer(*this, without);
  // Only a Loop sends every node a token, so only inside Loops is a frame sure to get its inputs.
  std::vector<bool> never_starves(frames().size(), true);
  for (int frame = 0; frame < frames().size(); ++frame) {
    FramePlan& plan = frame_plans_[frame];
    plan.operation.kernel = [this, frame](KernelCall& call) { run(frame, call); };
    if (frame != Frame::root) {
      // A task's share of a Loop does not look like one, but nothing else is shared out.
      const bool is_loop =
          structure_.loop(frame) || std::ranges::any_of(frames()[frame].nodes, is_transfer);
      never_starves[frame] = never_starves[frames()[frame].parent] && is_loop;
    }
    if (never_starves[frame] && !plan.is_asynchronous) plan.program = sequencer.program_for(frame);
    if (plan.program) plan.overlap = OverlapModel::of(*this, frame);
  }
}

const Wiring& Plan::wiring() const {
  std::call_once(wiring_made_, [&] { wiring_.emplace(function_, frames()); });
  return *wiring_;
}

void Plan::run(int frame, KernelCall& call) const {
  const FramePlan& plan = frame_plans_[frame];
  const Run& run = Run::of(call);
  // Finding a thread's stack can mean reading a file, which shallow graphs are spared.
  constexpr int deepest_unchecked = 4;
  if (run.call_depth() + frames()[frame].depth > deepest_unchecked) expect_stack_room();
  if (!plan.program || run.schedule() == Schedule::dataflow)
    return run_dataflow(*this, frame, call);
  if (!plan.prefers_dataflow.load(std::memory_order_relaxed)) return run_sequentially(frame, call);
  run_dataflow(*this, frame, call);
  plan.prefers_dataflow.store(plan.overlap->favours_dataflow(run.threads()),
                              std::memory_order_relaxed);
}

void Plan::run_sequentially(int frame, KernelCall& call) const {
  const FramePlan& plan = frame_plans_[frame];
  const Run& run = Run::of(call);
  // An activation that fails is not given back, since its slots are in no known state.
  std::unique_ptr<Activation> activation = plan.activations.take();
  if (!activation) activation = std::make_unique<Activation>(*plan.program);
  activation->start(call);

  // Now and then a pass is timed, and while the times say that dataflow would be quicker, so is the
  // next. It takes several in a row, since one may have been cold or interrupted.
  Probe& probe = activation->probe();
  bool is_timed = run.schedule() == Schedule::automatic && plan.overlap && probe.is_due();
  while (is_timed && !activation->is_finished()) {
    activation->run_timed_passes(1);
    is_timed = probe.record(plan.overlap->favours_dataflow(run.threads()));
    if (!probe.take_verdict()) continue;
    plan.prefers_dataflow.store(true, std::memory_order_relaxed);
    activation->hand_over([&](KernelCall& rest, std::int64_t iteration) {
      run_dataflow(*this, frame, rest, iteration);
    });
  }
  activation->finish(call);
  plan.activations.give_back(std::move(activation));
}

}  // namespace sluice
