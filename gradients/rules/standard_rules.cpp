#include "core/graph/graph_data.h"
#include "core/support/errors.h"
#include "gradients/rules/families.h"
#include "gradients/rules/support.h"

namespace sluice {
namespace {

void add_identity_rules(GradientRules& table) {
  for (const char* op : {"Identity", "RefIdentity", "IdentityN", "Snapshot", "EnsureShape",
                         "PlaceholderWithDefault", "GuaranteeConst", "Print"}) {
    table.add(op, [](const Node& /*node*/, const Gradients& outputs) { return outputs; });
  }
  for (const char* op : {"CheckNumerics", "CheckNumericsV2"}) {
    table.add(op, [op](const Node& node, Value dy) {
      const std::string message = "the gradient of: " + node.attr<std::string>("message");
      return Gradients{apply_op(op, {dy}, {{"message", message}})};
    });
  }
  table.add("PreventGradient", [](const Node& node, Value /*dy*/) -> Gradients {
    const auto* reason = attr_if<std::string>(node, "message");
    const bool has_reason = reason != nullptr && !reason->empty();
    throw error("the graph forbids a gradient here{}", has_reason ? ": " + *reason : "")
        .with_fix("use StopGradient to treat the value as a constant, or Identity to go through");
  });
}

void add_ops_without_gradients(GradientRules& table) {
  const auto none = [&](std::initializer_list<const char*> ops) {
    for (const char* op : ops) table.add(op, GradientRule::none());
  };
  // Constant between their steps.
  none({"Sign", "Floor", "Ceil", "Round", "Rint", "FloorDiv", "TruncateDiv"});
  // Independent of any float, or declared to be.
  none({"StopGradient", "Const", "Placeholder", "FakeParam", "ZerosLike", "OnesLike", "Variable",
        "VariableV2", "VarHandleOp", "EmptyTensorList", "TensorListReserve", "OptionalNone",
        "RandomUniform", "RandomStandardNormal", "TruncatedNormal", "RandomUniformInt", "Empty"});
  // With integers for results.
  none({"Shape",
        "ShapeN",
        "Size",
        "Rank",
        "VariableShape",
        "TensorListLength",
        "TensorListElementShape",
        "BroadcastArgs",
        "BroadcastGradientArgs",
        "ConcatOffset",
        "InvertPermutation",
        "ArgMax",
        "ArgMin",
        "Where",
        "NonMaxSuppressionV2",
        "NonMaxSuppressionV3",
        "BitwiseAnd",
        "BitwiseOr",
        "BitwiseXor",
        "Invert",
        "LeftShift",
        "RightShift"});
  // With bools for results.
  none({"Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual", "IsNan", "IsInf",
        "IsFinite", "LogicalAnd", "LogicalOr", "LogicalNot", "All", "Any", "ToBool",
        "OptionalHasValue", "IsVariableInitialized", "VarIsInitializedOp"});
}

}  // namespace

GradientRules standard_gradient_rules() {
  GradientRules table;
  add_identity_rules(table);
  add_ops_without_gradients(table);
  rules::add_arithmetic_rules(table);
  rules::add_unary_rules(table);
  rules::add_activation_rules(table);
  rules::add_reduction_rules(table);
  rules::add_product_rules(table);
  rules::add_batch_norm_rules(table);
  rules::add_image_rules(table);
  rules::add_rearrangement_rules(table);
  rules::add_gather_rules(table);
  rules::add_container_rules(table);
  rules::add_special_function_rules(table);
  rules::add_linear_algebra_rules(table);
  rules::add_sparse_rules(table);
  rules::add_sequence_rules(table);
  rules::add_quantization_rules(table);
  rules::add_complex_rules(table);
  table.custom_.clear();
  return table;
}

}  // namespace sluice
