#include "gradients/derivation.h"

#include <sluice/ops.h>

#include "control_flow/analysis/call_graph.h"
#include "core/edit/transaction.h"
#include "core/graph/annotations.h"
#include "core/support/errors.h"
#include "gradients/activity/lost_gradients.h"
#include "gradients/activity/open_scope.h"
#include "gradients/forward/transposition.h"
#include "gradients/functional/functional_gradient.h"
#include "gradients/rules/algebra.h"
#include "gradients/sweep/hidden_edges.h"
#include "gradients/sweep/preparation.h"
#include "gradients/tape/rule_tracer.h"

namespace sluice {
namespace {

Values imported(Scope& scope, Values values) {
  for (Value& value : values) value = value ? scope.import(value) : value;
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

Gradients derive_in(Scope& scope, RuleContext& own, const SweepRequest& request, const Node* pivot,
                    const std::function<Gradients(Derivation&)>& build) {
  Graph& graph = scope.graph();
  const std::string& prefix = own.context.prefix;
  check_for_hidden_edges(graph, ancestors_in(scope, request.targets), request, own.rules);
  Values ends = request.targets;
  ends.insert(ends.end(), request.sources.begin(), request.sources.end());
  Structure structure(graph, ancestors_in(scope, ends));
  for (const Value end : ends) check_is_outside_loops(end, structure.frames());

  TopTape tape(graph, structure, prefix);
  if (pivot != nullptr) tape.backward().set_pivot(Guard::always, *pivot);
  Derivation derivation(own, tape, request);
  Gradients results = build(derivation);
  // Whatever part of the gradient a run needs, it is likely to need one of these.
  for (const Values* values : {&derivation.request().seeds, &results}) {
    for (const Value value : *values) {
      if (value && value.node().name().starts_with(prefix + "/"))
        annotate(value.node(), gradient_scope_annotation, prefix);
    }
  }
  return results;
}

}  // namespace

RuleContext::RuleContext(GradientRules given, const GradientOptions& options, std::string prefix,
                         const Library& library)
    : table(std::move(given)),
      rules(table, options.ignore_missing_gradients),
      context{rules,
              std::move(prefix),
              options.use_optionals,
              SnapshotChoice(options),
              {[this](const Node& node) { return rules.passes_gradients(node); }, rules, library},
              {[this](const Node& node) { return is_copy(node) && !rules.is_custom(node); }, rules,
               library},
              {rules, library},
              functional_gradient} {}

ForwardMode Derivation::forward_mode() {
  if (!transposing_) {
    const Graph& graph = tape_.forward().graph();
    transposing_ = std::make_unique<RuleContext>(
        transposing_rules(own_.table, graph.ops()),
        GradientOptions{.use_optionals = context().use_optionals}, "of", data_of(graph).library());
  }
  return {context(), transposing_->context};
}

Guard Derivation::common_guard() {
  Guard guard = Guard::always;
  for (const Values* values : {&request_.targets, &request_.sources}) {
    for (const Value value : *values)
      guard = tape_.structure().guards().both(guard, tape_.guard_of(value));
  }
  return guard;
}

Value Derivation::start_from(Value value, Value seed) {
  const Guard guard = tape_.guard_of(value);
  if (guard == Guard::never || value.dtype() == DType::variant) return seed;
  RuleTracer tracer(tape_, guard, context().prefix + "/seed");
  const Value y = tracer.forward(value);
  const Value given = seed ? tracer.backward(seed, seed.type())
                           : y.graph().constant(Tensor(1).converted(y.dtype()));
  const PartialShape shape = gradient_type(y.type()).shape;
  if (shape.is_complete() && shape == given.shape()) return tracer.commit(given);
  return tracer.commit(seed ? apply_op("BroadcastTo", {given, dense_sizes_of(y)})
                            : apply_op("Fill", {sizes_of(y), given}));
}

Gradients derive(SweepRequest request, const GradientOptions& options,
                 const std::function<Gradients(Derivation&)>& build) {
  const Values sources = request.sources;
  Scope& scope = data_of(sources.front().graph()).current_scope();
  Graph& graph = scope.graph();
  const Library& library = data_of(graph).library();
  RuleContext own(options.rules != nullptr ? *options.rules : standard_gradient_rules(), options,
                  scope.prefix() + options.name, library);

  // A scope keeps its imports and its pivot, so those are added before the transaction.
  for (const Value stop : imported(scope, options.stop_at)) request.stops.insert(stop);
  for (Values* values : {&request.targets, &request.sources, &request.seeds})
    *values = imported(scope, *values);
  request.unconnected = options.unconnected;
  scope.add_pivot();
  Transaction transaction(graph);
  CallGraph(graph, library).check_limits();
  rewrite_arrays_in_functions(graph);
  check_captured_sources(scope, sources, request.targets, own.context.activity);
  const bool is_in_v1_scope = scope.parent() != nullptr && &scope.parent()->graph() == &graph;
  const Node* pivot =
      is_in_v1_scope ? &scope.add({.op = "NoOp", .name = options.name + "/start"}) : nullptr;

  const std::size_t first_new = graph.nodes().size();
  const auto adopt_new_nodes = [&] {
    for (const Node* node : graph.nodes().subspan(first_new)) scope.adopt(*node);
  };
  prepare_for_sweep(graph, request.targets);
  adopt_new_nodes();
  Gradients results = derive_in(scope, own, request, pivot, build);
  adopt_new_nodes();
  transaction.commit();
  warn_of_lost_gradients(own.context.lost_gradients);
  warn_of_nonlinear_rules(own.context.nonlinear_rules);
  return results;
}

Value all_or_nothing(const Values& values, const GradientOptions& options,
                     const std::function<Value()>& build) {
  Scope& scope = data_of(values.front().graph()).current_scope();
  for (const Values* used : {&values, &options.seeds, &options.stop_at}) imported(scope, *used);
  scope.add_pivot();
  Transaction transaction(scope.graph());
  const Value result = build();
  transaction.commit();
  return result;
}

void check_source(Value source) {
  const DType dtype = source.dtype();
  if (is_floating(dtype) || is_complex(dtype) || dtype == DType::resource ||
      dtype == DType::variant)
    return;
  throw error_at(source.node(), "there is no gradient with respect to {}", source.dtype())
      .with_fix("choose a float or complex tensor, or a variable");
}

void check_seed(Value value, Value seed) {
  const ValueType type = gradient_type(value.type());
  if ((seed.dtype() == type.dtype || type.dtype == DType::unknown) &&
      may_broadcast(seed.shape(), type.shape)) {
    return;
  }
  throw error_at(value.node(), "it is {}{}, but its seed '{}' is {}{}", type.dtype, type.shape,
                 seed.name(), seed.dtype(), seed.shape())
      .with_fix("give a seed of its type, which can be broadcast to its shape");
}

void check_target(Value target, Value seed) {
  if (!is_floating(target.dtype()) &&
      !(seed && (target.dtype() == DType::variant || is_complex(target.dtype())))) {
    throw error_at(target.node(), "the target of a gradient must be a float, but this is {}",
                   target.dtype())
        .with_fix("cast it, or choose a float that it is computed from");
  }
  if (seed) check_seed(target, seed);
}

}  // namespace sluice
