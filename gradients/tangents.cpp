/// Forward mode.

#include <algorithm>

#include <sluice/gradients.h>

#include "control_flow/lowering/block.h"
#include "core/graph/traversal.h"
#include "core/support/errors.h"
#include "gradients/derivation.h"
#include "gradients/forward/linear_map.h"

namespace sluice {
namespace {

void check_has_tangent(Value target) {
  const DType dtype = target.dtype();
  if (is_floating(dtype) || is_complex(dtype) || dtype == DType::variant) return;
  throw error_at(target.node(), "there is no tangent of {}", dtype)
      .with_fix("cast it, or choose a float that it is computed from");
}

/// Tells whether a seed needs the result of a loop or a function that the sweep would extend, as a
/// gradient does. That would make a cycle.
bool seeds_come_too_late(const SweepRequest& request, const ValueSet& active) {
  const std::vector<bool> before =
      mark_ancestors(request.seeds.front().graph(), sources_of(request.seeds));
  std::vector<const Node*> extended;
  for (const Value value : active) {
    const Node& node = value.node();
    if (!std::ranges::any_of(node.inputs(), [&](Value x) { return active.contains(x); })) continue;
    if (is_functional(role_of(node)) && before[node.id()]) return true;
    if (role_of(node) == Role::exit) extended.push_back(&node);
  }
  const Frames frames = Frames::unchecked(request.seeds.front().graph());
  return std::ranges::any_of(extended, [&](const Node* exit) {
    return std::ranges::any_of(frames[frames.frame_of(*exit)].exits,
                               [&](const Node* other) { return before[other->id()]; });
  });
}

/// Finds the tangents in a copy of what lies between the sources and the targets.
Gradients tangents_in_copy(Derivation& derivation, const ValueSet& active) {
  const SweepRequest& request = derivation.request();
  const Guard guard = derivation.common_guard();
  GuardedBuilder& builder = derivation.tape().forward();
  const LinearMap map = pushforward_map(derivation.forward_mode(), derivation.tape(), request,
                                        types_of(request.seeds), guard);
  Values args = request.seeds;
  args.insert(args.end(), map.captured.begin(), map.captured.end());
  Gradients results = add_block({builder, guard, form_of(builder.graph()), builder.prefix()}, args,
                                [&](const Values& given) {
                                  const auto captured = given.begin() + std::ssize(request.seeds);
                                  return map({given.begin(), captured}, {captured, given.end()});
                                });
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (request.unconnected == Unconnected::absent && !active.contains(request.targets[i]))
      results[i] = {};
  }
  return results;
}

}  // namespace

Gradients tangents(const std::vector<Value>& targets, const std::vector<Value>& sources,
                   const std::vector<Value>& direction, const GradientOptions& options) {
  if (!options.seeds.empty()) throw Error("forward mode takes no seeds for its targets");
  if (sources.empty() || direction.size() != sources.size()) {
    throw error("there are {} tangents for {} sources", direction.size(), sources.size())
        .with_fix("give at least one source, and a tangent for each");
  }
  std::ranges::for_each(targets, check_has_tangent);
  std::ranges::for_each(sources, check_source);
  for (std::size_t i = 0; i < sources.size(); ++i) check_seed(sources[i], direction[i]);

  return derive({targets, direction, sources, {}}, options, [](Derivation& derivation) {
    SweepRequest& request = derivation.request();
    for (std::size_t i = 0; i < request.sources.size(); ++i)
      request.seeds[i] = derivation.start_from(request.sources[i], request.seeds[i]);
    const ValueSet active =
        derivation.context().activity.between(request.sources, request.targets, request.stops);
    return seeds_come_too_late(request, active)
               ? tangents_in_copy(derivation, active)
               : forward_sweep(derivation.forward_mode(), derivation.tape(), request);
  });
}

Value jvp(Value target, Value source, Value tangent, GradientOptions options) {
  options.unconnected = Unconnected::zeros;
  return tangents({target}, {source}, {tangent}, options)[0];
}

Value hvp(Value target, Value source, Value vector, GradientOptions options) {
  return all_or_nothing({target, source, vector}, options, [&] {
    const Value slope = gradient(target, source, options);
    options.seeds.clear();
    return jvp(slope, source, vector, options);
  });
}

}  // namespace sluice
