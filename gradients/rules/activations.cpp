/// Activation functions, biases, softmax and its losses.

#include "gradients/rules/families.h"
#include "gradients/rules/support.h"

namespace sluice::rules {
namespace {

/// Whether an activation's slope is read off its input or its output.
enum class Slope { from_input, from_output };

/// An activation has an op for dx = dy s(v), where v is its input or its output. `ds` is the
/// derivative of that slope, or null if the slope only ever jumps.
void add_activation(GradientRules& rules, const std::string& op, Slope slope,
                    Value (*ds)(Value v) = nullptr) {
  const std::string backprop = op + "Grad";
  rules.add(op, [=](const Node& node, Value dy) {
    const Value v = slope == Slope::from_input ? node.input(0) : node.output();
    return Gradients{apply_op(backprop, {dy, v}, attrs_of(node, {"alpha"}))};
  });
  rules.add(backprop, [=](const Node& node, Value g) {
    const Value v = node.input(1);
    return Gradients{apply_op(backprop, {g, v}, attrs_of(node, {"alpha"})),
                     ds != nullptr ? g * node.input(0) * ds(v) : Value()};
  });
}

void add_activation_functions(GradientRules& rules) {
  add_activation(rules, "Relu", Slope::from_output);
  add_activation(rules, "Relu6", Slope::from_output);
  add_activation(rules, "LeakyRelu", Slope::from_input);
  for (const char* op : {"Elu", "Selu"}) {
    add_activation(rules, op, Slope::from_output, [](Value y) { return cast(y < 0, y.dtype()); });
  }
  add_activation(rules, "Softplus", Slope::from_input,
                 [](Value x) { return sigmoid(x) * sigmoid(-x); });
  add_activation(rules, "Softsign", Slope::from_input,
                 [](Value x) { return -2 * apply_op("Sign", {x}) / pow(1 + abs(x), 3); });
}

void add_bias_rules(GradientRules& rules) {
  for (const char* op : {"BiasAdd", "BiasAddV1"}) {
    rules.add(op, [](const Node& node, Value dy) {
      return Gradients{dy, apply_op("BiasAddGrad", {dy}, attrs_of(node, {"data_format"}))};
    });
  }
  rules.add("BiasAddGrad", [](const Node& node, Value g) {
    return Gradients{
        apply_op("BiasAdd", {zero_gradient(node.input(0)), g}, attrs_of(node, {"data_format"}))};
  });
}

Value row_sums(Value x) { return sum(x, {-1}, /*keep_dims=*/true); }

/// The gradient of the logits whose softmax is p.
Value through_softmax(Value p, Value dp) { return (dp - row_sums(dp * p)) * p; }

/// The outputs are -sum(labels log p) and p - labels, where p is the softmax of the logits. The
/// second is the gradient of the first only if the labels add up to 1.
Gradients cross_entropy_gradient(const Node& node, const Gradients& outputs) {
  const Value zeros = zero_gradient(node.output(1));
  const Value logits = node.input(0) + zeros;
  const Value labels = node.input(1) + zeros;
  const Value p = softmax(logits);
  Gradients dlogits;
  Gradients dlabels;
  if (outputs[0]) {
    const Value dloss = expand_dims(outputs[0], -1);
    dlogits.push_back(dloss * (p * row_sums(labels) - labels));
    dlabels.push_back(-dloss * apply_op("LogSoftmax", {logits}));
  }
  if (outputs[1]) {
    dlogits.push_back(through_softmax(p, outputs[1]));
    dlabels.push_back(-outputs[1]);
  }
  return sum_to_inputs(node, {add_gradients(dlogits), add_gradients(dlabels)});
}

Gradients sparse_cross_entropy_gradient(const Node& node, const Gradients& outputs) {
  Gradients dlogits;
  if (outputs[0]) dlogits.push_back(expand_dims(outputs[0], -1) * node.output(1));
  if (outputs[1]) dlogits.push_back(through_softmax(softmax(node.input(0)), outputs[1]));
  return {add_gradients(dlogits)};
}

void add_softmax_rules(GradientRules& rules) {
  rules.add("Softmax", [](const Node& node, Value dy) {
    return Gradients{through_softmax(node.output(), dy)};
  });
  rules.add("LogSoftmax", [](const Node& node, Value dy) {
    return Gradients{dy - row_sums(dy) * exp(node.output())};
  });
  rules.add("SoftmaxCrossEntropyWithLogits", cross_entropy_gradient);
  rules.add("SparseSoftmaxCrossEntropyWithLogits", sparse_cross_entropy_gradient);
}

}  // namespace

void add_activation_rules(GradientRules& rules) {
  add_activation_functions(rules);
  add_bias_rules(rules);
  add_softmax_rules(rules);
}

}  // namespace sluice::rules
