#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

namespace sluice {

/// The type of a tensor's elements. The numbers are those of graph files, and a graph may mention
/// one that has no name here; it then loads and saves, but no tensor of that type can be made.
enum class DType : std::uint8_t {
  unknown = 0,
  float32 = 1,
  float64 = 2,
  int32 = 3,
  uint8 = 4,
  int16 = 5,
  int8 = 6,
  string = 7,
  complex64 = 8,  ///< For Fourier transforms. <sluice/complex.h> gives it a C++ type.
  int64 = 9,
  boolean = 10,
  uint16 = 17,
  resource = 20,  ///< A handle to something that changes: a variable, TensorArray or stack.
  variant = 21,   ///< A list or an optional.
  uint32 = 22,
  uint64 = 23,
};

/// Gives "float32", "bool" and so on.
std::string to_string(DType dtype);

constexpr bool is_floating(DType dtype) {
  return dtype == DType::float32 || dtype == DType::float64;
}

/// The bytes in one number or bool; 0 for every other type.
constexpr std::size_t size_of(DType dtype) {
  switch (dtype) {
    case DType::boolean:
    case DType::int8:
    case DType::uint8:
      return 1;
    case DType::int16:
    case DType::uint16:
      return 2;
    case DType::float32:
    case DType::int32:
    case DType::uint32:
      return 4;
    case DType::complex64:
    case DType::float64:
    case DType::int64:
    case DType::uint64:
      return 8;
    default:
      return 0;
  }
}

/// Tells whether elements are numbers or bools, which can be copied as bytes.
constexpr bool is_plain(DType dtype) { return size_of(dtype) != 0; }

constexpr bool is_integer(DType dtype) {
  return is_plain(dtype) && !is_floating(dtype) && dtype != DType::boolean &&
         dtype != DType::complex64;
}

/// The DType of a C++ type; DType::unknown if it has none.
template <class T>
inline constexpr DType dtype_of = DType::unknown;
// clang-format off
template <> inline constexpr DType dtype_of<float> = DType::float32;
template <> inline constexpr DType dtype_of<double> = DType::float64;
template <> inline constexpr DType dtype_of<std::int8_t> = DType::int8;
template <> inline constexpr DType dtype_of<std::int16_t> = DType::int16;
template <> inline constexpr DType dtype_of<std::int32_t> = DType::int32;
template <> inline constexpr DType dtype_of<std::int64_t> = DType::int64;
template <> inline constexpr DType dtype_of<std::uint8_t> = DType::uint8;
template <> inline constexpr DType dtype_of<std::uint16_t> = DType::uint16;
template <> inline constexpr DType dtype_of<std::uint32_t> = DType::uint32;
template <> inline constexpr DType dtype_of<std::uint64_t> = DType::uint64;
template <> inline constexpr DType dtype_of<bool> = DType::boolean;
template <> inline constexpr DType dtype_of<std::string> = DType::string;
// clang-format on

/// A C++ type that tensors can hold.
template <class T>
concept Element = (dtype_of<T> != DType::unknown);

/// A number or a bool.
template <class T>
concept PlainElement = Element<T> && std::is_arithmetic_v<T>;

}  // namespace sluice
