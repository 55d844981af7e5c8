#include "kernels/math/reductions.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "kernels/math/arithmetic.h"
#include "kernels/math/cast.h"
#include "kernels/support/element_functions.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

template <class F, class T, T (*identity)()>
void fold_elements(const void* elements, std::int64_t count, void* out) {
  const T* next = static_cast<const T*>(elements);
  T result = identity();
  if constexpr (CommonTypes::contains(dtype_of<T>)) {
    // The number of partial results is fixed, so that the order is the same on every machine.
    constexpr int lanes = 16;
    if (count >= lanes) {
      std::array<T, lanes> partial;
      partial.fill(result);
      for (; count >= lanes; count -= lanes, next += lanes) {
        simd_for(lanes, [&](std::int64_t i) { partial[i] = F{}(partial[i], next[i]); });
      }
      for (const T part : partial) result = F{}(result, part);
    }
  }
  for (std::int64_t i = 0; i < count; ++i) result = F{}(result, next[i]);
  *static_cast<T*>(out) = result;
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
Reduction reduction_by(F /*function*/, ElementwiseFamily combine) {
  return {combine(dtype_of<T>), to_word(identity()), fold_elements<F, T, identity>};
}

Reduction conjunction(DType /*dtype*/) {
  return reduction_by<bool, Identities<bool>::one>(both, elementwise<Bools>(both));
}

Reduction disjunction(DType /*dtype*/) {
  return reduction_by<bool, Identities<bool>::zero>(either, elementwise<Bools>(either));
}

/// Combines each block of neighbouring rows along the middle axis into one row, and updates `view`.
Tensor combine_blocks(const KernelCall& call, const Reduction& reduction, const Tensor& tensor,
                      AxisView& view) {
  const AxisView from = view;
  const std::int64_t block = std::min<std::int64_t>(from.length, from.inner == 1 ? 4096 : 256);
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
    if (from.inner == 1) return reduction.fold(rows, count, out);
    std::memcpy(out, rows, row_bytes);
    for (std::int64_t row = 1; row < count; ++row) {
      reduction.combine.run(out, rows + row * row_bytes, out, from.inner);
    }
  };
  for_each_index(call, view.outer * view.length, block * from.inner + scalar_call_cost,
                 combine_block);
  return result;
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

PartialShape reduction_shape(const Node& node) {
  const PartialShape& input = node.input(0).shape();
  const bool keep_dims = node.attr<bool>("keep_dims");
  if (input.rank() <= 0) return input;
  if (const std::optional<Shape> axes = constant_integers(node, 1)) {
    return reduced_sizes(input.sizes(), axis_set(*axes, input.rank()), keep_dims);
  }
  if (keep_dims) return PartialShape::of_rank(input.rank());
  return node.input(1).shape().rank() == 0 ? PartialShape::of_rank(input.rank() - 1)
                                           : PartialShape();
}

/// The kernel that calls reduce(call, input, axes), and keeps the axes if the node says so.
template <class F>
Kernel reduction_kernel(const Node& node, F reduce) {
  return [reduce, keep_dims = node.attr<bool>("keep_dims")](KernelCall& call) {
    const AxisSet axes = axis_set(read_integers(call.input(1), "the axes"), call.input(0).rank());
    if (!keep_dims) return reduce(call, call.take(0), axes);
    Shape shape = reduced_sizes(call.input(0).shape(), axes, true);
    return with_shape(reduce(call, call.take(0), axes), std::move(shape));
  };
}

KernelMaker reduction_maker(ReductionFamily family) {
  return [family](const Node& node) {
    return reduction_kernel(node, [reduction = family(node.input(0).dtype())](
                                      const KernelCall& call, Tensor input, const AxisSet& axes) {
      return reduction.over(call, std::move(input), axes);
    });
  };
}

/// Integers are summed in 64 bits, since their mean fits their type even if their sum does not.
Kernel mean_kernel(const Node& node) {
  const DType dtype = node.attr<DType>("T");
  const DType wide = is_integer(dtype) && dtype != DType::uint64 ? DType::int64 : dtype;
  return reduction_kernel(node, [=, sum = summation(wide), divide = division(wide)](
                                    const KernelCall& call, Tensor input, const AxisSet& axes) {
    const std::int64_t size = input.size();
    Tensor total = sum.over(call, cast_tensor(call, std::move(input), wide), axes);
    const std::int64_t count = size == 0 ? 0 : size / total.size();
    if (count > 0 || is_floating(dtype)) {
      total = divide.apply(call, std::move(total), cast_tensor(call, count, wide));
    }
    return cast_tensor(call, std::move(total), dtype);
  });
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
    while (view.length > 1) tensor = combine_blocks(call, *this, tensor, view);
    for (; first < last; ++first) sizes[first] = 1;
  }
  return with_shape(std::move(tensor), std::move(result_shape));
}

void Reduction::reset(void* out, std::int64_t count) const {
  dispatch<PlainTypes>(combine.result_type, [&]<class T>() {
    std::fill_n(static_cast<T*>(out), count, from_word<T>(identity));
  });
}

Reduction summation(DType dtype) {
  return dispatch<Reals>(
      dtype, []<class T>() { return reduction_by<T, Identities<T>::zero>(plus, addition); });
}

Reduction product_reduction(DType dtype) {
  return dispatch<Reals>(
      dtype, []<class T>() { return reduction_by<T, Identities<T>::one>(times, multiplication); });
}

Reduction maximum_reduction(DType dtype) {
  return dispatch<Reals>(dtype, []<class T>() {
    return reduction_by<T, Identities<T>::lowest>(greater_of, maximum_function);
  });
}

Reduction minimum_reduction(DType dtype) {
  return dispatch<Reals>(dtype, []<class T>() {
    return reduction_by<T, Identities<T>::highest>(lesser_of, minimum_function);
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
  add("All", "bool", reduction_maker(conjunction));
  add("Any", "bool", reduction_maker(disjunction));
  ops.add({.name = "L2Loss",
           .inputs = {"t: T"},
           .outputs = {"output: T"},
           .shape = scalar_shape,
           .kernel = l2_loss_kernel});
}

}  // namespace sluice
