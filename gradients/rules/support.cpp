#include "gradients/rules/support.h"

#include <algorithm>

#include "core/graph/graph_data.h"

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

Value expand_dims(Value x, int axis) {
  return apply_op("ExpandDims", {x, x.graph().constant(axis)});
}

Value reshape_like(Value g, Value x) {
  return x.shape().is_complete() && g.shape() == x.shape() ? g : reshape(g, sizes_of(x));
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
