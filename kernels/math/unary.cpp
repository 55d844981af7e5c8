/// Functions of one number.

#include <cmath>

#include "core/ir/element_functions.h"
#include "kernels/math/arithmetic.h"
#include "kernels/simd/transcendental.h"
#include "kernels/simd/trigonometry.h"
#include "kernels/support/elementwise.h"
#include "kernels/support/families.h"

namespace sluice {
namespace {

constexpr auto magnitude = []<class T>(T x) {
  if constexpr (std::is_integral_v<T>) {
    return is_negative(x) ? negative(x) : x;
  } else {
    return std::abs(x);
  }
};

constexpr auto sign = []<class T>(T x) {
  const T of_number = x > 0 ? T{1} : static_cast<T>(is_negative(x) ? -1 : 0);
  return is_nan(x) ? x : of_number;
};

/// Halves go to the even neighbour.
constexpr auto nearest_integer = []<class T>(T x) {
  if constexpr (std::is_integral_v<T>) {
    return x;
  } else {
    return std::nearbyint(x);
  }
};

// The formulas of those.

constexpr auto magnitude_formula = [](Term x) { return abs(x); };
constexpr auto sign_formula = [](Term x) {
  return choose(isnan(x), x, choose(x > 0, 1, choose(x < 0, x.number(-1), 0)));
};
constexpr auto nearest_integer_formula = [](Term x) {
  return is_floating(x.dtype()) ? apply(ir::Primitive::round, {x}) : x;
};

void add_algebraic_ops(OpRegistry& ops) {
  ops.add(unary_op("Neg", elementwise<Numbers>(traced(negative))));
  ops.add(unary_op("Abs", elementwise<Reals>(with_formula(magnitude, magnitude_formula))));
  ops.add(unary_op("Sign", elementwise<Reals, Floats>(with_formula(sign, sign_formula))));
  ops.add(unary_op("Square", elementwise<Numbers>(traced([](auto x) { return times(x, x); }))));
  const auto add = [&](const char* name, auto function) {
    ops.add(unary_op(name, elementwise<Floats>(traced(function))));
  };
  add("Sqrt", [](auto x) { return sqrt(x); });
  add("Rsqrt", [](auto x) { return 1 / sqrt(x); });
  for (const char* name : {"Reciprocal", "Inv"}) add(name, [](auto x) { return 1 / x; });
  add("Floor", [](auto x) { return floor(x); });
  add("Ceil", [](auto x) { return ceil(x); });
  for (const char* name : {"Round", "Rint"}) {
    constexpr auto round = with_formula(nearest_integer, nearest_integer_formula);
    ops.add(unary_op(name, elementwise<Reals, Floats>(round)));
  }
}

void add_transcendental_ops(OpRegistry& ops) {
  ops.add(unary_op("Exp", exponential));
  ops.add(unary_op(
      "Log", transcendental<Floats, single_precision::log>([](auto x) { return std::log(x); })));
  ops.add(unary_op("Sin", transcendental<Floats, simd_sin>([](auto x) { return std::sin(x); })));
  ops.add(unary_op("Cos", transcendental<Floats, simd_cos>([](auto x) { return std::cos(x); })));
  ops.add(unary_op(
      "Tanh", transcendental<Floats, single_precision::tanh>([](auto x) { return std::tanh(x); })));
  constexpr auto sigmoid = [](auto x) { return 1 / (1 + std::exp(-x)); };
  ops.add(unary_op("Sigmoid", transcendental<Floats, single_precision::sigmoid>(sigmoid)));

  const auto add = [&](const char* name, auto function) {
    ops.add(unary_op(name, elementwise<Floats, NoTypes>(function)));
  };
  add("Expm1", [](auto x) { return std::expm1(x); });
  add("Log1p", [](auto x) { return std::log1p(x); });
  add("Tan", [](auto x) { return std::tan(x); });
  add("Asin", [](auto x) { return std::asin(x); });
  add("Acos", [](auto x) { return std::acos(x); });
  add("Atan", [](auto x) { return std::atan(x); });
  add("Sinh", [](auto x) { return std::sinh(x); });
  add("Cosh", [](auto x) { return std::cosh(x); });
  add("Asinh", [](auto x) { return std::asinh(x); });
  add("Acosh", [](auto x) { return std::acosh(x); });
  add("Atanh", [](auto x) { return std::atanh(x); });
  add("Erf", [](auto x) { return std::erf(x); });
  add("Erfc", [](auto x) { return std::erfc(x); });
}

/// The ops that give the gradient of a function's input from its result y and the gradient of that.
void add_unary_gradient_ops(OpRegistry& ops) {
  const auto add = [&](const char* name, auto function) {
    ops.add(
        same_shape_op(name, {{"y: T", "dy: T"}, "z: T"}, elementwise<Floats>(traced(function))));
  };
  add("SigmoidGrad", [](auto y, auto dy) { return dy * y * (1 - y); });
  add("TanhGrad", [](auto y, auto dy) { return dy * (1 - y * y); });
  add("SqrtGrad", [](auto y, auto dy) { return dy / 2 / y; });
  add("RsqrtGrad", [](auto y, auto dy) { return -dy / 2 * y * (y * y); });
  for (const char* name : {"ReciprocalGrad", "InvGrad"}) {
    add(name, [](auto y, auto dy) { return -dy * (y * y); });
  }
}

}  // namespace

Elementwise exponential(DType dtype) {
  constexpr auto function = [](auto x) { return std::exp(x); };
  return transcendental<Union<Floats, Complexes>, single_precision::exp>(function)(dtype);
}

void add_unary_ops(OpRegistry& ops) {
  add_algebraic_ops(ops);
  add_transcendental_ops(ops);
  add_unary_gradient_ops(ops);
}

}  // namespace sluice
