/// Ops that combine operands element by element. At a tie, the first operand gets the gradient.

#include "gradients/rules/families.h"
#include "gradients/rules/support.h"

namespace sluice::rules {
namespace {

/// The rule of z = f(x, y), from gradients that have the shape of z.
GradientRule binary(Gradients (*partials)(Value x, Value y, Value dz)) {
  return [partials](const Node& node, Value dz) {
    return sum_to_inputs(node, partials(node.input(0), node.input(1), dz));
  };
}

/// Gives dz to the first operand where it was chosen, and to the second elsewhere.
Gradients chosen(Value is_first, Value dz) {
  return {where(is_first, dz, 0), where(is_first, 0, dz)};
}

/// Where the logarithm of x - bound is defined.
Value is_above(Value x, int bound) {
  return is_complex(x.dtype()) ? not_equal(x, bound) : x > bound;
}

Gradients power_gradient(const Node& node, Value dz) {
  const Value x = node.input(0);
  const Value y = node.input(1);
  // x^0 is flat even at 0, where the formula would multiply 0 by an infinity.
  const Value base = where(logical_and(equal(x, 0), equal(y, 0)), 1, x);
  return sum_to_inputs(
      node, {dz * y * pow(base, y - 1), dz * node.output() * log(where(is_above(x, 0), x, 1))});
}

/// z = x - y n, for a whole number n.
Gradients remainder_gradient(const Node& node, Value dz) {
  const Value n = apply_op("Round", {(node.input(0) - node.output()) / node.input(1)});
  return sum_to_inputs(node, {dz, -dz * n});
}

Gradients clip_gradient(const Node& node, Value dz) {
  const Value x = node.input(0);
  const Value low = node.input(1);
  const Value high = node.input(2);
  const Gradients raised = chosen(minimum(x, high) < low, dz);
  const Gradients lowered = chosen(x > high, raised[1]);
  return {lowered[1], sum_to_shape_of(low, raised[0], {x.shape()}),
          sum_to_shape_of(high, lowered[0], {x.shape()})};
}

void add_field_rules(GradientRules& rules) {
  for (const char* op : {"Add", "AddV2"}) {
    rules.add(op, [](const Node& node, Value dz) { return sum_to_inputs(node, {dz, dz}); });
  }
  for (const char* op : {"AddN", "AccumulateNV2"}) {
    rules.add(op, [](const Node& node, Value dz) { return Gradients(node.inputs().size(), dz); });
  }
  rules.add("NextAfter", [](const Node& node, Value dz) { return sum_to_inputs(node, {dz}); });
  rules.add("Sub", [](const Node& node, Value dz) {
    const Gradients sums = sum_to_inputs(node, {dz, dz});
    return Gradients{sums[0], -sums[1]};
  });
  rules.add("Mul", binary([](Value x, Value y, Value dz) { return Gradients{dz * y, dz * x}; }));
  for (const char* op : {"Div", "RealDiv"}) {
    rules.add(op, binary([](Value x, Value y, Value dz) {
                return Gradients{dz / y, dz * (-x / y / y)};
              }));
  }
  for (const char* op : {"FloorMod", "Mod", "TruncateMod"}) rules.add(op, remainder_gradient);
  rules.add("Pow", power_gradient);
  rules.add("SquaredDifference", binary([](Value x, Value y, Value dz) {
              const Value dx = 2 * without_imaginary_part(dz) * (x - y);
              return Gradients{dx, -dx};
            }));
  rules.add("Atan2", binary([](Value y, Value x, Value dz) {
              const Value scale = dz / (square(x) + square(y));
              return Gradients{x * scale, -y * scale};
            }));
}

/// Where y is in its range, or else counts although it is not, because x is not 0.
Value counts(Value is_in_range, Value x) { return logical_or(is_in_range, not_equal(x, 0)); }

/// The ops in which a zero outweighs an infinity or a NaN.
void add_zero_guarded_rules(GradientRules& rules) {
  rules.add(
      "DivNoNan", binary([](Value x, Value y, Value dz) {
        return Gradients{divide_or_zero(dz, y), dz * divide_or_zero(divide_or_zero(-x, y), y)};
      }));
  rules.add("MulNoNan", binary([](Value x, Value y, Value dz) {
              return Gradients{apply_op("MulNoNan", {dz, y}), apply_op("MulNoNan", {x, dz})};
            }));
  rules.add("Xdivy", binary([](Value x, Value y, Value dz) {
              const Value is_defined = counts(is_above(is_complex(y.dtype()) ? y : abs(y), 0), x);
              const Value divisor = where(is_defined, y, 1);
              return Gradients{where(is_defined, dz / divisor, 0), dz * (-x / divisor / divisor)};
            }));
  rules.add("Xlogy", binary([](Value x, Value y, Value dz) {
              const Value safe = where(counts(is_above(y, 0), x), y, 1);
              return Gradients{dz * log(safe), dz * (x / safe)};
            }));
  rules.add("Xlog1py", binary([](Value x, Value y, Value dz) {
              const Value safe = where(counts(is_above(y, -1), x), y, 0);
              return Gradients{dz * apply_op("Log1p", {safe}), dz * (x / (1 + safe))};
            }));
}

void add_choice_rules(GradientRules& rules) {
  rules.add("Maximum", binary([](Value x, Value y, Value dz) { return chosen(x >= y, dz); }));
  rules.add("Minimum", binary([](Value x, Value y, Value dz) { return chosen(x <= y, dz); }));
  rules.add("ClipByValue", clip_gradient);
  rules.add("SelectV2", [](const Node& node, Value dz) {
    const Gradients sides = chosen(node.input(0), dz);
    return sum_to_inputs(node, {{}, sides[0], sides[1]});
  });
  rules.add("Select", [](const Node& node, Value dz) {
    const Value zeros = zeros_like(dz);
    return Gradients{{},
                     apply_op("Select", {node.input(0), dz, zeros}),
                     apply_op("Select", {node.input(0), zeros, dz})};
  });
}

}  // namespace

void add_arithmetic_rules(GradientRules& rules) {
  add_field_rules(rules);
  add_zero_guarded_rules(rules);
  add_choice_rules(rules);
}

}  // namespace sluice::rules
