#pragma once

/// A reverse rule gives dx = Jᵀ dy, which is linear in dy. So its own gradient with respect to dy,
/// for the seed tx, is J tx: the forward rule. That is why forward mode has no table of its own.

#include "gradients/activity/adjoints.h"

namespace sluice {

/// The rules by which rules are transposed: the standard ones, whatever the user has replaced, and
/// the user's for other ops. A StopGradient in a rule is a copy like any other.
GradientRules transposing_rules(const GradientRules& given, const OpRegistry& ops);

/// What the forward sweeps over a graph and over its functions share.
struct ForwardMode {
  Differentiation& context;
  /// For the sweeps over rules, with the rules above.
  Differentiation& transposing;
};

/// An op, as the forward sweep finds it.
struct TangentOp {
  const Node& node;
  Tape& tape;
  Guard guard;
  std::string name;
  /// The tangents of its inputs, which are empty where they are zero.
  Gradients tangents;
  /// Which of its outputs need tangents.
  Mask wanted;
};

/// Adds the tangents of the outputs, by transposing the rule. Those that are zero or not wanted are
/// empty.
///
/// A custom rule need not be linear: it may clip, say. It is taken as it is for a tiny gradient.
Gradients apply_transposed(const GradientRule& rule, const TangentOp& op, ForwardMode mode);

/// Says that the rules of the named nodes, if there are any, were taken like that.
void warn_of_nonlinear_rules(const std::vector<std::string>& nodes);

}  // namespace sluice
