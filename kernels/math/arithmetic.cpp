/// Arithmetic on two or more operands.

#include "kernels/math/arithmetic.h"

#include <algorithm>
#include <cmath>

#include "core/ir/element_functions.h"
#include "core/ops/shape_inference.h"
#include "kernels/math/variants.h"
#include "kernels/simd/transcendental.h"
#include "kernels/support/broadcast.h"
#include "kernels/support/copying.h"
#include "kernels/support/elementwise.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

[[noreturn]] void reject_zero_divisor() {
  throw error("integer division by zero").with_fix("keep the divisor from being 0");
}

/// Tells whether an integer divisor is -1, by which the lowest integer cannot be divided in C++.
template <class T>
bool divisor_only_negates(T y) {
  if (y == 0) reject_zero_divisor();
  return std::is_signed_v<T> && y == static_cast<T>(-1);
}

/// Integers are rounded towards zero.
constexpr auto quotient = []<class T>(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    if (divisor_only_negates(y)) return negative(x);
  }
  return static_cast<T>(x / y);
};

constexpr auto truncated_quotient = []<class T>(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    return quotient(x, y);
  } else {
    return std::trunc(x / y);
  }
};

constexpr auto truncated_remainder = []<class T>(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    return divisor_only_negates(y) ? T{0} : static_cast<T>(x % y);
  } else {
    // If the quotient is right, this is exact, and takes a fraction of the C library's time.
    const T whole = std::trunc(std::abs(x / y));
    const T remainder = std::fma(-whole, std::abs(y), std::abs(x));
    const bool is_right = remainder >= 0 && remainder < std::abs(y);
    return is_right ? std::copysign(remainder, x) : std::fmod(x, y);
  }
};

/// Tells whether the division that left this remainder rounded its quotient up.
template <class T>
bool rounded_up(T remainder, T y) {
  return remainder != 0 && is_negative(remainder) != is_negative(y);
}

constexpr auto floored_quotient = []<class T>(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    return minus(quotient(x, y), static_cast<T>(rounded_up(truncated_remainder(x, y), y)));
  } else {
    return std::floor(x / y);
  }
};

constexpr auto floored_remainder = []<class T>(T x, T y) {
  const T remainder = truncated_remainder(x, y);
  return rounded_up(remainder, y) ? plus(remainder, y) : remainder;
};

/// Small powers that are whole or halves are products and a square root, in kernels and in
/// formulas.
constexpr int most_halves = 8;

/// Twice such an exponent, or 0 for any other.
int halves_in(double exponent) {
  const double halves = 2 * exponent;
  return abs(halves) <= most_halves && halves == floor(halves) ? static_cast<int>(halves) : 0;
}

template <class T>
T raised_to_halves(T base, int halves) {
  const int count = std::abs(halves);
  T power = base;
  if (count % 2 != 0) {
    // The power of -infinity is that of infinity, and the power of -0 that of 0.
    base = choose(base == -std::numeric_limits<float>::infinity(), -base, base + 0);
    power = count == 1 ? sqrt(base) : sqrt(base) * base;
  }
  if (count >= 4)
    power = count == 8 ? (base * base) * (base * base) : power * (count >= 6 ? base * base : base);
  return halves < 0 ? 1 / power : power;
}

constexpr auto raised_to = []<class T>(T base, T exponent) {
  if constexpr (std::is_integral_v<T>) {
    if (is_negative(exponent)) {
      throw error("an integer cannot be raised to the negative power {}", exponent)
          .with_fix("cast the operands to a floating type");
    }
    T power = 1;
    for (; exponent != 0; exponent /= 2, base = times(base, base)) {
      if (exponent % 2 != 0) power = times(power, base);
    }
    return power;
  } else if constexpr (ComplexNumber<T>) {
    return exponent == T{} ? T{1} : std::pow(base, exponent);
  } else {
    const int halves = halves_in(exponent);
    return halves != 0 ? raised_to_halves(base, halves) : std::pow(base, exponent);
  }
};

/// The Loop for floats that all have one exponent, as in `x ** 2`.
template <class T>
[[gnu::flatten]] void raise_all(const void* x, const void* y, void* out, std::int64_t count) {
  const auto* const bases = static_cast<const T*>(x);
  const T exponent = *static_cast<const T*>(y);
  auto* const powers = static_cast<T*>(out);
  if (const int halves = halves_in(exponent); halves != 0) {
    simd_for(count, [=](std::int64_t i) { powers[i] = raised_to_halves(bases[i], halves); });
  } else {
    std::transform(bases, bases + count, powers, [=](T base) { return std::pow(base, exponent); });
  }
}

constexpr auto squared_difference =
    with_complex(traced([](auto x, auto y) { return times(minus(x, y), minus(x, y)); }),
                 []<class T>(T x, T y) { return T{std::norm(x - y)}; });

// The formulas of those. Integers have been checked for a zero divisor; see division_op().

constexpr auto quotient_formula = [](Term x, Term y) {
  return is_floating(x.dtype()) ? x / y : ir::truncated_quotient(x, y);
};
constexpr auto truncated_quotient_formula = [](Term x, Term y) {
  return is_floating(x.dtype()) ? Term() : ir::truncated_quotient(x, y);
};
constexpr auto truncated_remainder_formula = [](Term x, Term y) {
  return is_floating(x.dtype()) ? Term() : x - ir::truncated_quotient(x, y) * y;
};
constexpr auto floored_quotient_formula = [](Term x, Term y) {
  return is_floating(x.dtype()) ? floor(x / y) : ir::floored_quotient(x, y);
};
constexpr auto floored_remainder_formula = [](Term x, Term y) {
  return is_floating(x.dtype()) ? Term() : ir::floored_remainder(x, y);
};
constexpr auto power_formula = [](Term x, Term y) {
  if (!is_floating(x.dtype())) return y.is(2) ? x * x : Term();
  const std::optional<double> exponent = y.known_number();
  if (exponent == 0) return x.number(1);
  const int halves = exponent ? halves_in(*exponent) : 0;
  return halves != 0 ? raised_to_halves(x, halves) : Term();
};

Elementwise power_function(DType dtype) {
  Elementwise power = elementwise<Numbers, NoTypes>(with_formula(raised_to, power_formula))(dtype);
  if (Floats::contains(dtype)) {
    power.loops[Elementwise::second] =
        dispatch<Floats>(dtype, []<class T>() { return vectorized<&raise_all<T>>(); });
  }
  return power;
}

OpDef division_op(const char* name, ElementwiseFamily family) {
  OpDef op = binary_op(name, family);
  op.kernel = [family](const Node& node) {
    const Elementwise divide = family(node.input(0).dtype());
    const auto describe = [divide](Describer& op) {
      const Term x = op.input(0);
      const Term y = op.input(1);
      if (is_integer(y.dtype()) && x.size() > 0) op.expect((y != 0).all(), {});
      return divide.apply(op, x, y);
    };
    return with_traits(elementwise_kernel(divide), {describe, divide.scalar});
  };
  return op;
}

Tensor concatenate_strings(KernelCall& call) {
  const Shape shape = broadcast(call.input(0).shape(), call.input(1).shape());
  const Tensor ends = broadcast_to(call, call.input(1), shape);
  const std::string* end = ends.values<std::string>().data();
  return map_elements<std::string>(call, broadcast_to(call, call.input(0), shape),
                                   [&](const std::string& start) { return start + *end++; });
}

OpDef addition_op(const char* name) {
  OpDef op = binary_op(name, addition);
  op.kernel = [](const Node& node) {
    const DType dtype = node.input(0).dtype();
    return dtype == DType::string ? concatenate_strings : elementwise_kernel(addition(dtype));
  };
  return op;
}

Tensor combine_alike(const KernelCall& call, ElementwiseFamily family, Tensor a, Tensor b) {
  expect_alike(a, b);
  const Elementwise function = family(a.dtype());
  Tensor fresh;
  if (!a.is_writable() && !b.is_writable()) fresh = call.allocate(a.dtype(), a.shape());
  Tensor& operand = a.is_writable() ? a : b;
  Tensor& result = fresh.has_value() ? fresh : operand;
  function.run(a.data(), b.data(), result.mutable_data(), a.size());
  return std::move(result);
}

Tensor add_variant_inputs(KernelCall& call) {
  Tensor sum = call.take(0);
  for (int i = 1; i < call.input_count(); ++i)
    sum = add_variants(call, std::move(sum), call.take(i));
  return sum;
}

void add_n_type(const Node& node, std::span<ValueType> outputs) {
  ValueType& sum = outputs[0];
  sum.shape = common_input_shape(node);
  if (sum.dtype != DType::variant) return;
  ValueType any = node.input(0).type();
  for (const Value input : node.inputs()) any = generalize(any, input.type());
  sum.held_dtype = any.held_dtype;
  sum.held_shape = any.held_shape;
}

Kernel add_n_kernel(const Node& node) {
  if (node.inputs().empty()) throw error("it needs at least one input");
  if (node.attr<DType>("T") == DType::variant) return add_variant_inputs;
  const Elementwise add = addition(node.attr<DType>("T"));
  const auto compute = [add](KernelCall& call) {
    Tensor sum = call.take(0);
    for (int i = 1; i < call.input_count(); ++i) {
      expect_alike(sum, call.input(i));
      sum = add.apply(call, std::move(sum), call.take(i));
    }
    return sum;
  };
  const auto describe = [](Describer& op) {
    Term sum = op.input(0);
    for (int i = 1; i < op.input_count(); ++i) {
      expect_alike(sum, op.input(i));
      sum = sum + op.input(i);
    }
    return sum;
  };
  return with_traits(compute, {describe, node.inputs().size() == 2 ? add.scalar : nullptr});
}

Term describe_clip(Describer& op) {
  for (const int bound : {1, 2}) {
    if (op.input(bound).rank() != 0) expect_alike(op.input(0), op.input(bound));
  }
  const Term lowered = apply(ir::Primitive::minimum, op.input(0), op.input(2));
  return apply(ir::Primitive::maximum, lowered, op.input(1));
}

Kernel clip_kernel(const Node& node) {
  const DType dtype = node.attr<DType>("T");
  const auto compute = [lower = minimum_function(dtype),
                        raise = maximum_function(dtype)](KernelCall& call) {
    for (const int bound : {1, 2}) {
      if (call.input(bound).rank() != 0 && call.input(bound).shape() != call.input(0).shape()) {
        throw error("a bound must be a scalar or have the shape {}, but is {}",
                    call.input(0).shape(), describe(call.input(bound)));
      }
    }
    Tensor clipped = call.take(0);
    const Tensor least = call.take(1);
    clipped = lower.apply(call, std::move(clipped), call.take(2));
    return raise.apply(call, std::move(clipped), least);
  };
  return described(compute, describe_clip);
}

void add_division_ops(OpRegistry& ops) {
  for (const char* name : {"Div", "RealDiv"}) ops.add(division_op(name, division));
  const auto add = [&](const char* name, auto function, auto formula) {
    ops.add(division_op(name, elementwise<Reals, NoTypes>(with_formula(function, formula))));
  };
  add("TruncateDiv", truncated_quotient, truncated_quotient_formula);
  constexpr auto floor_div = with_formula(floored_quotient, floored_quotient_formula);
  ops.add(division_op("FloorDiv", elementwise<Reals, Floats>(floor_div)));
  add("FloorMod", floored_remainder, floored_remainder_formula);
  for (const char* name : {"Mod", "TruncateMod"}) {
    add(name, truncated_remainder, truncated_remainder_formula);
  }
}

/// The ops in which a zero outweighs an infinity or a NaN.
void add_zero_guarded_ops(OpRegistry& ops) {
  const auto add = [&](const char* name, auto for_real, auto for_complex) {
    ops.add(binary_op(name, elementwise<Inexacts>(with_complex(traced(for_real), for_complex))));
  };
  add(
      "DivNoNan", [](auto x, auto y) { return choose(y == 0, 0, x / y); },
      []<class T>(T x, T y) { return y == T{} ? y : x / y; });
  add(
      "MulNoNan", [](auto x, auto y) { return choose(y == 0, 0, x * y); },
      []<class T>(T x, T y) { return y == T{} ? y : x * y; });
  add(
      "Xdivy", [](auto x, auto y) { return choose(x == 0, 0, x / y); },
      []<class T>(T x, T y) { return x == T{} ? x : x / y; });
  constexpr auto xlogy = []<class T>(T x, T y) { return x == T{} ? T{} : x * std::log(y); };
  ops.add(binary_op("Xlogy", transcendental<Inexacts, single_precision::xlogy>(xlogy)));
  constexpr auto xlog1py = []<class T>(T x, T y) {
    return x == T{} ? T{} : x * log_of_one_plus(y);
  };
  ops.add(binary_op("Xlog1py", transcendental<Inexacts, single_precision::xlog1py>(xlog1py)));
}

}  // namespace

// Variables are updated in place, so these take the Halves too.
using Updatable = Union<Numbers, Halves>;

Elementwise addition(DType dtype) { return elementwise<Updatable>(traced(plus))(dtype); }
Elementwise subtraction(DType dtype) { return elementwise<Updatable>(traced(minus))(dtype); }
Elementwise multiplication(DType dtype) { return elementwise<Updatable>(traced(times))(dtype); }

Elementwise division(DType dtype) {
  return elementwise<Updatable, Floats>(with_formula(quotient, quotient_formula))(dtype);
}

Elementwise maximum_function(DType dtype) {
  constexpr auto formula = [](Term x, Term y) { return apply(ir::Primitive::maximum, x, y); };
  return elementwise<Union<Reals, Halves>>(with_formula(greater_of, formula))(dtype);
}

Elementwise minimum_function(DType dtype) {
  constexpr auto formula = [](Term x, Term y) { return apply(ir::Primitive::minimum, x, y); };
  return elementwise<Union<Reals, Halves>>(with_formula(lesser_of, formula))(dtype);
}

Tensor add_tensors(KernelCall& call, Tensor a, Tensor b) {
  return combine_alike(call, addition, std::move(a), std::move(b));
}

Tensor subtract_tensors(KernelCall& call, Tensor a, Tensor b) {
  return combine_alike(call, subtraction, std::move(a), std::move(b));
}

void add_arithmetic_ops(OpRegistry& ops) {
  ops.add(addition_op("Add"));
  ops.add(addition_op("AddV2"));
  ops.add(binary_op("Sub", subtraction));
  ops.add(binary_op("Mul", multiplication));
  ops.add(binary_op("Maximum", maximum_function));
  ops.add(binary_op("Minimum", minimum_function));
  ops.add(binary_op("Pow", power_function));
  ops.add(binary_op("SquaredDifference", elementwise<Numbers, Floats>(squared_difference)));
  OpDef next_after = elementwise_op(
      "NextAfter", {{"x1: T", "x2: T"}, "output: T"},
      elementwise<Floats, NoTypes>([](auto x, auto y) { return std::nextafter(x, y); }));
  next_after.defaults = {{"T", DType::float32}};
  ops.add(std::move(next_after));
  constexpr auto angle = [](auto y, auto x) { return std::atan2(y, x); };
  ops.add(elementwise_op("Atan2", {{"y: T", "x: T"}, "z: T"},
                         transcendental<Floats, single_precision::atan2>(angle)));
  add_division_ops(ops);
  add_zero_guarded_ops(ops);

  for (const char* name : {"AddN", "AccumulateNV2"}) {
    ops.add({.name = name,
             .inputs = {"inputs: N * T"},
             .outputs = {"sum: T"},
             .shape = add_n_type,
             .kernel = add_n_kernel});
  }
  ops.add({.name = "ClipByValue",
           .inputs = {"t: T", "clip_value_min: T", "clip_value_max: T"},
           .outputs = {"output: T"},
           .shape = same_shape_as<0>,
           .kernel = clip_kernel});
}

}  // namespace sluice
