#pragma once

#include <string>
#include <vector>

#include <sluice/session.h>

namespace sluice {

inline bool gives_tangent(const DerivativeOptions& options) {
  return options.mode == DerivativeMode::forward && !options.jacobian;
}

/// Adds what the options ask for to the target's graph, under the names in `derivatives`, and notes
/// there which sources are connected. Throws Error if a name is taken.
void add_derivatives(Value target, const Values& sources, const DerivativeOptions& options,
                     std::vector<Session::Derivative>& derivatives);

}  // namespace sluice
