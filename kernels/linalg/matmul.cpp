/// Products of matrices, and of batches of them.

#include <algorithm>

#include "core/ops/kernel_traits.h"
#include "core/support/ranges.h"
#include "kernels/math/cast.h"
#include "kernels/simd/gemm.h"
#include "kernels/support/arguments.h"
#include "kernels/support/broadcast.h"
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

template <class T>
MatrixView<T> first_matrix(const Tensor& tensor, bool transposed) {
  const MatrixView<T> view = {tensor.values<T>().data(), tensor.shape()[tensor.rank() - 1]};
  return transposed ? view.transposed() : view;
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

/// The product of the operands' first matrices, neither of which is empty.
template <class T>
Gemm<T> first_product(const MatMulAttrs& attrs, const Tensor& a, const Tensor& b,
                      const Tensor& packed, Tensor& result) {
  const std::int64_t columns = columns_of(b.shape(), attrs.transposes_b);
  return {.rows = rows_of(a.shape(), attrs.transposes_a),
          .depth = columns_of(a.shape(), attrs.transposes_a),
          .columns = columns,
          .a = first_matrix<T>(a, attrs.transposes_a),
          .b = first_matrix<T>(b, attrs.transposes_b),
          .out = static_cast<T*>(result.mutable_data()),
          .out_stride = columns,
          .packed_b = packed.has_value() ? static_cast<const T*>(packed.data()) : nullptr};
}

template <class T>
Tensor multiply_matrices(const KernelCall& call, const MatMulAttrs& attrs, const Tensor& a,
                         const Tensor& b, const Tensor& packed) {
  Tensor result = call.allocate(dtype_of<T>, product_sizes(attrs, a.shape(), b.shape()));
  if (a.size() == 0 || b.size() == 0) {
    std::ranges::fill(result.mutable_values<T>(), T{0});
    return result;
  }
  Gemm<T> product = first_product<T>(attrs, a, b, packed, result);
  if (a.rank() == 2 && b.rank() == 2) {
    product.compute(call);
  } else if (b.rank() == 2 && !attrs.transposes_a) {
    product.rows = a.size() / product.depth;  // A batch times one matrix is one tall product.
    product.compute(call);
  } else {
    multiply_batch(call, product, batch_of(a.shape()), batch_of(b.shape()),
                   batch_of(result.shape()));
  }
  return result;
}

template <class T>
Tensor pack_operand(const KernelCall& call, const MatMulAttrs& attrs, const Tensor& b) {
  // Past this, the copy would cost more memory than its speed is worth.
  constexpr std::int64_t most_elements = 1 << 24;
  if (b.rank() != 2 || b.size() == 0 || b.size() > most_elements) return {};
  const std::int64_t columns = columns_of(b.shape(), attrs.transposes_b);
  if (columns == 1) return {};  // That is read in order as it is.
  return packed_matrix(call, first_matrix<T>(b, attrs.transposes_b), b.size() / columns, columns);
}

template <class T>
bool add_product(const KernelCall& call, const MatMulAttrs& attrs, const Tensor& packed,
                 Tensor& total) {
  const Tensor& a = call.input(0);
  const Tensor& b = call.input(1);
  if (a.rank() != 2 || b.rank() != 2 || a.size() == 0 || b.size() == 0 ||
      columns_of(a.shape(), attrs.transposes_a) > panel_depth ||
      total.shape() != product_sizes(attrs, a.shape(), b.shape())) {
    return false;
  }
  Gemm<T> product = first_product<T>(attrs, a, b, packed, total);
  product.mode = GemmMode::add_at_end;
  product.compute(call);
  return true;
}

template <class T>
ProductForms forms_of_product(const MatMulAttrs& attrs) {
  return {.transposes = attrs.transposes_b,
          .pack = [attrs](const KernelCall& call,
                          const Tensor& b) { return pack_operand<T>(call, attrs, b); },
          .multiply =
              [attrs](const KernelCall& call, const Tensor& packed) {
                return multiply_matrices<T>(call, attrs, call.input(0), call.input(1), packed);
              },
          .add_to = [attrs](const KernelCall& call, const Tensor& packed,
                            Tensor& total) { return add_product<T>(call, attrs, packed, total); }};
}

Kernel matmul_kernel(const Node& node, Batches batches) {
  const MatMulAttrs attrs = MatMulAttrs::of(node, batches);
  const DType dtype = node.output().dtype();
  const auto multiply =
      dispatch<Multipliable>(dtype, []<class T>() { return &multiply_matrices<T>; });
  if (node.input(0).dtype() != dtype || node.input(1).dtype() != dtype) {
    return [=](KernelCall& call) {
      return multiply(call, attrs, cast_tensor(call, call.input(0), dtype),
                      cast_tensor(call, call.input(1), dtype), {});
    };
  }
  Kernel kernel = [=](KernelCall& call) {
    return multiply(call, attrs, call.input(0), call.input(1), {});
  };
  if (!is_floating(dtype)) return kernel;
  auto forms = dispatch<Floats>(dtype, [&]<class T>() { return forms_of_product<T>(attrs); });
  const PartialShape& result = node.output().shape();
  if (result.rank() == 2 && result[0] == 1 && !attrs.transposes_b) forms.pack = nullptr;
  return with_traits(std::move(kernel), {.product = forms});
}

}  // namespace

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
  add({"BatchMatMul", {"x: T", "y: T"}, {"output: T"}, batch}, Batches::equal);
  add({"BatchMatMulV2", {"x: T", "y: T"}, {"output: T"}, batch}, Batches::broadcast);
  add({"BatchMatMulV3", {"x: Ta", "y: Tb"}, {"output: Tout"}, batch}, Batches::broadcast);
}

}  // namespace sluice
