#pragma once

#include <functional>
#include <optional>

#include "executor/baseline/baseline.h"
#include "executor/plan/variants.h"

namespace sluice {

/// The sequential schedule. It runs a frame in *stretches* of whole iterations, each in compiled
/// code if there is some for the inputs as they are then, and otherwise in the baseline.
///
/// It is reused for one instance of the frame after another. One thread may use it at a time.
class TieredRunner {
 public:
  TieredRunner(const Program& program, Variants& variants);

  /// As Baseline::start().
  void start(KernelCall& call, Run& run);
  bool is_finished() const { return baseline_.is_finished(); }
  /// Runs a stretch, of at most `count` iterations if it is in the baseline. Returns how many trips
  /// it made. A loop's last iteration, which only tests its condition, is none.
  std::int64_t run(std::int64_t count);
  /// Runs one iteration in the baseline, and records the cost of each operation.
  void run_timed();
  /// Lets another schedule go on: other(call, its inputs, first iteration). That either ends the
  /// frame, or leaves the inputs of a later iteration and returns its number.
  using Other =
      std::function<std::optional<std::int64_t>(KernelCall&, std::span<Tensor>, std::int64_t)>;
  void hand_over(const Other& other);
  /// Runs the remaining iterations, and moves the frame's outputs into `call`.
  void finish(KernelCall& call);

  /// Whether the last stretch was in compiled code, and whether the next is likely to be the first.
  bool was_compiled() const { return was_compiled_; }
  bool is_due_to_compile() const {
    return variants_.count() == 0 && variants_.is_hot() && has_run_often();
  }
  int compilations() const { return variants_.count(); }
  /// Counts time that the frame has spent without compiled code.
  void earn(Cost::Time time);

 private:
  bool is_root() const { return program_.frame.empty(); }
  /// A root frame's time may all have been in its loops, so it is not hot until it has run often.
  bool has_run_often() const { return !is_root() || instances_ > 16 || variants_.is_eager(); }
  bool shows_its_inputs() const;
  void run_baseline(std::int64_t count, bool is_timed);
  bool run_compiled();
  const Variant* variant_for(ir::Entry& entry);
  void note_outcome(const ir::Activation::Outcome& outcome, std::int64_t first);

  const Program& program_;
  Variants& variants_;
  Baseline baseline_;
  ir::Activation activation_;
  Run* run_ = nullptr;
  Variants::List known_;
  int known_count_ = 0;
  /// See ir::Entry.
  Cost::Time credit_{};
  std::vector<ir::Entry::Seen> seen_;
  /// Stretches start short and grow, so that a change is seen soon and costs little if none comes.
  std::int64_t baseline_stretch_ = 1;
  Cost::Time compiled_stretch_;
  std::int64_t instances_ = 0;
  bool was_compiled_ = false, has_used_baseline_ = false;
};

}  // namespace sluice
