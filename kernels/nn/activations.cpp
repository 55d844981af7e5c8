/// The activation functions of neural networks, biases, and their gradients.

#include <cmath>

#include "kernels/math/arithmetic.h"
#include "kernels/math/reductions.h"
#include "kernels/nn/channel_layout.h"
#include "kernels/simd/transcendental.h"
#include "kernels/support/element_functions.h"
#include "kernels/support/elementwise.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

constexpr auto rectified = []<class T>(T x) { return is_negative(x) ? T{0} : x; };

Kernel leaky_relu_kernel(const Node& node) {
  constexpr auto leaky = [](auto x, auto alpha) { return x > 0 ? x : alpha * x; };
  const Elementwise function = elementwise<Floats>(leaky)(node.attr<DType>("T"));
  const Tensor alpha = Tensor(node.attr<float>("alpha")).converted(function.operand_type);
  return [function, alpha](KernelCall& call) { return function.apply(call, call.take(0), alpha); };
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
  add("Relu", elementwise<Reals, Floats>(rectified));
  add("Relu6",
      elementwise<Reals, Floats>([]<class T>(T x) { return x > 6 ? T{6} : rectified(x); }));
  add("Elu", transcendental<Floats, simd_elu>([](auto x) { return x < 0 ? std::expm1(x) : x; }));
  add("Selu", transcendental<Floats, simd_selu>([]<class T>(T x) {
        return static_cast<T>(x < 0 ? selu_depth * std::expm1(x) : selu_scale * x);
      }));
  add("Softplus", transcendental<Floats, simd_softplus>(
                      [](auto x) { return rectified(x) + std::log1p(std::exp(-std::abs(x))); }));
  add("Softsign", elementwise<Floats>([](auto x) { return x / (1 + std::abs(x)); }));
}

void add_activation_gradients(OpRegistry& ops) {
  const auto from_input = [&](const char* name, ElementwiseFamily family) {
    ops.add(same_shape_op(name, {{"gradients: T", "features: T"}, "backprops: T"}, family));
  };
  from_input("ReluGrad",
             elementwise<Reals, Floats>([]<class T>(T dy, T x) { return x > 0 ? dy : T{0}; }));
  from_input("Relu6Grad", elementwise<Reals, Floats>(
                              []<class T>(T dy, T x) { return x > 0 && x < 6 ? dy : T{0}; }));
  from_input("SoftplusGrad",
             elementwise<Floats, NoTypes>([](auto dy, auto x) { return dy / (1 + std::exp(-x)); }));
  from_input("SoftsignGrad", elementwise<Floats>([](auto dy, auto x) {
               return dy / ((1 + std::abs(x)) * (1 + std::abs(x)));
             }));

  const auto from_result = [&](const char* name, ElementwiseFamily family) {
    ops.add(same_shape_op(name, {{"gradients: T", "outputs: T"}, "backprops: T"}, family));
  };
  from_result("EluGrad",
              elementwise<Floats>([](auto dy, auto y) { return y < 0 ? dy * (y + 1) : dy; }));
  from_result("SeluGrad", elementwise<Floats>([]<class T>(T dy, T y) {
                return dy * (y < 0 ? y + static_cast<T>(selu_depth) : static_cast<T>(selu_scale));
              }));
}

int bias_axis(Layout layout, int rank) {
  if (rank < 2) throw error("a value with a bias must have at least 2 axes, but has {}", rank);
  return channel_axis(layout, rank);
}

Kernel bias_add_kernel(const Node& node) {
  const Layout layout = layout_of(node);
  const Elementwise add = addition(node.attr<DType>("T"));
  const auto compute = [layout, add](KernelCall& call) {
    Tensor value = call.take(0);
    Tensor bias = call.take(1);
    const int axis = bias_axis(layout, value.rank());
    if (bias.rank() != 1 || bias.shape()[0] != value.shape()[axis]) {
      throw error("the bias must be a vector as long as axis {} of {}, but is {}", axis,
                  describe(value), describe(bias));
    }
    if (axis < value.rank() - 1) {
      Shape column = bias.shape();
      while (column.rank() < value.rank() - axis) column.push_back(1);
      bias = with_shape(std::move(bias), column);
    }
    return add.apply(call, std::move(value), std::move(bias));
  };
  const int rank = node.input(0).shape().rank();
  if (rank < 2 || channel_axis(layout, rank) != rank - 1) return compute;
  return with_traits(compute, KernelTraits::of(add, OperandShapes::last_axis));
}

PartialShape bias_gradient_shape(const Node& node) {
  const PartialShape& value = node.input(0).shape();
  if (!value.has_rank()) return PartialShape::of_rank(1);
  return {value[bias_axis(layout_of(node), value.rank())]};
}

Kernel bias_gradient_kernel(const Node& node) {
  return [layout = layout_of(node), sum = summation(node.attr<DType>("T"))](KernelCall& call) {
    const Tensor& gradient = call.input(0);
    AxisSet others;
    others.set().reset(bias_axis(layout, gradient.rank()));
    return sum.over(call, gradient, others);
  };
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
