#include "gradients/rules/support.h"

#include <algorithm>
#include <limits>

#include "core/graph/graph_data.h"
#include "core/support/errors.h"

namespace sluice::rules {
namespace {

/// The size with which an operand takes part in broadcasting, on an axis counted from the last.
std::int64_t size_from_end(const PartialShape& shape, int from_end) {
  return from_end <= shape.rank() ? shape[shape.rank() - from_end] : 1;
}

/// The axes of the result along which x is copied: those that it lacks, and those of its own.
struct CopiedAxes {
  std::vector<int> missing, stretched;
};

/// Gives nothing if that depends on what is not yet known.
std::optional<CopiedAxes> copied_axes(const PartialShape& x,
                                      const std::vector<PartialShape>& others) {
  int rank = std::max(x.rank(), 0);
  for (const PartialShape& other : others) {
    if (other.rank() == 0) continue;
    if (!x.has_rank() || !other.has_rank()) return std::nullopt;
    rank = std::max(rank, other.rank());
  }
  CopiedAxes axes;
  for (int axis = 0; axis < rank; ++axis) {
    const int from_end = rank - axis;
    const bool may_stretch = std::ranges::any_of(
        others, [&](const auto& other) { return size_from_end(other, from_end) != 1; });
    if (from_end > x.rank()) {
      axes.missing.push_back(axis);
    } else if (may_stretch && size_from_end(x, from_end) == PartialShape::unknown_size) {
      return std::nullopt;
    } else if (may_stretch && size_from_end(x, from_end) == 1) {
      axes.stretched.push_back(axis);
    }
  }
  return axes;
}

Value integer_constant(Value beside, std::int64_t number) {
  return beside.graph().constant(Tensor(number).converted(DType::int32));
}

}  // namespace

Attrs attrs_of(const Node& node, std::initializer_list<const char*> names) {
  Attrs attrs;
  for (const char* name : names) {
    if (const Attr* attr = node.attrs().find(name)) attrs.set(name, *attr);
  }
  return attrs;
}

Attrs slice_masks_of(const Node& node) {
  return attrs_of(node,
                  {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"});
}

Value or_zero(Value gradient, Value x) { return gradient ? gradient : zero_gradient(x); }

Gradients or_zeros(const Gradients& outputs, const Node& node) {
  return map_to_vector(node.outputs(), [&](Value y) { return or_zero(outputs.at(y.port()), y); });
}

Value cast_to(Value x, DType dtype) { return x.dtype() == dtype ? x : cast(x, dtype); }

Value integers(Value beside, const std::vector<int>& numbers) {
  return beside.graph().constant(Tensor::of(numbers));
}

std::optional<std::vector<int>> known_integers(Value x) {
  const Tensor* constant = constant_value(x);
  if (constant == nullptr) return std::nullopt;
  const Tensor numbers = constant->converted(DType::int32);
  return std::vector(numbers.values<int>().begin(), numbers.values<int>().end());
}

std::optional<int> known_integer(Value x) {
  const auto numbers = known_integers(x);
  if (!numbers || numbers->size() != 1) return std::nullopt;
  return numbers->front();
}

Value rank_of(Value x) {
  if (x.shape().has_rank()) return integer_constant(x, x.shape().rank());
  return apply_op("Size", {shape_of(x)});
}

Value element_count(Value x) {
  if (x.shape().is_complete()) return integer_constant(x, x.shape().sizes().element_count());
  return product_of(shape_of(x));
}

Value size_along(Value x, const Operand& axis) {
  const Value given = axis.in(x.graph(), DType::int32);
  const std::optional<int> known = known_integer(given);
  if (!known || (*known < 0 && !x.shape().has_rank())) {
    return gather(sizes_of(x), cast_to(given, DType::int32) % rank_of(x));
  }
  const int index = *known < 0 ? *known + x.shape().rank() : *known;
  if (x.shape()[index] >= 0) return integer_constant(x, x.shape()[index]);
  return gather(shape_of(x), index);
}

Value row_sizes(Value x) {
  if (x.shape().rank() > 0) {
    const PartialShape row = Shape({x.shape().sizes().begin() + 1, x.shape().sizes().end()});
    if (row.is_complete()) return x.graph().constant(shape_operand(row));
  }
  return elements_from(shape_of(x), 1);
}

Value axes_in(Value x, Value axes) {
  if (auto known = known_integers(axes); known && x.shape().has_rank()) {
    for (int& axis : *known) axis += axis < 0 ? x.shape().rank() : 0;
    return integers(x, *known);
  }
  const Value given = reshape(cast_to(axes, DType::int32), std::vector{-1});
  return where(given < 0, given + rank_of(x), given);
}

Value range(const Operand& first, Value last) {
  Graph& graph = last.graph();
  return apply_op("Range",
                  {first.in(graph, last.dtype()), last, Operand(1).in(graph, last.dtype())});
}

Value product_of(Value sizes) { return apply_op("Prod", {sizes, sizes.graph().constant(0)}); }

Value positions_in(Value x) { return reshape(range(0, element_count(x)), sizes_of(x)); }

Value elements_from(Value vector, int first) {
  return apply_op("Slice", {vector, integers(vector, {first}), integers(vector, {-1})});
}

Value reshape_like(Value g, Value x) {
  return x.shape().is_complete() && g.shape() == x.shape() ? g : reshape(g, sizes_of(x));
}

Gradients cut_like(std::span<const Value> parts, Value dy, Value axis) {
  std::vector<Value> lengths;
  std::vector<int> known;
  for (const Value part : parts) {
    lengths.push_back(size_along(part, axis));
    if (const auto length = known_integer(lengths.back())) known.push_back(*length);
  }
  const Value sizes = known.size() == parts.size() ? integers(dy, known) : stack(lengths);
  return dy.graph()
      .add({"SplitV", {dy, sizes, cast_to(axis, DType::int32)}, {{"num_split", parts.size()}}})
      .outputs();
}

PartialShape batch_shape(Value matrices) {
  if (matrices.shape().rank() < 2) return {};
  if (matrices.shape().rank() == 2) return Shape{};
  Shape sizes = matrices.shape().sizes();
  sizes[sizes.rank() - 2] = sizes[sizes.rank() - 1] = 1;
  return sizes;
}

Value conjugate(Value x) { return is_complex(x.dtype()) ? apply_op("Conj", {x}) : x; }

Value without_imaginary_part(Value x) { return is_complex(x.dtype()) ? (x + conjugate(x)) / 2 : x; }

Value divide_or_zero(Value x, Value y) { return apply_op("DivNoNan", {x, y}); }

Value unknown_gradient(const Node& node, int input, Value like) {
  const std::string message = fmt::format(
      "there is no formula for the gradient of input {} of {} '{}'", input, node.op(), node.name());
  // With a NaN on either side, the check also fails when forward mode runs this backwards.
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  return apply_op("CheckNumerics", {like * nan}, {{"message", message}}) * nan;
}

Gradients gradient_by_origins(const Node& node, const Gradients& outputs) {
  NodeSpec numbered = {node.op(), inputs_of(node), node.attrs()};
  for (const char* type : {"T", "Tvalues"}) numbered.attrs.erase(type);
  // The positions start at 1, which leaves 0 for the zeros that the op adds.
  Value next = node.graph().constant(1);
  for (Value& input : numbered.inputs) {
    if (!is_inexact(input.dtype())) continue;
    const Value first = std::exchange(next, next + element_count(input));
    input = first + positions_in(input);
  }
  const Node& origins = node.graph().add(numbered);
  Gradients terms;
  for (const Value origin : origins.outputs()) {
    if (const Value dy = outputs[origin.port()])
      terms.push_back(apply_op("UnsortedSegmentSum", {dy, origin, next}));
  }
  const Value totals = add_gradients(terms);
  Gradients inputs(node.inputs().size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (is_inexact(node.inputs()[i].dtype())) inputs[i] = gather(totals, numbered.inputs[i]);
  }
  return inputs;
}

Value sum_to_shape_of(Value x, Value g, const std::vector<PartialShape>& others) {
  if (const auto axes = copied_axes(x.shape(), others)) {
    if (!axes->stretched.empty()) g = sum(g, axes->stretched, /*keep_dims=*/true);
    return axes->missing.empty() ? g : sum(g, axes->missing);
  }
  if (x.shape().rank() == 0) return sum(g);
  const Value sizes = sizes_of(x);
  const Value axes = apply_op("BroadcastGradientArgs", {sizes, shape_of(g)});
  return reshape(apply_op("Sum", {g, axes}), sizes);
}

Gradients sum_to_inputs(const Node& node, Gradients gradients) {
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i]) continue;
    const Value x = node.inputs()[i];
    std::vector<PartialShape> others;
    for (const Value other : node.inputs()) {
      if (other != x) others.push_back(other.shape());
    }
    gradients[i] = sum_to_shape_of(x, gradients[i], others);
  }
  return gradients;
}

}  // namespace sluice::rules
