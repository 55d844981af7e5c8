#pragma once

/// Seeded random nests of while_loop, cond, switch_case, scan, map and call.
///
/// The programs compute on float64 scalars and vectors that stay within [-1, 1]. They are smooth in
/// their inputs, since only integers and bools steer them, so finite differences work to second
/// order. They have captured values, zero trips, unused results, and variables that change shape,
/// swap, pass through or ignore their old value.

#include <iosfwd>
#include <vector>

#include <sluice/executor.h>
#include <sluice/nest.h>

namespace sluice::testing {

enum class Forms {
  v1,          ///< With no functions at all: a call's body stands in its place.
  functional,  ///< With no v1 nodes.
  mixed,       ///< Each construct picks its own.
  unrolled,    ///< With no control flow: just the arithmetic that the feeds lead to.
};

std::ostream& operator<<(std::ostream& out, Forms forms);

struct ProgramOptions {
  Forms forms = Forms::mixed;
  /// Whether the float inputs declare their shapes. If not, even their ranks are unknown.
  bool static_shapes = true;
  /// How deeply constructs may nest.
  int depth = 3;
  /// Adds a variable, control edges, casts, constants that are fed, and rows that are read by index
  /// from matrices and lists. Forms::v1 also has TensorArrays and reference variables. Each run
  /// sets the variable first. Gradients pass through float32, so they have only its precision.
  bool wide = false;
  /// In place of standard_ops().
  const OpRegistry* ops = nullptr;
};

struct RandomProgram {
  Graph graph;
  /// The float placeholders. The loss need not depend on them all.
  Values inputs = {};
  /// One for each of `inputs`, in order, and then those for the integers and bools.
  std::vector<Feed> feeds = {};
  /// A scalar, named "loss".
  Value loss = {};
};

/// A seed, a depth and `wide` give one function of the same feeds, whatever the other options are.
RandomProgram random_program(int seed, const ProgramOptions& options = {});

}  // namespace sluice::testing
