#include "support/arrays.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include <fmt/core.h>
#include <numpy/arrayobject.h>

#include <sluice/error.h>

#include "support/released_gil.h"

namespace sluice::python {
namespace {

struct NumPyType {
  DType dtype;
  int number;
};

/// Where a type has two rows, NumPy has two names for it, and the first is the usual one.
constexpr auto numpy_types = std::to_array<NumPyType>({
    {DType::float32, NPY_FLOAT32},
    {DType::float64, NPY_FLOAT64},
    {DType::int32, NPY_INT32},
    {DType::int64, NPY_INT64},
    {DType::boolean, NPY_BOOL},
    {DType::uint8, NPY_UINT8},
    {DType::int8, NPY_INT8},
    {DType::int16, NPY_INT16},
    {DType::uint16, NPY_UINT16},
    {DType::uint32, NPY_UINT32},
    {DType::uint64, NPY_UINT64},
    {DType::float16, NPY_FLOAT16},
    {DType::complex64, NPY_COMPLEX64},
    {DType::complex128, NPY_COMPLEX128},
    {DType::int64, NPY_LONGLONG},
    {DType::uint64, NPY_ULONGLONG},
});

std::optional<int> numpy_number(DType dtype) {
  const auto* row = std::ranges::find(numpy_types, dtype, &NumPyType::dtype);
  return row != numpy_types.end() ? std::optional(row->number) : std::nullopt;
}

DType dtype_in(const PyArray_Descr& type) {
  const auto* row = std::ranges::find(numpy_types, type.type_num, &NumPyType::number);
  if (row != numpy_types.end()) return row->dtype;
  const bool may_be_text = std::string_view("OSUT").find(type.kind) != std::string_view::npos;
  return may_be_text ? DType::string : DType::unknown;
}

nb::object checked(void* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(static_cast<PyObject*>(result));
}

PyArrayObject* inside(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

/// An aligned, contiguous array in this machine's byte order; `value` itself if it is one.
nb::object contiguous(nb::handle value, int type = NPY_NOTYPE) {
  PyArray_Descr* wanted = type == NPY_NOTYPE ? nullptr : PyArray_DescrFromType(type);
  constexpr int layout = NPY_ARRAY_IN_ARRAY | NPY_ARRAY_NOTSWAPPED;
  return checked(surviving_shutdown(
      [&] { return PyArray_CheckFromAny(value.ptr(), wanted, 0, 0, layout, nullptr); }));
}

Error unfit_type(nb::handle type) {
  return Error(fmt::format("no tensor can hold NumPy's type {}", nb::str(type).c_str()));
}

/// For a type that another package adds, such as bfloat16.
nb::object widened(const nb::object& array) {
  const nb::object float32 = checked(PyArray_DescrFromType(NPY_FLOAT32));
  auto* wider = reinterpret_cast<PyArray_Descr*>(float32.ptr());
  if (PyArray_CanCastTo(PyArray_DESCR(inside(array)), wider) == 0)
    throw unfit_type(array.attr("dtype")).with_fix("convert it with astype()");
  return contiguous(array, NPY_FLOAT32);
}

bool has_masked_elements(const nb::object& array) {
  if (PyArray_CheckExact(array.ptr())) return false;
  return nb::cast<bool>(nb::module_::import_("numpy.ma").attr("is_masked")(array));
}

/// As pandas gives for a column of mixed kinds.
bool has_boxed_numbers(PyArrayObject* array) {
  return PyArray_TYPE(array) == NPY_OBJECT && PyArray_SIZE(array) > 0 &&
         PyNumber_Check(*static_cast<PyObject**>(PyArray_DATA(array))) != 0;
}

/// The value as a contiguous() array of a type that dtype_in() knows.
nb::object read_array(nb::handle value) {
  nb::object array = contiguous(value);
  if (has_masked_elements(array))
    throw Error("the array has masked elements").with_fix("give its filled()");
  if (has_boxed_numbers(inside(array))) array = contiguous(array.attr("tolist")());
  return dtype_in(*PyArray_DESCR(inside(array))) == DType::unknown ? widened(array) : array;
}

Shape shape_of_array(PyArrayObject* array) {
  Shape shape;
  for (const npy_intp size : std::span(PyArray_DIMS(array), PyArray_NDIM(array)))
    shape.push_back(size);
  return shape;
}

std::string bytes_in(nb::handle item) {
  if (nb::isinstance<nb::str>(item)) return bytes_in(checked(PyUnicode_AsUTF8String(item.ptr())));
  if (PyNumber_Check(item.ptr()) != 0)
    throw Error("a number has more than 64 bits, or is among strings");
  if (!nb::isinstance<nb::bytes>(item)) {
    throw Error(fmt::format("expected numbers or strings, but found an object of type {}",
                            nb::inst_name(item).c_str()));
  }
  const auto bytes = nb::borrow<nb::bytes>(item);
  return {bytes.c_str(), bytes.size()};
}

/// The value is read again, as objects: NumPy's own strings lose trailing NULs, and would make
/// text of a number that is among them.
Tensor string_tensor(nb::handle value) {
  const nb::object objects = contiguous(value, NPY_OBJECT);
  Tensor tensor = Tensor::zeros(DType::string, shape_of_array(inside(objects)));
  auto* next = static_cast<PyObject**>(PyArray_DATA(inside(objects)));
  for (std::string& element : tensor.mutable_values<std::string>()) element = bytes_in(*next++);
  return tensor;
}

/// Python's own numbers need no array.
Tensor scalar_if_plain(nb::handle value) {
  if (PyFloat_CheckExact(value.ptr())) return PyFloat_AsDouble(value.ptr());
  if (PyBool_Check(value.ptr())) return value.ptr() == Py_True;
  if (!PyLong_CheckExact(value.ptr())) return {};
  int overflow = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  return overflow == 0 ? Tensor(number) : Tensor();
}

bool is_numpys(nb::handle value) {
  return PyArray_Check(value.ptr()) || PyArray_IsScalar(value.ptr(), Generic);
}

/// NumPy makes floats of a list such as [2**63 + 1, 1], or [2**60 + 1, 1.0].
bool may_have_rounded(nb::handle value, const nb::object& array) {
  if (PyArray_TYPE(inside(array)) != NPY_FLOAT64 || is_numpys(value)) return false;
  const std::span<const double> floats(static_cast<const double*>(PyArray_DATA(inside(array))),
                                       PyArray_SIZE(inside(array)));
  return std::ranges::all_of(floats, [](double x) { return x == std::trunc(x); }) &&
         std::ranges::any_of(floats, [](double x) { return std::abs(x) >= 0x1p53; });
}

bool fits_int32(const Tensor& tensor) {
  return tensor.dtype() == DType::int64 &&
         std::ranges::all_of(tensor.values<std::int64_t>(),
                             [](std::int64_t x) { return std::in_range<std::int32_t>(x); });
}

/// With `data`, the array refers to that. Without, it has memory of its own.
Array new_array(const Shape& shape, int type, void* data = nullptr) {
  static_assert(sizeof(npy_intp) == sizeof(std::int64_t));
  const auto* sizes = reinterpret_cast<const npy_intp*>(shape.begin());
  const int flags = data != nullptr ? NPY_ARRAY_CARRAY : 0;
  return nb::borrow<Array>(checked(
      PyArray_New(&PyArray_Type, shape.rank(), sizes, type, nullptr, data, 0, flags, nullptr)));
}

Array array_of_bytes(const Tensor& tensor) {
  Array array = new_array(tensor.shape(), NPY_OBJECT);
  auto* next = static_cast<PyObject**>(PyArray_DATA(inside(array)));
  for (const std::string& text : tensor.values<std::string>())
    Py_XDECREF(std::exchange(*next++, nb::bytes(text.data(), text.size()).release().ptr()));
  return array;
}

Array array_that_owns(Tensor tensor, int type) {
  auto held = std::make_unique<Tensor>(std::move(tensor));
  Array array = new_array(held->shape(), type, held->mutable_data());
  nb::capsule owner(held.release(), [](void* own) noexcept { delete static_cast<Tensor*>(own); });
  if (PyArray_SetBaseObject(inside(array), owner.release().ptr()) != 0) throw nb::python_error();
  return array;
}

/// The nearest of NumPy's types to one that it lacks.
DType nearest_to(DType dtype) {
  if (dtype == DType::bfloat16) return DType::float32;
  if (is_plain(dtype)) return to_dtype(nb::cast(to_string(dtype).substr(1)));  // qint8 is an int8.
  throw Error(fmt::format("a {} cannot be an array", to_string(dtype)))
      .with_fix("fetch the tensors that it holds");
}

}  // namespace

void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
}

Tensor Borrower::operator()(nb::handle value, DType wanted) try {
  if (Tensor scalar = scalar_if_plain(value); scalar.has_value()) return scalar;
  nb::object array = read_array(value);
  if (is_integer(wanted) && may_have_rounded(value, array))
    array = contiguous(value, *numpy_number(wanted));
  const DType dtype = dtype_in(*PyArray_DESCR(inside(array)));
  Shape shape = shape_of_array(inside(array));
  const std::int64_t count = shape.element_count();
  if (count == 0 && wanted == DType::string) return Tensor::zeros(wanted, std::move(shape));
  if (dtype == DType::string) return string_tensor(value);
  const void* data = PyArray_DATA(inside(arrays_.emplace_back(std::move(array))));
  return Tensor::borrow(dtype, std::move(shape), data, count);
} catch (const nb::python_error& failure) {
  if (!failure.matches(PyExc_ValueError) && !failure.matches(PyExc_OverflowError)) throw;
  throw Error(
      fmt::format("the value is no array of that type: {}", nb::str(failure.value()).c_str()));
}

Tensor to_constant(nb::handle value, DType dtype) {
  Borrower borrow;
  const Tensor tensor = borrow(value, dtype);
  if (dtype == DType::unknown)
    dtype = !is_numpys(value) && fits_int32(tensor) ? DType::int32 : tensor.dtype();
  return tensor.converted(dtype).owned();
}

Array to_array(Tensor tensor) {
  constexpr std::size_t most_bytes_to_copy = 256;  // That is quicker than making an owner.
  if (tensor.dtype() == DType::string) return array_of_bytes(tensor);
  const std::optional<int> type = numpy_number(tensor.dtype());
  if (!type) return to_array(tensor.converted(nearest_to(tensor.dtype())));
  const std::size_t bytes = tensor.size() * size_of(tensor.dtype());
  if (bytes > most_bytes_to_copy) return array_that_owns(std::move(tensor), *type);
  Array array = new_array(tensor.shape(), *type);
  if (bytes > 0) std::memcpy(PyArray_DATA(inside(array)), tensor.data(), bytes);
  return array;
}

DType to_dtype(nb::handle type) {
  const std::string name = nb::isinstance<nb::str>(type) ? nb::cast<std::string>(type) : "";
  for (auto number = static_cast<int>(DType::float32); number <= static_cast<int>(DType::uint64);
       ++number) {
    if (to_string(static_cast<DType>(number)) == name) return static_cast<DType>(number);
  }
  PyArray_Descr* found = nullptr;
  if (PyArray_DescrConverter(type.ptr(), &found) == 0) throw nb::python_error();
  const nb::object owner = checked(found);
  if (dtype_in(*found) != DType::unknown) return dtype_in(*found);
  throw unfit_type(owner);
}

DTypeLike from_dtype(DType dtype) {
  const std::optional<int> type = numpy_number(dtype);
  return nb::borrow<DTypeLike>(type ? checked(PyArray_DescrFromType(*type))
                                    : nb::cast(to_string(dtype)));
}

PartialShape to_shape(const Sizes& sizes) {
  if (!sizes) return PartialShape::any();
  Shape shape;
  for (const std::optional<std::int64_t>& size : *sizes) {
    if (size && *size < PartialShape::unknown_size)
      throw Error(fmt::format("a shape has the size {}", *size)).with_fix("give None if unknown");
    shape.push_back(size.value_or(PartialShape::unknown_size));
  }
  return shape;
}

ShapeTuple from_shape(const PartialShape& shape) {
  if (!shape.has_rank()) return nb::borrow<ShapeTuple>(nb::none());
  nb::list sizes;
  for (const std::int64_t size : shape.sizes())
    sizes.append(size == PartialShape::unknown_size ? nb::none() : nb::cast(size));
  return nb::borrow<ShapeTuple>(nb::tuple(sizes));
}

}  // namespace sluice::python
