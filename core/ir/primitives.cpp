#include "core/ir/primitives.h"

#include <array>
#include <bit>
#include <cmath>

#include "core/ir/element_functions.h"
#include "core/support/errors.h"
#include "core/support/instruction_set.h"
#include "core/values/storage.h"

namespace sluice::ir {
namespace {

using MachineNumbers = Union<Floats, Indices>;

template <class F, class First, class T>
[[gnu::flatten]] void apply_to_elements(const void* const* operands, void* out, int count) {
  const auto* a = static_cast<const First*>(operands[0]);
  const auto* b = static_cast<const T*>(operands[1]);
  const auto* c = static_cast<const T*>(operands[2]);
  const auto element = [=](int i) {
    if constexpr (std::is_invocable_v<F, T>) {
      return F{}(a[i]);
    } else if constexpr (std::is_invocable_v<F, T, T>) {
      return F{}(a[i], b[i]);
    } else {
      return F{}(a[i], b[i], c[i]);
    }
  };
  auto* results = static_cast<decltype(element(0))*>(out);
#pragma omp simd
  for (int i = 0; i < count; ++i) results[i] = element(i);
}

template <class TypeList, class F>
PrimitiveLoop loop_over(DType dtype, F /*function*/) {
  return dispatch<TypeList>(dtype,
                            []<class T>() { return vectorized<&apply_to_elements<F, T, T>>(); });
}

PrimitiveLoop selection_loop(DType dtype) {
  constexpr auto select = [](bool condition, auto a, auto b) { return condition ? a : b; };
  return dispatch<MachineTypes>(
      dtype, []<class T>() { return vectorized<&apply_to_elements<decltype(select), bool, T>>(); });
}

PrimitiveLoop bitwise_loop(Primitive primitive, DType dtype) {
  using Bits = Union<Indices, Bools>;
  switch (primitive) {
    case Primitive::bit_and:
      return loop_over<Bits>(dtype, []<class T>(T x, T y) { return static_cast<T>(x & y); });
    case Primitive::bit_or:
      return loop_over<Bits>(dtype, []<class T>(T x, T y) { return static_cast<T>(x | y); });
    case Primitive::bit_xor:
      return loop_over<Bits>(dtype, []<class T>(T x, T y) { return static_cast<T>(x ^ y); });
    case Primitive::shift_left:
      return loop_over<Indices>(dtype, []<class T>(T x, T y) { return T(wrapping(x) << y); });
    case Primitive::shift_right:
      return loop_over<Indices>(dtype, [](auto x, auto y) { return x >> y; });
    default:
      return loop_over<Indices>(dtype, []<class T>(T x, T y) { return T(wrapping(x) >> y); });
  }
}

PrimitiveLoop comparison_loop(Primitive primitive, DType dtype) {
  switch (primitive) {
    case Primitive::less:
      return loop_over<MachineNumbers>(dtype, [](auto x, auto y) { return x < y; });
    case Primitive::less_equal:
      return loop_over<MachineNumbers>(dtype, [](auto x, auto y) { return x <= y; });
    case Primitive::equal:
      return loop_over<MachineNumbers>(dtype, [](auto x, auto y) { return x == y; });
    case Primitive::not_equal:
      return loop_over<MachineNumbers>(dtype, [](auto x, auto y) { return x != y; });
    default:
      return loop_over<Indices>(dtype, [](auto x, auto y) { return wrapping(x) < wrapping(y); });
  }
}

}  // namespace

std::string_view to_string(Primitive primitive) {
  constexpr std::array names = {"add",
                                "subtract",
                                "multiply",
                                "multiply_add",
                                "divide",
                                "minimum",
                                "maximum",
                                "negate",
                                "abs",
                                "sqrt",
                                "floor",
                                "ceil",
                                "round",
                                "and",
                                "or",
                                "xor",
                                "shift_left",
                                "shift_right",
                                "shift_right_unsigned",
                                "less",
                                "less_equal",
                                "equal",
                                "not_equal",
                                "below",
                                "select",
                                "shortcut",
                                "convert",
                                "reinterpret"};
  static_assert(names.size() == static_cast<std::size_t>(Primitive::reinterpret) + 1);
  return names.at(static_cast<std::size_t>(primitive));
}

PrimitiveLoop loop_of(Primitive primitive, DType operand, DType result) {
  switch (primitive) {
    case Primitive::add:
      return loop_over<MachineNumbers>(operand, plus);
    case Primitive::subtract:
      return loop_over<MachineNumbers>(operand, minus);
    case Primitive::multiply:
      return loop_over<MachineNumbers>(operand, times);
    case Primitive::multiply_add:
      return loop_over<Floats>(operand, [](auto a, auto b, auto c) { return std::fma(a, b, c); });
    case Primitive::divide:
      return loop_over<MachineNumbers>(operand, [](auto x, auto y) { return x / y; });
    case Primitive::minimum:
      return loop_over<MachineNumbers>(operand, lesser_of);
    case Primitive::maximum:
      return loop_over<MachineNumbers>(operand, greater_of);
    case Primitive::negate:
      return loop_over<MachineNumbers>(operand, negative);
    case Primitive::abs:
      return loop_over<Floats>(operand, [](auto x) { return std::abs(x); });
    case Primitive::sqrt:
      return loop_over<Floats>(operand, [](auto x) { return std::sqrt(x); });
    case Primitive::floor:
      return loop_over<Floats>(operand, [](auto x) { return std::floor(x); });
    case Primitive::ceil:
      return loop_over<Floats>(operand, [](auto x) { return std::ceil(x); });
    case Primitive::round:
      return loop_over<Floats>(operand, [](auto x) { return std::nearbyint(x); });
    case Primitive::select:
      return selection_loop(operand);
    case Primitive::reinterpret:
      return result == DType::int32
                 ? loop_over<Types<float>>(operand,
                                           [](float x) { return std::bit_cast<std::int32_t>(x); })
                 : loop_over<Types<std::int32_t>>(
                       operand, [](std::int32_t x) { return std::bit_cast<float>(x); });
    case Primitive::convert:
      return dispatch<MachineNumbers>(
          result, [&]<class To>() { return loop_over<MachineNumbers>(operand, CastTo<To>{}); });
    default:
      return is_comparison(primitive) ? comparison_loop(primitive, operand)
                                      : bitwise_loop(primitive, operand);
  }
}

void run_shortcut(ScalarFunction function, const void* const* operands, void* out, int count) {
  const auto* holds = static_cast<const bool*>(operands[0]);
  const auto* known = static_cast<const float*>(operands[1]);
  const auto* xs = static_cast<const float*>(operands[2]);
  for (int i = 0; i < count; ++i) {
    static_cast<float*>(out)[i] =
        holds[i] ? known[i] : from_word<float>(function(to_word(xs[i]), 0));
  }
}

}  // namespace sluice::ir
