/// Reverse mode.

#include <algorithm>

#include <sluice/gradients.h>

#include "core/support/errors.h"
#include "gradients/derivation.h"
#include "gradients/sweep/sweep.h"

namespace sluice {

Gradients gradients_in(const std::vector<GradientLayout>& layouts, const Values& targets,
                       const Values& sources, const GradientOptions& options) {
  if (sources.empty()) return {};
  Values seeds = options.seeds;
  if (!seeds.empty() && seeds.size() != targets.size()) {
    throw error("there are {} seeds for {} targets", seeds.size(), targets.size())
        .with_fix("give one for each, or none");
  }
  seeds.resize(targets.size());
  for (std::size_t i = 0; i < targets.size(); ++i) check_target(targets[i], seeds[i]);
  std::ranges::for_each(sources, check_source);

  return derive({targets, seeds, sources, layouts}, options, [](Derivation& derivation) {
    SweepRequest& request = derivation.request();
    for (std::size_t i = 0; i < request.targets.size(); ++i)
      request.seeds[i] = derivation.start_from(request.targets[i], request.seeds[i]);
    Gradients results = sweep(derivation.context(), derivation.tape(), request);
    derivation.context().snapshots.check_names();
    return results;
  });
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
