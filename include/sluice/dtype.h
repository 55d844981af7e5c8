#pragma once

#include <array>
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
  complex64 = 8,  ///< <sluice/complex.h> gives C++ types to this and to complex128.
  int64 = 9,
  boolean = 10,
  qint8 = 11,  ///< The quantised types are integers that only Dequantize computes with.
  quint8 = 12,
  qint32 = 13,
  bfloat16 = 14,  ///< Has no C++ type: use Tensor::converted().
  qint16 = 15,
  quint16 = 16,
  uint16 = 17,
  complex128 = 18,
  float16 = 19,   ///< As bfloat16.
  resource = 20,  ///< A handle to something that changes: a variable, a table and so on.
  variant = 21,   ///< A list, an optional or a ragged tensor.
  uint32 = 22,
  uint64 = 23,
};

namespace detail {

enum class TypeKind : std::uint8_t {
  other,
  boolean,
  integer,
  floating,
  complex,
  quantized,
  string,
  object
};

struct TypeInfo {
  DType dtype = DType::unknown;
  const char* name = nullptr;
  TypeKind kind = TypeKind::other;
  const char* npy = nullptr;  ///< NumPy's code for it, without the byte order.
  std::size_t bytes = 0;      ///< As size_of(). The table works it out.
};

/// A row of the table. T is the C++ type of an element, or void if there is none.
template <class T>
struct TypeRow {
  TypeInfo info;
};

/// Stands for std::complex<T> in the table, since <complex> is slow to compile.
template <class T>
struct ComplexOf {
  T real, imag;
};

/// Likewise for a float of 16 bits, and for a quantised integer.
template <int exponent_bits>
struct HalfOf {
  std::uint16_t bits;
};
template <class T>
struct QuantizedOf {
  T bits;
};

template <class... Ts>
struct TypeTable {
  constexpr explicit TypeTable(TypeRow<Ts>... rows) : dtypes{rows.info.dtype...} {
    (add(rows), ...);
  }

  template <class T>
  constexpr void add(TypeRow<T> row) {
    if constexpr (std::is_trivially_copyable_v<T>) row.info.bytes = sizeof(T);
    by_number[static_cast<std::size_t>(row.info.dtype)] = row.info;
  }

  /// The DType of the first row whose element type is T.
  template <class T>
  constexpr DType find() const {
    constexpr std::array matches = {std::is_same_v<T, Ts>...};
    for (std::size_t row = 0; row < matches.size(); ++row) {
      if (matches[row]) return dtypes[row];
    }
    return DType::unknown;
  }

  std::array<DType, sizeof...(Ts)> dtypes;
  std::array<TypeInfo, 256> by_number = {};
};

/// What each type is. The functions below, the lists of types that kernels take, and the names in
/// listings and .npy files all follow from this table.
inline constexpr TypeTable type_table(
    TypeRow<void>{{DType::unknown, "unknown"}},
    TypeRow<float>{{DType::float32, "float32", TypeKind::floating, "f4"}},
    TypeRow<double>{{DType::float64, "float64", TypeKind::floating, "f8"}},
    TypeRow<HalfOf<5>>{{DType::float16, "float16", TypeKind::floating, "f2"}},
    TypeRow<HalfOf<8>>{{DType::bfloat16, "bfloat16", TypeKind::floating}},
    TypeRow<ComplexOf<float>>{{DType::complex64, "complex64", TypeKind::complex, "c8"}},
    TypeRow<ComplexOf<double>>{{DType::complex128, "complex128", TypeKind::complex, "c16"}},
    TypeRow<std::int8_t>{{DType::int8, "int8", TypeKind::integer, "i1"}},
    TypeRow<std::int16_t>{{DType::int16, "int16", TypeKind::integer, "i2"}},
    TypeRow<std::int32_t>{{DType::int32, "int32", TypeKind::integer, "i4"}},
    TypeRow<std::int64_t>{{DType::int64, "int64", TypeKind::integer, "i8"}},
    TypeRow<std::uint8_t>{{DType::uint8, "uint8", TypeKind::integer, "u1"}},
    TypeRow<std::uint16_t>{{DType::uint16, "uint16", TypeKind::integer, "u2"}},
    TypeRow<std::uint32_t>{{DType::uint32, "uint32", TypeKind::integer, "u4"}},
    TypeRow<std::uint64_t>{{DType::uint64, "uint64", TypeKind::integer, "u8"}},
    TypeRow<bool>{{DType::boolean, "bool", TypeKind::boolean, "b1"}},
    TypeRow<std::string>{{DType::string, "string", TypeKind::string}},
    TypeRow<void>{{DType::resource, "resource", TypeKind::object}},
    TypeRow<void>{{DType::variant, "variant", TypeKind::object}},
    TypeRow<QuantizedOf<std::int8_t>>{{DType::qint8, "qint8", TypeKind::quantized}},
    TypeRow<QuantizedOf<std::uint8_t>>{{DType::quint8, "quint8", TypeKind::quantized}},
    TypeRow<QuantizedOf<std::int16_t>>{{DType::qint16, "qint16", TypeKind::quantized}},
    TypeRow<QuantizedOf<std::uint16_t>>{{DType::quint16, "quint16", TypeKind::quantized}},
    TypeRow<QuantizedOf<std::int32_t>>{{DType::qint32, "qint32", TypeKind::quantized}});

constexpr const TypeInfo& info_of(DType dtype) {
  return type_table.by_number[static_cast<std::size_t>(dtype)];
}

}  // namespace detail

/// Gives "float32", "bool" and so on.
std::string to_string(DType dtype);

/// The bytes in one number or bool; 0 for every other type.
constexpr std::size_t size_of(DType dtype) { return detail::info_of(dtype).bytes; }

/// Tells whether elements are numbers or bools, which can be copied as bytes.
constexpr bool is_plain(DType dtype) { return size_of(dtype) != 0; }

constexpr bool is_floating(DType dtype) {
  return detail::info_of(dtype).kind == detail::TypeKind::floating;
}

constexpr bool is_complex(DType dtype) {
  return detail::info_of(dtype).kind == detail::TypeKind::complex;
}

constexpr bool is_integer(DType dtype) {
  return detail::info_of(dtype).kind == detail::TypeKind::integer;
}

/// The DType of a C++ type; DType::unknown if it has none.
template <class T>
inline constexpr DType dtype_of = detail::type_table.find<T>();

/// A C++ type that tensors can hold.
template <class T>
concept Element = (dtype_of<T> != DType::unknown);

/// A number or a bool.
template <class T>
concept PlainElement = Element<T> && std::is_arithmetic_v<T>;

}  // namespace sluice
