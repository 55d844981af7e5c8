#include "gradients/functional/functional_gradient.h"

namespace sluice {

Mask needed_args(Differentiation& context, const FunctionalOp& op) {
  Mask has_gradient;
  for (const Value gradient : op.incoming) has_gradient.push_back(static_cast<bool>(gradient));
  return context.activity.across(op.node, ActivityAnalysis::Direction::backward, has_gradient);
}

Gradients spread_outputs(const Node& backward, int first, const Mask& chosen) {
  Gradients gradients(chosen.size());
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    if (chosen[i]) gradients[i] = backward.output(first++);
  }
  return gradients;
}

Gradients functional_gradient(Differentiation& context, const FunctionalOp& op) {
  const std::size_t selectors = op.node.inputs().size() - op.active.size();
  Gradients gradients =
      role_of(op.node) == Role::while_ ? while_gradient(context, op) : branch_gradient(context, op);
  gradients.insert(gradients.begin(), selectors, Value());
  return gradients;
}

}  // namespace sluice
