#pragma once

/// tf.custom_gradient leaves an IdentityN of a function's results and arguments, which names a rule
/// that only Python holds. The file does not say what that rule was, but the ops that it wraps are
/// a clue.
///
/// Around a copy, a single op or a step function, the rule can only be there to change the
/// gradient, so going on without it would be wrong. Around a longer differentiable computation, it
/// is how tf.recompute_grad and tf.nn.silu get the true derivative in less memory.

#include "gradients/activity/activity.h"

namespace sluice {

/// Tells whether a node is such an IdentityN, around a computation of the second kind. Its results
/// are the outputs that have `incoming` gradients; of its arguments, only the `active` ones count.
bool wraps_differentiable_block(const Node& node, const Gradients& incoming, const ValueSet& active,
                                ActivityAnalysis& activity);

/// Says that the named nodes, if there are any, went without their rules.
void warn_of_lost_gradients(const std::vector<std::string>& nodes);

}  // namespace sluice
