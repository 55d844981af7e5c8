/// Ops that make a tensor from a few numbers.

#include <algorithm>
#include <cmath>

#include "core/graph/graph_data.h"
#include "core/values/storage.h"
#include "kernels/arrays/ranges_of_numbers.h"
#include "kernels/math/cast.h"
#include "kernels/math/variants.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

Tensor fill_with_value(KernelCall& call) {
  const Tensor& value = call.input(1);
  if (value.size() != 1) throw error("the value must be a scalar, but is {}", describe(value));
  return filled(call, read_sizes(call.input(0), "the shape"), value);
}

Term describe_fill(Describer& op) {
  return op.input(1).reshaped({}).broadcast_to(read_sizes(op.known_input(0), "the shape"));
}

Wrapped describe_zeros_like(Describer& op) {
  Wrapped zeros = op.wrapped_input(0);
  if (zeros.payload.exists())
    zeros.payload = op.zeros(zeros.payload.dtype(), zeros.payload.shape());
  return zeros;
}

void zeros_like_type(const Node& node, std::span<ValueType> outputs) {
  const ValueType& input = node.input(0).type();
  outputs[0].shape = input.shape;
  if (is_plain(input.dtype)) return;
  outputs[0].held_dtype = input.held_dtype;
  outputs[0].held_shape = input.held_shape;
}

Kernel make_ones_like_kernel(const Node& node) {
  const Tensor one = Tensor(1).converted(node.attr<DType>("T"));
  return described(
      [one](KernelCall& call) { return filled(call, call.input(0).shape(), one); },
      [](Describer& op) { return op.input(0).number(1).broadcast_to(op.input(0).shape()); });
}

/// The smallest shape that fits the attr.
PartialShape fake_param_shape(const Node& node) {
  if (is_object_type(node.attr<DType>("dtype"))) return Shape{};
  const auto& declared = node.attr<PartialShape>("shape");
  if (!declared.has_rank()) return {0};
  Shape sizes;
  for (const std::int64_t size : declared.sizes()) sizes.push_back(size < 0 ? 0 : size);
  return sizes;
}

Kernel make_fake_param_kernel(const Node& node) {
  const DType dtype = node.attr<DType>("dtype");
  const Shape shape = fake_param_shape(node).sizes();
  return described([=](KernelCall& call) { return zeros_of_any_type(call, dtype, shape); },
                   [=](Describer& op) {
                     return dtype == DType::variant ? op.none()
                                                    : Wrapped{.payload = op.zeros(dtype, shape)};
                   });
}

PartialShape range_shape(const Node& node) {
  const Tensor* start = constant_value(node.input(0));
  const Tensor* limit = constant_value(node.input(1));
  const Tensor* delta = constant_value(node.input(2));
  if (start == nullptr || limit == nullptr || delta == nullptr) return {unknown_size};
  return {dispatch<RangeTypes>(start->dtype(), [&]<class T>() {
    return range_length(start->item<T>(), limit->item<T>(), delta->item<T>());
  })};
}

Tensor range_of_numbers(KernelCall& call) {
  return dispatch<RangeTypes>(call.input(0).dtype(), [&]<class T>() {
    const T start = call.input(0).item<T>();
    const T delta = call.input(2).item<T>();
    Tensor result =
        call.allocate(dtype_of<T>, {range_length(start, call.input(1).item<T>(), delta)});
    fill_range(result.mutable_values<T>(), start, delta);
    return result;
  });
}

/// The last number is exactly `stop`.
template <class T>
Tensor evenly_spaced(KernelCall& call) {
  const auto start = static_cast<T>(read_real(call.input(0), "start"));
  const auto stop = static_cast<T>(read_real(call.input(1), "stop"));
  const std::int64_t count = read_integer(call.input(2), "num");
  if (count <= 0) throw error("num must be positive, but is {}", count);
  Tensor result = call.allocate(dtype_of<T>, {count});
  const std::span<T> values = result.mutable_values<T>();
  const T step = (stop - start) / static_cast<T>(count - 1);
  for (std::int64_t i = 1; i < count; ++i) values[i] = start + step * static_cast<T>(i);
  values.back() = stop;
  values.front() = start;
  return result;
}

/// Its elements are zeros even if the attr `init` does not ask for that.
Tensor empty_tensor(KernelCall& call, DType dtype) {
  return allocate_zeros(call, dtype, read_sizes(call.input(0), "the shape"));
}

PartialShape one_hot_shape(const Node& node) {
  const PartialShape& indices = node.input(0).shape();
  if (!indices.has_rank()) return {};
  const int axis = checked_axis(node.attr<std::int64_t>("axis"), indices.rank() + 1);
  return with_axis(indices.sizes(), axis, value_as_shape(node.input(1))[0]);
}

/// An index outside [0, depth) leaves its whole line off.
Tensor one_hot_along(KernelCall& call, std::int64_t axis_attr) {
  const Tensor& given = call.input(0);
  const Tensor indices =
      Indices::contains(given.dtype()) ? given : cast_tensor(call, given, DType::int64);
  const std::int64_t depth = read_count(call.input(1), "the depth");
  expect_rank(call.input(2), 0, "on_value");
  expect_rank(call.input(3), 0, "off_value");
  const int axis = checked_axis(axis_attr, indices.rank() + 1);

  Tensor result = filled(call, with_axis(indices.shape(), axis, depth), call.input(3));
  const RunCopier turn_on(call.input(2), result);
  const std::int64_t inner = count_in(indices.shape(), axis);
  for (std::int64_t i = 0, count = indices.size(); i < count; ++i) {
    const std::int64_t index = integer_at(indices, i);
    if (index >= 0 && index < depth) turn_on(0, (i / inner * depth + index) * inner + i % inner, 1);
  }
  return result;
}

Term describe_one_hot(Describer& op, std::int64_t axis_attr) {
  constexpr std::int64_t deepest = 1 << 12;
  const Term indices = op.input(0);
  const std::int64_t depth = read_count(op.known_input(1), "the depth");
  if (op.input(2).rank() != 0 || op.input(3).rank() != 0 || depth > deepest) throw Declined();
  const int axis = checked_axis(axis_attr, indices.rank() + 1);
  const Term positions = positions_along(op, with_axis(indices.shape(), axis, depth), axis);
  const Term is_on =
      indices.reshaped(with_axis(indices.shape(), axis, 1)) == positions.to(indices.dtype());
  return choose(is_on, op.input(2), op.input(3));
}

Kernel make_one_hot_kernel(const Node& node) {
  const auto axis = node.attr<std::int64_t>("axis");
  if (axis < -1) throw error("the attr 'axis' must be -1 or more, but is {}", axis);
  expect_type<Integers>(node.attr<DType>("TI"));
  return described([axis](KernelCall& call) { return one_hot_along(call, axis); },
                   [axis](Describer& op) { return describe_one_hot(op, axis); });
}

}  // namespace

void add_fill_ops(OpRegistry& ops) {
  ops.add({.name = "Fill",
           .inputs = {"dims: index_type", "value: T"},
           .outputs = {"output: T"},
           .defaults = {{"index_type", DType::int32}},
           .shape = shape_given_by<0>,
           .kernel = described(fill_with_value, describe_fill)});
  ops.add({.name = "ZerosLike",
           .inputs = {"x: T"},
           .outputs = {"y: T"},
           .shape = zeros_like_type,
           .kernel = described([](KernelCall& call) { return zeros_like(call, call.input(0)); },
                               describe_zeros_like)});
  ops.add({.name = "OnesLike",
           .inputs = {"x: T"},
           .outputs = {"y: T"},
           .shape = same_shape_as<0>,
           .kernel = make_ones_like_kernel});
  ops.add({.name = "FakeParam",
           .outputs = {"output: dtype"},
           .shape = fake_param_shape,
           .kernel = make_fake_param_kernel});
  ops.add({.name = "Range",
           .inputs = {"start: Tidx", "limit: Tidx", "delta: Tidx"},
           .outputs = {"output: Tidx"},
           .defaults = {{"Tidx", DType::int32}},
           .shape = range_shape,
           .kernel = range_of_numbers});
  ops.add({.name = "LinSpace",
           .inputs = {"start: T", "stop: T", "num: Tidx"},
           .outputs = {"output: T"},
           .defaults = {{"Tidx", DType::int32}},
           .shape = any_vector_shape,
           .kernel = for_types<Floats>([]<class T>() { return &evenly_spaced<T>; })});
  ops.add({.name = "Empty",
           .inputs = {"shape: int32"},
           .outputs = {"output: dtype"},
           .defaults = {{"init", false}},
           .shape = shape_given_by<0>,
           .kernel = with_attrs<empty_tensor>("dtype")});
  ops.add({.name = "OneHot",
           .inputs = {"indices: TI", "depth: int32", "on_value: T", "off_value: T"},
           .outputs = {"output: T"},
           .defaults = {{"axis", -1}, {"TI", DType::int64}},
           .shape = one_hot_shape,
           .kernel = make_one_hot_kernel});
}

}  // namespace sluice
