/// Derivatives and optimisers for a graph that is being built.

#include <sluice/gradients.h>
#include <sluice/optimizer.h>
#include <sluice/summary.h>

#include "bindings/bindings.h"
#include "support/handles.h"

namespace sluice::python {
namespace {

std::vector<std::optional<ValueHandle>> add_gradients(const ValueHandles& targets,
                                                      const ValueHandles& sources,
                                                      const ValueHandles& seeds, int snapshots) {
  if (targets.empty()) throw nb::value_error("there is no target to differentiate");
  GraphHandle& graph = targets[0].graph();
  const GradientOptions options{.seeds = graph.unwrap(seeds), .snapshots = snapshots};
  std::vector<std::optional<ValueHandle>> found;
  for (const Value each : gradients(graph.unwrap(targets), graph.unwrap(sources), options))
    found.push_back(each ? std::optional(graph.wrap(each)) : std::nullopt);
  return found;
}

auto with_snapshots(Value (*derivative)(Value, Value, GradientOptions)) {
  return [derivative](const ValueHandle& target, const ValueHandle& source, int snapshots) {
    GraphHandle& graph = target.graph();
    return graph.wrap(derivative(target.get(), graph.unwrap(source), {.snapshots = snapshots}));
  };
}

auto along_vector(Value (*derivative)(Value, Value, Value, GradientOptions)) {
  return
      [derivative](const ValueHandle& target, const ValueHandle& source, const ValueLike& vector) {
        GraphHandle& graph = target.graph();
        const Value direction = graph.value(vector, declared_type(graph.unwrap(source)).dtype);
        return graph.wrap(derivative(target.get(), source.get(), direction, {}));
      };
}

NodeHandle add_minimizer(const ValueHandle& loss, const ValueHandles& variables,
                         const Optimizer& optimizer) {
  GraphHandle& graph = loss.graph();
  graph.finished();
  const OptimizerOps step = minimize(loss.get(), graph.unwrap(variables), optimizer);
  graph.initialisers.push_back(step.initializer.name());
  return graph.wrap(step.update);
}

}  // namespace

void bind_derivatives(nb::module_& module) {
  module
      .def("gradients", &add_gradients, "targets"_a, "sources"_a, nb::kw_only(),
           "seeds"_a = nb::tuple(), "snapshots"_a = 0,
           R"(Adds the gradient of the sum of the targets for each source; None if there is none.

`seeds` are the gradients with which the targets start. With `snapshots`, a loop keeps at most that
many states, and runs the trips between them again.)")
      .def("gradient", with_snapshots(gradient), "target"_a, "source"_a, nb::kw_only(),
           "snapshots"_a = 0, "Like gradients(), for one source. It is zeros if there is none.")
      .def("jacobian", with_snapshots(jacobian), "target"_a, "source"_a, nb::kw_only(),
           "snapshots"_a = 0,
           "Adds every derivative, with the target's axes and then the source's.")
      .def("hessian", with_snapshots(hessian), "target"_a, "source"_a, nb::kw_only(),
           "snapshots"_a = 0, "Adds the Jacobian of the gradient.")
      .def("jvp", along_vector(jvp), "target"_a, "source"_a, "tangent"_a,
           "Adds the Jacobian times a vector, in forward mode, which keeps no history.")
      .def("hvp", along_vector(hvp), "target"_a, "source"_a, "vector"_a,
           "Adds the Hessian times a vector.")
      .def("minimize", &add_minimizer, "loss"_a, "variables"_a, "optimizer"_a,
           "Adds a node that takes one step to lower the loss each time that it is run as a "
           "target.");
}

}  // namespace sluice::python
