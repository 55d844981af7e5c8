#include "core/support/errors.h"
#include "core/values/dispatch.h"

namespace sluice {

std::string to_string(DType dtype) {
  const char* name = detail::info_of(dtype).name;
  return name != nullptr ? name : fmt::format("type {}", static_cast<int>(dtype));
}

std::optional<DType> dtype_named(std::string_view name) {
  for (const DType dtype : detail::type_table.dtypes) {
    if (name == detail::info_of(dtype).name) return dtype;
  }
  return std::nullopt;
}

void reject_dtype(DType dtype) {
  throw error("elements of type {} are not supported here", dtype)
      .with_fix("cast them to another type first");
}

}  // namespace sluice
