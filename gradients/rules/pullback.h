#pragma once

/// Gradients that are functions of the graph; see PullbackCall. custom_gradient() leaves an
/// IdentityN of (y, x, captures), whose pullback takes (dy, y, x, captures) and gives dx.

#include <sluice/gradients.h>

namespace sluice {

/// The rule of a node that has a pullback.
Gradients apply_pullback(const Node& node, const Gradients& incoming);

}  // namespace sluice
