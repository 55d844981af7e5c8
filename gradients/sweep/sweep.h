#pragma once

#include <set>
#include <string>

#include <sluice/gradients.h>

#include "gradients/activity/activity.h"
#include "gradients/activity/slices.h"
#include "gradients/tape/layout.h"
#include "gradients/tape/tape.h"

namespace sluice {

struct Differentiation;

/// An If, Case, While or call, as the sweep finds it.
struct FunctionalOp {
  const Node& node;
  /// Those of the frame around it.
  Tape& tape;
  Guard guard;
  /// The name for its gradient.
  std::string name;
  /// The gradients of its outputs, of which some may be empty.
  Gradients incoming;
  /// Which of its arguments have gradients.
  Mask active;
  /// That of each argument's gradient.
  std::vector<GradientLayout> layouts;
  /// For each argument, a running sum to which its gradient is to be added, or an empty Value.
  Gradients running_sums;
};

/// What the sweeps over a graph and over its functions share.
struct Differentiation {
  const RuleChooser& rules;
  /// What the names of new nodes start with.
  std::string prefix;
  bool use_optionals;
  /// Where a gradient can pass, and where one in rows can.
  ActivityAnalysis activity, copies;
  SliceAnalysis slices;
  /// Gives the gradients of a functional op's inputs, by a sweep over each of its functions.
  Gradients (*functional_gradient)(Differentiation& context, const FunctionalOp& op);
  /// The functions that are being differentiated.
  std::set<std::string> open_functions = {};
  /// The names of the nodes that went without their custom gradients. See lost_gradients.h.
  std::vector<std::string> lost_gradients = {};
};

/// One question about one graph or function. All of its values are outside the loops.
struct SweepRequest {
  Values targets;
  /// The gradient of each target, as a value of the backward pass.
  Values seeds;
  Values sources;
  /// That of each source's gradient.
  std::vector<GradientLayout> layouts;
  Unconnected unconnected = Unconnected::zeros;
  ValueSet stops = {};
  /// The sources that come with a running sum, to which their gradient is to be added.
  std::vector<std::pair<Value, Value>> running_sums = {};
};

/// Throws Error if a value is inside a loop, and so cannot be a target or a source.
void check_is_outside_loops(Value value, const Frames& frames);

/// The reverse sweep, for both forms: visits the nodes between the sources and the targets, last
/// first, and builds their gradients in the tape's backward pass.
///
/// The gradient of a value is live exactly when that value was, so a branch that was not taken
/// computes nothing. Returns that of each source.
Gradients sweep(Differentiation& context, Tape& tape, const SweepRequest& request);

}  // namespace sluice
