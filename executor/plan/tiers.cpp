#include "executor/plan/tiers.h"

#include <algorithm>

namespace sluice {
namespace {

using namespace std::chrono_literals;

/// A stretch of compiled code ends now and then, so that the automatic schedule can think again,
/// and so that its outermost loop sees what another thread has written to a variable.
constexpr Cost::Time shortest_stretch = 200us, longest_stretch = 100ms;
/// The baseline checks the run's limits only at a call, and at the end of a stretch.
constexpr std::int64_t most_steps_in_a_stretch = 1 << 14;

}  // namespace

TieredRunner::TieredRunner(const Program& program, Variants& variants)
    : program_(program),
      variants_(variants),
      baseline_(program),
      compiled_stretch_(shortest_stretch) {}

void TieredRunner::start(KernelCall& call, Run& run) {
  run_ = &run;
  baseline_.start(call, run);
  baseline_stretch_ = 1;
  has_used_baseline_ = false;
  ++instances_;
}

std::int64_t TieredRunner::run(std::int64_t count) {
  const std::int64_t first = baseline_.iteration();
  was_compiled_ = run_compiled();
  if (!was_compiled_) {
    run_baseline(std::min(count, baseline_stretch_), false);
    baseline_stretch_ =
        std::min(2 * baseline_stretch_, 1 + most_steps_in_a_stretch / std::ssize(program_.code));
  }
  return is_root() ? 1 : baseline_.iteration() - first;
}

void TieredRunner::run_timed() { run_baseline(1, true); }

void TieredRunner::run_baseline(std::int64_t count, bool is_timed) {
  has_used_baseline_ = true;
  if (!variants_.is_wanted()) return baseline_.run(count, is_timed);
  const Clock::time_point start = Clock::now();
  baseline_.run(count, is_timed);
  earn(Clock::now() - start);
}

void TieredRunner::earn(Cost::Time time) {
  variants_.add_heat(time);
  credit_ += time;
}

bool TieredRunner::run_compiled() {
  if (variants_.count() == 0 && !variants_.is_hot()) return false;
  if (variants_.is_eager()) credit_ = 1s;
  const std::int64_t first = baseline_.iteration();
  ir::Entry entry(baseline_.inputs(), run_->memory(), credit_, seen_);
  const Variant* const variant = variant_for(entry);
  if (variant == nullptr) return false;
  const ir::Activation::Setup setup{variant->compiled.lowered, variant->signature(), *variant->code,
                                    program_.frame, variant->compiled.translated.variables};
  if (!activation_.prepare(setup, entry, *run_)) return false;
  note_outcome(activation_.run(first, compiled_stretch_,
                               is_root() ? baseline_.outputs() : std::span<Tensor>()),
               first);
  return true;
}

/// After a trip, a loop's lists show what they hold. Only a trip in the baseline leaves the inputs
/// that are not passed.
bool TieredRunner::shows_its_inputs() const {
  if (program_.passed_count < program_.input_count) return has_used_baseline_;
  return baseline_.iteration() > 0 || variants_.is_eager();
}

const Variant* TieredRunner::variant_for(ir::Entry& entry) {
  const auto find = [&]() -> const Variant* {
    const int count = variants_.count();
    if (std::exchange(known_count_, count) != count) known_ = variants_.list();
    for (const std::shared_ptr<const Variant>& variant : known_) {
      if (entry.has_types_of(variant->signature()) && entry.has_values_of(variant->signature()))
        return variant.get();
    }
    return nullptr;
  };
  if (const Variant* const found = find()) return found;
  const bool is_ready = is_root() ? has_run_often() : shows_its_inputs();
  if (entry.is_put_off() || !is_ready || !variants_.is_hot()) return nullptr;
  variants_.compile(entry, *run_);
  return find();
}

void TieredRunner::note_outcome(const ir::Activation::Outcome& outcome, std::int64_t first) {
  constexpr Cost::Time saved_on_each_step = 20ns;
  constexpr Cost::Time most_credit = 10s;
  const std::int64_t trips = outcome.iteration - first;
  credit_ = std::min(credit_ + (trips + 1) * static_cast<std::int64_t>(variants_.step_count()) *
                                   saved_on_each_step,
                     most_credit);
  if (outcome.is_paused) compiled_stretch_ = std::min(8 * compiled_stretch_, longest_stretch);
  if (outcome.has_slowed) compiled_stretch_ = shortest_stretch;
  if (!outcome.is_paused) baseline_.leave_loop();
  baseline_.resume_at(outcome.iteration, !outcome.is_paused);
  if (run_->is_profiled()) {
    run_->profile_iterations(program_.frame, Schedule::sequential,
                             trips + (outcome.is_paused ? 0 : 1), /*is_compiled=*/true);
  }
}

void TieredRunner::hand_over(const Other& other) {
  const std::span<Tensor> inputs = baseline_.inputs();
  const std::vector<detail::InputSlot> slots = consecutive_slots(inputs.size());
  KernelCall call(*run_, inputs.data(), slots, baseline_.outputs());
  const std::optional<std::int64_t> next = other(call, inputs, baseline_.iteration());
  baseline_.resume_at(next.value_or(0), !next);
}

void TieredRunner::finish(KernelCall& call) {
  while (!is_finished()) run(baseline_stretch_);
  baseline_.finish(call);
}

}  // namespace sluice
