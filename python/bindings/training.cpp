#include <fmt/core.h>

#include <sluice/error.h>
#include <sluice/training.h>

#include "bindings/bindings.h"
#include "support/arrays.h"
#include "support/released_gil.h"

namespace sluice::python {
namespace {

using NamedArrays = std::map<std::string, ArrayLike>;
/// The arrays that have a row for each example, and those that are fed whole.
using ExampleArrays = std::pair<NamedArrays, NamedArrays>;
using Reporter = Callback<void(TrainingProgress)>;

Arrays borrow_arrays(const NamedArrays& given, Borrower& borrow) {
  Arrays arrays;
  for (const auto& [name, value] : given) {
    try {
      arrays[name] = borrow(value);
    } catch (const Error& failure) {
      throw failure.with_problem("the array '" + name + "': " + failure.problem());
    }
  }
  return arrays;
}

Examples borrow_examples(const ExampleArrays& given, Borrower& borrow) {
  return {borrow_arrays(given.first, borrow), borrow_arrays(given.second, borrow)};
}

/// Gives the trained session, and the prefix of its checkpoint.
///
/// `report` is Python code, so that is where Ctrl-C raises KeyboardInterrupt. Whatever it raises
/// is held back until the last step has been saved.
std::pair<Session, std::filesystem::path> train_session(const Session& session,
                                                        const ExampleArrays& data,
                                                        const ExampleArrays& validation,
                                                        TrainingOptions options,
                                                        const Reporter& report) {
  Borrower borrow;
  const Examples examples = borrow_examples(data, borrow);
  options.validation = borrow_examples(validation, borrow);
  std::stop_source stop;
  options.stop = stop.get_token();
  const CtrlC ctrl_c;
  if (options.folder.empty()) options.abandon = ctrl_c.token();  // There is nothing to save.
  std::exception_ptr raised;
  const Trained trained = [&] {
    const ReleasedGil gil;
    options.on_progress = [&](const TrainingProgress& progress) {
      const ReleasedGil::Pause pause(gil);
      try {
        call_back<nb::object>(report, progress);
      } catch (const nb::python_error&) {
        raised = std::current_exception();
        stop.request_stop();
      }
    };
    try {
      return train(session, examples, options);
    } catch (const Error&) {
      if (!raised) throw;
      return Trained();  // The same Ctrl-C has also failed a run.
    }
  }();
  if (raised) std::rethrow_exception(raised);
  return {session.with_variables(trained.state), trained.checkpoint};
}

}  // namespace

void bind_training(nb::module_& module) {
  nb::class_<TrainingProgress>(module, "Progress", "Where training stands after a step.")
      .def_ro("step", &TrainingProgress::step,
              "The steps taken, those before a resumption included.")
      .def_ro("steps", &TrainingProgress::steps, "How many there are to be.")
      .def_ro("epoch", &TrainingProgress::epoch, "From 1.")
      .def_ro("loss", &TrainingProgress::loss, "That of the step's batch, before the step.")
      .def_ro("validation_loss", &TrainingProgress::validation_loss,
              "None, but after each epoch and the last step.")
      .def("__repr__", [](const TrainingProgress& self) {
        return fmt::format("<Progress: step {} of {}, loss {:.6g}>", self.step, self.steps,
                           self.loss);
      });
  nb::class_<TrainingOptions>(module, "TrainingOptions")
      .def(nb::init<>())
      .def_rw("output", &TrainingOptions::output)
      .def_rw("loss", &TrainingOptions::loss)
      .def_rw("variables", &TrainingOptions::variables)
      .def_rw("targets", &TrainingOptions::targets)
      .def_rw("optimizer", &TrainingOptions::optimizer)
      .def_rw("batch_size", &TrainingOptions::batch_size)
      .def_rw("epochs", &TrainingOptions::epochs)
      .def_rw("steps", &TrainingOptions::steps)
      .def_rw("shuffles", &TrainingOptions::shuffles)
      .def_rw("seed", &TrainingOptions::seed)
      .def_rw("folder", &TrainingOptions::folder)
      .def_rw("executor", &TrainingOptions::executor)
      .def("set_gradient", [](TrainingOptions& self, int snapshots, bool ignore_missing_gradients) {
        self.gradient = {.ignore_missing_gradients = ignore_missing_gradients,
                         .snapshots = snapshots};
      });
  module.def("train", &train_session);
}

}  // namespace sluice::python
