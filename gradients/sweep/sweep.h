#pragma once

#include <string>

#include "gradients/activity/adjoints.h"

namespace sluice {

/// An If, Case, While or call, as the sweep finds it.
struct FunctionalOp {
  const Node& node;
  /// The tape of the frame that it is in, and when it runs there.
  Tape& tape;
  Guard guard;
  /// The name for its gradient.
  std::string name;
  /// The gradients of its outputs, of which some may be empty.
  Gradients incoming;
  /// Which of its arguments have gradients.
  Mask active;
  /// The layout of each argument's gradient.
  std::vector<GradientLayout> layouts;
  /// For each argument, a running sum to which its gradient is to be added, or an empty Value.
  Gradients running_sums;
};

/// Throws Error if a value is inside a loop, and so cannot be a target or a source.
void check_is_outside_loops(Value value, const Frames& frames);

/// The rule for a node, of which the outputs that are present in `incoming` have gradients. Throws
/// Error if there is none.
const GradientRule& rule_for(Differentiation& context, const Node& node, const Gradients& incoming,
                             const ValueSet& active);
/// What a rule gives for the wanted inputs. It may be a user's, so this throws Error unless that
/// has their types.
Gradients checked_gradients(const GradientRule& rule, const Node& node, const Gradients& incoming,
                            const Mask& wanted);

/// The reverse sweep, for both forms: visits the nodes between the sources and the targets, last
/// first, and builds their gradients in the tape's backward pass.
///
/// The gradient of a value is live exactly when that value was, so a branch that was not taken
/// computes nothing. Returns that of each source.
Gradients sweep(Differentiation& context, Tape& tape, const SweepRequest& request);

}  // namespace sluice
