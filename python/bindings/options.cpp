/// The enums and the structs of options. The package's Python code fills the structs in.

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <sluice/session.h>
#include <sluice/training.h>

#include "bindings/bindings.h"

namespace sluice::python {
namespace {

void bind_enums(nb::module_& module) {
  nb::enum_<Form>(module, "Form").value("v1", Form::v1).value("functional", Form::functional);
  nb::enum_<Schedule>(module, "Schedule")
      .value("auto", Schedule::automatic)
      .value("dataflow", Schedule::dataflow)
      .value("sequential", Schedule::sequential);
  nb::enum_<Calls>(module, "Calls").value("inline", Calls::inlined).value("strict", Calls::strict);
  nb::enum_<DerivativeMode>(module, "Mode")
      .value("reverse", DerivativeMode::reverse)
      .value("forward", DerivativeMode::forward);
  nb::enum_<Loss>(module, "Against")
      .value("values", Loss::squared_error)
      .value("probabilities", Loss::cross_entropy)
      .value("logits", Loss::cross_entropy_of_logits);
}

/// In the order of Optimizer::Method.
constexpr std::array method_names = {"sgd", "momentum", "adam"};

Optimizer::Method method_named(const std::string& name) {
  const auto* found = std::ranges::find(method_names, name);
  if (found != method_names.end())
    return static_cast<Optimizer::Method>(found - method_names.begin());
  throw nb::value_error(("method must be 'sgd', 'momentum' or 'adam', not '" + name + "'").c_str());
}

void bind_optimizer(nb::module_& module) {
  const Optimizer usual;
  nb::class_<Optimizer>(module, "Optimizer", R"(How training changes the variables.

`method` is 'sgd', 'momentum' or 'adam', as in TensorFlow 1. If `clip_norm` is positive, the
gradients are scaled down together, so that their norm is at most that.)")
      .def(
          "__init__",
          [](Optimizer* self, const std::string& method, double learning_rate, double momentum,
             double beta1, double beta2, double epsilon, double clip_norm) {
            new (self) Optimizer{
                method_named(method), learning_rate, momentum, beta1, beta2, epsilon, clip_norm};
          },
          "method"_a = "adam", "learning_rate"_a = usual.learning_rate, nb::kw_only(),
          "momentum"_a = usual.momentum, "beta1"_a = usual.beta1, "beta2"_a = usual.beta2,
          "epsilon"_a = usual.epsilon, "clip_norm"_a = usual.clip_norm)
      .def_rw("learning_rate", &Optimizer::learning_rate)
      .def("__repr__", [](const Optimizer& self) {
        return fmt::format("<Optimizer '{}', learning_rate={}>",
                           method_names.at(static_cast<int>(self.method)), self.learning_rate);
      });
}

}  // namespace

void bind_options(nb::module_& module) {
  bind_enums(module);
  bind_optimizer(module);
  nb::class_<ExecutorOptions>(module, "ExecutorOptions")
      .def(nb::init<int, Schedule, Calls, std::size_t>(), "threads"_a, "schedule"_a, "calls"_a,
           "max_memory"_a)
      .def("with_one_thread", [](ExecutorOptions options) {
        options.threads = 1;
        return options;
      });
  nb::class_<DerivativeOptions>(module, "DerivativeOptions")
      .def(nb::init<std::string, bool, bool, int, std::map<std::string, int>, bool,
                    std::optional<DerivativeMode>>(),
           "prefix"_a, "use_optionals"_a = true, "ignore_missing_gradients"_a = false,
           "snapshots"_a = 0, "loop_snapshots"_a = nb::dict(), "jacobian"_a = false,
           "mode"_a = nb::none());
}

}  // namespace sluice::python
