#pragma once

/// The parts of the module sluice._core. Each adds its classes and functions, and may use those
/// before it.

#include "support/casters.h"

namespace sluice::python {

void bind_options(nb::module_& module);
void bind_graphs(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_control_flow(nb::module_& module);
void bind_primitives(nb::module_& module);
void bind_derivatives(nb::module_& module);
void bind_sessions(nb::module_& module);
void bind_pages(nb::module_& module);
void bind_runs(nb::module_& module);
void bind_comparisons(nb::module_& module);
void bind_training(nb::module_& module);

}  // namespace sluice::python
