#include "executor/baseline/baseline.h"

#include <algorithm>

#include "core/values/storage.h"

namespace sluice {
namespace {

constexpr std::string_view between_calls = "(scalars and jumps)";

}  // namespace

Baseline::Baseline(const Program& program)
    : program_(program), slots_(program.slot_count), onces_(program.once_count) {
  for (const auto& [slot, value] : program.constants) slots_[slot] = value;
  for (const Call& call : program.calls)
    results_.resize(std::max(results_.size(), call.outputs.size()));
}

void Baseline::start(KernelCall& call, Run& run) {
  run_ = &run;
  iteration_ = 0;
  is_finished_ = false;
  Slot slot = 0;
  for (; slot < program_.passed_count; ++slot) slots_[slot] = call.take(static_cast<int>(slot));
  for (const Operation* variable : program_.handles) {
    KernelCall lookup(run, nullptr, {}, inputs().subspan(slot++, 1));
    variable->kernel(lookup);
  }
  for (Once& once : onces_) once = Once::due;
}

void Baseline::run(std::int64_t count, bool is_timed) {
  if (!is_timed && !run_->is_profiled()) return run_iterations(count, false);
  const std::int64_t first = iteration_;
  clock_ = Clock::now();
  run_iterations(count, true);
  if (!run_->is_profiled()) return;
  run_->profile_call(program_.frame, between_calls, lap());
  run_->profile_iterations(program_.frame, Schedule::sequential,
                           iteration_ - first + (is_finished_ ? 1 : 0));
}

void Baseline::leave_loop() {
  for (std::size_t i = 0; i < program_.exits.size(); ++i) outputs()[i] = slots_[program_.exits[i]];
}

void Baseline::resume_at(std::int64_t iteration, bool is_finished) {
  iteration_ = iteration;
  is_finished_ = is_finished;
}

void Baseline::finish(KernelCall& call) {
  for (Slot i = 0; i < program_.output_count; ++i) {
    call.set_output(static_cast<int>(i), std::move(outputs()[i]));
  }
  for (const Slot slot : program_.temporaries) TensorAccess::clear(slots_[slot]);
}

void Baseline::run_iterations(std::int64_t count, bool is_timed) {
  const Bytecode* const first = program_.code.data();
  const Bytecode* code = first;
  try {
    for (const Bytecode* next = first;; code = next) {
      ++next;
      switch (code->kind) {
        case Bytecode::Kind::call:
          if (const Call& call = program_.calls[code->index]; !compute_scalar(call))
            make_call(call, is_timed);
          break;
        case Bytecode::Kind::copy:
          slots_[code->b] = slots_[code->a];
          break;
        case Bytecode::Kind::move:
          slots_[code->b] = std::move(slots_[code->a]);
          break;
        case Bytecode::Kind::skip_unless:
          if (side_taken(slots_[code->a], code->sides) != static_cast<int>(code->b))
            next = first + code->index;
          break;
        case Bytecode::Kind::check_scalar:
          side_taken(slots_[code->a], 1);
          break;
        case Bytecode::Kind::once:
          if (std::exchange(onces_[code->a], Once::done) == Once::done) next = first + code->index;
          break;
        case Bytecode::Kind::repeat:
          ++iteration_;
          if (--count == 0) return run_->check();
          next = first;
          break;
        case Bytecode::Kind::stop:
          is_finished_ = true;
          return;
      }
    }
  } catch (...) {
    rethrow_from(*code);
  }
}

bool Baseline::compute_scalar(const Call& call) {
  if (call.scalar == nullptr) return false;
  const Tensor& x = slots_[call.inputs.front().index];
  const Tensor& y = slots_[call.inputs.back().index];
  Tensor& out = slots_[call.outputs[0]];
  if ((x.rank() | y.rank() | out.rank()) != 0) return false;
  TensorAccess::set_word(out, call.operation->output_dtypes[0],
                         call.scalar(TensorAccess::word(x), TensorAccess::word(y)));
  return true;
}

void Baseline::make_call(const Call& call, bool is_timed) {
  run_->check();
  const std::span<Tensor> results(results_.data(), call.outputs.size());
  KernelCall kernel_call(*run_, slots_.data(), {call.inputs.data(), call.inputs.size()}, results);
  is_timed ? run_timed(*call.operation, kernel_call, results)
           : call.operation->run(kernel_call, results);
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

void Baseline::run_timed(const Operation& operation, KernelCall& call, std::span<Tensor> results) {
  run_->take_widest_split();
  const Clock::duration before = lap();
  operation.run(call, results);
  const Clock::duration time = lap();
  operation.cost.set(time);
  // A loop may have been serial but for one of its kernels.
  if (operation.node != nullptr) operation.cost.set_threads(run_->take_widest_split());
  if (!run_->is_profiled()) return;
  run_->profile_call(program_.frame, between_calls, before);
  run_->profile_call(program_.frame, operation.name, time);
  lap();
}

Clock::duration Baseline::lap() {
  const Clock::time_point before = std::exchange(clock_, Clock::now());
  return clock_ - before;
}

void Baseline::rethrow_from(const Bytecode& code) const {
  const bool has_call =
      code.kind == Bytecode::Kind::call || code.kind == Bytecode::Kind::check_scalar;
  rethrow_at(has_call ? program_.calls[code.index].operation->node : nullptr,
             program_.frame.empty() ? Tag() : Tag{{program_.frame, iteration_}});
}

}  // namespace sluice
