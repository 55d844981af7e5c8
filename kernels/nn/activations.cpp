/// The activation functions of neural networks, biases, and their gradients.

#include <cmath>

#include "core/ir/element_functions.h"
#include "kernels/math/arithmetic.h"
#include "kernels/math/reductions.h"
#include "kernels/nn/channel_layout.h"
#include "kernels/simd/transcendental.h"
#include "kernels/support/elementwise.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

using single_precision::selu_depth;
using single_precision::selu_scale;

constexpr auto rectified = []<class T>(T x) { return static_cast<T>(choose(x < 0, 0, x)); };

Kernel leaky_relu_kernel(const Node& node) {
  constexpr auto leaky = [](auto x, auto alpha) { return choose(x > 0, x, alpha * x); };
  const Elementwise function = elementwise<Floats>(traced(leaky))(node.attr<DType>("T"));
  const Tensor alpha = Tensor(node.attr<float>("alpha")).converted(function.operand_type);
  return described(
      [=](KernelCall& call) { return function.apply(call, call.take(0), alpha); },
      [=](Describer& op) { return function.apply(op, op.input(0), op.constant(alpha)); });
}

Kernel leaky_relu_gradient_kernel(const Node& node) {
  constexpr auto slope_at = [](auto x, auto alpha) { return x > 0 ? 1 : alpha; };
  const DType dtype = node.attr<DType>("T");
  return [slope = elementwise<Floats>(slope_at)(dtype), multiply = multiplication(dtype),
          alpha = Tensor(node.attr<float>("alpha")).converted(dtype)](KernelCall& call) {
    expect_alike(call.input(0), call.input(1));
    Tensor gradients = call.take(0);
    return multiply.apply(call, std::move(gradients), slope.apply(call, call.take(1), alpha));
  };
}

void add_leaky_relu_ops(OpRegistry& ops) {
  const Attrs defaults = {{"alpha", 0.2}, {"T", DType::float32}};
  ops.add({.name = "LeakyRelu",
           .inputs = {"features: T"},
           .outputs = {"activations: T"},
           .defaults = defaults,
           .shape = same_shape_as<0>,
           .kernel = leaky_relu_kernel});
  ops.add({.name = "LeakyReluGrad",
           .inputs = {"gradients: T", "features: T"},
           .outputs = {"backprops: T"},
           .defaults = defaults,
           .shape = common_input_shape,
           .kernel = leaky_relu_gradient_kernel});
}

void add_activation_functions(OpRegistry& ops) {
  const auto add = [&](const char* name, ElementwiseFamily family) {
    ops.add(elementwise_op(name, {{"features: T"}, "activations: T"}, family));
  };
  add("Relu", elementwise<Reals, Floats>(traced(rectified)));
  add("Relu6", elementwise<Reals, Floats>(traced([]<class T>(T x) {
        const T positive = rectified(x);
        return static_cast<T>(choose(positive > 6, 6, positive));
      })));
  add("Elu", transcendental<Floats, single_precision::elu>(
                 [](auto x) { return x < 0 ? std::expm1(x) : x; }));
  add("Selu", transcendental<Floats, single_precision::selu>([]<class T>(T x) {
        return static_cast<T>(x < 0 ? selu_depth * std::expm1(x) : selu_scale * x);
      }));
  add("Softplus", transcendental<Floats, single_precision::softplus>(
                      [](auto x) { return rectified(x) + std::log1p(std::exp(-std::abs(x))); }));
  add("Softsign", elementwise<Floats>(traced([](auto x) { return x / (1 + abs(x)); })));
}

void add_activation_gradients(OpRegistry& ops) {
  const auto from_input = [&](const char* name, ElementwiseFamily family) {
    ops.add(same_shape_op(name, {{"gradients: T", "features: T"}, "backprops: T"}, family));
  };
  from_input("ReluGrad", elementwise<Reals, Floats>(traced([]<class T>(T dy, T x) {
               return static_cast<T>(choose(x > 0, dy, 0));
             })));
  from_input("Relu6Grad", elementwise<Reals, Floats>(traced([]<class T>(T dy, T x) {
               return static_cast<T>(choose(x > 0 && x < 6, dy, 0));
             })));
  from_input("SoftplusGrad",
             elementwise<Floats, NoTypes>([](auto dy, auto x) { return dy / (1 + std::exp(-x)); }));
  from_input("SoftsignGrad", elementwise<Floats>(traced([](auto dy, auto x) {
               return dy / ((1 + abs(x)) * (1 + abs(x)));
             })));

  const auto from_result = [&](const char* name, ElementwiseFamily family) {
    ops.add(same_shape_op(name, {{"gradients: T", "outputs: T"}, "backprops: T"}, family));
  };
  from_result(
      "EluGrad",
      elementwise<Floats>(traced([](auto dy, auto y) { return choose(y < 0, dy * (y + 1), dy); })));
  from_result("SeluGrad", elementwise<Floats>([]<class T>(T dy, T y) {
                return dy * (y < 0 ? y + static_cast<T>(selu_depth) : static_cast<T>(selu_scale));
              }));
}

int bias_axis(Layout layout, int rank) {
  if (rank < 2) throw error("a value with a bias must have at least 2 axes, but has {}", rank);
  return channel_axis(layout, rank);
}

/// The shape in which a bias broadcasts along its axis of the value.
Shape bias_column(Layout layout, DType dtype, const Shape& value, Shape bias) {
  const int axis = bias_axis(layout, value.rank());
  if (bias.rank() != 1 || bias[0] != value[axis]) {
    throw error("the bias must be a vector as long as axis {} of {}{}, but is {}{}", axis, dtype,
                value, dtype, bias);
  }
  while (bias.rank() < value.rank() - axis) bias.push_back(1);
  return bias;
}

Kernel bias_add_kernel(const Node& node) {
  const Layout layout = layout_of(node);
  const auto compute = [layout, add = addition(node.attr<DType>("T"))](KernelCall& call) {
    Tensor value = call.take(0);
    Shape column = bias_column(layout, value.dtype(), value.shape(), call.input(1).shape());
    return add.apply(call, std::move(value), with_shape(call.take(1), std::move(column)));
  };
  return described(compute, [layout](Describer& op) {
    const Term value = op.input(0);
    const Term bias = op.input(1);
    return value + bias.reshaped(bias_column(layout, value.dtype(), value.shape(), bias.shape()));
  });
}

PartialShape bias_gradient_shape(const Node& node) {
  const PartialShape& value = node.input(0).shape();
  if (!value.has_rank()) return PartialShape::of_rank(1);
  return {value[bias_axis(layout_of(node), value.rank())]};
}

Kernel bias_gradient_kernel(const Node& node) {
  const Reduction sum = summation(node.attr<DType>("T"));
  const auto others = [layout = layout_of(node)](int rank) {
    return AxisSet().set().reset(bias_axis(layout, rank));
  };
  return described(
      [=](KernelCall& call) { return sum.over(call, call.input(0), others(call.input(0).rank())); },
      [=](Describer& op) { return sum.over(op.input(0), others(op.input(0).rank())); });
}

void add_bias_ops(OpRegistry& ops) {
  OpDef bias_add = {.name = "BiasAddV1",
                    .inputs = {"value: T", "bias: T"},
                    .outputs = {"output: T"},
                    .shape = same_shape_as<0>,
                    .kernel = bias_add_kernel};
  ops.add(bias_add);
  bias_add.name = "BiasAdd";
  bias_add.defaults = {{"data_format", "NHWC"}};
  ops.add(bias_add);
  ops.add({.name = "BiasAddGrad",
           .inputs = {"out_backprop: T"},
           .outputs = {"output: T"},
           .defaults = bias_add.defaults,
           .shape = bias_gradient_shape,
           .kernel = bias_gradient_kernel});
}

}  // namespace

void add_activation_ops(OpRegistry& ops) {
  add_activation_functions(ops);
  add_activation_gradients(ops);
  add_leaky_relu_ops(ops);
  add_bias_ops(ops);
}

}  // namespace sluice
