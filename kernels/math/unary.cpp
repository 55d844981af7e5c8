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

constexpr auto direction = []<class T>(T z) { return z == T{} ? z : z / std::abs(z); };

/// e^z - 1, without cancellation near 0.
constexpr auto complex_expm1 = []<class T>(T z) {
  const auto half_sine = std::sin(z.imag() / 2);
  return T{std::expm1(z.real()) * std::cos(z.imag()) - 2 * half_sine * half_sine,
           std::exp(z.real()) * std::sin(z.imag())};
};

void add_algebraic_ops(OpRegistry& ops) {
  ops.add(unary_op("Neg", elementwise<Numbers>(traced(negative))));
  ops.add(unary_op("Abs", elementwise<Reals>(with_formula(magnitude, magnitude_formula))));
  ops.add(unary_op("Sign", elementwise<Numbers, Floats>(
                               with_complex(with_formula(sign, sign_formula), direction))));
  ops.add(unary_op("Square", elementwise<Numbers>(traced([](auto x) { return times(x, x); }))));
  ops.add(unary_op("Sqrt", square_root));
  const auto add = [&](const char* name, auto for_real, auto for_complex) {
    ops.add(unary_op(name, elementwise<Inexacts>(with_complex(traced(for_real), for_complex))));
  };
  add(
      "Rsqrt", [](auto x) { return 1 / sqrt(x); }, []<class T>(T z) { return T{1} / sqrt(z); });
  for (const char* name : {"Reciprocal", "Inv"}) {
    add(
        name, [](auto x) { return 1 / x; }, []<class T>(T z) { return T{1} / z; });
  }
  ops.add(unary_op("Floor", elementwise<Floats>(traced([](auto x) { return floor(x); }))));
  ops.add(unary_op("Ceil", elementwise<Floats>(traced([](auto x) { return ceil(x); }))));
  for (const char* name : {"Round", "Rint"}) {
    constexpr auto round = with_formula(nearest_integer, nearest_integer_formula);
    ops.add(unary_op(name, elementwise<Reals, Floats>(round)));
  }
}

void add_transcendental_ops(OpRegistry& ops) {
  namespace single = single_precision;
  const auto add = [&](const char* name, ElementwiseFamily f) { ops.add(unary_op(name, f)); };
  add("Exp", exponential);
  add("Tanh", hyperbolic_tangent);
  add("Sigmoid", logistic);
  add("Log", transcendental<Inexacts, single::log>([](auto x) { return std::log(x); }));
  add("Sin", transcendental<Inexacts, simd_sin>([](auto x) { return std::sin(x); }));
  add("Cos", transcendental<Inexacts, simd_cos>([](auto x) { return std::cos(x); }));
  add("Tan", elementwise<Inexacts, NoTypes>([](auto x) { return std::tan(x); }));
  constexpr auto expm1 = with_complex([](auto x) { return std::expm1(x); }, complex_expm1);
  add("Expm1", transcendental<Inexacts, single::expm1>(expm1));
  add("Log1p", transcendental<Inexacts, single::log1p>(log_of_one_plus));
  add("Asin", transcendental<Inexacts, single::asin>([](auto x) { return std::asin(x); }));
  add("Acos", transcendental<Inexacts, single::acos>([](auto x) { return std::acos(x); }));
  add("Atan", transcendental<Inexacts, single::atan>([](auto x) { return std::atan(x); }));
  add("Sinh", transcendental<Inexacts, single::sinh>([](auto x) { return std::sinh(x); }));
  add("Cosh", transcendental<Inexacts, single::cosh>([](auto x) { return std::cosh(x); }));
  add("Asinh", transcendental<Inexacts, single::asinh>([](auto x) { return std::asinh(x); }));
  add("Acosh", transcendental<Inexacts, single::acosh>([](auto x) { return std::acosh(x); }));
  add("Atanh", transcendental<Inexacts, single::atanh>([](auto x) { return std::atanh(x); }));
  add("Erf", transcendental<Floats, single::erf>([](auto x) { return std::erf(x); }));
  add("Erfc", transcendental<Floats, single::erfc>([](auto x) { return std::erfc(x); }));
}

/// The ops that give the gradient of a function's input from its result y and the gradient of that.
/// For complex numbers the slope is conjugated, except by the first two, which are given conj(y).
void add_unary_gradient_ops(OpRegistry& ops) {
  const auto add = [&]<class Slope>(const char* name, auto for_real, Slope /*of_complex*/) {
    const auto for_complex = [](auto y, auto dy) { return dy * std::conj(Slope{}(y)); };
    ops.add(same_shape_op(name, {{"y: T", "dy: T"}, "z: T"},
                          elementwise<Inexacts>(with_complex(traced(for_real), for_complex))));
  };
  add(
      "SigmoidGrad", [](auto y, auto dy) { return dy * y * (1 - y); },
      [](auto y) { return std::conj(y - y * y); });
  add(
      "TanhGrad", [](auto y, auto dy) { return dy * (1 - y * y); },
      []<class T>(T y) { return std::conj(T{1} - y * y); });
  // These slopes can be infinite. As in TensorFlow, a gradient of zero stays zero even there.
  add(
      "SqrtGrad", [](auto y, auto dy) { return choose(dy == 0, 0, dy / 2 / y); },
      []<class T>(T y) { return T{0.5} / y; });
  add(
      "RsqrtGrad", [](auto y, auto dy) { return choose(dy == 0, 0, -dy / 2 * y * (y * y)); },
      []<class T>(T y) { return T{-0.5} * y * y * y; });
  for (const char* name : {"ReciprocalGrad", "InvGrad"}) {
    add(
        name, [](auto y, auto dy) { return choose(dy == 0, 0, -dy * (y * y)); },
        [](auto y) { return -y * y; });
  }
}

}  // namespace

Elementwise exponential(DType dtype) {
  return transcendental<Inexacts, single_precision::exp>([](auto x) { return std::exp(x); })(dtype);
}

Elementwise square_root(DType dtype) {
  return elementwise<Inexacts>(traced([](auto x) { return sqrt(x); }))(dtype);
}

Elementwise logistic(DType dtype) {
  constexpr auto function = []<class T>(T x) { return T{1} / (T{1} + std::exp(-x)); };
  return transcendental<Inexacts, single_precision::sigmoid>(function)(dtype);
}

Elementwise hyperbolic_tangent(DType dtype) {
  constexpr auto function = [](auto x) { return std::tanh(x); };
  return transcendental<Inexacts, single_precision::tanh>(function)(dtype);
}

void add_unary_ops(OpRegistry& ops) {
  add_algebraic_ops(ops);
  add_transcendental_ops(ops);
  add_unary_gradient_ops(ops);
}

}  // namespace sluice
