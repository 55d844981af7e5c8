#include <sluice/registry.h>

#include "bindings/bindings.h"
#include "support/arrays.h"
#include "support/errors.h"
#include "support/released_gil.h"

NB_MODULE(_core, module) {
  using namespace sluice::python;
  // What a daemon thread or a traceback still holds at exit is no fault of the user's.
  nb::set_leak_warnings(false);
  import_numpy();
  translate_errors();
  CtrlC::note_handler();

  module.doc() = "The compiled part of the package. Import its names from sluice itself.";
  module.attr("version") = SLUICE_VERSION;
  module.def("instruction_set", &sluice::instruction_set_name,
             "The vector instructions that kernels use, such as 'avx2'.");
  bind_options(module);
  bind_graphs(module);
  bind_ops(module);
  bind_control_flow(module);
  bind_primitives(module);
  bind_derivatives(module);
  bind_sessions(module);
  bind_pages(module);
  bind_runs(module);
  bind_comparisons(module);
  bind_training(module);
}
