#pragma once

/// From a DType known at run time to a C++ type.

#include <cstdint>

#include <sluice/dtype.h>

namespace sluice {

template <class... Ts>
struct Types {
  static constexpr bool contains(DType dtype) { return ((dtype == dtype_of<Ts>) || ...); }
};

template <class... As, class... Bs>
Types<As..., Bs...> operator+(Types<As...>, Types<Bs...>);

using Floats = Types<float, double>;
using Indices = Types<std::int32_t, std::int64_t>;
using Integers = Types<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                       std::uint16_t, std::uint32_t, std::uint64_t>;
using Numbers = decltype(Floats{} + Integers{});
using PlainTypes = decltype(Numbers{} + Types<bool>{});

[[noreturn]] void reject_dtype(DType dtype);

template <class F, class T, class... Rest>
decltype(auto) dispatch_among(Types<T, Rest...> /*types*/, DType dtype, F& function) {
  if (dtype == dtype_of<T>) return function.template operator()<T>();
  if constexpr (sizeof...(Rest) == 0) {
    reject_dtype(dtype);
  } else {
    return dispatch_among(Types<Rest...>{}, dtype, function);
  }
}

/// Calls `[&]<class T>() {...}` with the C++ type of `dtype`. Throws Error if it is not in the
/// list.
template <class TypeList, class F>
decltype(auto) dispatch(DType dtype, F function) {
  return dispatch_among(TypeList{}, dtype, function);
}

}  // namespace sluice
