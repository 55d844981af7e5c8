#include <algorithm>

#include <sluice/gradients.h>
#include <sluice/ops.h>

#include "control_flow/analysis/call_graph.h"
#include "core/edit/transaction.h"
#include "core/graph/annotations.h"
#include "core/support/errors.h"
#include "gradients/activity/lost_gradients.h"
#include "gradients/activity/open_scope.h"
#include "gradients/functional/functional_gradient.h"
#include "gradients/rules/algebra.h"
#include "gradients/sweep/hidden_edges.h"
#include "gradients/sweep/preparation.h"
#include "gradients/sweep/sweep.h"
#include "gradients/tape/rule_tracer.h"

namespace sluice {
namespace {

Values imported(Scope& scope, Values values) {
  for (Value& value : values) value = scope.import(value);
  return values;
}

bool may_broadcast(const PartialShape& from, const PartialShape& to) {
  if (!from.has_rank() || !to.has_rank()) return true;
  if (from.rank() > to.rank()) return false;
  for (int axis = 0; axis < from.rank(); ++axis) {
    const std::int64_t wanted = to[to.rank() - from.rank() + axis];
    if (from[axis] > 1 && wanted >= 0 && from[axis] != wanted) return false;
  }
  return true;
}

void check_target(Value target, Value seed) try {
  if (!is_floating(target.dtype()) &&
      !(seed && (target.dtype() == DType::variant || is_complex(target.dtype())))) {
    throw error("the target of a gradient must be a float, but this is {}", target.dtype())
        .with_fix("cast it, or choose a float that it is computed from");
  }
  if (seed && (seed.dtype() != target.dtype() || !may_broadcast(seed.shape(), target.shape()))) {
    throw error("it is {}{}, but its seed '{}' is {}{}", target.dtype(), target.shape(),
                seed.name(), seed.dtype(), seed.shape())
        .with_fix("give a seed of its type, which can be broadcast to its shape");
  }
} catch (const Error& failure) {
  throw failure.at_node(target.node().name(), target.node().op());
}

void check_source(Value source) {
  const DType dtype = source.dtype();
  if (is_floating(dtype) || is_complex(dtype) || dtype == DType::resource ||
      dtype == DType::variant)
    return;
  throw error_at(source.node(), "there is no gradient with respect to {}", source.dtype())
      .with_fix("choose a float or complex tensor, or a variable");
}

/// The gradient with which a target starts: its seed, broadcast to its shape, or else ones.
Value starting_gradient(Tape& tape, Value target, Value seed, const std::string& prefix) {
  const Guard guard = tape.guard_of(target);
  if (guard == Guard::never || target.dtype() == DType::variant) return seed;
  RuleTracer tracer(tape, guard, prefix + "/seed");
  const Value y = tracer.forward(target);
  const Value given = seed ? tracer.backward(seed, seed.type())
                           : y.graph().constant(Tensor(1).converted(y.dtype()));
  if (y.shape().is_complete() && y.shape() == given.shape()) return tracer.commit(given);
  return tracer.commit(seed ? apply_op("BroadcastTo", {given, sizes_of(y)})
                            : apply_op("Fill", {sizes_of(y), given}));
}

/// The request as it stands in the scope, but for the seeds, which are as they were given.
SweepRequest request_in(Scope& scope, const std::vector<GradientLayout>& layouts,
                        const Values& targets, const Values& sources,
                        const GradientOptions& options) {
  if (!options.seeds.empty() && options.seeds.size() != targets.size()) {
    throw error("there are {} seeds for {} targets", options.seeds.size(), targets.size())
        .with_fix("give one for each, or none");
  }
  for (std::size_t i = 0; i < targets.size(); ++i) {
    check_target(targets[i], options.seeds.empty() ? Value() : options.seeds[i]);
  }
  std::ranges::for_each(sources, check_source);
  const Values stops = imported(scope, options.stop_at);
  SweepRequest request{imported(scope, targets), options.seeds,
                       imported(scope, sources), layouts,
                       options.unconnected,      {stops.begin(), stops.end()}};
  request.seeds.resize(targets.size());
  for (Value& seed : request.seeds) {
    if (seed) seed = scope.import(seed);
  }
  return request;
}

Gradients differentiate(Scope& scope, Differentiation& context, SweepRequest request,
                        const Node* pivot) {
  Graph& graph = scope.graph();
  check_for_hidden_edges(graph, ancestors_in(scope, request.targets), request, context.rules);
  Values ends = request.targets;
  ends.insert(ends.end(), request.sources.begin(), request.sources.end());
  Structure structure(graph, ancestors_in(scope, ends));
  for (const Value end : ends) check_is_outside_loops(end, structure.frames());

  TopTape tape(graph, structure, context.prefix);
  if (pivot != nullptr) tape.backward().set_pivot(Guard::always, *pivot);
  for (std::size_t i = 0; i < request.targets.size(); ++i) {
    request.seeds[i] =
        starting_gradient(tape, request.targets[i], request.seeds[i], context.prefix);
  }
  Gradients results = sweep(context, tape, request);
  // Whatever part of the gradient a run needs, it is likely to need one of these.
  for (const Values* values : {&request.seeds, &results}) {
    for (const Value value : *values) {
      if (value && value.node().name().starts_with(context.prefix + "/")) {
        annotate(value.node(), gradient_scope_annotation, context.prefix);
      }
    }
  }
  return results;
}

}  // namespace

Gradients gradients_in(const std::vector<GradientLayout>& layouts, const Values& targets,
                       const Values& sources, const GradientOptions& options) {
  if (sources.empty()) return {};
  Scope& scope = data_of(sources.front().graph()).current_scope();
  Graph& graph = scope.graph();
  const Library& library = data_of(graph).library();
  const GradientRules table = options.rules != nullptr ? *options.rules : standard_gradient_rules();
  const RuleChooser rules(table, options.ignore_missing_gradients);
  Differentiation context{
      rules,
      scope.prefix() + options.name,
      options.use_optionals,
      {[&](const Node& node) { return rules.passes_gradients(node); }, rules, library},
      {[&](const Node& node) { return is_copy(node) && !rules.is_custom(node); }, rules, library},
      {rules, library},
      functional_gradient};

  // A scope keeps its imports and its pivot, so those are added before the transaction.
  const SweepRequest request = request_in(scope, layouts, targets, sources, options);
  scope.add_pivot();
  Transaction transaction(graph);
  CallGraph(graph, library).check_limits();
  rewrite_arrays_in_functions(graph);
  check_captured_sources(scope, sources, request.targets, context.activity);
  const bool is_in_v1_scope = scope.parent() != nullptr && &scope.parent()->graph() == &graph;
  const Node* pivot =
      is_in_v1_scope ? &scope.add({.op = "NoOp", .name = options.name + "/start"}) : nullptr;

  const std::size_t first_new = graph.nodes().size();
  const auto adopt_new_nodes = [&] {
    for (const Node* node : graph.nodes().subspan(first_new)) scope.adopt(*node);
  };
  prepare_for_sweep(graph, request.targets);
  adopt_new_nodes();
  Gradients results = differentiate(scope, context, request, pivot);
  adopt_new_nodes();
  transaction.commit();
  warn_of_lost_gradients(context.lost_gradients);
  return results;
}

Gradients gradients(const std::vector<Value>& targets, const std::vector<Value>& sources,
                    const GradientOptions& options) {
  return gradients_in(std::vector(sources.size(), GradientLayout::dense), targets, sources,
                      options);
}

Value gradient(Value target, Value source, GradientOptions options) {
  options.unconnected = Unconnected::zeros;
  return gradients({target}, {source}, options)[0];
}

}  // namespace sluice
