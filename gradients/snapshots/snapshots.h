#pragma once

/// Snapshots (or checkpoints) bound the memory of a loop's gradient. The forward loop keeps no
/// history, but only its state at every `stride`th trip. The backward pass takes the *stretches*
/// between those from last to first. It runs each again from its snapshot, this time with
/// histories, and undoes it with the usual backward loop:
///
///     for (trip = 0; goes_on(state); ++trip) {
///       if (trip == slots * stride) stride *= 2;
///       if (trip % stride == 0) snapshots[trip % slots] = state;
///       state = body(state);
///     }
///     for (end = trip; end > 0; end = begin) {
///       begin = (end - 1) / stride * stride;
///       histories = run_trips(snapshots[begin % slots], end - begin);
///       gradients = undo_trips(histories, gradients);
///     }
///
/// The trips are not known beforehand, so the stride doubles whenever the slots are full. That
/// moves nothing. The number of slots is odd and the stride a power of two, so the first `slots`
/// multiples of the stride all fall in different slots: a new snapshot only ever overwrites one
/// that a doubling has given up.
///
/// The state is just those loop variables that the histories depend on. What cannot be repeated,
/// such as a random draw, is kept in every trip, on a *record* that the second run reads.

#include <optional>
#include <string>

#include "control_flow/lowering/block.h"
#include "gradients/tape/replay.h"
#include "gradients/tape/tape.h"

namespace sluice {

/// The parts of that which are the same in both forms.
class Snapshots {
 public:
  /// The forward loop's body: a frame of a v1 graph, or the root of a function.
  struct Body {
    NestedTape& tape;
    /// It must cover the saved values and the variables, and outlive this.
    Structure& structure;
    int frame;
    Guard guard;
  };

  /// `saved` has the values that need histories. No more than `count` snapshots will be kept.
  Snapshots(int count, Body body, Values saved);

  // The forward loop gains variables. The backward pass needs the last values of all but the first.

  Values first_values(GuardedBuilder& outer, Guard guard, const std::string& name) const;
  /// The site is the body, and `trip` counts from 0.
  Values next_values(const BlockSite& site, Value trip, const Values& now) const;

  /// What else the backward pass needs: values of the forward frame around the loop.
  Values constants() const;

  /// What rerun() takes, all as values of the scope to which it adds.
  struct Kept {
    /// The last values of the added variables, without the first; and constants().
    Values variables, constants;
    /// An empty list for each history.
    Values histories;
  };
  struct Stretch {
    Value begin, length;
    Values histories;
  };
  /// Runs the stretch that ends before trip `end` again, in the functional form.
  Stretch rerun(Value end, const Kept& kept) const;

 private:
  void plan();
  void require_saved_values(const std::function<bool(Value)>& is_recorded);
  Value list_measured_by(Value value) const;
  Values store(Value trip, const Values& lists, const Values& state) const;
  Values repeat_trip(Value trip, const Values& now, const Kept& kept) const;

  int count_, slots_;
  Body body_;
  Values saved_;
  std::optional<Replay> replay_;
  /// What the replay is given, by where that will come from.
  Values state_, invariants_, recorded_;
};

/// Tells whether a loop variable is a list that loses an element in each trip, as in a backward
/// loop. Such a loop has a list as long as its history anyway, so snapshots would save nothing.
bool is_only_popped(Value variable, Value next);

}  // namespace sluice
