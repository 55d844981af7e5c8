#pragma once

#include <sluice/gradients.h>
#include <sluice/ops.h>

#include "random_programs.h"

namespace sluice::testing {

/// Adds a program's derivatives up to an order. Returns the names of the loss, of its gradients,
/// of the gradients of the sum of their squares, and so on. These are the same in every form.
inline std::vector<Name> add_derivatives(const RandomProgram& program, int order,
                                         bool use_optionals = true) {
  std::vector<Name> names = {program.loss};
  Values targets = {program.loss};
  for (int level = 1; level <= order; ++level) {
    const Gradients slopes =
        gradients(targets, program.inputs,
                  {.unconnected = Unconnected::zeros, .use_optionals = use_optionals});
    targets.clear();
    for (std::size_t i = 0; i < slopes.size(); ++i) {
      names.emplace_back(
          identity(slopes[i], "d" + std::to_string(level) + "_" + program.inputs[i].name()));
      targets.push_back(square(slopes[i]));
    }
  }
  return names;
}

/// What a conversion must keep for a run of the program.
inline std::vector<Name> with_feeds(std::vector<Name> fetches, const RandomProgram& program) {
  for (const Feed& feed : program.feeds) fetches.push_back(feed.name);
  return fetches;
}

}  // namespace sluice::testing
