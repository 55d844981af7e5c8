#pragma once

#include <sluice/attr.h>

#include "support/casters.h"

namespace sluice::python {

/// Reads keyword arguments as attrs; Graph.add's docstring has the rules.
Attrs to_attrs(const nb::kwargs& keywords);

}  // namespace sluice::python
