#include "analysis/named_derivatives.h"

#include <sluice/ops.h>
#include <sluice/summary.h>

#include "core/graph/traversal.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

void expect_unused(const Graph& graph, const std::string& name) {
  if (graph.find(name) == nullptr) return;
  throw error("the graph already has a node named '{}'", name).with_fix("choose another prefix");
}

void add_tangent(Value target, const Values& sources, GradientOptions settings,
                 std::vector<Session::Derivative>& derivatives) {
  Graph& graph = target.graph();
  Values direction;
  for (const Value source : sources) {
    const ValueType type = declared_type(source);
    direction.push_back(
        graph.placeholder(derivatives[direction.size()].name, type.dtype, type.shape));
  }
  const std::string& name = derivatives.back().name;
  expect_unused(graph, name);  // The target may be a source too.
  settings.unconnected = Unconnected::zeros;
  const Value tangent = identity(tangents({target}, sources, direction, settings)[0], name);
  const std::vector<bool> is_used = mark_ancestors(graph, {&tangent.node()});
  for (std::size_t i = 0; i < sources.size(); ++i)
    derivatives[i].is_connected = is_used[direction[i].node().id()];
}

}  // namespace

void add_derivatives(Value target, const Values& sources, const DerivativeOptions& options,
                     std::vector<Session::Derivative>& derivatives) {
  for (const auto& derivative : derivatives) expect_unused(target.graph(), derivative.name);
  // The other new nodes have a prefix of their own, so that none can take a derivative's name.
  GradientOptions settings{.name = options.prefix + "_ops",
                           .use_optionals = options.use_optionals,
                           .ignore_missing_gradients = options.ignore_missing_gradients,
                           .snapshots = options.snapshots,
                           .loop_snapshots = options.loop_snapshots,
                           .jacobian_mode = options.mode};
  if (gives_tangent(options)) return add_tangent(target, sources, settings, derivatives);
  const Gradients found = options.jacobian ? jacobians(target, sources, settings)
                                           : gradients({target}, sources, settings);
  settings.loop_snapshots.clear();
  const auto zeros = options.jacobian ? jacobian : gradient;
  for (std::size_t i = 0; i < found.size(); ++i) {
    derivatives[i].is_connected = static_cast<bool>(found[i]);
    identity(found[i] ? found[i] : zeros(target, sources[i], settings), derivatives[i].name);
  }
}

}  // namespace sluice
