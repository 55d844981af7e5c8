/// Simulated quantisation. Rounding has no slope, so these are the straight-through estimators with
/// which such models are trained.

#include "gradients/rules/families.h"
#include "gradients/rules/support.h"

namespace sluice::rules {
namespace {

Gradients by_backprop_op(const Node& node, Value dy, const std::string& suffix) {
  Values inputs = inputs_of(node);
  inputs.insert(inputs.begin(), dy);
  const Attrs attrs = suffix == "Grad" ? attrs_of(node, {"axis"})
                                       : attrs_of(node, {"min", "max", "num_bits", "narrow_range"});
  return node.graph().add({node.op() + suffix, inputs, attrs}).outputs();
}

}  // namespace

void add_quantization_rules(GradientRules& rules) {
  for (const char* op : {"FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxVars",
                         "FakeQuantWithMinMaxVarsPerChannel"}) {
    rules.add(op, [](const Node& node, Value dy) { return by_backprop_op(node, dy, "Gradient"); });
  }
  for (const char* op :
       {"QuantizeAndDequantize", "QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3"}) {
    rules.add(op, [](const Node& /*node*/, Value dy) { return Gradients{dy}; });
  }
  rules.add("QuantizeAndDequantizeV4", [](const Node& node, Value dy) {
    return Gradients{node.attr<bool>("range_given") ? by_backprop_op(node, dy, "Grad")[0] : dy};
  });
}

}  // namespace sluice::rules
