/// Functions y = f(x) of each element.

#include <numbers>

#include "gradients/rules/families.h"
#include "gradients/rules/support.h"

namespace sluice::rules {
namespace {

Value rsqrt(Value x) { return apply_op("Rsqrt", {x}); }
Value erf_slope(Value x) { return 2 * std::numbers::inv_sqrtpi * exp(-square(x)); }

void add_rules_from_inputs(GradientRules& rules) {
  const auto add = [&](const char* op, Value (*dx)(Value x, Value dy)) {
    rules.add(op, [dx](const Node& node, Value dy) { return Gradients{dx(node.input(0), dy)}; });
  };
  add("Neg", [](Value /*x*/, Value dy) { return -dy; });
  add("Abs", [](Value x, Value dy) { return dy * apply_op("Sign", {x}); });
  add("Square", [](Value x, Value dy) { return dy * (2 * x); });
  add("Expm1", [](Value x, Value dy) { return dy * exp(x); });
  add("Log", [](Value x, Value dy) { return dy / x; });
  add("Log1p", [](Value x, Value dy) { return dy / (1 + x); });
  add("Sin", [](Value x, Value dy) { return dy * cos(x); });
  add("Cos", [](Value x, Value dy) { return -dy * sin(x); });
  add("Tan", [](Value x, Value dy) { return dy / square(cos(x)); });
  add("Asin", [](Value x, Value dy) { return dy * rsqrt(1 - square(x)); });
  add("Acos", [](Value x, Value dy) { return -dy * rsqrt(1 - square(x)); });
  add("Atan", [](Value x, Value dy) { return dy / (1 + square(x)); });
  add("Sinh", [](Value x, Value dy) { return dy * apply_op("Cosh", {x}); });
  add("Cosh", [](Value x, Value dy) { return dy * apply_op("Sinh", {x}); });
  add("Atanh", [](Value x, Value dy) { return dy / (1 - square(x)); });
  add("Erf", [](Value x, Value dy) { return dy * erf_slope(x); });
  add("Erfc", [](Value x, Value dy) { return -dy * erf_slope(x); });
  add("Cast", [](Value x, Value dy) {
    return is_differentiable(x.dtype()) ? cast_to(dy, x.dtype()) : Value();
  });
  add("Bitcast", [](Value x, Value dy) { return x.dtype() == dy.dtype() ? dy : Value(); });
}

void add_rules_from_outputs(GradientRules& rules) {
  const auto add = [&](const char* op, Value (*dx)(Value y, Value dy)) {
    rules.add(op, [dx](const Node& node, Value dy) { return Gradients{dx(node.output(), dy)}; });
  };
  add("Exp", [](Value y, Value dy) { return dy * y; });
  add("Asinh", [](Value y, Value dy) { return dy / apply_op("Cosh", {y}); });
  add("Acosh", [](Value y, Value dy) { return dy / apply_op("Sinh", {y}); });
}

/// These have an op of their own for dx = dy s(y). Its rule needs the derivative of that slope s.
void add_rules_with_backprop_ops(GradientRules& rules) {
  const auto add = [&](const std::string& op, Value (*ds)(Value y)) {
    const std::string backprop = op + "Grad";
    // For complex numbers the slope must be conjugated. Two of the ops leave that to their caller.
    const auto adapted = [is_left = op == "Tanh" || op == "Sigmoid"](Value y) {
      return is_left ? conjugate(y) : y;
    };
    rules.add(op, [=](const Node& node, Value dy) {
      return Gradients{apply_op(backprop, {adapted(node.output()), dy})};
    });
    rules.add(backprop, [=](const Node& node, Value g) {
      const Value y = node.input(0);
      return Gradients{adapted(conjugate(g * ds(adapted(y))) * node.input(1)),
                       apply_op(backprop, {conjugate(y), g})};
    });
  };
  add("Tanh", [](Value y) { return -2 * y; });             // s = 1 - y^2
  add("Sigmoid", [](Value y) { return 1 - 2 * y; });       // s = y (1 - y)
  add("Sqrt", [](Value y) { return -0.5 / square(y); });   // s = 1 / 2y
  add("Rsqrt", [](Value y) { return -1.5 * square(y); });  // s = -y^3 / 2
  add("Reciprocal", [](Value y) { return -2 * y; });       // s = -y^2
  add("Inv", [](Value y) { return -2 * y; });
}

}  // namespace

void add_unary_rules(GradientRules& rules) {
  add_rules_from_inputs(rules);
  add_rules_from_outputs(rules);
  add_rules_with_backprop_ops(rules);
}

}  // namespace sluice::rules
