#pragma once

/// The operations on single elements from which the IR is built, and their one definition.

#include <cstdint>
#include <string_view>

#include "core/values/dispatch.h"

namespace sluice::ir {

/// The types that compiled code computes on. Any other stays inside a Tensor.
using MachineTypes = Types<float, double, std::int32_t, std::int64_t, bool>;

/// Floats follow IEEE 754 with one rounding each, and integers wrap round.
enum class Primitive : std::uint8_t {
  add,
  subtract,
  multiply,
  multiply_add,  ///< a * b + c, of floats, with one rounding.
  divide,        ///< Integers round towards zero, and their divisor must be neither 0 nor -1.
  minimum,       ///< NaN if either is; the second if they are equal.
  maximum,
  negate,
  // Of floats.
  abs,
  sqrt,
  floor,
  ceil,
  round,  ///< Halves go to the even neighbour.
  // Of integers, and the first three also of bools. A count must be less than the width.
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,  ///< Copies the sign.
  shift_right_unsigned,
  // These give a bool.
  less,
  less_equal,
  equal,
  not_equal,
  below,  ///< Compares integers as unsigned, and so tests 0 <= a < b.

  select,  ///< a ? b : c.
  /// A ScalarFunction of the float32 c. It need not be called where a holds, since b is its result.
  shortcut,
  convert,      ///< Between numbers. A float outside an integer's range gives any integer.
  reinterpret,  ///< The bits of a float32 as an int32, or the reverse.
};

/// A function of one or two scalars, each held in the low bytes of a word.
using ScalarFunction = std::uint64_t (*)(std::uint64_t, std::uint64_t);

std::string_view to_string(Primitive primitive);

constexpr bool is_comparison(Primitive primitive) {
  return primitive >= Primitive::less && primitive <= Primitive::below;
}

/// Tells whether it takes several times as long as the others.
constexpr bool is_slow(Primitive primitive) {
  return primitive == Primitive::divide || primitive == Primitive::sqrt ||
         primitive == Primitive::shortcut;
}

/// Writes `count` results. `operands` has three entries, of which the spare ones are not read.
using PrimitiveLoop = void (*)(const void* const* operands, void* out, int count);

/// `operand` is the type of the last operand. The primitive must be defined for it, and must not be
/// a shortcut.
PrimitiveLoop loop_of(Primitive primitive, DType operand, DType result);
/// Likewise for a shortcut.
void run_shortcut(ScalarFunction function, const void* const* operands, void* out, int count);

inline constexpr int most_ways = 16;

/// A reduction of n elements in w *ways* starts w partial results from the first w elements, or
/// from zero if it sums products. It then adds w elements at a time, one to each. When fewer are
/// left, it adds the upper half of the partial results to the lower, and goes on with w / 2 ways.
/// That is the same order for scalars and for vectors of any width, so all give the same bits.
///
/// This gives the ways for a [length, inner] matrix that is reduced to one row.
constexpr int ways_for(std::int64_t length, std::int64_t inner) {
  int ways = inner < most_ways ? most_ways : 1;
  while (ways > 1 && ways > length) ways /= 2;
  return ways;
}

/// Follows that order from element `next` on: take(way, element) adds an element to a partial
/// result, and merge(way, other) adds one partial result to another. The total ends up in way 0.
template <class Take, class Merge>
void reduce_in_order(int ways, std::int64_t next, std::int64_t length, Take take, Merge merge) {
  for (; ways > 0; ways /= 2) {
    while (next + ways <= length) {
      for (int way = 0; way < ways; ++way) take(way, next++);
    }
    for (int way = 0; way < ways / 2; ++way) merge(way, way + ways / 2);
  }
}

}  // namespace sluice::ir
