/// The gamma, beta, zeta and Bessel functions and their kin.

#include <cmath>
#include <numbers>

#include "gradients/rules/families.h"
#include "gradients/rules/support.h"

namespace sluice::rules {
namespace {

Value log_gamma(Value x) { return apply_op("Lgamma", {x}); }
Value number_like(Value x, double number) { return Operand(number).in(x.graph(), x.dtype()); }

/// y / x, where that tends to 1/2 at 0.
Value half_at_zero(Value y, Value x) { return where(equal(x, 0), 0.5, divide_or_zero(y, x)); }

void add_slope_rules(GradientRules& rules) {
  const auto add = [&](const char* op, Value (*slope)(Value x, Value y)) {
    rules.add(op, [slope](const Node& node, Value dy) {
      return Gradients{dy * slope(node.input(0), node.output())};
    });
  };
  add("Lgamma", [](Value x, Value /*y*/) { return apply_op("Digamma", {x}); });
  add("Digamma", [](Value x, Value /*y*/) {
    return apply_op("Polygamma", {number_like(x, 1), x});
  });
  add("Erfinv",
      [](Value /*x*/, Value y) { return 0.5 / std::numbers::inv_sqrtpi * exp(square(y)); });
  add("Ndtri",
      [](Value /*x*/, Value y) { return std::sqrt(2 * std::numbers::pi) * exp(square(y) / 2); });
  add("BesselI0", [](Value x, Value /*y*/) { return apply_op("BesselI1", {x}); });
  add("BesselJ0", [](Value x, Value /*y*/) { return -apply_op("BesselJ1", {x}); });
  add("BesselK0", [](Value x, Value /*y*/) { return -apply_op("BesselK1", {x}); });
  add("BesselY0", [](Value x, Value /*y*/) { return -apply_op("BesselY1", {x}); });
  add("BesselI1", [](Value x, Value y) { return apply_op("BesselI0", {x}) - half_at_zero(y, x); });
  add("BesselJ1", [](Value x, Value y) { return apply_op("BesselJ0", {x}) - half_at_zero(y, x); });
  add("BesselK1", [](Value x, Value y) { return -apply_op("BesselK0", {x}) - y / x; });
  add("BesselY1", [](Value x, Value y) { return apply_op("BesselY0", {x}) - y / x; });
  add("BesselI0e",
      [](Value x, Value y) { return apply_op("BesselI1e", {x}) - apply_op("Sign", {x}) * y; });
  add("BesselI1e", [](Value x, Value y) {
    return apply_op("BesselI0e", {x}) - apply_op("Sign", {x}) * y - half_at_zero(y, x);
  });
  add("BesselK0e", [](Value x, Value y) { return y - apply_op("BesselK1e", {x}); });
  add("BesselK1e", [](Value x, Value y) { return y - y / x - apply_op("BesselK0e", {x}); });
}

Gradients incomplete_gamma_gradient(const Node& node, Value dz) {
  const Value a = node.input(0);
  const Value x = node.input(1);
  if (node.op() == "Igammac") dz = -dz;
  return sum_to_inputs(node, {dz * apply_op("IgammaGradA", {a, x}),
                              dz * exp(apply_op("Xlogy", {a - 1, x}) - x - log_gamma(a))});
}

Gradients incomplete_beta_gradient(const Node& node, Value dz) {
  const Value a = node.input(0);
  const Value b = node.input(1);
  const Value x = node.input(2);
  const Value log_density = apply_op("Xlogy", {a - 1, x}) + apply_op("Xlog1py", {b - 1, -x}) +
                            log_gamma(a + b) - log_gamma(a) - log_gamma(b);
  return sum_to_inputs(
      node, {unknown_gradient(node, 0, dz), unknown_gradient(node, 1, dz), dz * exp(log_density)});
}

}  // namespace

void add_special_function_rules(GradientRules& rules) {
  add_slope_rules(rules);
  rules.add("Igamma", incomplete_gamma_gradient);
  rules.add("Igammac", incomplete_gamma_gradient);
  rules.add("Betainc", incomplete_beta_gradient);
  rules.add("Polygamma", [](const Node& node, Value dz) {
    return sum_to_inputs(node,
                         {{}, dz * apply_op("Polygamma", {node.input(0) + 1, node.input(1)})});
  });
  rules.add("Zeta", [](const Node& node, Value dz) {
    const Value x = node.input(0);
    return sum_to_inputs(
        node, {unknown_gradient(node, 0, dz), -dz * x * apply_op("Zeta", {x + 1, node.input(1)})});
  });
}

}  // namespace sluice::rules
