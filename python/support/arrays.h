#pragma once

/// Tensors and their types, to and from NumPy's. Everything here needs the GIL.

#include <cstdint>
#include <optional>
#include <vector>

#include <sluice/tensor.h>

#include "support/casters.h"

namespace sluice::python {

inline bool is_anything(nb::handle /*object*/) { return true; }

// These are any Python object. Their names are for the type stubs.
// NOLINTBEGIN(readability-identifier-naming, modernize-*): the macro is nanobind's.
struct Array : nb::object {
  NB_OBJECT_DEFAULT(Array, object, "numpy.typing.NDArray[typing.Any]", is_anything)
};
struct ArrayLike : nb::object {
  NB_OBJECT_DEFAULT(ArrayLike, object, "numpy.typing.ArrayLike", is_anything)
};
struct DTypeLike : nb::object {
  NB_OBJECT_DEFAULT(DTypeLike, object, "numpy.typing.DTypeLike", is_anything)
};
struct ShapeTuple : nb::object {
  NB_OBJECT_DEFAULT(ShapeTuple, object, "tuple[int | None, ...] | None", is_anything)
};
// NOLINTEND(readability-identifier-naming, modernize-*)

void import_numpy();

/// Makes tensors that borrow the memory of arrays, and keeps those arrays alive.
class Borrower {
 public:
  /// Copies the elements only if they are strings, or are not aligned, contiguous and native.
  /// `wanted` decides the type only where NumPy's guess would lose something. Throws Error for
  /// what is not an array of one type.
  Tensor operator()(nb::handle value, DType wanted = DType::unknown);

 private:
  std::vector<nb::object> arrays_;
};

/// A tensor with memory of its own, of that type. By default it has the value's type, and for
/// Python's integers int32 if they fit, as shapes, indices and counters do.
Tensor to_constant(nb::handle value, DType dtype = DType::unknown);

/// A writable array, which takes over the tensor's memory unless something else shares that.
/// Strings become objects of type bytes, bfloat16 becomes float32, and a quantised type an integer.
/// Throws Error for a handle or a variant.
Array to_array(Tensor tensor);

/// Takes what numpy.dtype() takes, or the name of any of Sluice's types.
DType to_dtype(nb::handle type);
/// NumPy's type; or the name, such as "string" or "resource", if NumPy has none.
DTypeLike from_dtype(DType dtype);

/// A shape in Python, where None is a size that is not known, or a rank that is not.
using Sizes = std::optional<std::vector<std::optional<std::int64_t>>>;
PartialShape to_shape(const Sizes& sizes);
ShapeTuple from_shape(const PartialShape& shape);

}  // namespace sluice::python
