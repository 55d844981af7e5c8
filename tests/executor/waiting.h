#pragma once

#include <sluice/async.h>

#include "executor/probes.h"

namespace sluice::testing {

/// An empty graph that may use the standard ops and wait_for(), which has the given kernel.
inline Graph graph_waiting_by(Kernel kernel) {
  OpRegistry ops = new_graph().ops();
  ops.add({.name = "Wait",
           .inputs = {"x: int32"},
           .outputs = {"y: int32"},
           .stateful = true,
           .kernel = std::move(kernel)});
  return Graph(ops);
}

inline Value wait_for(Value x) { return apply_op("Wait", {x}); }

/// The sum of wait_for(i), for i below `trips`. No wait needs another.
inline Value sum_of_waits(Graph& graph, int trips, const LoopOptions& options = {}) {
  return repeat(
      trips, graph.constant(0), [](Value i, Value total) { return total + wait_for(i); }, options);
}

}  // namespace sluice::testing
