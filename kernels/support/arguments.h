#pragma once

/// What every family of ops needs: checked arguments, common shape rules, and a choice of type.

#include <cstdint>
#include <optional>
#include <string_view>

#include <sluice/registry.h>

#include "core/support/errors.h"
#include "core/values/dispatch.h"

namespace sluice {

/// Element `index` of an int32 or int64 tensor. The index must be in range.
std::int64_t integer_at(const Tensor& tensor, std::int64_t index);
/// The value of an int32 or int64 scalar. `what` names it in the Error for anything else.
std::int64_t read_integer(const Tensor& tensor, std::string_view what);
/// The elements of an int32 or int64 vector or scalar with at most one for each possible axis:
/// sizes, axes, strides. They are not checked, and may be negative.
Shape read_integers(const Tensor& tensor, std::string_view what);
/// An axis in [-rank, rank) as one in [0, rank). Throws Error for any other.
int checked_axis(std::int64_t axis, int rank);

/// Shape rules.
PartialShape scalar_shape(const Node& node);
PartialShape first_input_shape(const Node& node);
/// For shape rules: read_integers() of an input, if it is a constant.
std::optional<Shape> constant_integers(const Node& node, int input);

/// A kernel from `[]<class T>(KernelCall&) {...}`, with T chosen by a type attr when planning.
template <class TypeList, class F>
KernelMaker for_types(F compute, const char* attr = "T") {
  return [compute, attr](const Node& node) {
    return dispatch<TypeList>(node.attr<DType>(attr), [&]<class T>() -> Kernel {
      return [compute](KernelCall& call) { return compute.template operator()<T>(call); };
    });
  };
}

/// A kernel that calls one of two functions with (call, Settings(node, extra...)), by whether the
/// attr T is float32 or float64. The settings are read once, when planning.
template <class Settings, class F, class... Extra>
KernelMaker for_floats_with(F for_float32, F for_float64, Extra... extra) {
  return [=](const Node& node) -> Kernel {
    const DType dtype = node.attr<DType>("T");
    if (!is_floating(dtype)) reject_dtype(dtype);
    return
        [compute = dtype == DType::float32 ? for_float32 : for_float64,
         settings = Settings(node, extra...)](KernelCall& call) { return compute(call, settings); };
  };
}

}  // namespace sluice
