/// Products of matrices, and of batches of them.

#include "kernels/linalg/matmul.h"

#include <algorithm>

#include "core/ops/kernel_traits.h"
#include "core/ops/ranges.h"
#include "core/support/instruction_set.h"
#include "kernels/math/arithmetic.h"
#include "kernels/math/cast.h"
#include "kernels/simd/gemm.h"
#include "kernels/support/arguments.h"
#include "kernels/support/broadcast.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

using Multipliable = Union<Floats, Indices>;

/// What a product does with the axes before the last two.
enum class Batches : std::uint8_t { none, equal, broadcast };

struct MatMulAttrs {
  Batches batches;
  bool transposes_a;
  bool transposes_b;

  static MatMulAttrs of(const Node& node, Batches batches) {
    const bool is_plain = batches == Batches::none;
    return {batches, node.attr<bool>(is_plain ? "transpose_a" : "adj_x"),
            node.attr<bool>(is_plain ? "transpose_b" : "adj_y")};
  }
};

std::int64_t rows_of(const Shape& shape, bool transposed) {
  return shape[shape.rank() - (transposed ? 1 : 2)];
}

std::int64_t columns_of(const Shape& shape, bool transposed) { return rows_of(shape, !transposed); }

Shape batch_of(const Shape& shape) { return subshape(shape, 0, shape.rank() - 2); }

/// Checks the operands' shapes and gives that of the product. Sizes may be unknown.
Shape product_sizes(const MatMulAttrs& attrs, const Shape& a, const Shape& b) {
  const int most_axes = attrs.batches == Batches::none ? 2 : Shape::max_rank;
  if (std::min(a.rank(), b.rank()) < 2 || std::max(a.rank(), b.rank()) > most_axes) {
    throw error("the operands must have {}2 axes, but have the shapes {} and {}",
                most_axes == 2 ? "" : "at least ", PartialShape(a), PartialShape(b));
  }
  const std::int64_t depth = columns_of(a, attrs.transposes_a);
  const std::int64_t other_depth = rows_of(b, attrs.transposes_b);
  if (depth != other_depth && depth >= 0 && other_depth >= 0) {
    throw error("{}{} has {} columns, but {}{} has {} rows", PartialShape(a),
                attrs.transposes_a ? " transposed" : "", depth, PartialShape(b),
                attrs.transposes_b ? " transposed" : "", other_depth);
  }
  Shape sizes;
  if (attrs.batches == Batches::equal) sizes = refine(batch_of(a), batch_of(b)).sizes();
  if (attrs.batches == Batches::broadcast) sizes = broadcast(batch_of(a), batch_of(b));
  sizes.push_back(rows_of(a, attrs.transposes_a));
  sizes.push_back(columns_of(b, attrs.transposes_b));
  return sizes;
}

PartialShape product_shape(const Node& node, Batches batches) {
  const auto operand = [&](int index) {
    const PartialShape& shape = node.input(index).shape();
    return shape.has_rank() || batches != Batches::none ? shape : PartialShape::of_rank(2);
  };
  const PartialShape a = operand(0);
  const PartialShape b = operand(1);
  if (!a.has_rank() || !b.has_rank()) return {};
  return product_sizes(MatMulAttrs::of(node, batches), a.sizes(), b.sizes());
}

/// Computes every product of a batch, given the first.
template <class T>
void multiply_batch(const KernelCall& call, const Gemm<T>& first, const Shape& a, const Shape& b,
                    const Shape& result) {
  const BroadcastWalk walk(result, {&a, &b});
  const auto multiply = [&](std::int64_t index) {
    const std::int64_t run = index / walk.run_length();
    const std::int64_t step = index % walk.run_length();
    walk.for_each_run(run, run + 1, [&](std::int64_t /*at*/, const BroadcastWalk::Positions& from) {
      Gemm<T> product = first;
      product.a.data += (from[0] + (walk.advances(0) ? step : 0)) * first.rows * first.depth;
      product.b.data += (from[1] + (walk.advances(1) ? step : 0)) * first.depth * first.columns;
      product.out += index * first.rows * first.columns;
      product.compute(call);
    });
  };
  for_each_index(call, result.element_count(), first.cost(), multiply);
}

/// A product of tensors of known shapes, neither of which is empty.
template <class T>
struct SizedProduct {
  const MatMulAttrs& attrs;
  const Shape &a, &b, &result;

  /// A batch times one matrix is one tall product.
  bool is_single() const { return b.rank() == 2 && (a.rank() == 2 || !attrs.transposes_a); }

  /// The only product, or else the first of the batch.
  Gemm<T> first(const void* a_elements, const void* b_elements, void* out) const {
    const auto matrix = [](const void* elements, const Shape& shape, bool transposed) {
      const MatrixView<T> view = {static_cast<const T*>(elements), shape[shape.rank() - 1]};
      return transposed ? view.transposed() : view;
    };
    const std::int64_t columns = columns_of(b, attrs.transposes_b);
    return {.rows = is_single() ? count_in(result, 0, result.rank() - 1)
                                : rows_of(a, attrs.transposes_a),
            .depth = columns_of(a, attrs.transposes_a),
            .columns = columns,
            .a = matrix(a_elements, a, attrs.transposes_a),
            .b = matrix(b_elements, b, attrs.transposes_b),
            .out = static_cast<T*>(out),
            .out_stride = columns};
  }

  void compute(const KernelCall& call, const Gemm<T>& first) const {
    if (is_single()) return first.compute(call);
    multiply_batch(call, first, batch_of(a), batch_of(b), batch_of(result));
  }
};

template <class T>
Tensor multiply_matrices(const KernelCall& call, const MatMulAttrs& attrs, const Tensor& a,
                         const Tensor& b) {
  Tensor result = call.allocate(dtype_of<T>, product_sizes(attrs, a.shape(), b.shape()));
  if (a.size() == 0 || b.size() == 0) {
    std::ranges::fill(result.mutable_values<T>(), T{0});
    return result;
  }
  const SizedProduct<T> product{attrs, a.shape(), b.shape(), result.shape()};
  product.compute(call, product.first(a.data(), b.data(), result.mutable_data()));
  return result;
}

/// Four real products, which are quicker than a complex kernel that is not tuned.
template <class T>
Tensor multiply_complex(const KernelCall& call, const MatMulAttrs& attrs, const Tensor& a,
                        const Tensor& b) {
  const auto part = [&](const Tensor& z, std::int64_t which) {
    return read_region(call, parts_of_complex(z), {{z.size()}, {2}, which}, z.shape());
  };
  const std::array<Tensor, 4> parts = {part(a, 0), part(a, 1), part(b, 0), part(b, 1)};
  std::array<Tensor, 4> products;
  for (std::size_t i = 0; i < 4; ++i)
    products[i] = multiply_matrices<T>(call, attrs, parts[i / 2], parts[2 + i % 2]);
  const auto terms = [&](std::size_t i) { return static_cast<const T*>(products[i].data()); };
  Tensor result = call.allocate(dtype_of<std::complex<T>>, products[0].shape());
  for (std::size_t i = 0; std::complex<T> & z : result.mutable_values<std::complex<T>>()) {
    z = {terms(0)[i] - terms(3)[i], terms(1)[i] + terms(2)[i]};
    ++i;
  }
  return result;
}

/// Integers wrap round, so those of any width can be multiplied as int64.
Tensor multiply_any(const KernelCall& call, const MatMulAttrs& attrs, const Tensor& a,
                    const Tensor& b) {
  const DType dtype = a.dtype();
  if (is_complex(dtype)) {
    return dispatch<Floats>(real_type_of(dtype),
                            [&]<class T>() { return multiply_complex<T>(call, attrs, a, b); });
  }
  const DType wide = is_integer(dtype) && dtype != DType::int32 ? DType::int64 : dtype;
  return cast_tensor(call,
                     dispatch<Multipliable>(wide,
                                            [&]<class T>() {
                                              return multiply_matrices<T>(
                                                  call, attrs, cast_tensor(call, a, wide),
                                                  cast_tensor(call, b, wide));
                                            }),
                     dtype);
}

// The description: a small product is a reduction, and a large one a routine.

/// For a single product whose first operand is not transposed.
template <class T>
ir::RowWise product_by_rows(const Gemm<T>& whole, bool is_packed) {
  const auto run = [=](const KernelCall& /*call*/, const void* const* operands, void* out,
                       std::int64_t first, std::int64_t last) {
    Gemm<T> part = whole;
    part.rows = last - first;
    part.a.data = static_cast<const T*>(operands[0]);
    part.b.data = static_cast<const T*>(operands[1]);
    part.packed_b = is_packed ? static_cast<const T*>(operands[2]) : nullptr;
    part.out = static_cast<T*>(out);
    part.compute();
  };
  const Grain grain = row_grain(whole.depth * whole.columns, is_packed);
  return {run, whole.rows, grain.least, grain.step, whole.depth};
}

template <class T>
std::shared_ptr<ir::Routine> product_routine(const SizedProduct<T>& sized, GemmMode mode,
                                             bool is_packed) {
  const auto run = [attrs = sized.attrs, a = sized.a, b = sized.b, result = sized.result, mode,
                    is_packed](const KernelCall& call, const void* const* operands, void* out) {
    const SizedProduct<T> product{attrs, a, b, result};
    Gemm<T> first = product.first(operands[0], operands[1], out);
    first.mode = mode;
    first.packed_b = is_packed ? static_cast<const T*>(operands[2]) : nullptr;
    product.compute(call, first);
  };
  Gemm<T> first = sized.first(nullptr, nullptr, nullptr);
  first.mode = mode;
  const auto routine = std::make_shared<ir::Routine>(ir::Routine{"MatMul", run, first.cost() / 2});
  if (sized.is_single() && !sized.attrs.transposes_a)
    routine->by_rows = product_by_rows(first, is_packed);
  if (mode == GemmMode::overwrite && first.depth <= panel_depth) {
    routine->adding = product_routine(sized, GemmMode::add_at_end, is_packed);
  }
  return routine;
}

template <std::floating_point T>
void offer_packing(const SizedProduct<T>& sized, ir::Routine& routine) {
  // Past this, the copy would cost more memory than its speed is worth.
  constexpr std::int64_t most_elements = 1 << 24;
  const Gemm<T> first = sized.first(nullptr, nullptr, nullptr);
  const bool is_read_in_order =
      first.takes_dot_products() || (first.rows == 1 && !sized.attrs.transposes_b);
  if (sized.b.rank() != 2 || count_in(sized.b) > most_elements || is_read_in_order) return;
  const auto pack = [first](const KernelCall& /*call*/, const void* const* operands, void* out) {
    MatrixView<T> b = first.b;
    b.data = static_cast<const T*>(operands[0]);
    pack_matrix(b, first.depth, first.columns, static_cast<T*>(out));
  };
  routine.packer = std::make_shared<ir::Routine>(
      ir::Routine{"(packing)", pack, count_in(sized.b) / 4, /*works_in_place=*/false,
                  fmt::format("packing {} {}", sized.b, sized.attrs.transposes_b)});
  routine.packed_type = ir::Type::of(dtype_of<T>, packed_shape<T>(first.depth, first.columns));
  routine.with_packed = product_routine(sized, GemmMode::overwrite, true);
}

/// An operand as an array [batch..., rows, columns, depth], in which it is repeated along one axis.
Term spread(Term operand, const Shape& result, bool is_first, bool transposed) {
  const Shape& shape = operand.shape();
  StridedRegion region = StridedRegion::broadcast(batch_of(shape), batch_of(result));
  for (int axis = 0; axis < region.sizes.rank(); ++axis) {
    region.strides[axis] *= count_in(shape, shape.rank() - 2);
  }
  const bool is_depth_last = is_first != transposed;
  const std::int64_t row_length = shape[shape.rank() - 1];
  const std::int64_t stride = is_depth_last ? row_length : 1;
  region.add_axis(rows_of(result, false), is_first ? stride : 0);
  region.add_axis(columns_of(result, false), is_first ? 0 : stride);
  region.add_axis(columns_of(shape, !is_depth_last), is_depth_last ? 1 : row_length);
  return operand.view(region);
}

/// If an operand is the transpose of a matrix, this gives that matrix and flips `is_transposed`.
Term untransposed(Term operand, bool& is_transposed) {
  const ir::Instruction* const view = source_if(ir::Opcode::view, operand.value());
  if (view == nullptr || operand.rank() != 2 ||
      view->region.strides != Shape{1, operand.shape()[0]})
    return operand;
  is_transposed = !is_transposed;
  return operand.view({{operand.shape()[1], operand.shape()[0]}, {1, operand.shape()[1]}});
}

template <class T>
Term describe_large_product(Describer& op, MatMulAttrs attrs, const Shape& result) {
  Term a = op.input(0);
  Term b = op.input(1);
  // With one row or one column, the order of each sum would depend on the strides.
  if (result.rank() == 2 && result[0] > 1 && result[1] > 1) {
    a = untransposed(a, attrs.transposes_a);
    b = untransposed(b, attrs.transposes_b);
  }
  const SizedProduct<T> sized{attrs, a.shape(), b.shape(), result};
  const std::shared_ptr<ir::Routine> routine = product_routine(sized, GemmMode::overwrite, false);
  if constexpr (std::floating_point<T>) offer_packing(sized, *routine);
  return a.with(
      op.builder().routine(routine, {a.value(), b.value()}, ir::Type::of(a.dtype(), result)));
}

template <class T>
Term describe_product(Describer& op, const MatMulAttrs& attrs) {
  // Up to these sizes, a call and its copying would take a good part of the time.
  constexpr std::int64_t most_terms = 1 << 17;
  constexpr std::int64_t most_weights = 1 << 13;
  const Term a = op.input(0);
  const Term b = op.input(1);
  const Shape result = product_sizes(attrs, a.shape(), b.shape());
  if (a.size() == 0 || b.size() == 0) throw Declined();
  const SizedProduct<T> sized{attrs, a.shape(), b.shape(), result};
  const Gemm<T> first = sized.first(nullptr, nullptr, nullptr);
  if (multiply_sizes(count_in(result), first.depth) <= most_terms &&
      first.depth * first.columns <= most_weights) {
    const bool is_fused = std::floating_point<T> && fuses_multiply_add(instruction_set());
    return a.with(
        op.builder().reduce(is_fused ? ir::Primitive::multiply_add : ir::Primitive::add,
                            {spread(a, result, true, attrs.transposes_a).value(),
                             spread(b, result, false, attrs.transposes_b).value()},
                            first.takes_dot_products() ? ir::ways_for(first.depth, 1) : 1));
  }
  return describe_large_product<T>(op, attrs, result);
}

Kernel matmul_kernel(const Node& node, Batches batches) {
  const MatMulAttrs attrs = MatMulAttrs::of(node, batches);
  const DType dtype = node.output().dtype();
  if (!Multipliable::contains(dtype) || node.input(0).dtype() != dtype ||
      node.input(1).dtype() != dtype) {
    expect_type<Numbers>(dtype);
    return [=](KernelCall& call) {
      // The batched ops take the adjoint, where MatMul takes the transpose.
      const auto operand = [&](int index, bool is_transposed) {
        const Tensor x = cast_tensor(call, call.input(index), dtype);
        return is_transposed && batches != Batches::none ? conjugated(call, x) : x;
      };
      return multiply_any(call, attrs, operand(0, attrs.transposes_a),
                          operand(1, attrs.transposes_b));
    };
  }
  const auto multiply =
      dispatch<Multipliable>(dtype, []<class T>() { return &multiply_matrices<T>; });
  const auto describe =
      dispatch<Multipliable>(dtype, []<class T>() { return &describe_product<T>; });
  return described(
      [=](KernelCall& call) { return multiply(call, attrs, call.input(0), call.input(1)); },
      [=](Describer& op) { return describe(op, attrs); });
}

}  // namespace

Tensor batch_product(const KernelCall& call, const Tensor& a, bool transposes_a, const Tensor& b,
                     bool transposes_b) {
  return multiply_any(call, {Batches::broadcast, transposes_a, transposes_b}, a, b);
}

void add_matmul_ops(OpRegistry& ops) {
  const auto add = [&](OpDef op, Batches batches) {
    op.shape = [batches](const Node& node) { return product_shape(node, batches); };
    op.kernel = [batches](const Node& node) { return matmul_kernel(node, batches); };
    ops.add(std::move(op));
  };
  // The grad_ attrs are hints to other compilers, and change nothing.
  const Attrs plain = {
      {"transpose_a", false}, {"transpose_b", false}, {"grad_a", false}, {"grad_b", false}};
  const Attrs batch = {{"adj_x", false}, {"adj_y", false}, {"grad_x", false}, {"grad_y", false}};
  add({"MatMul", {"a: T", "b: T"}, {"product: T"}, plain}, Batches::none);
  const Attrs sparse = {{"transpose_a", false}, {"transpose_b", false}, {"a_is_sparse", false},
                        {"b_is_sparse", false}, {"Ta", DType::float32}, {"Tb", DType::float32}};
  add({"SparseMatMul", {"a: Ta", "b: Tb"}, {"product: float32"}, sparse}, Batches::none);
  add({"BatchMatMul", {"x: T", "y: T"}, {"output: T"}, batch}, Batches::equal);
  add({"BatchMatMulV2", {"x: T", "y: T"}, {"output: T"}, batch}, Batches::broadcast);
  add({"BatchMatMulV3", {"x: Ta", "y: Tb"}, {"output: Tout"}, batch}, Batches::broadcast);
}

}  // namespace sluice
