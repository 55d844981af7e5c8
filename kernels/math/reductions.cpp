#include "kernels/math/reductions.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "core/ir/element_functions.h"
#include "kernels/math/arithmetic.h"
#include "kernels/math/cast.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// It is inlined so that the usual sizes are constants.
template <class F, class T>
[[gnu::always_inline]] inline void fold_in_ways(const T* rows, std::int64_t length, int inner,
                                                int ways, T* out) {
  std::array<T, ir::most_ways * ir::most_ways> partials;
  const int width = ways * inner;
  simd_for(width, [&](std::int64_t i) { partials[i] = rows[i]; });
  std::int64_t next = ways;
  for (; next + ways <= length; next += ways) {
    const T* const taken = rows + next * inner;
    simd_for(width, [&](std::int64_t i) { partials[i] = F{}(partials[i], taken[i]); });
  }
  const auto add_row = [&](int way, const T* row) {
    for (int i = 0; i < inner; ++i)
      partials[way * inner + i] = F{}(partials[way * inner + i], row[i]);
  };
  ir::reduce_in_order(
      ways, next, length, [&](int way, std::int64_t row) { add_row(way, rows + row * inner); },
      [&](int way, int other) { add_row(way, &partials[other * inner]); });
  std::copy_n(partials.data(), inner, out);
}

template <class F, class T>
void fold_matrix(const void* elements, std::int64_t length, int inner, void* out) {
  const T* const rows = static_cast<const T*>(elements);
  const int ways = ir::ways_for(length, inner);
  if constexpr (CommonTypes::contains(dtype_of<T>)) {
    if (inner == 1 && ways == ir::most_ways) {
      return fold_in_ways<F>(rows, length, 1, ir::most_ways, static_cast<T*>(out));
    }
  }
  fold_in_ways<F>(rows, length, inner, ways, static_cast<T*>(out));
}

template <class F, class T>
auto folder_of() {
  if constexpr (CommonTypes::contains(dtype_of<T>)) return vectorized<&fold_matrix<F, T>>();
  return &fold_matrix<F, T>;
}

/// What each reduction gives for no elements.
template <class T>
struct Identities {
  using Limits = std::numeric_limits<T>;
  static T zero() { return 0; }
  static T one() { return 1; }
  static T lowest() { return Limits::has_infinity ? negative(Limits::infinity()) : Limits::min(); }
  static T highest() { return Limits::has_infinity ? Limits::infinity() : Limits::max(); }
};

template <class T, T (*identity)(), class F>
Reduction reduction_by(F /*function*/, ElementwiseFamily combine, ir::Primitive primitive) {
  const auto reset = [](void* out, std::int64_t count) {
    simd_for(count, [results = static_cast<T*>(out)](std::int64_t i) { results[i] = identity(); });
  };
  return {combine(dtype_of<T>), reset, primitive, folder_of<F, T>()};
}

Reduction conjunction(DType /*dtype*/) {
  return reduction_by<bool, Identities<bool>::one>(both, elementwise<Bools>(both),
                                                   ir::Primitive::bit_and);
}

Reduction disjunction(DType /*dtype*/) {
  return reduction_by<bool, Identities<bool>::zero>(either, elementwise<Bools>(either),
                                                    ir::Primitive::bit_or);
}

/// How many rows are combined at a time, so that no partial result has over 256 terms.
std::int64_t block_length(const AxisView& view) {
  return std::min<std::int64_t>(view.length, 256 * ir::ways_for(view.length, view.inner));
}

/// Combines each block of neighbouring rows along the middle axis into one row, and updates `view`.
Tensor combine_blocks(const KernelCall& call, const Reduction& reduction, const Tensor& tensor,
                      AxisView& view) {
  const AxisView from = view;
  const std::int64_t block = block_length(from);
  view.length = divide_up(from.length, block);
  Tensor result = call.allocate(tensor.dtype(), {view.outer * view.length * view.inner});
  const std::size_t row_bytes = from.inner * size_of(tensor.dtype());
  const auto* source = static_cast<const std::byte*>(tensor.data());
  auto* target = static_cast<std::byte*>(result.mutable_data());

  const auto combine_block = [&](std::int64_t index) {
    const std::int64_t start = index % view.length * block;
    const std::int64_t count = std::min(block, from.length - start);
    const std::byte* rows = source + (index / view.length * from.length + start) * row_bytes;
    std::byte* out = target + index * row_bytes;
    if (from.inner < ir::most_ways) {
      return reduction.fold_rows(rows, count, static_cast<int>(from.inner), out);
    }
    std::memcpy(out, rows, row_bytes);
    for (std::int64_t row = 1; row < count; ++row) {
      reduction.combine.run(out, rows + row * row_bytes, out, from.inner);
    }
  };
  for_each_index(call, view.outer * view.length, block * from.inner + scalar_call_cost,
                 combine_block);
  return result;
}

/// Reduces short rows all at once, a column at a time, in the same order as it would each.
Tensor combine_columns(const KernelCall& call, const Reduction& reduction, const Tensor& tensor,
                       AxisView& view) {
  Tensor columns = reordered(call, tensor.reshaped({view.outer, view.length}), {1, 0});
  const std::size_t column_bytes = view.outer * size_of(tensor.dtype());
  auto* const first = static_cast<std::byte*>(columns.mutable_data());
  const auto add_column = [&](int way, std::int64_t other) {
    std::byte* const partial = first + way * column_bytes;
    reduction.combine.run(partial, first + other * column_bytes, partial, view.outer);
  };
  const int ways = ir::ways_for(view.length, 1);
  ir::reduce_in_order(ways, ways, std::exchange(view.length, 1), add_column, add_column);
  return read_region(call, columns, StridedRegion::whole({view.outer}), {view.outer});
}

/// As combine_blocks(), for a description. The axis stays, with an element for each block.
Term combine_blocks(Term array, int axis, ir::Primitive primitive) {
  const AxisView view = AxisView::of(array.shape(), axis, axis + 1);
  const std::int64_t block = block_length(view);
  const auto blocks = [&](std::int64_t first, std::int64_t count, std::int64_t length) {
    StridedRegion region = StridedRegion::whole(array.shape());
    const std::int64_t stride = region.strides[axis];
    region.narrow(axis, first * block, count, block);
    region.add_axis(length, stride);
    return array.view(region).reduced(primitive, ir::ways_for(length, view.inner));
  };
  const std::int64_t whole = view.length / block;
  if (view.length % block == 0) return blocks(0, whole, block);
  Shape shape = array.shape();
  shape[axis] = whole + 1;
  StridedRegion front = StridedRegion::whole(shape);
  StridedRegion back = front;
  front.narrow(axis, 0, whole);
  back.narrow(axis, whole, 1);
  const Term result = array.with(array.builder().undefined(ir::Type::of(array.dtype(), shape)));
  return result.updated(front, blocks(0, whole, block))
      .updated(back, blocks(whole, 1, view.length % block));
}

AxisSet axis_set(const Shape& axes, int rank) {
  AxisSet set;
  for (const std::int64_t axis : axes) set.set(checked_axis(axis, rank));
  return set;
}

Shape reduced_sizes(const Shape& shape, const AxisSet& axes, bool keep_dims) {
  Shape result;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!axes[axis] || keep_dims) result.push_back(axes[axis] ? 1 : shape[axis]);
  }
  return result;
}

/// Tells whether the axes are range(rank(x)), as they are in a loop whose shapes were not known
/// yet.
bool reduces_every_axis(const Node& node) {
  const Node& range = node.input(1).node();
  return range.op() == "Range" && constant_integer(range, 0) == 0 &&
         constant_integer(range, 2) == 1 && range.input(1).node().op() == "Rank" &&
         range.input(1).node().input(0) == node.input(0);
}

PartialShape reduction_shape(const Node& node) {
  const PartialShape& input = node.input(0).shape();
  const bool keep_dims = node.attr<bool>("keep_dims");
  if (!keep_dims && reduces_every_axis(node)) return Shape{};
  if (input.rank() <= 0) return input;
  if (const std::optional<Shape> axes = constant_integers(node, 1)) {
    return reduced_sizes(input.sizes(), axis_set(*axes, input.rank()), keep_dims);
  }
  if (keep_dims) return PartialShape::of_rank(input.rank());
  return node.input(1).shape().rank() == 0 ? PartialShape::of_rank(input.rank() - 1)
                                           : PartialShape();
}

/// The kernel that calls reduce(call, input, axes), and keeps the axes if the node says so. Its
/// description calls describe(input, axes).
template <class F, class G>
Kernel reduction_kernel(const Node& node, F reduce, G describe) {
  const bool keep_dims = node.attr<bool>("keep_dims");
  const auto compute = [reduce, keep_dims](KernelCall& call) {
    const AxisSet axes = axis_set(read_integers(call.input(1), "the axes"), call.input(0).rank());
    if (!keep_dims) return reduce(call, call.take(0), axes);
    Shape shape = reduced_sizes(call.input(0).shape(), axes, true);
    return with_shape(reduce(call, call.take(0), axes), std::move(shape));
  };
  return described(compute, [describe, keep_dims](Describer& op) {
    const Term input = op.input(0);
    const AxisSet axes = axis_set(read_integers(op.known_input(1), "the axes"), input.rank());
    return describe(input, axes).reshaped(reduced_sizes(input.shape(), axes, keep_dims));
  });
}

KernelMaker reduction_maker(ReductionFamily family) {
  return [family](const Node& node) {
    const Reduction reduction = family(node.input(0).dtype());
    const auto reduce = [reduction](const KernelCall& call, Tensor input, const AxisSet& axes) {
      return reduction.over(call, std::move(input), axes);
    };
    return reduction_kernel(node, reduce, [reduction](Term input, const AxisSet& axes) {
      return reduction.over(input, axes);
    });
  };
}

/// Integers are summed in 64 bits, since their mean fits their type even if their sum does not.
Kernel mean_kernel(const Node& node) {
  const DType dtype = node.attr<DType>("T");
  const DType wide = is_integer(dtype) && dtype != DType::uint64 ? DType::int64 : dtype;
  const Reduction sum = summation(wide);
  const auto reduce = [=, divide = division(wide)](const KernelCall& call, Tensor input,
                                                   const AxisSet& axes) {
    const std::int64_t size = input.size();
    Tensor total = sum.over(call, cast_tensor(call, std::move(input), wide), axes);
    const std::int64_t count = size == 0 ? 0 : size / total.size();
    if (count > 0 || is_inexact(dtype)) {
      total = divide.apply(call, std::move(total), cast_tensor(call, count, wide));
    }
    return cast_tensor(call, std::move(total), dtype);
  };
  return reduction_kernel(node, reduce, [sum](Term input, const AxisSet& axes) {
    if (!is_floating(input.dtype())) throw Declined();
    const Term total = sum.over(input, axes);
    return total / (input.size() / total.size());
  });
}

Kernel euclidean_norm_kernel(const Node& node) {
  const DType dtype = node.attr<DType>("T");
  const DType wide = is_integer(dtype) ? DType::float64 : dtype;
  const auto reduce = [=](const KernelCall& call, Tensor input, const AxisSet& axes) {
    const Tensor x = cast_tensor(call, std::move(input), wide);
    Tensor squares = multiplication(wide).apply(call, x, conjugated(call, x));
    Tensor sums = summation(wide).over(call, std::move(squares), axes);
    return cast_tensor(call, square_root(wide).apply(call, std::move(sums)), dtype);
  };
  return reduction_kernel(
      node, reduce, [](Term /*input*/, const AxisSet& /*axes*/) -> Term { throw Declined(); });
}

Kernel l2_loss_kernel(const Node& node) {
  const DType dtype = expect_type<Floats>(node.attr<DType>("T"));
  return [sum = summation(dtype), multiply = multiplication(dtype),
          half = Tensor(0.5).converted(dtype)](KernelCall& call) {
    Tensor squares = multiply.apply(call, call.input(0), call.input(0));
    return multiply.apply(call, sum.over(call, std::move(squares), AxisSet().set()), half);
  };
}

}  // namespace

AxisView AxisView::of(const Shape& shape, int first, int last) {
  return {count_in(shape, 0, first), count_in(shape, first, last), count_in(shape, last)};
}

Tensor Reduction::over(const KernelCall& call, Tensor tensor, const AxisSet& axes) const {
  Shape sizes = tensor.shape();
  Shape result_shape = reduced_sizes(sizes, axes, false);
  if (tensor.size() == 0) {
    Tensor result = call.allocate(tensor.dtype(), std::move(result_shape));
    reset(result.mutable_data(), result.size());
    return result;
  }
  for (int first = 0; first < sizes.rank(); ++first) {
    if (!axes[first]) continue;
    int last = first + 1;
    while (last < sizes.rank() && axes[last]) ++last;
    AxisView view = AxisView::of(sizes, first, last);
    while (view.length > 1) {
      tensor = view.has_short_rows() ? combine_columns(call, *this, tensor, view)
                                     : combine_blocks(call, *this, tensor, view);
    }
    for (; first < last; ++first) sizes[first] = 1;
  }
  return with_shape(std::move(tensor), std::move(result_shape));
}

Term Reduction::over(Term array, const AxisSet& axes) const {
  if (array.size() == 0) throw Declined();
  const Shape result_shape = reduced_sizes(array.shape(), axes, false);
  for (int first = 0; first < array.rank(); ++first) {
    if (!axes[first]) continue;
    Shape sizes = array.shape();
    const int axis = first;
    for (; first + 1 < array.rank() && axes[first + 1]; ++first) {
      sizes[axis] *= std::exchange(sizes[first + 1], 1);
    }
    array = array.reshaped(sizes);
    while (array.shape()[axis] > 1) array = combine_blocks(array, axis, primitive);
  }
  return array.reshaped(result_shape);
}

Term reduce_axis(Term array, int axis, ir::Primitive primitive) {
  const StridedRegion whole = StridedRegion::whole(array.shape());
  StridedRegion region{without_axis(whole.sizes, axis), without_axis(whole.strides, axis)};
  region.add_axis(whole.sizes[axis], whole.strides[axis]);
  return array.view(region).reduced(primitive,
                                    ir::ways_for(whole.sizes[axis], whole.strides[axis]));
}

Reduction summation(DType dtype) {
  return dispatch<Numbers>(dtype, []<class T>() {
    return reduction_by<T, Identities<T>::zero>(plus, addition, ir::Primitive::add);
  });
}

Reduction product_reduction(DType dtype) {
  return dispatch<Numbers>(dtype, []<class T>() {
    return reduction_by<T, Identities<T>::one>(times, multiplication, ir::Primitive::multiply);
  });
}

Reduction maximum_reduction(DType dtype) {
  return dispatch<Reals>(dtype, []<class T>() {
    return reduction_by<T, Identities<T>::lowest>(greater_of, maximum_function,
                                                  ir::Primitive::maximum);
  });
}

Reduction minimum_reduction(DType dtype) {
  return dispatch<Reals>(dtype, []<class T>() {
    return reduction_by<T, Identities<T>::highest>(lesser_of, minimum_function,
                                                   ir::Primitive::minimum);
  });
}

void add_reduction_ops(OpRegistry& ops) {
  const auto add = [&](const char* name, const std::string& type, KernelMaker kernel) {
    ops.add({.name = name,
             .inputs = {"input: " + type, "reduction_indices: Tidx"},
             .outputs = {"output: " + type},
             .defaults = {{"keep_dims", false}, {"Tidx", DType::int32}},
             .shape = reduction_shape,
             .kernel = std::move(kernel)});
  };
  add("Sum", "T", reduction_maker(summation));
  add("Prod", "T", reduction_maker(product_reduction));
  add("Max", "T", reduction_maker(maximum_reduction));
  add("Min", "T", reduction_maker(minimum_reduction));
  add("Mean", "T", mean_kernel);
  add("EuclideanNorm", "T", euclidean_norm_kernel);
  add("All", "bool", reduction_maker(conjunction));
  add("Any", "bool", reduction_maker(disjunction));
  ops.add({.name = "L2Loss",
           .inputs = {"t: T"},
           .outputs = {"output: T"},
           .shape = scalar_shape,
           .kernel = l2_loss_kernel});
}

}  // namespace sluice
