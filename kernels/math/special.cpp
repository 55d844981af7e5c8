/// The gamma, beta, zeta and Bessel functions and their kin, from Eigen.

#include <limits>
#include <numbers>

#include <unsupported/Eigen/SpecialFunctions>

#include "kernels/support/broadcast.h"
#include "kernels/support/copying.h"
#include "kernels/support/elementwise.h"
#include "kernels/support/families.h"

namespace sluice {
namespace {

namespace special = Eigen::numext;

/// The family that computes a function of doubles, and rounds that for float32.
template <class F>
constexpr ElementwiseFamily of_doubles(F /*function*/) {
  if constexpr (std::is_invocable_v<F, double>) {
    return elementwise<Floats, NoTypes>([]<class T>(T x) { return static_cast<T>(F{}(x)); });
  } else {
    return elementwise<Floats, NoTypes>(
        []<class T>(T x, T y) { return static_cast<T>(F{}(x, y)); });
  }
}

constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

/// Zeta's series takes a step for each whole number from its shift up to 0, and at a pole needs its
/// power as an integer.
bool is_summable(double power, double shift) { return shift > 0 || (shift > -1e5 && power < 1e18); }

double normal_quantile(double p) { return p >= 0 && p <= 1 ? special::ndtri(p) : undefined; }

void add_gamma_ops(OpRegistry& ops) {
  ops.add(unary_op("Lgamma", of_doubles([](double x) { return special::lgamma(x); })));
  ops.add(unary_op("Digamma", of_doubles([](double x) { return special::digamma(x); })));
  const auto add = [&](const char* name, auto function) {
    ops.add(elementwise_op(name, {{"a: T", "x: T"}, "z: T"}, of_doubles(function)));
  };
  add("Polygamma",
      [](double n, double x) { return is_summable(n, x) ? special::polygamma(n, x) : undefined; });
  add("Igamma", [](double a, double x) { return special::igamma(a, x); });
  add("Igammac", [](double a, double x) { return special::igammac(a, x); });
  add("IgammaGradA", [](double a, double x) { return special::igamma_der_a(a, x); });
  ops.add(elementwise_op("Zeta", {{"x: T", "q: T"}, "z: T"}, of_doubles([](double x, double q) {
                           return is_summable(x, q) ? special::zeta(x, q) : undefined;
                         })));
}

void add_bessel_ops(OpRegistry& ops) {
  const auto add = [&](const char* name, auto function) {
    ops.add(unary_op(name, of_doubles(function)));
  };
  add("BesselI0", [](double x) { return special::bessel_i0(x); });
  add("BesselI1", [](double x) { return special::bessel_i1(x); });
  add("BesselI0e", [](double x) { return special::bessel_i0e(x); });
  add("BesselI1e", [](double x) { return special::bessel_i1e(x); });
  add("BesselK0", [](double x) { return special::bessel_k0(x); });
  add("BesselK1", [](double x) { return special::bessel_k1(x); });
  add("BesselK0e", [](double x) { return special::bessel_k0e(x); });
  add("BesselK1e", [](double x) { return special::bessel_k1e(x); });
  add("BesselJ0", [](double x) { return special::bessel_j0(x); });
  add("BesselJ1", [](double x) { return special::bessel_j1(x); });
  add("BesselY0", [](double x) { return special::bessel_y0(x); });
  add("BesselY1", [](double x) { return special::bessel_y1(x); });
}

template <class T>
Tensor incomplete_beta(KernelCall& call) {
  const Shape shape =
      broadcast(call.input(0).shape(), broadcast(call.input(1).shape(), call.input(2).shape()));
  const Tensor a = broadcast_to(call, call.input(0), shape);
  const Tensor b = broadcast_to(call, call.input(1), shape);
  const Tensor x = broadcast_to(call, call.input(2), shape);
  Tensor result = call.allocate(dtype_of<T>, shape);
  for (std::size_t i = 0; T & z : result.mutable_values<T>()) {
    z = static_cast<T>(
        special::betainc<double>(a.values<T>()[i], b.values<T>()[i], x.values<T>()[i]));
    ++i;
  }
  return result;
}

}  // namespace

void add_special_function_ops(OpRegistry& ops) {
  add_gamma_ops(ops);
  add_bessel_ops(ops);
  ops.add(unary_op("Ndtri", of_doubles([](double p) { return normal_quantile(p); })));
  ops.add(unary_op("Erfinv", of_doubles([](double x) {
                     return normal_quantile((1 + x) / 2) / std::numbers::sqrt2;
                   })));
  ops.add({.name = "Betainc",
           .inputs = {"a: T", "b: T", "x: T"},
           .outputs = {"z: T"},
           .shape = broadcast_inputs_shape,
           .kernel = for_types<Floats>([]<class T>() { return &incomplete_beta<T>; })});
}

}  // namespace sluice
