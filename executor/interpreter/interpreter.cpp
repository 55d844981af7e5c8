#include "executor/interpreter/interpreter.h"

#include <algorithm>

#include "core/values/storage.h"

namespace sluice {
namespace {

/// Steps on scalars never check the run's limits, so the loop does after about this many.
constexpr std::int64_t steps_between_checks = 1 << 16;
constexpr std::string_view between_calls = "(scalars and jumps)";

}  // namespace

Interpreter::Interpreter(const Program& program)
    : program_(program), slots_(program.slot_count), onces_(program.once_count) {
  for (const auto& [slot, value] : program.constants) slots_[slot] = value;
  for (const Call& call : program.calls)
    results_.resize(std::max(results_.size(), call.outputs.size()));
}

void Interpreter::start(KernelCall& call) {
  run_ = &Run::of(call);
  iteration_ = 0;
  is_finished_ = false;
  for (Slot slot = 0; slot < program_.input_count; ++slot)
    slots_[slot] = call.take(static_cast<int>(slot));
  for (Once& once : onces_) once = Once::due;
}

void Interpreter::run_timed_iterations(std::int64_t count) {
  const std::int64_t first = iteration_;
  clock_ = Clock::now();
  run_iterations<true>(count);
  if (!run_->is_profiled()) return;
  run_->profile_call(program_.frame, between_calls, lap());
  run_->profile_iterations(program_.frame, Schedule::sequential,
                           iteration_ - first + (is_finished_ ? 1 : 0));
}

std::int64_t Interpreter::run(std::int64_t count) {
  const std::int64_t first = iteration_;
  run_->is_profiled() ? run_timed_iterations(count) : run_iterations<false>(count);
  return program_.frame.empty() ? 1 : iteration_ - first;
}

void Interpreter::hand_over(const Other& other) {
  const std::vector<detail::InputSlot> inputs = consecutive_slots(program_.input_count);
  const std::span<Tensor> slots(slots_);
  KernelCall call(*run_, slots.data(), inputs, slots.subspan(inputs.size(), program_.output_count));
  const std::optional<std::int64_t> next = other(call, slots.first(inputs.size()), iteration_);
  is_finished_ = !next;
  iteration_ = next.value_or(0);
}

void Interpreter::finish(KernelCall& call) {
  while (!is_finished_) run(1 + steps_between_checks / std::ssize(program_.steps));
  for (Slot i = 0; i < program_.output_count; ++i) {
    call.set_output(static_cast<int>(i), std::move(slots_[program_.input_count + i]));
  }
  for (const Slot slot : program_.temporaries) slots_[slot] = Tensor();
}

template <bool IsTimed>
void Interpreter::run_iterations(std::int64_t count) {
  const Step* const first = program_.steps.data();
  Tensor* const slots = slots_.data();
  const Step* step = first;
  try {
    for (;;) {
      step = step->run(step, slots);
      switch (step->code) {
        case StepCode::yield:
          break;
        case StepCode::call:
          make_call<IsTimed>(program_.calls[step->index]);
          break;
        case StepCode::check_scalar:
          side_taken(slots[step->a], 1);
          break;
        case StepCode::once:
          if (std::exchange(onces_[step->a], Once::done) == Once::due) break;
          step += step->index;
          continue;
        case StepCode::repeat:
          ++iteration_;
          if (--count == 0) return run_->check();
          step = first;
          continue;
        case StepCode::stop:
          is_finished_ = true;
          return;
      }
      ++step;
    }
  } catch (...) {
    rethrow_from(*step);
  }
}

template <bool IsTimed>
void Interpreter::make_call(const Call& call) {
  run_->check();
  const std::span<Tensor> results(results_.data(), call.outputs.size());
  KernelCall kernel_call(*run_, slots_.data(), {call.inputs.data(), call.inputs.size()}, results);
  if constexpr (IsTimed) {
    run_timed(*call.operation, kernel_call, results);
  } else {
    call.operation->run(kernel_call, results);
  }
  for (const Slot slot : call.last_uses) {
    if (TensorAccess::owner(slots_[slot]) != nullptr) slots_[slot] = Tensor();
  }
  for (std::size_t port = 0; port < results.size(); ++port) {
    if (call.outputs[port] == Program::unused) {
      results[port] = Tensor();
    } else {
      slots_[call.outputs[port]] = std::move(results[port]);
    }
  }
}

void Interpreter::run_timed(const Operation& operation, KernelCall& call,
                            std::span<Tensor> results) {
  const Clock::duration before = lap();
  operation.run(call, results);
  const Clock::duration time = lap();
  operation.record_time(time);
  if (!run_->is_profiled()) return;
  run_->profile_call(program_.frame, between_calls, before);
  run_->profile_call(program_.frame, operation.name, time);
  lap();
}

Clock::duration Interpreter::lap() {
  const Clock::time_point before = std::exchange(clock_, Clock::now());
  return clock_ - before;
}

void Interpreter::rethrow_from(const Step& step) const {
  const bool has_call = step.code == StepCode::call || step.code == StepCode::check_scalar;
  rethrow_at(has_call ? program_.calls[step.index].operation->node : nullptr,
             program_.frame.empty() ? Tag() : Tag{{program_.frame, iteration_}});
}

}  // namespace sluice
