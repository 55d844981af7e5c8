/// Functions of one number.

#include <cmath>

#include "kernels/math/arithmetic.h"
#include "kernels/simd/transcendental.h"
#include "kernels/support/element_functions.h"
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

void add_algebraic_ops(OpRegistry& ops) {
  ops.add(unary_op("Neg", elementwise<Numbers>(negative)));
  ops.add(unary_op("Abs", elementwise<Reals>(magnitude)));
  ops.add(unary_op("Sign", elementwise<Reals, Floats>(sign)));
  ops.add(unary_op("Square", elementwise<Numbers>([](auto x) { return times(x, x); })));
  ops.add(unary_op("Sqrt", elementwise<Floats>([](auto x) { return std::sqrt(x); })));
  ops.add(unary_op("Rsqrt", elementwise<Floats>([](auto x) { return 1 / std::sqrt(x); })));
  for (const char* name : {"Reciprocal", "Inv"}) {
    ops.add(unary_op(name, elementwise<Floats>([](auto x) { return 1 / x; })));
  }
  ops.add(unary_op("Floor", elementwise<Floats>([](auto x) { return std::floor(x); })));
  ops.add(unary_op("Ceil", elementwise<Floats>([](auto x) { return std::ceil(x); })));
  for (const char* name : {"Round", "Rint"}) {
    ops.add(unary_op(name, elementwise<Reals, Floats>(nearest_integer)));
  }
}

void add_transcendental_ops(OpRegistry& ops) {
  ops.add(unary_op("Exp", exponential));
  ops.add(unary_op("Log", transcendental<Floats, simd_log>([](auto x) { return std::log(x); })));
  ops.add(unary_op("Sin", transcendental<Floats, simd_sin>([](auto x) { return std::sin(x); })));
  ops.add(unary_op("Cos", transcendental<Floats, simd_cos>([](auto x) { return std::cos(x); })));
  ops.add(unary_op("Tanh", transcendental<Floats, simd_tanh>([](auto x) { return std::tanh(x); })));
  constexpr auto sigmoid = [](auto x) { return 1 / (1 + std::exp(-x)); };
  ops.add(unary_op("Sigmoid", transcendental<Floats, simd_sigmoid>(sigmoid)));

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
    ops.add(same_shape_op(name, {{"y: T", "dy: T"}, "z: T"}, elementwise<Floats>(function)));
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
  return transcendental<Union<Floats, Complexes>, simd_exp>(function)(dtype);
}

void add_unary_ops(OpRegistry& ops) {
  add_algebraic_ops(ops);
  add_transcendental_ops(ops);
  add_unary_gradient_ops(ops);
}

}  // namespace sluice
