/// Products of matrices, and convolutions: ops that are linear in each of two operands.

#include "core/ops/einsum_equation.h"
#include "core/support/errors.h"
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

Gradients broadcast_product_gradient(const Node& node, Value dc) {
  const Value a = node.input(0);
  const Value b = node.input(1);
  const Gradients each = MatrixProduct{"BatchMatMulV2", "adj_x", "adj_y"}(node, dc);
  return {sum_to_shape_of(a, each[0], {batch_shape(b)}),
          sum_to_shape_of(b, each[1], {batch_shape(a)})};
}

Value einsum(const Values& operands, const std::vector<std::string>& inputs,
             const std::string& output) {
  if (inputs.size() == 1 && inputs[0] == output) return operands[0];
  return apply_op("Einsum", operands, {{"equation", EinsumEquation::text_of(inputs, output)}});
}

/// The distinct letters of some subscripts that are also among others.
std::string letters_among(const std::string& subscripts, const std::string& others) {
  std::string found;
  for (const char letter : subscripts) {
    const bool is_new =
        letter != EinsumEquation::ellipsis && found.find(letter) == std::string::npos;
    if (is_new && others.find(letter) != std::string::npos) found += letter;
  }
  return found;
}

/// The gradient is contracted with the other operand. It is then spread along the axes that this
/// one alone has, summed along those that were broadcast, and put back in order, on any diagonals.
Value einsum_operand_gradient(const Node& node, const EinsumEquation& equation, int index,
                              Value dy) {
  Values operands = {dy};
  std::vector<std::string> inputs = {equation.output};
  if (node.inputs().size() == 2) {
    operands.push_back(node.input(1 - index));
    inputs.push_back(equation.inputs[1 - index]);
  }
  const std::string& own = equation.inputs[index];
  const std::string all = joined(inputs, "");
  const std::string batch = EinsumEquation::has_ellipsis(all) ? "." : "";
  const std::string shared = batch + letters_among(own, all);
  const std::string whole = batch + letters_among(own, own);
  const std::string arranged =
      (EinsumEquation::has_ellipsis(own) ? "." : "") + letters_among(own, own);
  const Value x = einsum({node.input(index)}, {own}, arranged);
  Value dx = einsum(operands, inputs, shared);
  if (shared != whole) dx = einsum({dx, ones_like(x)}, {shared, arranged}, whole);
  if (!batch.empty()) dx = sum_to_shape_of(x, dx, {dx.shape()});
  return einsum({dx}, {arranged}, own);
}

Gradients einsum_gradient(const Node& node, Value dy) {
  const EinsumEquation equation(node);
  Gradients inputs(node.inputs().size());
  for (int i = 0; i < std::ssize(inputs); ++i)
    inputs[i] = einsum_operand_gradient(node, equation, i, dy);
  return inputs;
}

/// A convolution and its two backprop ops are the three partial derivatives of one form,
/// sum(y * convolve(x, w)). So the gradient of each is the other two.
class ConvolutionForm {
 public:
  ConvolutionForm(std::string op, const Node& node)
      : op_(std::move(op)),
        version_(version_of(op_)),
        attrs_(attrs_of(node,
                        {"strides", "padding", "explicit_paddings", "data_format", "dilations"})) {}

  /// That of the backprop ops that take sizes.
  static std::string version_of(const std::string& op) { return op == "Conv3D" ? "V2" : ""; }

  Value by_output(Value x, Value w) const { return apply_op(op_, {x, w}, attrs_); }
  Value by_input(Value x_sizes, Value w, Value y) const {
    return apply_op(op_ + "BackpropInput" + version_, {x_sizes, w, y}, attrs_);
  }
  Value by_filter(Value x, Value w_sizes, Value y) const {
    return apply_op(op_ + "BackpropFilter" + version_, {x, w_sizes, y}, attrs_);
  }

 private:
  std::string op_, version_;
  Attrs attrs_;
};

void add_convolution_rules(GradientRules& rules, const std::string& op) {
  rules.add(op, [op](const Node& node, Value y) {
    const ConvolutionForm form(op, node);
    const Value x = node.input(0);
    const Value w = node.input(1);
    return Gradients{form.by_input(sizes_of(x), w, y), form.by_filter(x, sizes_of(w), y)};
  });
  rules.add(
      op + "BackpropInput" + ConvolutionForm::version_of(op), [op](const Node& node, Value x) {
        const ConvolutionForm form(op, node);
        const Value w = node.input(1);
        return Gradients{{}, form.by_filter(x, sizes_of(w), node.input(2)), form.by_output(x, w)};
      });
  rules.add(
      op + "BackpropFilter" + ConvolutionForm::version_of(op), [op](const Node& node, Value w) {
        const ConvolutionForm form(op, node);
        const Value x = node.input(0);
        return Gradients{form.by_input(sizes_of(x), w, node.input(2)), {}, form.by_output(x, w)};
      });
}

}  // namespace

void add_product_rules(GradientRules& rules) {
  rules.add("MatMul", MatrixProduct{"MatMul", "transpose_a", "transpose_b"});
  rules.add("SparseMatMul", MatrixProduct{"SparseMatMul", "transpose_a", "transpose_b"});
  rules.add("BatchMatMul", MatrixProduct{"BatchMatMul", "adj_x", "adj_y"});
  rules.add("BatchMatMulV2", broadcast_product_gradient);
  rules.add("BatchMatMulV3", broadcast_product_gradient);
  rules.add("Einsum", einsum_gradient);
  add_convolution_rules(rules, "Conv3D");
  add_convolution_rules(rules, "Conv2D");
  add_convolution_rules(rules, "DepthwiseConv2dNative");
}

}  // namespace sluice::rules
