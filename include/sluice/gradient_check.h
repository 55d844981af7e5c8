#pragma once

/// Checks gradients against finite differences, to test a new rule or a result in doubt.

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include <sluice/executor.h>
#include <sluice/gradients.h>

namespace sluice {

struct GradientCheckOptions {
  /// The order of the derivatives to check. With 2, the first gradients are differentiated with
  /// respect to both the sources and their seeds, and so on.
  int order = 1;
  /// By default both are 1e-6, or 5e-3 if any target or source is float32.
  std::optional<double> step = {};
  std::optional<double> tolerance = {};
  /// The variables with which every run starts. They are not changed.
  const State* state = nullptr;
  /// The rules to check, in place of the standard ones.
  const GradientRules* rules = nullptr;
  /// The mode of every order. Forward mode takes a run for each x in place of each y.
  DerivativeMode mode = DerivativeMode::reverse;
  /// See GradientOptions.
  int snapshots = 0;
};

/// What check_gradient() found. It converts to true if all is well, and can be printed.
struct GradientCheck {
  /// The derivative of one element of a target with respect to one element of a source.
  struct Entry {
    std::string target, source;  ///< As in "y[1, 0]".
    double analytic = 0;
    double numeric = 0;
  };

  std::int64_t entry_count = 0;
  std::int64_t failure_count = 0;
  /// The first 20 entries that fail.
  std::vector<Entry> failures;
  double tolerance = 0;

  explicit operator bool() const { return failure_count == 0; }
};

std::string to_string(const GradientCheck& check);
std::ostream& operator<<(std::ostream& out, const GradientCheck& check);

/// Compares the derivative of every element y of the targets with respect to every element x of the
/// sources, at the point that the feeds give, with a central difference. Each must satisfy
///
///     |analytic - numeric| <= tolerance (1 + |numeric|),
///     where numeric = (y(x + h) - y(x - h)) / 2h and h = step max(1, |x|).
///
/// So the point must not lie within h of a kink or a jump, and the graph must give the same results
/// on every run. Prefer float64. It takes a run for each y and two for each x.
///
/// Targets are float tensors outside all loops and branches; so are sources, or else variables. The
/// graph is not changed. Throws Error if gradients() or a run does, or if a gradient does not have
/// the type and shape of its source.
GradientCheck check_gradient(const std::vector<Value>& targets, const std::vector<Value>& sources,
                             const std::vector<Feed>& feeds,
                             const GradientCheckOptions& options = {});

}  // namespace sluice
