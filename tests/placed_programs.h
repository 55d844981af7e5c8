#pragma once

#include <random>

#include <sluice/distributed.h>
#include <sluice/gradients.h>

#include "random_programs.h"

namespace sluice::testing {

/// A random program with its gradients, whose nodes are placed at random.
struct PlacedProgram {
  explicit PlacedProgram(int seed)
      : tasks(2 + seed % 3),
        program(random_program(
            seed, {.forms = static_cast<Forms>(seed / 3 % 3), .static_shapes = seed % 2 == 0})) {
    fetches.emplace_back(program.loss);
    for (const Value slope :
         gradients({program.loss}, program.inputs, {.unconnected = Unconnected::zeros})) {
      fetches.emplace_back(slope);
    }
    // Where few nodes are placed, some loops stay whole and some tasks have no share of a frame.
    const unsigned one_in = seed % 5 < 3 ? 1 : seed % 5 == 3 ? 4 : 40;
    std::mt19937 random(seed);
    place(program.graph, [&](std::string_view /*name*/) {
      return random() % one_in == 0 ? std::optional<int>(random() % tasks) : std::nullopt;
    });
  }

  /// From 2 to 4.
  int tasks;
  RandomProgram program;
  std::vector<Name> fetches;
};

}  // namespace sluice::testing
