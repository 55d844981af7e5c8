#pragma once

/// How a kernel gets its arguments: checked inputs, attrs that are read once, and the element type.

#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include <sluice/registry.h>

#include "core/ops/kernel_traits.h"
#include "core/support/errors.h"
#include "core/values/dispatch.h"
#include "kernels/support/results.h"
#include "kernels/support/scratch_memory.h"

namespace sluice {

// These throw Error for a tensor that is not as they say, and name it as `what`.

/// The value of an integer scalar. A count must not be negative.
std::int64_t read_integer(const Tensor& tensor, std::string_view what);
std::int64_t read_count(const Tensor& tensor, std::string_view what);
/// An integer tensor of any rank that has one element.
std::int64_t read_lone_integer(const Tensor& tensor, std::string_view what);
/// The elements of an integer vector or scalar, at most Shape::max_rank of them: axes,
/// strides and the like. Sizes must not be negative.
Shape read_integers(const Tensor& tensor, std::string_view what);
Shape read_sizes(const Tensor& tensor, std::string_view what);
void expect_rank(const Tensor& tensor, int rank, std::string_view what);
void expect_rank_at_least(const Tensor& tensor, int rank, std::string_view what);
/// A negative size stands for any.
void expect_shape(const Tensor& tensor, const Shape& shape, std::string_view what);
/// The value of a string scalar, and of a float scalar of any width.
const std::string& read_text(const Tensor& tensor, std::string_view what);
double read_real(const Tensor& tensor, std::string_view what);
/// An index, which must lie in [0, size).
std::int64_t checked_index(std::int64_t index, std::int64_t size, std::string_view what);

/// Where each row of a ragged tensor starts, and where the last ends. Throws Error unless they rise
/// from 0 to the number of values.
Positions read_row_splits(const KernelCall& call, const Tensor& splits, std::int64_t value_count);
/// The place of a string attr's value among the choices. Throws Error if it is not there.
int read_choice(const Node& node, std::string_view attr,
                std::initializer_list<std::string_view> choices);
/// An integer attr, which must lie in [least, most].
std::int64_t read_bounded(const Node& node, std::string_view attr, std::int64_t least,
                          std::int64_t most = INT32_MAX);

/// Throws Error unless two tensors have the same type and shape.
void expect_alike(const Tensor& a, const Tensor& b);
/// An axis in [-rank, rank) as one in [0, rank). Throws Error for any other.
int checked_axis(std::int64_t axis, int rank);

/// Element `index` of an integer tensor. The index must be in range.
std::int64_t integer_at(const Tensor& tensor, std::int64_t index);
/// All its elements.
Positions integers_in(const KernelCall& call, const Tensor& tensor);
/// Tells whether a tensor is the int32 vector [0, 1, 2, ...].
bool is_count(const Tensor& tensor);
/// Makes a vector of integers of any type. Throws Error if an integer does not fit.
Tensor integer_vector(const KernelCall& call, DType dtype, std::span<const std::int64_t> integers);

/// An integer input as an int64 scalar. Declines for any other rank.
Term read_index(Describer& op, int input);
/// As integer_vector() above, for a description.
Term integer_vector(Describer& op, DType dtype, const Shape& integers);
/// An int32 array in which each element is its own position along an axis.
Term positions_along(Describer& op, const Shape& shape, int axis);

// These make a kernel from a plain function. They read the node once, when a run is planned.

/// For with_attrs(). The first parameter serves only to deduce the types of the attrs.
template <auto compute, class Result, class Call, class... Values, class... Names>
auto bind_attrs(Result (*)(Call&, Values...), const Node& node, Names... names) {
  return [... values = node.attr<std::remove_cvref_t<Values>>(names)](Call& call) {
    return compute(call, values...);
  };
}

/// Calls compute(call, the values of the named attrs...).
template <auto compute, class... Names>
KernelMaker with_attrs(Names... names) {
  return [=](const Node& node) -> Kernel { return bind_attrs<compute>(compute, node, names...); };
}

/// Likewise, with the description describe(op, the same values...).
template <auto compute, auto describe, class... Names>
KernelMaker described_with_attrs(Names... names) {
  return [=](const Node& node) {
    return described(bind_attrs<compute>(compute, node, names...),
                     bind_attrs<describe>(describe, node, names...));
  };
}

/// Calls compute(call, Settings(node)).
template <class Settings, auto compute>
KernelMaker with_settings() {
  return [](const Node& node) -> Kernel {
    return [settings = Settings(node)](KernelCall& call) { return compute(call, settings); };
  };
}

/// Likewise, with the description describe(op, Settings(node)).
template <class Settings, auto compute, auto describe>
KernelMaker described_with_settings(bool updates_input = false) {
  return [=](const Node& node) {
    const auto description = [settings = Settings(node)](Describer& op) {
      return describe(op, settings);
    };
    return with_traits(with_settings<Settings, compute>()(node),
                       {.describe = description, .updates_input = updates_input});
  };
}

/// Picks a function by the attr T, which must be in the list: `[]<class T>() { return &f<T>; }`.
template <class TypeList, class F>
KernelMaker for_types(F pick) {
  return [pick](const Node& node) -> Kernel {
    return dispatch<TypeList>(node.attr<DType>("T"), pick);
  };
}

/// Picks a function likewise from the Floats, and calls it with (call, Settings(node, extra...)).
template <class Settings, class F, class... Extra>
KernelMaker for_floats_with(F pick, Extra... extra) {
  return [=](const Node& node) -> Kernel {
    const auto compute = dispatch<Floats>(node.attr<DType>("T"), pick);
    return [compute, settings = Settings(node, extra...)](KernelCall& call) {
      return compute(call, settings);
    };
  };
}

}  // namespace sluice
