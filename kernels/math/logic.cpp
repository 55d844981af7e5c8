/// Comparisons, logic on bools and on bits, and choice by a condition.

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>
#include <string>

#include "core/ir/element_functions.h"
#include "core/values/tensor_buffer.h"
#include "kernels/math/arithmetic.h"
#include "kernels/support/broadcast.h"
#include "kernels/support/elementwise.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

template <bool equal, Elementwise::Repeated repeated>
void compare_strings(const void* x, const void* y, void* out, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    const auto& a = static_cast<const std::string*>(x)[repeated == Elementwise::first ? 0 : i];
    const auto& b = static_cast<const std::string*>(y)[repeated == Elementwise::second ? 0 : i];
    static_cast<bool*>(out)[i] = (a == b) == equal;
  }
}

template <bool equal>
Elementwise equality(DType dtype) {
  if (dtype != DType::string) {
    constexpr auto compare = [](auto x, auto y) { return equal ? x == y : x != y; };
    return elementwise<Union<PlainTypes, Complexes>>(traced(compare))(dtype);
  }
  return {{.operand_type = dtype,
           .result_type = DType::boolean,
           .loops = {compare_strings<equal, Elementwise::neither>,
                     compare_strings<equal, Elementwise::first>,
                     compare_strings<equal, Elementwise::second>},
           .cost = scalar_call_cost}};
}

/// Without incompatible_shape_error, tensors that do not broadcast give a scalar: they differ.
OpDef equality_op(const char* name, ElementwiseFamily family, bool result_if_different) {
  OpDef op = elementwise_op(name, {{"x: T", "y: T"}, "z: bool"}, family);
  op.defaults = {{"incompatible_shape_error", true}};
  op.shape = [](const Node& node) -> PartialShape {
    if (node.attr<bool>("incompatible_shape_error")) return broadcast_inputs_shape(node);
    const PartialShape& x = node.input(0).shape();
    const PartialShape& y = node.input(1).shape();
    if (x.rank() == 0 || y.rank() == 0) return broadcast_inputs_shape(node);
    if (!x.is_complete() || !y.is_complete()) return {};
    return try_broadcast(x.sizes(), y.sizes()).value_or(Shape{});
  };
  op.kernel = [=](const Node& node) {
    Kernel compare = elementwise_kernel(family(node.attr<DType>("T")));
    if (node.attr<bool>("incompatible_shape_error")) return compare;
    const auto compute = [=](KernelCall& call) {
      if (try_broadcast(call.input(0).shape(), call.input(1).shape())) return compare(call);
      call.set_output(0, result_if_different);
    };
    return with_traits(compute, traits_of(compare));
  };
  return op;
}

Tensor are_approximately_equal(KernelCall& call, float tolerance) {
  expect_alike(call.input(0), call.input(1));
  const Tensor gaps = subtract_tensors(call, call.input(0), call.input(1));
  return dispatch<Inexacts>(gaps.dtype(), [&]<class T>() {
    return map_elements<T>(call, gaps, [=](T gap) { return std::abs(gap) <= tolerance; });
  });
}

void add_comparison_ops(OpRegistry& ops) {
  ops.add({.name = "ApproximateEqual",
           .inputs = {"x: T", "y: T"},
           .outputs = {"z: bool"},
           .defaults = {{"tolerance", 1e-5}},
           .shape = common_input_shape,
           .kernel = with_attrs<are_approximately_equal>("tolerance")});
  ops.add(equality_op("Equal", equality<true>, false));
  ops.add(equality_op("NotEqual", equality<false>, true));
  const auto add_order = [&](const char* name, auto function) {
    ops.add(
        elementwise_op(name, {{"x: T", "y: T"}, "z: bool"}, elementwise<Reals>(traced(function))));
  };
  add_order("Less", [](auto x, auto y) { return x < y; });
  add_order("LessEqual", [](auto x, auto y) { return x <= y; });
  add_order("Greater", [](auto x, auto y) { return x > y; });
  add_order("GreaterEqual", [](auto x, auto y) { return x >= y; });

  const auto add_test = [&](const char* name, auto function) {
    ops.add(elementwise_op(name, {{"x: T"}, "y: bool"}, elementwise<Floats>(traced(function))));
  };
  add_test("IsNan", [](auto x) { return isnan(x); });
  add_test("IsInf", [](auto x) { return !isnan(x) && isnan(x * 0); });
  add_test("IsFinite", [](auto x) { return x * 0 == 0; });
}

void add_boolean_ops(OpRegistry& ops) {
  const Signature binary = {{"x: bool", "y: bool"}, "z: bool"};
  ops.add(elementwise_op("LogicalAnd", binary, elementwise<Bools>(traced(both))));
  ops.add(elementwise_op("LogicalOr", binary, elementwise<Bools>(traced(either))));
  ops.add(elementwise_op("LogicalNot", {{"x: bool"}, "y: bool"},
                         elementwise<Bools>(traced([](auto x) { return !x; }))));
}

/// A shift by a negative count does nothing, and one by too many bits shifts by the most possible.
template <class T>
int shift_count(T count) {
  return static_cast<int>(std::clamp<T>(count, 0, sizeof(T) * CHAR_BIT - 1));
}

Term shift_formula(ir::Primitive shift, Term x, Term count) {
  const std::size_t most = size_of(x.dtype()) * CHAR_BIT - 1;
  return apply(shift, x,
               apply(ir::Primitive::minimum, apply(ir::Primitive::maximum, count, 0), most));
}

void add_bitwise_ops(OpRegistry& ops) {
  const auto add = [&](const char* name, auto function) {
    ops.add(binary_op(name, elementwise<Integers, NoTypes>(function)));
  };
  add("BitwiseAnd", traced([]<class T>(T x, T y) { return static_cast<T>(x & y); }));
  add("BitwiseOr", traced([]<class T>(T x, T y) { return static_cast<T>(x | y); }));
  add("BitwiseXor", traced([]<class T>(T x, T y) { return static_cast<T>(x ^ y); }));
  add("LeftShift",
      with_formula(
          []<class T>(T x, T y) { return static_cast<T>(wrapping(x) << shift_count(y)); },
          [](Term x, Term count) { return shift_formula(ir::Primitive::shift_left, x, count); }));
  add("RightShift",
      with_formula(
          []<class T>(T x, T y) { return static_cast<T>(x >> shift_count(y)); },
          [](Term x, Term count) { return shift_formula(ir::Primitive::shift_right, x, count); }));
  ops.add(elementwise_op(
      "PopulationCount", {{"x: T"}, "y: uint8"}, elementwise<Integers, NoTypes>([]<class T>(T x) {
        return static_cast<std::uint8_t>(std::popcount(std::make_unsigned_t<T>(x)));
      })));
  ops.add(unary_op("Invert", elementwise<Integers, NoTypes>(
                                 traced([]<class T>(T x) { return static_cast<T>(~x); }))));
}

template <class T>
void select_run(const BroadcastWalk& walk, const bool* condition, const T* then, const T* otherwise,
                T* out, [[maybe_unused]] Tensor& result) {
  const std::int64_t count = walk.run_length();
  if constexpr (Floats::contains(dtype_of<T>)) {
    if (walk.advances(0) && walk.advances(1) && walk.advances(2)) {
      // GCC vectorises a choice by bytes, but not one by bools.
      const auto* chosen = reinterpret_cast<const std::uint8_t*>(condition);
      return vectorized_for(count, [=](std::int64_t i) {
        const T a = then[i];
        const T b = otherwise[i];
        out[i] = chosen[i] != 0 ? a : b;
      });
    }
  }
  if constexpr (!std::is_same_v<T, std::string>) {
    if (!walk.advances(0) && walk.advances(*condition ? 1 : 2)) {
      return void(std::copy_n(*condition ? then : otherwise, count, out));
    }
  }
  const auto at = [&](int operand, std::int64_t i) { return walk.advances(operand) ? i : 0; };
  for (std::int64_t i = 0; i < count; ++i) {
    const T& chosen = condition[at(0, i)] ? then[at(1, i)] : otherwise[at(2, i)];
    if constexpr (std::is_same_v<T, std::string>) {
      StringBuffer::of_writable(result).assign(out[i], chosen);
    } else {
      out[i] = chosen;
    }
  }
}

/// Chooses between inputs 1 and 2 by input 0, which is taken to have `condition_shape`.
Tensor select_elements(KernelCall& call, const Shape& condition_shape) {
  const bool* condition = call.input(0).values<bool>().data();
  const Tensor& then = call.input(1);
  const Tensor& otherwise = call.input(2);
  // A condition that is the same throughout, as a sequence's mask mostly is, needs no copy.
  const std::span<const bool> conditions = call.input(0).values<bool>();
  if (!conditions.empty() && then.shape() == otherwise.shape() &&
      std::ranges::find(conditions, !*condition) == conditions.end() &&
      broadcast(condition_shape, then.shape()) == then.shape()) {
    return call.take(*condition ? 1 : 2);
  }
  Tensor result = call.allocate(
      then.dtype(), broadcast(condition_shape, broadcast(then.shape(), otherwise.shape())));
  if (result.size() == 0) return result;
  const BroadcastWalk walk(result.shape(), {&condition_shape, &then.shape(), &otherwise.shape()});
  dispatch<Union<PlainTypes, Complexes, Types<std::string>>>(then.dtype(), [&]<class T>() {
    const auto* a = static_cast<const T*>(then.data());
    const auto* b = static_cast<const T*>(otherwise.data());
    auto* out = static_cast<T*>(result.mutable_data());
    walk.for_each_run(0, walk.run_count(), [&](std::int64_t at, const auto& from) {
      select_run(walk, condition + from[0], a + from[1], b + from[2], out + at, result);
    });
  });
  return result;
}

Tensor select_broadcasting(KernelCall& call) {
  return select_elements(call, call.input(0).shape());
}

Term describe_select(Describer& op) { return choose(op.input(0), op.input(1), op.input(2)); }

/// The older Select does not broadcast, except that a vector of conditions chooses whole rows. This
/// gives the shape that its condition is taken to have.
Shape row_condition_shape(Shape condition, const Shape& shape) {
  if (condition.rank() == 1 && shape.rank() > 1 && condition[0] == shape[0]) {
    while (condition.rank() < shape.rank()) condition.push_back(1);
  } else if (condition.rank() != 0 && condition != shape) {
    throw error("the condition is bool{}, which fits neither the shape {} nor its first axis",
                condition, shape)
        .with_fix("use SelectV2 to broadcast");
  }
  return condition;
}

Tensor select_rows_or_elements(KernelCall& call) {
  expect_alike(call.input(1), call.input(2));
  return select_elements(call, row_condition_shape(call.input(0).shape(), call.input(1).shape()));
}

Term describe_row_select(Describer& op) {
  expect_alike(op.input(1), op.input(2));
  const Shape shape = row_condition_shape(op.input(0).shape(), op.input(1).shape());
  return choose(op.input(0).reshaped(shape), op.input(1), op.input(2));
}

void add_select_ops(OpRegistry& ops) {
  ops.add(
      {.name = "Select",
       .inputs = {"condition: bool", "t: T", "e: T"},
       .outputs = {"output: T"},
       .shape =
           [](const Node& node) { return refine(node.input(1).shape(), node.input(2).shape()); },
       .kernel = described(select_rows_or_elements, describe_row_select)});
  ops.add({.name = "SelectV2",
           .inputs = {"condition: bool", "t: T", "e: T"},
           .outputs = {"output: T"},
           .shape = broadcast_inputs_shape,
           .kernel = described(select_broadcasting, describe_select)});
}

}  // namespace

void add_logic_ops(OpRegistry& ops) {
  add_comparison_ops(ops);
  add_boolean_ops(ops);
  add_bitwise_ops(ops);
  add_select_ops(ops);
}

}  // namespace sluice
