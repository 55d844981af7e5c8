#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>

#include "control_flow/analysis/structure.h"
#include "control_flow/build/guarded_builder.h"

namespace sluice {

/// Tells whether a node reads no more of its input than a shape or a length.
bool is_measurement(const Node& node);

/// The value that `value` is a copy of, in the same frame: through Identity, Switch, and functional
/// ops that return an input unchanged. Reading a ref makes a new value, not a copy.
Value origin_of(Value value);
/// The input that a functional op always returns as this output; empty if there is none.
Value input_returned_as(Value output);

/// Gives the backward pass the values that the forward pass computed. There is one for each forward
/// frame or function, with a builder for that and another for the one that holds its gradient.
class Tape {
 public:
  explicit Tape(Structure& structure) : structure_(structure) {}
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  virtual ~Tape() = default;

  Structure& structure() const { return structure_; }
  virtual GuardedBuilder& forward() = 0;
  virtual GuardedBuilder& backward() = 0;
  /// When a forward value is live, even one that was added for the gradient.
  Guard guard_of(Value value);

  /// A forward value, in the backward frame. It is live at least when the forward one was.
  virtual Value recall(Value value) = 0;
  /// Likewise, the shape or length of a forward value, which is cheaper to save. The measurement is
  /// a node of any graph, and only says which op to apply.
  virtual Value measure(const Node& measurement, Value value) = 0;

 protected:
  using MeasurementKey = std::tuple<int, int, std::string, DType>;
  static MeasurementKey key_of(const Node& measurement, Value value);
  /// Adds a copy of a measurement with a builder.
  static Value apply(const Node& measurement, Value value, GuardedBuilder& builder, Guard guard);

 private:
  Structure& structure_;
};

/// The tape of the frame in which the gradient was asked for: both passes share one frame, so
/// nothing needs saving.
class TopTape final : public Tape {
 public:
  TopTape(Graph& graph, Structure& structure, const std::string& prefix)
      : Tape(structure), builder_(graph, structure.guards(), prefix) {}

  GuardedBuilder& forward() override { return builder_; }
  GuardedBuilder& backward() override { return builder_; }
  Value recall(Value value) override { return value; }
  Value measure(const Node& measurement, Value value) override;

 private:
  GuardedBuilder builder_;
  std::map<MeasurementKey, Value> measured_;
};

/// The tape of a loop or a function. It saves a value only as a last resort: a constant is copied,
/// and what comes from outside is passed in again. A loop also computes again whatever follows from
/// those two kinds alone, its counters, and what follows cheaply from values that it has anyway.
class NestedTape : public Tape {
 public:
  /// A loop variable's first value, outside the loop, and what the body gives it.
  struct Variable {
    Value first, next;
  };

  Value recall(Value value) final;
  Value measure(const Node& measurement, Value value) final;
  /// Decides which of the cheap values are to be saved. This must follow the last recall().
  void settle();

  /// The value of the outer forward frame that always equals this one, if there is any.
  virtual Value outer_value(Value value) = 0;
  /// The loop variable of which this is the value as a trip starts, if there is any.
  virtual std::optional<Variable> variable_of(Value /*value*/) { return std::nullopt; }

 protected:
  enum class Runs { once, repeatedly };
  NestedTape(Tape& outer, Structure& structure, int frame, Runs runs);

  Tape& outer() const { return outer_; }

  /// Passes a value of the outer backward frame into this one.
  virtual Value bring_in(Value outer) = 0;
  /// Extends the forward pass to keep a value, and returns it as the backward pass gets it.
  virtual Value save(Value value) = 0;
  /// A backward loop that undoes all the trips knows the number of each, from 0.
  virtual bool knows_trip() const { return false; }
  virtual Value trip_being_undone() { return {}; }

 private:
  Value recall_anew(Value value);
  Value measure_anew(const Node& measurement, Value value);
  bool can_recompute(const Node& node, int depth = 0);
  const Node& recompute(const Node& node);
  Value step_of_counter(Value value);
  Value count_back(Value counter);
  Value defer(Value value);
  bool is_at_hand(Value value, int depth);
  bool follows_cheaply(const Node& node, int depth = 0);

  Tape& outer_;
  Runs runs_;
  std::unordered_map<Value, Value> recalled_;
  std::unordered_map<const Node*, bool> is_recomputable_;
  std::map<MeasurementKey, Value> measured_, forward_measurements_;
  /// The cheap values that have been recalled, but only as stand-ins.
  Values deferred_;
};

}  // namespace sluice
