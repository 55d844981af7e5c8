/// Diagonals and bands of matrices. Diagonal 0 is the main one, and those above it are positive.

#include <algorithm>

#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// At which end of its row a diagonal lies when it is packed with longer ones.
struct DiagonalAlignment {
  explicit DiagonalAlignment(const Node& node) {
    if (!node.op().ends_with("V3")) return;
    const int choice =
        read_choice(node, "align", {"LEFT_LEFT", "LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT"});
    is_upper_right = choice >= 2;
    is_lower_right = choice % 2 == 1;
  }

  bool is_upper_right = false, is_lower_right = false;
};

/// The diagonals from `low` to `high`. Packed, they are the rows of a matrix, the highest first; a
/// lone one is a vector.
struct DiagonalRange {
  DiagonalRange() = default;
  explicit DiagonalRange(const Shape& k) {
    const bool is_range = k.rank() == 1 || (k.rank() == 2 && k[0] <= k[1]);
    if (!is_range || k[0] < INT32_MIN || k[k.rank() - 1] > INT32_MAX) {
      throw error("k must be a diagonal, or the lowest and the highest, but is {}", k);
    }
    low = k[0];
    high = k[k.rank() - 1];
  }
  /// From that input, which the first version of each op lacks.
  static DiagonalRange of(const KernelCall& call, int input) {
    return input < call.input_count() ? DiagonalRange(read_integers(call.input(input), "k"))
                                      : DiagonalRange();
  }

  int packed_rank() const { return low == high ? 1 : 2; }

  /// For a batch of matrices. Sizes may be unknown.
  Shape packed_shape(const Shape& matrices) const {
    if (matrices.rank() < 2)
      throw error("the shape {} is not that of matrices", PartialShape(matrices));
    const std::int64_t rows = matrices[matrices.rank() - 2];
    const std::int64_t columns = matrices[matrices.rank() - 1];
    Shape shape = subshape(matrices, 0, matrices.rank() - 2);
    if (low != high) shape.push_back(high - low + 1);
    if (rows < 0 || columns < 0) return join_shapes(shape, {unknown_size});
    if (low > 0 ? low >= columns : high < 0 && high <= -rows) {
      throw error("a matrix of {} by {} has no diagonal {}", rows, columns, low > 0 ? low : high);
    }
    return join_shapes(shape, {std::min(rows + std::min<std::int64_t>(high, 0),
                                        columns - std::max<std::int64_t>(low, 0))});
  }

  /// The matrices that packed diagonals fill. A size of -1 is the least that will do; if both are,
  /// the matrices are square.
  Shape matrices_shape(const Shape& packed, std::int64_t rows, std::int64_t columns) const {
    if (packed.rank() < packed_rank()) throw error("the shape {} is not that of diagonals", packed);
    const std::int64_t least_rows = packed[packed.rank() - 1] - std::min<std::int64_t>(high, 0);
    const std::int64_t least_columns = packed[packed.rank() - 1] + std::max<std::int64_t>(low, 0);
    if (rows == -1 && columns == -1) rows = columns = std::max(least_rows, least_columns);
    if (rows < -1 || columns < -1) throw error("a matrix cannot be {} by {}", rows, columns);
    return join_shapes(subshape(packed, 0, packed.rank() - packed_rank()),
                       {rows == -1 ? least_rows : rows, columns == -1 ? least_columns : columns});
  }

  /// Calls visit(its region of the matrices, its region when packed) for each diagonal.
  template <class F>
  void for_each(const Shape& matrices, const DiagonalAlignment& alignment, F visit) const {
    if (matrices.element_count() == 0) return;
    const Shape packed = packed_shape(matrices);
    const std::int64_t longest = packed[packed.rank() - 1];
    const std::int64_t count = count_in(matrices, 0, matrices.rank() - 2);
    const std::int64_t rows = matrices[matrices.rank() - 2];
    const std::int64_t columns = matrices[matrices.rank() - 1];
    for (std::int64_t k = std::max(low, 1 - rows); k <= std::min(high, columns - 1); ++k) {
      const std::int64_t length = k < 0 ? std::min(rows + k, columns) : std::min(rows, columns - k);
      const bool is_right = k < 0 ? alignment.is_lower_right : alignment.is_upper_right;
      visit(StridedRegion{{count, length}, {rows * columns, columns + 1}, k < 0 ? -k * columns : k},
            StridedRegion{{count, length},
                          {(high - low + 1) * longest, 1},
                          (high - k) * longest + (is_right ? longest - length : 0)});
    }
  }

  std::int64_t low = 0, high = 0;
};

/// A tensor of the padding in that input, or of zeros if the op has no such input.
Tensor filled_with_padding(const KernelCall& call, int input, Shape shape) {
  if (input >= call.input_count())
    return allocate_zeros(call, call.input(0).dtype(), std::move(shape));
  expect_rank(call.input(input), 0, "the padding value");
  return filled(call, std::move(shape), call.input(input));
}

Tensor with_diagonals(Tensor matrices, const Tensor& packed, const DiagonalRange& range,
                      const DiagonalAlignment& alignment) {
  const Shape shape = matrices.shape();
  expect_shape(packed, range.packed_shape(shape), "the diagonals");
  range.for_each(shape, alignment, [&](const StridedRegion& place, const StridedRegion& row) {
    copy_region(packed, row, matrices, place);
  });
  return matrices;
}

Tensor matrices_from_diagonals(KernelCall& call, const DiagonalAlignment& alignment) {
  const auto range = DiagonalRange::of(call, 1);
  const bool has_sizes = call.input_count() > 1;
  Shape shape = range.matrices_shape(call.input(0).shape(),
                                     has_sizes ? read_integer(call.input(2), "num_rows") : -1,
                                     has_sizes ? read_integer(call.input(3), "num_cols") : -1);
  return with_diagonals(filled_with_padding(call, 4, std::move(shape)), call.input(0), range,
                        alignment);
}

Tensor set_diagonals(KernelCall& call, const DiagonalAlignment& alignment) {
  Tensor matrices = call.take(0);
  make_writable(call, matrices);
  return with_diagonals(std::move(matrices), call.input(1), DiagonalRange::of(call, 2), alignment);
}

Tensor diagonals_of_matrices(KernelCall& call, const DiagonalAlignment& alignment) {
  const Tensor& matrices = call.input(0);
  const auto range = DiagonalRange::of(call, 1);
  Tensor packed = filled_with_padding(call, 2, range.packed_shape(matrices.shape()));
  range.for_each(matrices.shape(), alignment,
                 [&](const StridedRegion& place, const StridedRegion& row) {
                   copy_region(matrices, place, packed, row);
                 });
  return packed;
}

std::optional<DiagonalRange> fixed_diagonals(const Node& node) {
  if (!node.input(0).shape().has_rank()) return std::nullopt;
  if (node.inputs().size() == 1) return DiagonalRange();
  const std::optional<Shape> k = constant_integers(node, 1);
  return k ? std::optional(DiagonalRange(*k)) : std::nullopt;
}

PartialShape packed_diagonals_shape(const Node& node) {
  const std::optional<DiagonalRange> range = fixed_diagonals(node);
  return range ? range->packed_shape(node.input(0).shape().sizes()) : PartialShape();
}

PartialShape filled_matrices_shape(const Node& node) {
  const PartialShape& packed = node.input(0).shape();
  const std::optional<DiagonalRange> range = fixed_diagonals(node);
  if (!range || packed.rank() < range->packed_rank()) return {};
  const bool has_sizes = node.inputs().size() > 1;
  const std::optional<std::int64_t> rows = has_sizes ? constant_integer(node, 2) : -1;
  const std::optional<std::int64_t> columns = has_sizes ? constant_integer(node, 3) : -1;
  if (rows && columns && packed[packed.rank() - 1] >= 0)
    return range->matrices_shape(packed.sizes(), *rows, *columns);
  return join_shapes(subshape(packed.sizes(), 0, packed.rank() - range->packed_rank()),
                     {unknown_size, unknown_size});
}

/// A tensor of twice the rank, which is zero unless both halves of an index are equal.
Tensor tensor_from_diagonal(KernelCall& call) {
  const Tensor& diagonal = call.input(0);
  expect_rank_at_least(diagonal, 1, "the diagonal");
  Tensor result =
      allocate_zeros(call, diagonal.dtype(), join_shapes(diagonal.shape(), diagonal.shape()));
  write_region(result, {{diagonal.size()}, {diagonal.size() + 1}}, diagonal);
  return result;
}

Tensor diagonal_of_tensor(KernelCall& call) {
  const Shape half = subshape(call.input(0).shape(), 0, call.input(0).rank() / 2);
  expect_rank_at_least(call.input(0), 2, "the input");
  expect_shape(call.input(0), join_shapes(half, half), "the input");
  return read_region(call, call.input(0), {{count_in(half)}, {count_in(half) + 1}}, half);
}

/// Keeps so many diagonals below the main one and above it, or all if the number is negative.
Tensor band_of_matrices(KernelCall& call) {
  const Tensor& input = call.input(0);
  expect_rank_at_least(input, 2, "the input");
  const std::int64_t rows = input.shape()[input.rank() - 2];
  const std::int64_t columns = input.shape()[input.rank() - 1];
  const std::int64_t below = read_integer(call.input(1), "num_lower");
  const std::int64_t above = read_integer(call.input(2), "num_upper");
  if (below > rows || above > columns) {
    throw error("a matrix of {} by {} has no band of {} below and {} above", rows, columns, below,
                above);
  }
  Tensor result = allocate_zeros(call, input.dtype(), input.shape());
  const RunCopier copy(input, result);
  for (std::int64_t line = 0; line * columns < input.size(); ++line) {
    const std::int64_t first = below < 0 ? 0 : std::max<std::int64_t>(line % rows - below, 0);
    const std::int64_t last = above < 0 ? columns : std::min(line % rows + above + 1, columns);
    if (first < last) copy(line * columns + first, line * columns + first, last - first);
  }
  return result;
}

/// The first version has only the main diagonal, and the second aligns all to the left.
void add_diagonal_versions(OpRegistry& ops, OpDef op,
                           const std::vector<std::string>& later_inputs) {
  const std::string name = op.name;
  ops.add(op);
  op.inputs.insert(op.inputs.end(), later_inputs.begin(), later_inputs.end());
  op.name = name + "V2";
  ops.add(op);
  op.name = name + "V3";
  op.defaults = {{"align", "RIGHT_LEFT"}};
  ops.add(std::move(op));
}

}  // namespace

void add_diagonal_ops(OpRegistry& ops) {
  add_diagonal_versions(ops,
                        {.name = "MatrixDiag",
                         .inputs = {"diagonal: T"},
                         .outputs = {"output: T"},
                         .shape = filled_matrices_shape,
                         .kernel = with_settings<DiagonalAlignment, matrices_from_diagonals>()},
                        {"k: int32", "num_rows: int32", "num_cols: int32", "padding_value: T"});
  add_diagonal_versions(ops,
                        {.name = "MatrixDiagPart",
                         .inputs = {"input: T"},
                         .outputs = {"diagonal: T"},
                         .shape = packed_diagonals_shape,
                         .kernel = with_settings<DiagonalAlignment, diagonals_of_matrices>()},
                        {"k: int32", "padding_value: T"});
  add_diagonal_versions(ops,
                        {.name = "MatrixSetDiag",
                         .inputs = {"input: T", "diagonal: T"},
                         .outputs = {"output: T"},
                         .shape = same_shape_as<0>,
                         .kernel = with_settings<DiagonalAlignment, set_diagonals>()},
                        {"k: int32"});
  ops.add({.name = "Diag",
           .inputs = {"diagonal: T"},
           .outputs = {"output: T"},
           .kernel = tensor_from_diagonal});
  ops.add({.name = "DiagPart",
           .inputs = {"input: T"},
           .outputs = {"diagonal: T"},
           .kernel = diagonal_of_tensor});
  ops.add({.name = "MatrixBandPart",
           .inputs = {"input: T", "num_lower: Tindex", "num_upper: Tindex"},
           .outputs = {"band: T"},
           .defaults = {{"Tindex", DType::int64}},
           .shape = same_shape_as<0>,
           .kernel = band_of_matrices});
}

}  // namespace sluice
