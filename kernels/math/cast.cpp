#include "kernels/math/cast.h"

#include <bit>
#include <cmath>
#include <limits>
#include <string>

#include "kernels/support/elementwise.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

template <class To>
struct CastTo {
  template <class From>
  To operator()(From x) const {
    if constexpr (std::is_floating_point_v<From> && is_integer(dtype_of<To>)) {
      using Limits = std::numeric_limits<To>;
      // Both bounds are powers of two or zero, so every float type holds them exactly.
      constexpr auto lowest = static_cast<From>(Limits::min());
      constexpr From past_highest = 2 * static_cast<From>(To{1} << (Limits::digits - 1));
      if (x >= past_highest) return Limits::max();
      if (x > lowest) return static_cast<To>(x);
      return std::isnan(x) ? To{0} : Limits::min();
    } else if constexpr (is_complex(dtype_of<From>) && !is_complex(dtype_of<To>)) {
      return static_cast<To>(x.real());
    } else if constexpr (is_complex(dtype_of<To>) && !is_complex(dtype_of<From>)) {
      return static_cast<typename To::value_type>(x);
    } else {
      return static_cast<To>(x);
    }
  }
};

/// Drops the digits that a float has no room for, where a plain cast rounds to the nearest.
constexpr auto truncated_to_float = [](double x) {
  constexpr int dropped = std::numeric_limits<double>::digits - std::numeric_limits<float>::digits;
  const auto kept = std::bit_cast<double>(std::bit_cast<std::uint64_t>(x) >> dropped << dropped);
  return static_cast<float>(std::isnan(x) ? x : kept);
};

Elementwise cast_function(DType from, DType to) {
  if (Complexes::contains(from) || Complexes::contains(to)) {
    using Inexact = Union<Floats, Complexes>;
    return dispatch<Inexact>(
        to, [&]<class To>() { return elementwise<Inexact, NoTypes>(CastTo<To>{})(from); });
  }
  return dispatch<PlainTypes>(to, [&]<class To>() {
    using Sources = Union<CommonTypes, Types<std::uint8_t>>;
    using Vectorized = std::conditional_t<CommonTypes::contains(dtype_of<To>), Sources, NoTypes>;
    return elementwise<PlainTypes, Vectorized>(CastTo<To>{})(from);
  });
}

Kernel cast_kernel(const Node& node) {
  const DType from = node.attr<DType>("SrcT");
  const DType to = node.attr<DType>("DstT");
  if (from == to) {
    return with_traits([](KernelCall& call) { return call.take(0); },
                       {.scalar = is_plain(to) ? cast_function(from, to).scalar : ScalarKernel()});
  }
  if (node.attr<bool>("Truncate") && from == DType::float64 && to == DType::float32) {
    return elementwise_kernel(elementwise<Types<double>, NoTypes>(truncated_to_float)(from));
  }
  return elementwise_kernel(cast_function(from, to));
}

/// The truth of a condition: a scalar is true unless it is zero or an empty string, and any other
/// tensor unless it is empty.
Kernel to_bool_kernel(const Node& node) {
  const DType dtype = node.attr<DType>("T");
  const ScalarKernel is_nonzero =
      dtype == DType::string ? ScalarKernel() : cast_function(dtype, DType::boolean).scalar;
  const auto compute = [is_nonzero](KernelCall& call) -> Tensor {
    const Tensor& input = call.input(0);
    if (input.rank() > 0) return input.size() > 0;
    if (!is_nonzero) return !input.values<std::string>()[0].empty();
    return from_word<bool>(is_nonzero.compute(TensorAccess::word(input), 0));
  };
  return with_traits(compute, {.scalar = is_nonzero});
}

}  // namespace

Tensor cast_tensor(const KernelCall& call, Tensor tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  const Elementwise cast = cast_function(tensor.dtype(), dtype);
  return cast.apply(call, std::move(tensor));
}

void add_cast_ops(OpRegistry& ops) {
  ops.add({.name = "Cast",
           .inputs = {"x: SrcT"},
           .outputs = {"y: DstT"},
           .defaults = {{"Truncate", false}},
           .shape = same_shape_as<0>,
           .kernel = cast_kernel});
  ops.add({.name = "ToBool",
           .inputs = {"input: T"},
           .outputs = {"output: bool"},
           .shape = scalar_shape,
           .kernel = to_bool_kernel});
}

}  // namespace sluice
