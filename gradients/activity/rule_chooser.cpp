#include "gradients/activity/rule_chooser.h"

#include "core/graph/declared_gradient.h"
#include "core/graph/graph_data.h"
#include "core/support/errors.h"
#include "core/values/dispatch.h"

namespace sluice {
namespace {

/// The rule of another op may take it that the node has that op's inputs and outputs.
void check_fits_op(const Node& node, const std::string& name) try {
  const std::shared_ptr<const Op> op = Op::find(node.graph().ops(), name);
  if (!op) return;
  op->input_types({}, node.inputs().size());
  if (node.output_count() < std::ssize(op->def().outputs)) throw Error("it has too few outputs");
} catch (const Error& failure) {
  throw failure
      .with_problem(fmt::format("it declares the gradient of {}, but {}", name, failure.problem()))
      .with_fix("correct its attr '_gradient_op_type'");
}

}  // namespace

const std::string& RuleChooser::rule_name(const Node& node) const {
  const std::string* declared = declared_rule(node);
  const bool counts =
      declared != nullptr && (!ignores_missing_ || rules_.find(*declared) != nullptr);
  static const std::string complex_sign = "ComplexSign";
  if (counts) return *declared;
  return node.op() == "Sign" && is_complex(node.output().dtype()) ? complex_sign : node.op();
}

bool RuleChooser::is_custom(const Node& node) const {
  return has_pullback(node) || rule_name(node) != node.op() ||
         (rules_.custom_.contains(node.op()) && !is_v1_primitive(role_of(node)));
}

const GradientRule* RuleChooser::find(const Node& node) const {
  const std::string& name = rule_name(node);
  const std::optional<GradientRule>& own = op_of(node).def().gradient;
  // A program's op may have the name of a standard one, whose rule does not fit it.
  const bool takes_own = own && name == node.op() && !rules_.custom_.contains(name);
  return takes_own ? &*own : rules_.find(name);
}

bool RuleChooser::passes_gradients(const Node& node) const {
  const GradientRule* rule = find(node);
  return has_pullback(node) || rule == nullptr || !rule->is_none();
}

bool RuleChooser::lacks_declared_rule(const Node& node) const {
  const std::string& name = rule_name(node);
  return !has_pullback(node) && name != node.op() && rules_.find(name) == nullptr;
}

const GradientRule& RuleChooser::rule_for(const Node& node) const {
  if (is_v1_primitive(role_of(node))) {
    throw Error("it declares a gradient, but that of control flow cannot be replaced")
        .with_fix("declare it on an Identity beside the node");
  }
  if (has_pullback(node)) return pullback_rule_;
  const std::string& name = rule_name(node);
  const GradientRule* rule = find(node);
  if (rule == nullptr && (name == node.op() || node.graph().ops().find(name) != nullptr)) {
    throw error("a gradient comes to it, but {} has no gradient rule", name)
        .with_fix("stop the gradient before it, or add a rule to the GradientRules");
  }
  if (rule == nullptr) {
    throw error("it declares the gradient '{}', which the file does not hold", name)
        .with_fix(
            "export a SavedModel with its custom gradients, add a rule of that name to the "
            "GradientRules, or have missing gradients ignored");
  }
  if (rules_.custom_.contains(name)) return *rule;
  if (name != node.op()) check_fits_op(node, name);
  return *rule;
}

}  // namespace sluice
