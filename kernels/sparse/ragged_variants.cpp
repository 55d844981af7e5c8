/// Ragged tensors to and from variants, in which a loop maps over their rows.

#include "core/ir/element_functions.h"
#include "core/objects/optional.h"
#include "core/objects/ragged_value.h"
#include "core/objects/variant_array.h"
#include "kernels/sparse/ragged_tensor.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

Tensor as_variant(const KernelCall& call, const RaggedTensor& ragged) {
  return make_object<RaggedValue>(
      call.context().memory(),
      map_to_vector(ragged.splits,
                    [&](const Positions& splits) { return vector_of(call, splits); }),
      ragged.values);
}

/// One variant for the whole tensor, or a vector with one for each row.
Tensor ragged_to_variant(KernelCall& call, bool is_batched) {
  const RaggedTensor ragged = RaggedTensor::read(call, call.input_count() - 1);
  if (!is_batched) return as_variant(call, ragged);
  std::vector<Tensor> rows;
  for (std::int64_t index = 0; index < ragged.row_count(); ++index) {
    RaggedTensor row = ragged.gathered(call, Positions(1, index, call));
    if (row.splits.empty()) {
      row.values = row.values.reshaped(subshape(row.values.shape(), 1));
    } else {
      row.splits.erase(row.splits.begin());
    }
    rows.push_back(as_variant(call, row));
  }
  return VariantArray::of({ragged.row_count()}, std::move(rows), call.context().memory());
}

struct VariantAttrs {
  explicit VariantAttrs(const Node& node)
      : splits_type(node.attr<DType>("Tsplits")), values_type(node.attr<DType>("Tvalues")) {}

  const RaggedValue& value_in(const Tensor& variant) const {
    const auto& ragged = object_of<RaggedValue>(variant);
    if (ragged.values().dtype() != values_type)
      throw error("expected values of {}, but found a {}", values_type, ragged.describe());
    return ragged;
  }

  DType splits_type, values_type;
};

/// Makes each of some ragged tensors, which have `rank` ragged axes, a row of one.
RaggedTensor stacked_ragged(const KernelCall& call, const VariantAttrs& attrs,
                            std::span<const Tensor> variants, std::size_t rank) {
  RaggedTensor all = {std::vector(rank + 1, Positions(1, call)),
                      Tensor::zeros(attrs.values_type, {0})};
  std::vector<Tensor> parts;
  for (const Tensor& variant : variants) {
    const RaggedValue& row = attrs.value_in(variant);
    if (row.splits().size() != rank)
      throw error("a row has {} ragged axes, but the attrs say {}", row.splits().size(), rank);
    expect_rank_at_least(parts.emplace_back(row.values()), 1, "a row's values");
    expect_shape(row.values(), stacked_shape(unknown_size, subshape(parts[0].shape(), 1)).sizes(),
                 "a row's values");
    all.splits[0].push_back(all.splits[0].back() +
                            (rank == 0 ? row.values().shape()[0] : row.splits()[0].size() - 1));
    for (std::size_t axis = 0; axis < rank; ++axis) {
      Positions& splits = all.splits[axis + 1];
      const std::int64_t offset = splits.back();
      for (const std::int64_t end : row.splits()[axis].values<std::int64_t>().subspan(1))
        splits.push_back(offset + end);
    }
  }
  if (!parts.empty())
    all.values = joined_elements(
        call, parts, join_shapes({all.splits.back().back()}, subshape(parts[0].shape(), 1)));
  return all;
}

/// Rows without a ragged axis, which then have one shape.
Tensor stacked_dense(const KernelCall& call, const VariantAttrs& attrs,
                     std::span<const Tensor> variants) {
  if (variants.empty()) return Tensor::zeros(attrs.values_type, {0});
  const std::vector<Tensor> rows = map_to_vector(
      variants, [&](const Tensor& variant) { return attrs.value_in(variant).values(); });
  for (const Tensor& row : rows) expect_alike(rows[0], row);
  return joined_elements(call, rows, with_axis(rows[0].shape(), 0, std::ssize(rows)));
}

/// Each axis of the variants becomes an axis of the result.
void ragged_from_variant(KernelCall& call, const VariantAttrs& attrs) {
  const Tensor& variants = call.input(0);
  const int rank = call.output_count() - 1;
  RaggedTensor ragged;
  if (variants.rank() == 0) {
    const RaggedValue& value = attrs.value_in(variants);
    ragged = {map_to_vector(value.splits(),
                            [&](const Tensor& splits) { return integers_in(call, splits); }),
              value.values()};
  } else if (rank < variants.rank()) {
    ragged.values = stacked_dense(call, attrs, VariantArray::elements_of(variants));
  } else {
    ragged =
        stacked_ragged(call, attrs, VariantArray::elements_of(variants), rank - variants.rank());
  }
  ragged.unflatten(call, variants.shape());
  ragged.set_outputs(call, attrs.splits_type);
}

/// Joins the values of the rows' gradients. A row without one has zeros, as many as input 1 says.
Tensor ragged_variant_gradient(KernelCall& call, const VariantAttrs& attrs) {
  const Shape shape = read_sizes(call.input(2), "the values' shape");
  const Tensor& splits = call.input(1);
  std::vector<Tensor> parts = {Tensor::zeros(attrs.values_type, {0})};
  for (std::int64_t row = 0; const Tensor& variant : VariantArray::elements_of(call.input(0))) {
    if (!is_empty_optional(variant)) {
      parts.push_back(attrs.value_in(variant).values());
    } else if (call.input(0).rank() == 0) {
      return allocate_zeros(call, attrs.values_type, shape);
    } else {
      expect_shape(splits, {call.input(0).size() + 1}, "the row splits");
      const std::int64_t length = minus(integer_at(splits, row + 1), integer_at(splits, row));
      parts.push_back(allocate_zeros(call, attrs.values_type, {length, count_in(shape, 1)}));
    }
    ++row;
  }
  return joined_elements(call, parts, shape);
}

}  // namespace

void add_ragged_variant_ops(OpRegistry& ops) {
  const Attrs splits = {{"Tsplits", DType::int64}};
  ops.add({.name = "RaggedTensorToVariant",
           .inputs = {"rt_nested_splits: RAGGED_RANK * Tsplits", "rt_dense_values: Tvalues"},
           .outputs = {"encoded_ragged: variant"},
           .defaults = splits,
           .shape =
               [](const Node& node) {
                 return PartialShape::of_rank(node.attr<bool>("batched_input") ? 1 : 0);
               },
           .kernel = with_attrs<ragged_to_variant>("batched_input")});
  ops.add({.name = "RaggedTensorFromVariant",
           .inputs = {"encoded_ragged: variant"},
           .outputs = {"output_nested_splits: output_ragged_rank * Tsplits",
                       "output_dense_values: Tvalues"},
           .defaults = splits,
           .shape = ragged_output_types,
           .kernel = with_settings<VariantAttrs, ragged_from_variant>()});
  ops.add({.name = "RaggedTensorToVariantGradient",
           .inputs = {"encoded_ragged_grad: variant", "row_splits: Tsplits",
                      "dense_values_shape: int32"},
           .outputs = {"dense_values_grad: Tvalues"},
           .defaults = splits,
           .shape = shape_given_by<2>,
           .kernel = with_settings<VariantAttrs, ragged_variant_gradient>()});
}

}  // namespace sluice
