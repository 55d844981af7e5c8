#pragma once

/// A nest with its arrays replaced by addresses, and its translation into vector loops.

#include <algorithm>

#include "core/ir/builder.h"

namespace sluice::ir {

/// What a back end can do with vectors.
struct VectorUnit {
  int most_lanes = 1, most_bytes = 0, registers = 0;
  /// `operand` is the type of the last operand.
  bool (*supports)(Primitive primitive, DType operand, DType result) = nullptr;
};

struct LoopNest {
  /// The element at an index is `start + index · strides` elements from `address`.
  struct Access {
    Value* address = nullptr;
    std::int64_t start = 0;
    Shape strides = {};
  };
  /// One step in computing an element. Its operands are earlier steps.
  struct Step {
    enum class Kind : std::uint8_t {
      scalar,
      read,  ///< If it has an operand, that is a further offset.
      primitive,
    };

    Kind kind = Kind::scalar;
    DType dtype = DType::unknown;
    Value* scalar = nullptr;
    Access access = {};
    Primitive primitive = Primitive::add;
    ScalarFunction function = nullptr;
    std::vector<int> operands = {};
  };

  /// The nest of a fused instruction. The functions say where its scalars and its views are.
  static LoopNest of(const Instruction& instruction, std::vector<Access> outs,
                     const std::function<Value*(Value*)>& scalar,
                     const std::function<Access(const Instruction&)>& read);

  /// A reduction has one more axis than its result, the last, along which that has the stride 0.
  Shape sizes;
  std::vector<Step> steps;
  /// A step for each of `outs`. A reduction has one result, and may sum the products of two steps.
  std::vector<int> yields;
  std::vector<Access> outs;
  /// For a reduction, as in Opcode::reduce; otherwise `ways` is 0.
  Primitive combine = Primitive::add;
  int ways = 0;
  /// Whether it reads what it overwrites, and so must not compute an element twice.
  bool is_in_place = false;

  int outer_rank() const { return sizes.rank() - (ways > 0 ? 1 : 0); }
  DType dtype() const { return steps[yields[0]].dtype; }
  /// The loads and the operations for each element.
  std::int64_t work() const {
    return std::ssize(steps) - std::ranges::count(steps, Step::Kind::scalar, &Step::kind);
  }
  /// Its rough time, in nanoseconds.
  std::int64_t cost() const {
    constexpr std::int64_t steps_in_a_nanosecond = 32;
    return 1 + sizes.element_count() / steps_in_a_nanosecond * (work() + 1);
  }
  void for_each_access(const std::function<void(Access&, DType)>& visit);
  /// Drops the outer axes of size 1, and merges neighbours that every access treats as one.
  void coalesce();
};

/// A reduction to a scalar has no address to write to, and gives its result here. Otherwise this
/// gives null.
Value* emit_nest(Builder& builder, LoopNest nest, const VectorUnit& unit);

}  // namespace sluice::ir
