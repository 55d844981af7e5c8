#pragma once

#include <optional>
#include <unordered_map>

#include "gradients/functional/function_tape.h"
#include "gradients/snapshots/snapshots.h"

namespace sluice {

/// The positions of the backward While's first variables. Its captures follow the gradients.
struct BackwardVariable {
  enum : std::size_t { counter, maximum_iterations, trip_count, first_gradient };
};

Value plus_one(GuardedBuilder& builder, Value count);

/// The tape of a While's body. It saves a value on an accumulator: a list that is one more variable
/// of the forward loop, and of the backward one. With snapshots, only the backward loop has it.
class BodyTape final : public FunctionTape {
 public:
  /// With 0 snapshots, the loop keeps every trip.
  BodyTape(const FunctionalOp& op, FunctionPair& functions, CaptureList& captures, int snapshots);

  /// Makes the forward While keep what has been recalled, and returns its number of trips.
  Value extend_forward_loop();
  /// What the backward body returns for a capture.
  Value next_value_of(Value arg) const { return find_or(popped_, arg, arg); }
  /// Adds the backward While, inside a loop over the stretches if there are snapshots. Returns the
  /// last values of its first `count` gradients.
  Values add_backward_loop(NodeSpec loop, std::size_t count);

  Value outer_value(Value value) override;
  std::optional<Variable> variable_of(Value value) override;

 private:
  Value save(Value value) override;
  bool knows_trip() const override { return snapshot_count_ == 0; }
  Value trip_being_undone() override;

  int add_accumulator(Value value);
  int add_variable(Value start, const char* name, const std::function<Value(Value)>& step);
  int find_or_add_counter();
  void add_snapshots(Value trip);
  Values undo_stretches(NodeSpec loop, std::size_t count, const Snapshots::Kept& kept,
                        const std::vector<std::size_t>& history_positions) const;

  Function& body_;
  Values starts_;
  std::unordered_map<Value, int> accumulators_;
  std::unordered_map<Value, Value> popped_;
  Value trip_;

  // For snapshots.
  int snapshot_count_;
  /// The values that need histories, and the empty lists that stand for those outside the loop.
  Values saved_, unfilled_;
  std::optional<Structure> extended_body_;
  std::optional<Snapshots> snapshots_;
  int first_kept_port_ = 0;
};

}  // namespace sluice
