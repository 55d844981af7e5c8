/// Reverse mode.

#include <algorithm>
#include <utility>

#include <sluice/gradients.h>

#include "core/support/errors.h"
#include "gradients/activity/construction.h"
#include "gradients/derivation.h"
#include "gradients/sweep/sweep.h"

namespace sluice {
namespace {

Gradients reverse_mode(const std::vector<GradientLayout>& layouts, const Values& targets,
                       const Values& sources, const GradientOptions& options,
                       ConstructionLog& log) {
  if (sources.empty()) return {};
  Values seeds = options.seeds;
  if (!seeds.empty() && seeds.size() != targets.size()) {
    throw error("there are {} seeds for {} targets", seeds.size(), targets.size())
        .with_fix("give one for each, or none");
  }
  seeds.resize(targets.size());
  for (std::size_t i = 0; i < targets.size(); ++i) check_target(targets[i], seeds[i]);
  std::ranges::for_each(sources, check_source);

  return derive({targets, seeds, sources, layouts}, options, [&](Derivation& derivation) {
    SweepRequest& request = derivation.request();
    Differentiation& context = derivation.context();
    context.log = std::move(log);
    context.log.note({ConstructionStep::Kind::forward});
    for (std::size_t i = 0; i < request.targets.size(); ++i) {
      request.seeds[i] = derivation.start_from(request.targets[i], request.seeds[i]);
      context.log.note({ConstructionStep::Kind::seed, &request.targets[i].node()});
    }
    Gradients results = sweep(context, derivation.tape(), request);
    context.snapshots.check_names();
    log = std::move(context.log);
    return results;
  });
}

}  // namespace

Gradients gradients_in(const std::vector<GradientLayout>& layouts, const Values& targets,
                       const Values& sources, const GradientOptions& options) {
  ConstructionLog none;
  return reverse_mode(layouts, targets, sources, options, none);
}

Gradients logged_gradients(ConstructionLog& log, const Values& targets, const Values& sources,
                           const GradientOptions& options) {
  return reverse_mode(std::vector(sources.size(), GradientLayout::dense), targets, sources, options,
                      log);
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
