#include <algorithm>

#include <sluice/sparse.h>

#include "core/support/errors.h"
#include "gradients/composites/checks.h"
#include "gradients/rules/support.h"
#include "gradients/tape/layout.h"

namespace sluice {
namespace {

Value checked_dense_shape(Value given) {
  const Value sizes = checks::as_indices(given, 1, "the dense shape");
  return checks::only_if_none(checks::positions_of(sizes < 0), sizes,
                              "axis {} of the dense shape {} has a negative size", {sizes});
}

/// The indices, once it has turned out that none is at fault. A bool vector says which are.
Value only_if_inside(Value is_outside, Value indices, Value dense_shape) {
  const Value outside = gather(indices, checks::positions_of(is_outside));
  return checks::only_if_none(outside, indices, "the index {} is outside the dense shape {}",
                              {dense_shape});
}

// These serve both Sparse and IndexedSlices.

template <class T>
T with_entries(const T& x, Value indices, Value values) {
  checks::expect_shape_of(x.values(), values);
  return unflatten(x, {indices, values, x.dense_shape()});
}

template <class T>
T mapped_entries(const T& x, Value values) {
  const Value found = shape_of(values);
  return with_entries(x,
                      checks::only_if_same(found, shape_of(x.values()), x.indices(),
                                           "a map gave values of the shape {} in place of {}"),
                      values);
}

template <class T>
T combined_entries(const T& a, const T& b, const std::function<Value(Value, Value)>& f) {
  const Value agree = checks::only_if_same(a.indices(), b.indices(), a.indices(),
                                           "entries at {} cannot be combined with entries at {}");
  return mapped_entries(a, f(after({agree}, a.values()), b.values()));
}

template <class T>
T entries_of_both(const T& a, const T& b) {
  const Value first =
      checks::only_if_same(a.dense_shape(), b.dense_shape(), a.indices(),
                           "a tensor of the shape {} cannot be added to one of the shape {}");
  const Value values = concat({after({first}, a.values()), b.values()}, 0);
  return unflatten(a, {concat({first, b.indices()}, 0), values, a.dense_shape()});
}

Value all_axes_of(const Sparse& x) {
  return rules::range(0, rules::size_along(x.dense_shape(), 0));
}

/// A run fails if an axis is out of range.
Value axes_other_than(const std::vector<int>& axes, const Sparse& x) {
  const Value all = all_axes_of(x);
  const Value given = rules::integers(all, axes);
  const Value from_start = given + rules::size_along(all, 0);
  return apply_op("ListDiff", {all, gather(all, where(given < 0, from_start, given))});
}

Value count_along(Value axes, const Sparse& x) {
  return maximum(rules::product_of(cast(gather(x.dense_shape(), axes), x.values().dtype())), 1);
}

const Node& scatter(const char* op, const Variable& variable, const IndexedSlices& rows,
                    Dependencies after) {
  const Value handle = variable.handle();
  return handle.graph().add({.op = op,
                             .inputs = {handle, rows.indices(), rows.values()},
                             .attrs = {{"dtype", handle.type().held_dtype}},
                             .after = std::move(after)});
}

void check_table(Value table) {
  const ValueType type = gradient_type(table.type());
  if (is_floating(type.dtype) && type.shape.rank() != 0) return;
  throw error_at(table.node(),
                 "a table must be a float tensor or variable with rows, but this is {}{}",
                 type.dtype, type.shape)
      .with_fix("ask for its dense gradient");
}

}  // namespace

// Sparse.

Sparse::Sparse(Value indices, Value values, Value dense_shape)
    : values_(values), dense_shape_(checked_dense_shape(dense_shape)) {
  if (!values.shape().is_compatible_with(PartialShape::of_rank(1))) {
    throw error("the values of a Sparse must be a vector, but '{}' has the shape {}", values.name(),
                values.shape());
  }
  indices = checks::as_indices(indices, 2, "the indices");
  const Value wanted = concat({shape_of(values), shape_of(dense_shape_)}, 0);
  indices = checks::only_if_same(
      shape_of(indices), wanted, indices,
      "the indices have the shape {} but the values and the dense shape call for {}");
  const Value is_outside =
      apply_op("Any", {checks::is_outside(indices, dense_shape_), values.graph().constant(1)});
  indices_ = only_if_inside(is_outside, indices, dense_shape_);
}

Sparse Sparse::from_dense(Value dense) {
  const Value indices = apply_op("Where", {not_equal(dense, 0)});
  return {indices, apply_op("GatherNd", {dense, indices}), shape_of(dense)};
}

Sparse Sparse::placeholder(Graph& graph, const std::string& name, DType dtype, int rank) {
  if (rank < 1) throw error("a Sparse has at least one axis, not {}", rank);
  constexpr std::int64_t any = PartialShape::unknown_size;
  return {graph.placeholder(name + "/indices", DType::int64, {any, rank}),
          graph.placeholder(name + "/values", dtype, {any}),
          graph.placeholder(name + "/dense_shape", DType::int64, {rank})};
}

Sparse Sparse::with_values(Value values) const { return with_entries(*this, indices_, values); }

Sparse Sparse::map_values(const std::function<Value(Value)>& f) const {
  return mapped_entries(*this, f(values_));
}

Sparse Sparse::map_values(const Sparse& other, const std::function<Value(Value, Value)>& f) const {
  return combined_entries(*this, other, f);
}

Value Sparse::to_dense() const { return apply_op("ScatterNd", {indices_, values_, dense_shape_}); }

Sparse operator+(const Sparse& a, const Sparse& b) { return entries_of_both(a, b); }

Sparse operator*(const Sparse& a, Value dense) {
  const Value indices = checks::only_if_same(
      a.dense_shape(), shape_of(dense), a.indices(),
      "a sparse tensor of the shape {} cannot be multiplied by one of the shape {}");
  return unflatten(a,
                   {indices, a.values() * apply_op("GatherNd", {dense, indices}), a.dense_shape()});
}

Sparse transpose(const Sparse& x, const std::vector<int>& permutation) {
  std::vector<int> sorted = permutation;
  std::sort(sorted.begin(), sorted.end());
  const Value given = rules::integers(x.values(), sorted);
  const Value axes =
      checks::only_if_same(given, all_axes_of(x), rules::integers(given, permutation),
                           "a permutation of the axes {} cannot be one of {}");
  return unflatten(x, {gather(x.indices(), axes, 1), x.values(), gather(x.dense_shape(), axes)});
}

Value matmul(const Sparse& a, Value b) {
  const Value sizes = a.dense_shape();
  const Value of_b = cast(shape_of(b), DType::int64);
  const Value is_matrix = equal(rules::size_along(sizes, 0), 2);
  const Value are_matrices = logical_and(is_matrix, equal(rules::rank_of(b), 2));
  const auto size_at = [](Value shape, int axis) {
    return gather(concat({shape, shape.graph().constant(Tensor::zeros(DType::int64, {2}))}, 0),
                  axis);
  };
  const Value inner = size_at(sizes, 1);
  const Value indices = checks::only_if(
      logical_and(are_matrices, equal(inner, size_at(of_b, 0))), a.indices(),
      "a sparse matrix of the shape {} cannot be multiplied by a matrix of the shape {}",
      {sizes, of_b});
  const Value rows_of_b = gather(b, gather(indices, 1, 1));
  return apply_op("UnsortedSegmentSum", {expand_dims(a.values(), 1) * rows_of_b,
                                         gather(indices, 0, 1), size_at(sizes, 0)});
}

Value matmul(Value a, const Sparse& b) {
  const Sparse turned = transpose(b, {1, 0});
  return transpose(matmul(turned, transpose(a, {1, 0})), {1, 0});
}

Value sum(const Sparse& x) { return sum(after({x.indices()}, x.values())); }

Value sum(const Sparse& x, const std::vector<int>& axes) {
  Graph& graph = x.values().graph();
  const Value kept = axes_other_than(axes, x);
  // ScatterNd needs an axis even if none is kept, so it gets one more, in front.
  const Value in_front = graph.constant(Tensor::of<int>({2, 2}, {0, 0, 1, 0}));
  const Value indices = apply_op("Pad", {gather(x.indices(), kept, 1), in_front});
  const Value sizes =
      concat({graph.constant(Tensor::of<std::int64_t>({1})), gather(x.dense_shape(), kept)}, 0);
  return gather(apply_op("ScatterNd", {indices, x.values(), sizes}), 0);
}

Value mean(const Sparse& x) {
  const Value count = count_along(all_axes_of(x), x);
  return sum(x) / count;
}

Value mean(const Sparse& x, const std::vector<int>& axes) {
  const Value count =
      count_along(apply_op("ListDiff", {all_axes_of(x), axes_other_than(axes, x)}), x);
  return sum(x, axes) / count;
}

// IndexedSlices.

IndexedSlices::IndexedSlices(Value indices, Value values, Value dense_shape) : values_(values) {
  const Value sizes = checked_dense_shape(dense_shape);
  dense_shape_ = checks::only_if(rules::size_along(sizes, 0) > 0, sizes,
                                 "the dense shape has no axis for the rows", {});
  indices = checks::as_indices(indices, 1, "the indices");
  const Value wanted =
      concat({cast(shape_of(indices), DType::int64), rules::elements_from(dense_shape_, 1)}, 0);
  indices = checks::only_if_same(
      shape_of(values), wanted, indices,
      "the values have the shape {} but the indices and the dense shape call for {}");
  indices_ =
      only_if_inside(checks::is_outside(indices, gather(dense_shape_, 0)), indices, dense_shape_);
}

IndexedSlices IndexedSlices::placeholder(Graph& graph, const std::string& name, DType dtype,
                                         const PartialShape& row) {
  const PartialShape shape = checks::rows_like(row);
  return {graph.placeholder(name + "/indices", DType::int64, PartialShape::of_rank(1)),
          graph.placeholder(name + "/values", dtype, shape),
          graph.placeholder(name + "/dense_shape", DType::int64, {shape.rank()})};
}

IndexedSlices IndexedSlices::with_values(Value values) const {
  return with_entries(*this, indices_, values);
}

IndexedSlices IndexedSlices::map_values(const std::function<Value(Value)>& f) const {
  return mapped_entries(*this, f(values_));
}

IndexedSlices IndexedSlices::map_values(const IndexedSlices& other,
                                        const std::function<Value(Value, Value)>& f) const {
  return combined_entries(*this, other, f);
}

IndexedSlices IndexedSlices::deduplicated() const {
  const Node& distinct = indices_.graph().add({"Unique", {indices_}});
  const Value sums = apply_op("UnsortedSegmentSum", {values_, distinct.output(1),
                                                     rules::size_along(distinct.output(0), 0)});
  return unflatten(*this, {distinct.output(0), sums, dense_shape_});
}

Value IndexedSlices::to_dense() const {
  return apply_op("UnsortedSegmentSum", {values_, indices_, gather(dense_shape_, 0)});
}

IndexedSlices operator+(const IndexedSlices& a, const IndexedSlices& b) {
  return entries_of_both(a, b);
}

// Tables.

Value gather(const Variable& variable, const Operand& indices, Dependencies after) {
  const Value handle = variable.handle();
  Graph& graph = handle.graph();
  return graph
      .add({.op = "ResourceGather",
            .inputs = {handle, indices.in(graph, DType::int32)},
            .attrs = {{"dtype", handle.type().held_dtype}},
            .after = std::move(after)})
      .output();
}

const Node& scatter_add(const Variable& variable, const IndexedSlices& rows, Dependencies after) {
  return scatter("ResourceScatterAdd", variable, rows, std::move(after));
}

const Node& scatter_sub(const Variable& variable, const IndexedSlices& rows, Dependencies after) {
  return scatter("ResourceScatterSub", variable, rows, std::move(after));
}

SparseGradients sparse_gradients(const Values& targets, const Values& tables, const Values& others,
                                 const GradientOptions& options) {
  std::ranges::for_each(tables, check_table);
  Values sources = tables;
  sources.insert(sources.end(), others.begin(), others.end());
  std::vector layouts(tables.size(), GradientLayout::rows);
  layouts.resize(sources.size(), GradientLayout::dense);
  const Gradients found = gradients_in(layouts, targets, sources, options);

  SparseGradients result{{}, {found.begin() + std::ssize(tables), found.end()}};
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const Value sizes = dense_sizes_of(tables[i]);
    const auto [indices, values] =
        unpack_rows(found[i], gradient_type(tables[i].type()).dtype, sizes);
    result.of_tables.emplace_back(indices, values, sizes);
  }
  return result;
}

IndexedSlices sparse_gradient(Value target, Value table, const GradientOptions& options) {
  return sparse_gradients({target}, {table}, {}, options).of_tables[0];
}

}  // namespace sluice
