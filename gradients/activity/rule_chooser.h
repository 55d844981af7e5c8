#pragma once

#include <sluice/gradients.h>

#include "gradients/rules/pullback.h"

namespace sluice {

/// Chooses which rule gives a node's gradient: its pullback, or else the rule that it declares, or
/// else that of its op.
class RuleChooser {
 public:
  RuleChooser(const GradientRules& rules, bool ignores_missing)
      : rules_(rules), ignores_missing_(ignores_missing) {}

  /// Tells whether the node or the user has replaced the usual gradient of its op. The sweep may
  /// then take no shortcut past it, nor look into its functions.
  bool is_custom(const Node& node) const;
  /// Tells whether a gradient may pass through a node. One without a rule counts, so that a
  /// gradient that comes to it is an Error and not a silent zero.
  bool passes_gradients(const Node& node) const;
  /// Tells whether a node declares a rule that is not to be had, and has not been waived.
  bool lacks_declared_rule(const Node& node) const;
  /// The rule of a node's op, whatever the node declares; or null.
  const GradientRule* rule_of_op(const Node& node) const { return rules_.find(node.op()); }
  /// Throws Error if there is no rule, or if it does not suit the node.
  const GradientRule& rule_for(const Node& node) const;

 private:
  const GradientRule* find(const Node& node) const;
  const std::string& rule_name(const Node& node) const;

  const GradientRules& rules_;
  bool ignores_missing_;
  GradientRule pullback_rule_ = apply_pullback;
};

}  // namespace sluice
