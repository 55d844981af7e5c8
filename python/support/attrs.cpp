#include "support/attrs.h"

#include <fmt/core.h>

#include <sluice/error.h>

#include "support/arrays.h"

namespace sluice::python {
namespace {

bool is_type(nb::handle value) {
  return value.is_type() || nb::isinstance(value, nb::module_::import_("numpy").attr("dtype"));
}

/// TensorFlow names its attrs so, and only the name tells a type from any other string.
bool names_a_type(const std::string& name) {
  return name.starts_with('T') || name.ends_with('T') || name.ends_with("dtype") ||
         name == "out_type" || name == "output_type" || name == "out_idx";
}

bool is_list(nb::handle value) {
  return nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value);
}

/// Gives the only element of a scalar, and otherwise all of them.
template <class T>
Attr elements_as(const Tensor& tensor) {
  const Tensor converted = tensor.converted(dtype_of<T>);
  const std::span<const T> elements = converted.values<T>();
  if (tensor.rank() == 0) return elements[0];
  return std::vector<T>(elements.begin(), elements.end());
}

Attr plain_attr(nb::handle value) {
  const Tensor tensor = to_constant(value);
  if (tensor.rank() > 1) throw Error("it is a nested list").with_fix("give a tensor as an ndarray");
  if (tensor.dtype() == DType::string) return elements_as<std::string>(tensor);
  if (tensor.dtype() == DType::boolean) return elements_as<bool>(tensor);
  return is_integer(tensor.dtype()) ? elements_as<std::int64_t>(tensor)
                                    : elements_as<float>(tensor);
}

Attr list_of_types(nb::handle values) {
  std::vector<DType> types;
  for (const nb::handle value : values) types.push_back(to_dtype(value));
  return types;
}

Attr to_attr(const std::string& name, nb::handle value) {
  if (name == "shape" || name.ends_with("_shape")) {
    Sizes sizes;
    if (!nb::try_cast(value, sizes)) throw Error("it is no shape").with_fix("give a list of sizes");
    return to_shape(sizes);
  }
  if (is_type(value) || (names_a_type(name) && nb::isinstance<nb::str>(value)))
    return to_dtype(value);
  if (is_list(value) && nb::len(value) > 0 && is_type(value[0])) return list_of_types(value);
  const nb::object ndarray = nb::module_::import_("numpy").attr("ndarray");
  return nb::isinstance(value, ndarray) ? Attr(to_constant(value)) : plain_attr(value);
}

}  // namespace

Attrs to_attrs(const nb::kwargs& keywords) {
  Attrs attrs;
  for (const auto& [key, value] : keywords) {
    const auto name = nb::cast<std::string>(key);
    try {
      attrs.set(name, to_attr(name, value));
    } catch (const Error& failure) {
      throw failure.with_problem(fmt::format("the attr '{}': {}", name, failure.problem()));
    }
  }
  return attrs;
}

}  // namespace sluice::python
