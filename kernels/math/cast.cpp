#include "kernels/math/cast.h"

#include <bit>
#include <cmath>
#include <limits>
#include <string>

#include "core/ir/element_functions.h"
#include "kernels/support/elementwise.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// Drops the digits that a float has no room for, where a plain cast rounds to the nearest.
constexpr auto truncated_to_float = [](double x) {
  constexpr int dropped = std::numeric_limits<double>::digits - std::numeric_limits<float>::digits;
  const auto kept = std::bit_cast<double>(std::bit_cast<std::uint64_t>(x) >> dropped << dropped);
  return static_cast<float>(std::isnan(x) ? x : kept);
};

/// As CastTo.
template <class To>
constexpr auto cast_formula = [](Term x) {
  if constexpr (Indices::contains(dtype_of<To>)) {
    if (is_floating(x.dtype())) {
      using Limits = std::numeric_limits<To>;
      const Term lowest = x.number(Limits::min());
      const Term below = choose(isnan(x), 0, x.constant(Limits::min()));
      return choose(x >= -lowest, Limits::max(), choose(x > lowest, x.to(dtype_of<To>), below));
    }
  }
  return x.to(dtype_of<To>);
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
    return elementwise<PlainTypes, Vectorized>(with_formula(CastTo<To>{}, cast_formula<To>))(from);
  });
}

Kernel cast_kernel(const Node& node) {
  const DType from = node.attr<DType>("SrcT");
  const DType to = node.attr<DType>("DstT");
  if (from == to) {
    return with_traits([](KernelCall& call) { return call.take(0); },
                       {[](Describer& op) { op.forward(0, 0); },
                        is_plain(to) ? cast_function(from, to).scalar : nullptr});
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
  const ir::ScalarFunction is_nonzero =
      dtype == DType::string ? nullptr : cast_function(dtype, DType::boolean).scalar;
  const auto compute = [is_nonzero](KernelCall& call) -> Tensor {
    const Tensor& input = call.input(0);
    if (input.rank() > 0) return input.size() > 0;
    if (is_nonzero == nullptr) return !input.values<std::string>()[0].empty();
    return from_word<bool>(is_nonzero(TensorAccess::word(input), 0));
  };
  const auto describe = [](Describer& op) {
    const Term input = op.input(0);
    return input.rank() > 0 ? op.constant(input.size() > 0) : input.to(DType::boolean);
  };
  return with_traits(compute, {describe, is_nonzero});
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
