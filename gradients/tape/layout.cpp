#include "gradients/tape/layout.h"

#include "core/graph/graph_data.h"
#include "gradients/rules/support.h"

namespace sluice {
namespace {

/// The two halves of a gradient in rows: either its lists, or one vector of each.
struct Halves {
  Value indices, elements;
};

Value packed(Halves lists) {
  return apply_op("OptionalFromValue", {lists.indices, lists.elements});
}

Halves lists_in(Value rows) {
  const Attrs attrs = {{"output_types", std::vector<DType>(2, DType::variant)},
                       {"output_shapes", std::vector<PartialShape>(2, Shape{})}};
  const Node& node = rows.graph().add({"OptionalGetValue", {rows}, attrs});
  return {node.output(0), node.output(1)};
}

Halves empty_lists(Value beside, DType dtype) {
  const Values how = {rules::integers(beside, {-1}), beside.graph().constant(-1)};
  return {apply_op("EmptyTensorList", how, {{"element_dtype", DType::int64}}),
          apply_op("EmptyTensorList", how, {{"element_dtype", dtype}})};
}

Halves pushed(Halves lists, Halves vectors) {
  return {apply_op("TensorListPushBack", {lists.indices, vectors.indices}),
          apply_op("TensorListPushBack", {lists.elements, vectors.elements})};
}

Halves vectors_in(Value rows, DType dtype) {
  const Halves lists = lists_in(rows);
  const Value shape = rules::integers(rows, {-1});
  const Value no_lengths = rows.graph().constant(Tensor::zeros(DType::int64, {0}));
  const auto chained = [&](Value list, DType held) {
    return apply_op("TensorListConcatV2", {list, shape, no_lengths}, {{"element_dtype", held}});
  };
  return {chained(lists.indices, DType::int64), chained(lists.elements, dtype)};
}

Value rows_at(Value indices, Value values) {
  const Halves vectors = {reshape(rules::cast_to(indices, DType::int64), std::vector{-1}),
                          reshape(values, std::vector{-1})};
  return packed(pushed(empty_lists(values, values.dtype()), vectors));
}

/// A branch may give a scalar in place of a table. With one more axis, that too has a row.
Value with_unit_axis(Value sizes) { return concat({sizes, rules::integers(sizes, {1})}, 0); }

Value as_rows(Value dense) {
  return rows_at(rules::range(0, gather(with_unit_axis(sizes_of(dense)), 0)), dense);
}

Value as_dense(Value rows, DType dtype, Value sizes) {
  const Value padded = with_unit_axis(sizes);
  const auto [indices, values] = unpack_rows(rows, dtype, padded);
  return reshape(apply_op("UnsortedSegmentSum", {values, indices, gather(padded, 0)}), sizes);
}

Value add_rows(const Gradients& terms, DType dtype) {
  if (terms.size() == 1) return terms[0];
  Halves lists = lists_in(terms[0]);
  for (const Value term : std::span(terms).subspan(1))
    lists = pushed(lists, vectors_in(term, dtype));
  return packed(lists);
}

}  // namespace

GradientLayout layout_of(Value gradient, Value x) {
  const bool is_packed = gradient.dtype() == DType::variant && x.dtype() != DType::variant;
  return is_packed ? GradientLayout::rows : GradientLayout::dense;
}

Value total_gradient(Value x, GradientLayout layout, const Gradients& terms) {
  const DType dtype = gradient_type(x.type()).dtype;
  if (terms.empty())
    return layout == GradientLayout::rows ? packed(empty_lists(x, dtype)) : zero_gradient(x);
  Gradients dense;
  Gradients rows;
  for (const Value term : terms)
    (layout_of(term, x) == GradientLayout::rows ? rows : dense).push_back(term);
  if (layout == GradientLayout::rows) {
    if (!dense.empty()) rows.push_back(as_rows(add_gradients(dense)));
    return add_rows(rows, dtype);
  }
  if (!rows.empty()) dense.push_back(as_dense(add_rows(rows, dtype), dtype, dense_sizes_of(x)));
  return add_gradients(dense);
}

Value dense_sizes_of(Value x) {
  return x.dtype() == DType::resource ? apply_op("VariableShape", {x}) : sizes_of(x);
}

GatheredRows unpack_rows(Value gradient, DType dtype, Value sizes) {
  const auto [indices, elements] = vectors_in(gradient, dtype);
  const Value row = rules::elements_from(sizes, 1);
  return {indices, reshape(elements, concat({shape_of(indices), row}, 0))};
}

bool is_copy(const Node& node) {
  const Role role = role_of(node);
  return is_identity_or_switch(node) || role == Role::merge || role == Role::enter ||
         role == Role::exit || role == Role::next_iteration || node.op() == "ReadVariableOp";
}

bool gathers_rows(const Node& node) {
  if (node.op() == "GatherV2") return rules::known_integer(node.input(2)) == 0;
  if (node.op() == "ResourceGather") return node.attr<std::int64_t>("batch_dims") == 0;
  return node.op() == "Gather";
}

Gradients gathered_rows_gradient(const Node& node, Value dy) {
  return {rows_at(node.input(1), dy)};
}

}  // namespace sluice
