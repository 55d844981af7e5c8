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

/// The type by way of which a cast goes, or `to` if it is direct. Halves convert only to and from
/// float32, and complex numbers only to and from the Inexacts.
DType next_type(DType from, DType to) {
  if (Halves::contains(from)) return DType::float32;
  if (is_complex(from) && !Inexacts::contains(to)) return real_type_of(from);
  if (Halves::contains(to)) return from == DType::float32 ? to : DType::float32;
  return is_complex(to) && !Inexacts::contains(from) ? real_type_of(to) : to;
}

/// For a cast that is direct.
Elementwise cast_function(DType from, DType to) {
  if (Halves::contains(from)) return elementwise<Halves, Halves>(CastTo<float>{})(from);
  if (Halves::contains(to)) {
    return dispatch<Halves>(
        to, [&]<class To>() { return elementwise<Types<float>>(CastTo<To>{})(from); });
  }
  if (is_complex(from) || is_complex(to)) {
    return dispatch<Inexacts>(
        to, [&]<class To>() { return elementwise<Inexacts, NoTypes>(CastTo<To>{})(from); });
  }
  return dispatch<PlainTypes>(to, [&]<class To>() {
    using Sources = Union<CommonTypes, Types<std::uint8_t>>;
    using Vectorized = std::conditional_t<CommonTypes::contains(dtype_of<To>), Sources, NoTypes>;
    return elementwise<PlainTypes, Vectorized>(with_formula(CastTo<To>{}, cast_formula<To>))(from);
  });
}

int digits_of(DType dtype) {
  if (Halves::contains(dtype)) return dtype == DType::float16 ? 11 : 8;
  return dispatch<Floats>(dtype, []<class T>() { return std::numeric_limits<T>::digits; });
}

/// Drops the digits that a narrower float has no room for, where a plain cast rounds.
Tensor truncated_cast(const KernelCall& call, const Tensor& input, DType to) {
  const int dropped = std::numeric_limits<double>::digits - digits_of(to);
  Tensor wide = cast_tensor(call, input, DType::float64);
  for (double& x : wide.mutable_values<double>()) {
    if (!std::isnan(x))
      x = std::bit_cast<double>(std::bit_cast<std::uint64_t>(x) >> dropped << dropped);
  }
  return cast_tensor(call, std::move(wide), to);
}

Kernel cast_kernel(const Node& node) {
  const DType from = node.attr<DType>("SrcT");
  const DType to = node.attr<DType>("DstT");
  if (from == to) {
    return with_traits([](KernelCall& call) { return call.take(0); },
                       {[](Describer& op) { op.forward(0, 0); },
                        PlainTypes::contains(to) ? cast_function(from, to).scalar : nullptr});
  }
  if (node.attr<bool>("Truncate") && is_floating(from) && is_floating(to) &&
      size_of(to) < size_of(from)) {
    return [to](KernelCall& call) { return truncated_cast(call, call.input(0), to); };
  }
  if (next_type(from, to) == to) return elementwise_kernel(cast_function(from, to));
  return [to](KernelCall& call) { return cast_tensor(call, call.take(0), to); };
}

/// The truth of a condition: a scalar is true unless it is zero or an empty string, and any other
/// tensor unless it is empty.
Kernel to_bool_kernel(const Node& node) {
  const DType dtype = node.attr<DType>("T");
  const auto compute = [](KernelCall& call) -> Tensor {
    const Tensor& input = call.input(0);
    if (input.rank() > 0) return input.size() > 0;
    if (input.dtype() == DType::string) return !input.item<std::string>().empty();
    return dispatch<Union<PlainTypes, Halves, Complexes>>(
        input.dtype(), [&]<class T>() { return input.item<T>() != T{}; });
  };
  const auto describe = [](Describer& op) {
    const Term input = op.input(0);
    return input.rank() > 0 ? op.constant(input.size() > 0) : input.to(DType::boolean);
  };
  return with_traits(
      compute, {describe, PlainTypes::contains(dtype) ? cast_function(dtype, DType::boolean).scalar
                                                      : nullptr});
}

}  // namespace

Tensor cast_tensor(const KernelCall& call, Tensor tensor, DType dtype) {
  while (tensor.dtype() != dtype) {
    const Elementwise cast = cast_function(tensor.dtype(), next_type(tensor.dtype(), dtype));
    tensor = cast.apply(call, std::move(tensor));
  }
  return tensor;
}

Tensor widest_of_kind(const KernelCall& call, const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  if (is_floating(dtype)) return cast_tensor(call, tensor, DType::float64);
  const bool fits_int64 = PlainTypes::contains(dtype) && dtype != DType::uint64;
  return fits_int64 ? cast_tensor(call, tensor, DType::int64) : tensor;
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
