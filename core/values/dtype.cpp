#include <array>
#include <string_view>

#include "core/support/errors.h"
#include "core/values/dispatch.h"

namespace sluice {

std::string to_string(DType dtype) {
  // In the order of their numbers, with the types that graphs mention but Sluice cannot compute.
  static constexpr std::array<std::string_view, 24> names = {
      "unknown",   "float32", "float64",    "int32",   "uint8",    "int16",   "int8",     "string",
      "complex64", "int64",   "bool",       "qint8",   "quint8",   "qint32",  "bfloat16", "qint16",
      "quint16",   "uint16",  "complex128", "float16", "resource", "variant", "uint32",   "uint64"};
  const auto number = static_cast<std::size_t>(dtype);
  return number < names.size() ? std::string(names[number]) : fmt::format("type {}", number);
}

void reject_dtype(DType dtype) {
  throw error("elements of type {} are not supported here", dtype)
      .with_fix("cast them to another type first");
}

}  // namespace sluice
