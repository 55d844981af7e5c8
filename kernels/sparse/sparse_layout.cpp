/// Ops that move the entries of sparse tensors, and compute nothing with their values.

#include <algorithm>
#include <numeric>

#include "core/values/storage.h"
#include "kernels/arrays/indexing.h"
#include "kernels/math/segments.h"
#include "kernels/sparse/sparse_tensor.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"
#include "kernels/support/subgraph.h"

namespace sluice {
namespace {

/// The indices may also be a scalar or a vector, for a dense vector, and the values a scalar.
Tensor sparse_to_dense(KernelCall& call, bool checks_order) {
  const Tensor& given = call.input(0);
  const SparseIndices indices(call, given.rank() < 2 ? given.reshaped({given.size(), 1}) : given);
  expect_shape(call.input(1), {indices.rank()}, "the dense shape");
  const Tensor& values = call.input(2);
  if (values.rank() > 0) expect_shape(values, {indices.count()}, "the values");
  expect_rank(call.input(3), 0, "the default value");
  Tensor dense = filled(call, read_sizes(call.input(1), "the dense shape"), call.input(3));
  const RunCopier copy(values, dense);
  for (std::int64_t entry = 0, former = -1; entry < indices.count(); ++entry) {
    const std::int64_t position = position_in(dense.shape(), indices[entry]);
    if (checks_order && position <= std::exchange(former, position)) {
      throw error("the index [{}] is repeated or out of order", joined(indices[entry]))
          .with_fix("sort the entries with SparseReorder");
    }
    copy(values.rank() > 0 ? entry : 0, position, 1);
  }
  return dense;
}

/// A size of -1 takes up what the others leave.
Shape reshaped_sizes(Shape sizes, const Shape& from) {
  const auto* open = std::ranges::find(sizes, -1);
  if (open != sizes.end()) {
    const auto axis = static_cast<int>(open - sizes.begin());
    const std::int64_t others = count_in(without_axis(sizes, axis));
    if (others > 0) sizes[axis] = count_in(from) / others;
  }
  if (count_in(sizes) != count_in(from))
    throw error("a sparse tensor of the shape {} cannot take the shape {}", from, sizes);
  return sizes;
}

void reshape_sparse(KernelCall& call) {
  const SparseIndices indices(call, call.input(0));
  expect_shape(call.input(1), {indices.rank()}, "the dense shape");
  const Shape from = read_sizes(call.input(1), "the dense shape");
  const Shape to = reshaped_sizes(read_integers(call.input(2), "the new shape"), from);
  SparseIndices moved(call, to.rank());
  for (std::int64_t entry = 0; entry < indices.count(); ++entry)
    moved.add(index_of_element(to, position_in(from, indices[entry])));
  set_all_outputs(call, {moved.to_tensor(call), vector_of(call, to)});
}

void reorder_sparse(KernelCall& call) {
  const Positions order = SparseTensor(call, 0).indices.sorted_order();
  set_all_outputs(call,
                  {take_rows(call, call.input(0), order), take_rows(call, call.input(1), order)});
}

/// The entries of a tensor in the order of their rows, with a place left for each row that has
/// none.
struct RowFilling {
  RowFilling(const KernelCall& call, const Positions& rows, std::int64_t row_count)
      : starts(add_sizes(row_count, 1), call),
        places(call),
        is_empty(call.allocate(DType::boolean, {row_count})) {
    for (const std::int64_t row : rows) ++starts[checked_index(row, row_count, "a row") + 1];
    for (std::int64_t row = 0; bool& has_none : is_empty.mutable_values<bool>()) {
      has_none = starts[row + 1] == 0;
      starts[row + 1] = starts[row] + std::max<std::int64_t>(starts[row + 1], 1);
      ++row;
    }
    Positions next = starts;
    for (const std::int64_t row : rows) places.push_back(next[row]++);
  }

  /// Gives the outputs, from indices [entry, axis] whose first axis is the row.
  void finish(KernelCall& call, const Tensor& indices, std::int64_t rank) const {
    expect_shape(call.input(1), {std::ssize(places)}, "the values");
    expect_rank(call.input(3), 0, "the default value");
    Shape shape = indices.shape();
    shape[0] = starts.back();
    Tensor all_indices = allocate_zeros(call, DType::int64, shape);
    for (std::int64_t row = 0; row + 1 < std::ssize(starts); ++row)
      all_indices.mutable_values<std::int64_t>()[starts[row] * rank] = row;
    Tensor all_values = filled(call, {starts.back()}, call.input(3));
    const RunCopier copy_index(indices, all_indices);
    const RunCopier copy_value(call.input(1), all_values);
    for (std::int64_t entry = 0; entry < std::ssize(places); ++entry) {
      copy_index(entry * rank, places[entry] * rank, rank);
      copy_value(entry, places[entry], 1);
    }
    set_all_outputs(call, {all_indices, all_values, is_empty, vector_of(call, places)});
  }

  Positions starts, places;
  Tensor is_empty;
};

void fill_empty_sparse_rows(KernelCall& call) {
  const SparseIndices indices(call, call.input(0));
  expect_shape(call.input(2), {std::max(indices.rank(), 1)}, "the dense shape");
  expect_shape(call.input(0), {unknown_size, call.input(2).size()}, "the indices");
  Positions rows(indices.count(), call);
  for (std::int64_t entry = 0; entry < indices.count(); ++entry) rows[entry] = indices[entry][0];
  RowFilling(call, rows, read_sizes(call.input(2), "the dense shape")[0])
      .finish(call, call.input(0), indices.rank());
}

void fill_empty_ragged_rows(KernelCall& call) {
  expect_rank(call.input(0), 1, "the row ids");
  RowFilling(call, integers_in(call, call.input(0)), read_count(call.input(2), "nrows"))
      .finish(call, call.input(0), 1);
}

/// The default value collects the gradients of the places that no entry took.
void row_filling_gradient(KernelCall& call) {
  const Tensor& gradient = call.input(1);
  expect_rank(call.input(0), 1, "the reverse index map");
  expect_rank(gradient, 1, "the gradient");
  const Positions places = integers_in(call, call.input(0));
  call.set_output(0, take_rows(call, gradient, places));
  Positions ids(gradient.size(), call);
  for (const std::int64_t place : places) ids[place] = -1;
  call.set_output(1, sum_segments(call, gradient, vector_of(call, ids), 1).reshaped({}));
}

void concat_sparse(KernelCall& call, std::int64_t given_axis) {
  const int count = call.input_count() / 3;
  if (count == 0) throw Error("there is nothing to join");
  Shape shape = SparseTensor(call, 0, count).shape;
  const int axis = checked_axis(given_axis, shape.rank());
  shape[axis] = 0;
  SparseIndices all(call, shape.rank());
  std::vector<Tensor> values;
  for (int i = 0; i < count; ++i) {
    const SparseTensor part(call, i, count);
    if (part.shape.rank() != shape.rank() ||
        without_axis(part.shape, axis) != without_axis(shape, axis)) {
      throw error("the shapes {} and {} differ in more than axis {}", shape, part.shape, axis);
    }
    const std::int64_t offset =
        std::exchange(shape[axis], add_sizes(shape[axis], part.shape[axis]));
    for (std::int64_t entry = 0; entry < part.indices.count(); ++entry) {
      Shape index(part.indices[entry]);
      index[axis] += offset;
      all.add(index);
    }
    values.push_back(part.values);
  }
  const Positions order = all.sorted_order();
  set_all_outputs(call, {take_rows(call, all.to_tensor(call), order),
                         take_rows(call, joined_elements(call, values, {all.count()}), order),
                         vector_of(call, shape)});
}

/// Gives the entries within a box, which is cut to fit the tensor, as three outputs.
void set_sparse_slice(KernelCall& call, const SparseTensor& input, const Shape& start, Shape sizes,
                      int first, int step) {
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    sizes[axis] = std::clamp<std::int64_t>(input.shape[axis] - start[axis], 0, sizes[axis]);
  }
  SparseIndices indices(call, sizes.rank());
  Positions kept(call);
  for (std::int64_t entry = 0; entry < input.indices.count(); ++entry) {
    Shape index(input.indices[entry]);
    for (int axis = 0; axis < sizes.rank(); ++axis) index[axis] -= start[axis];
    if (!std::ranges::equal(index, sizes,
                            [](std::int64_t i, std::int64_t size) { return i >= 0 && i < size; }))
      continue;
    indices.add(index);
    kept.push_back(entry);
  }
  set_sparse_outputs(call, indices, take_rows(call, input.values, kept), sizes, first, step);
}

void slice_sparse(KernelCall& call) {
  const SparseTensor input(call, 0);
  expect_shape(call.input(3), {input.shape.rank()}, "the start");
  expect_shape(call.input(4), {input.shape.rank()}, "the size");
  set_sparse_slice(call, input, read_sizes(call.input(3), "the start"),
                   read_sizes(call.input(4), "the size"), 0, 1);
}

/// If the parts cannot be equal, the first few are longer by one.
void split_sparse(KernelCall& call) {
  const SparseTensor input(call, 1);
  const int axis = checked_axis(read_integer(call.input(0), "the axis"), input.shape.rank());
  const int count = call.output_count() / 3;
  const std::int64_t length = input.shape[axis];
  if (count < 1 || count > length)
    throw error("an axis of size {} cannot be split into {}", length, count);
  Shape start(std::vector<std::int64_t>(input.shape.rank()));
  Shape sizes = input.shape;
  for (int part = 0; part < count; ++part) {
    sizes[axis] = length / count + (part < length % count ? 1 : 0);
    set_sparse_slice(call, input, start, sizes, part, count);
    start[axis] += sizes[axis];
  }
}

/// The entries of the slice are in the order of the input's.
Tensor sparse_slice_gradient(KernelCall& call) {
  const SparseIndices all(call, call.input(1));
  const SparseIndices kept(call, call.input(3));
  expect_shape(call.input(2), {all.rank()}, "the start");
  expect_shape(call.input(3), {call.input(0).size(), all.rank()}, "the slice's indices");
  const Shape start = read_sizes(call.input(2), "the start");
  Tensor result = allocate_zeros(call, call.input(0).dtype(), {all.count()});
  const RunCopier copy(call.input(0), result);
  for (std::int64_t entry = 0, next = 0; entry < all.count() && next < kept.count(); ++entry) {
    Shape index(kept[next]);
    for (int axis = 0; axis < index.rank(); ++axis)
      index[axis] = add_sizes(index[axis], start[axis]);
    if (std::ranges::equal(index, all[entry])) copy(next++, entry, 1);
  }
  return result;
}

void add_row_filling_ops(OpRegistry& ops) {
  ops.add({.name = "SparseFillEmptyRows",
           .inputs = {"indices: int64", "values: T", "dense_shape: int64", "default_value: T"},
           .outputs = {"output_indices: int64", "output_values: T", "empty_row_indicator: bool",
                       "reverse_index_map: int64"},
           .shape = shapes_by(any_matrix_shape, any_vector_shape),
           .kernel = fill_empty_sparse_rows});
  ops.add({.name = "RaggedFillEmptyRows",
           .inputs = {"value_rowids: int64", "values: T", "nrows: int64", "default_value: T"},
           .outputs = {"output_value_rowids: int64", "output_values: T",
                       "empty_row_indicator: bool", "reverse_index_map: int64"},
           .shape = any_vector_shape,
           .kernel = fill_empty_ragged_rows});
  for (const char* name : {"SparseFillEmptyRowsGrad", "RaggedFillEmptyRowsGrad"}) {
    ops.add({.name = name,
             .inputs = {"reverse_index_map: int64", "grad_values: T"},
             .outputs = {"d_values: T", "d_default_value: T"},
             .shape = shapes_by(any_vector_shape, scalar_shape),
             .kernel = row_filling_gradient});
  }
}

void add_sparse_cutting_ops(OpRegistry& ops) {
  const std::vector<std::string> sparse = {"output_indices: int64", "output_values: T",
                                           "output_shape: int64"};
  ops.add({.name = "SparseConcat",
           .inputs = {"indices: N * int64", "values: N * T", "shapes: N * int64"},
           .outputs = sparse,
           .shape = sparse_output_types,
           .kernel = with_attrs<concat_sparse>("concat_dim")});
  ops.add({.name = "SparseSlice",
           .inputs = {"indices: int64", "values: T", "shape: int64", "start: int64", "size: int64"},
           .outputs = sparse,
           .shape = sparse_output_types,
           .kernel = slice_sparse});
  ops.add({.name = "SparseSliceGrad",
           .inputs = {"backprop_val_grad: T", "input_indices: int64", "input_start: int64",
                      "output_indices: int64"},
           .outputs = {"val_grad: T"},
           .shape = any_vector_shape,
           .kernel = sparse_slice_gradient});
  ops.add({.name = "SparseSplit",
           .inputs = {"split_dim: int64", "indices: int64", "values: T", "shape: int64"},
           .outputs = {"output_indices: num_split * int64", "output_values: num_split * T",
                       "output_shape: num_split * int64"},
           .shape = sparse_output_types,
           .kernel = split_sparse});
}

}  // namespace

void add_sparse_layout_ops(OpRegistry& ops) {
  add_row_filling_ops(ops);
  add_sparse_cutting_ops(ops);
  ops.add({.name = "SparseToDense",
           .inputs = {"sparse_indices: Tindices", "output_shape: Tindices", "sparse_values: T",
                      "default_value: T"},
           .outputs = {"dense: T"},
           .defaults = {{"validate_indices", true}},
           .shape = shape_given_by<1>,
           .kernel = with_attrs<sparse_to_dense>("validate_indices")});
  ops.add({.name = "SparseReshape",
           .inputs = {"input_indices: int64", "input_shape: int64", "new_shape: int64"},
           .outputs = {"output_indices: int64", "output_shape: int64"},
           .shape = shapes_by(any_matrix_shape, any_vector_shape),
           .kernel = reshape_sparse});
  ops.add({.name = "SparseReorder",
           .inputs = {"input_indices: int64", "input_values: T", "input_shape: int64"},
           .outputs = {"output_indices: int64", "output_values: T"},
           .shape = shapes_by(same_shape_as<0>, same_shape_as<1>),
           .kernel = reorder_sparse});
}

}  // namespace sluice
