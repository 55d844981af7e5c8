#pragma once

#include "support/handles.h"

namespace sluice::python {

/// Adds x[index]. As in NumPy, an index is integers, slices, None and an ellipsis; or one array.
ValueHandle subscript(const ValueHandle& x, nb::handle index);

}  // namespace sluice::python
