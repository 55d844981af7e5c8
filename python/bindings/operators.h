#pragma once

#include "support/handles.h"

namespace sluice::python {

/// Gives Value its arithmetic, its comparisons and its indexing.
void add_operators(nb::class_<ValueHandle>& values);

}  // namespace sluice::python
