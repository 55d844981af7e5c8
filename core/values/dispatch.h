#pragma once

/// Lists of element types, drawn from the table in <sluice/dtype.h>, and dispatch from a DType that
/// is known at run time to its C++ type. A kernel says which types it takes by naming a list.

#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include <sluice/complex.h>
#include <sluice/dtype.h>

#include "core/values/half.h"

namespace sluice {

using detail::TypeKind;

template <class... Ts>
struct Types {
  static constexpr bool contains([[maybe_unused]] DType dtype) {
    return ((dtype == dtype_of<Ts>) || ...);
  }
};

// These three functions only compute types, and so have no bodies.
template <class... As, class... Bs>
Types<As..., Bs...> operator+(Types<As...>, Types<Bs...>);
template <TypeKind kind, class... Ts>
auto types_of_kind(const detail::TypeTable<Ts...>&) -> decltype((
    std::conditional_t<detail::info_of(dtype_of<Ts>).kind == kind, Types<Ts>, Types<>>{} + ...));
template <class... Ts>
Types<std::complex<Ts>...> as_std_complex(Types<detail::ComplexOf<Ts>...>);

template <class... Lists>
using Union = decltype((Lists{} + ...));
template <TypeKind kind>
using TypesOfKind = decltype(types_of_kind<kind>(detail::type_table));

using NoTypes = Types<>;
using Bools = Types<bool>;
using Indices = Types<std::int32_t, std::int64_t>;
using Integers = TypesOfKind<TypeKind::integer>;
/// The floats that kernels compute with. The Halves are widened to float32 first.
using Floats = Types<float, double>;
using Halves = Types<Float16, BFloat16>;
using Complexes = decltype(as_std_complex(TypesOfKind<TypeKind::complex>{}));
using Inexacts = Union<Floats, Complexes>;
using Reals = Union<Floats, Integers>;
using Numbers = Union<Reals, Complexes>;
/// The types that a C++ cast converts between.
using PlainTypes = Union<Reals, Bools>;

template <class T>
concept ComplexNumber = is_complex(dtype_of<T>);

template <class T>
T real_part_of(T);
template <class T>
T real_part_of(std::complex<T>);
/// The type of a complex number's parts; any other type is its own.
template <class T>
using RealOf = decltype(real_part_of(T{}));

constexpr DType real_type_of(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::complex64 ? DType::float32 : DType::float64;
}

/// Tells whether a type is a float or complex, and so carries a gradient.
constexpr bool is_inexact(DType dtype) { return is_floating(dtype) || is_complex(dtype); }

/// The inverse of to_string(DType).
std::optional<DType> dtype_named(std::string_view name);

/// Throws the Error for a type that an op or a function does not take.
[[noreturn]] void reject_dtype(DType dtype);

/// Returns the type if it is in the list, and otherwise throws Error.
template <class TypeList>
DType expect_type(DType dtype) {
  if (!TypeList::contains(dtype)) reject_dtype(dtype);
  return dtype;
}

template <class F, class T, class... Rest>
decltype(auto) dispatch_among(Types<T, Rest...> /*types*/, DType dtype, F& function) {
  if (dtype == dtype_of<T>) return function.template operator()<T>();
  if constexpr (sizeof...(Rest) == 0) {
    reject_dtype(dtype);
  } else {
    return dispatch_among(Types<Rest...>{}, dtype, function);
  }
}

/// Calls `[&]<class T>() {...}` with the C++ type of `dtype`. Throws Error unless it is listed.
template <class TypeList, class F>
decltype(auto) dispatch(DType dtype, F function) {
  return dispatch_among(TypeList{}, dtype, function);
}

}  // namespace sluice
