/// Products of matrices, and convolutions: ops that are linear in each of two operands.

#include "gradients/rules/families.h"
#include "gradients/rules/support.h"

namespace sluice::rules {
namespace {

/// An op that multiplies matrices, and the attrs that transpose its operands.
struct MatrixProduct {
  const char* op;
  const char* transpose_a;
  const char* transpose_b;

  Value times(Value a, bool flip_a, Value b, bool flip_b) const {
    return apply_op(op, {a, b}, {{transpose_a, flip_a}, {transpose_b, flip_b}});
  }

  /// For C = A B: dA = dC B' and dB = A' dC, each transposed if its operand was.
  Gradients operator()(const Node& node, Value dc) const {
    const Value a = node.input(0);
    const Value b = node.input(1);
    const bool flip_a = node.attr<bool>(transpose_a);
    const bool flip_b = node.attr<bool>(transpose_b);
    return {flip_a ? times(b, flip_b, dc, true) : times(dc, false, b, !flip_b),
            flip_b ? times(dc, true, a, flip_a) : times(a, !flip_a, dc, false)};
  }
};

/// The shape with which a batch of matrices takes part in broadcasting.
PartialShape batch_shape(Value matrices) {
  if (matrices.shape().rank() < 2) return {};
  if (matrices.shape().rank() == 2) return Shape{};
  Shape sizes = matrices.shape().sizes();
  sizes[sizes.rank() - 2] = sizes[sizes.rank() - 1] = 1;
  return sizes;
}

Gradients broadcast_product_gradient(const Node& node, Value dc) {
  const Value a = node.input(0);
  const Value b = node.input(1);
  const Gradients each = MatrixProduct{"BatchMatMulV2", "adj_x", "adj_y"}(node, dc);
  return {sum_to_shape_of(a, each[0], {batch_shape(b)}),
          sum_to_shape_of(b, each[1], {batch_shape(a)})};
}

/// A convolution and its two backprop ops are the three partial derivatives of one form,
/// sum(y * convolve(x, w)). So the gradient of each is the other two.
class ConvolutionForm {
 public:
  ConvolutionForm(std::string op, const Node& node)
      : op_(std::move(op)),
        attrs_(attrs_of(node,
                        {"strides", "padding", "explicit_paddings", "data_format", "dilations"})) {}

  Value by_output(Value x, Value w) const { return apply_op(op_, {x, w}, attrs_); }
  Value by_input(Value x_sizes, Value w, Value y) const {
    return apply_op(op_ + "BackpropInput", {x_sizes, w, y}, attrs_);
  }
  Value by_filter(Value x, Value w_sizes, Value y) const {
    return apply_op(op_ + "BackpropFilter", {x, w_sizes, y}, attrs_);
  }

 private:
  std::string op_;
  Attrs attrs_;
};

void add_convolution_rules(GradientRules& rules, const std::string& op) {
  rules.add(op, [op](const Node& node, Value y) {
    const ConvolutionForm form(op, node);
    const Value x = node.input(0);
    const Value w = node.input(1);
    return Gradients{form.by_input(sizes_of(x), w, y), form.by_filter(x, sizes_of(w), y)};
  });
  rules.add(op + "BackpropInput", [op](const Node& node, Value x) {
    const ConvolutionForm form(op, node);
    const Value w = node.input(1);
    return Gradients{{}, form.by_filter(x, sizes_of(w), node.input(2)), form.by_output(x, w)};
  });
  rules.add(op + "BackpropFilter", [op](const Node& node, Value w) {
    const ConvolutionForm form(op, node);
    const Value x = node.input(0);
    return Gradients{form.by_input(sizes_of(x), w, node.input(2)), {}, form.by_output(x, w)};
  });
}

}  // namespace

void add_product_rules(GradientRules& rules) {
  rules.add("MatMul", MatrixProduct{"MatMul", "transpose_a", "transpose_b"});
  rules.add("BatchMatMul", MatrixProduct{"BatchMatMul", "adj_x", "adj_y"});
  rules.add("BatchMatMulV2", broadcast_product_gradient);
  rules.add("BatchMatMulV3", broadcast_product_gradient);
  add_convolution_rules(rules, "Conv2D");
  add_convolution_rules(rules, "DepthwiseConv2dNative");
}

}  // namespace sluice::rules
