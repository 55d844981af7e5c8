#pragma once

/// custom_gradient() leaves an IdentityN of (y, x, captures), which names in an attr a function of
/// (dy, y, x, captures) that gives dx. Other runtimes ignore that attr.

#include <sluice/gradients.h>

namespace sluice {

bool has_pullback(const Node& node);

/// The rule of a node that has a pullback.
Gradients apply_pullback(const Node& node, const Gradients& incoming);

}  // namespace sluice
