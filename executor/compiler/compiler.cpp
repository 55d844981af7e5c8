#include "executor/compiler/compiler.h"

#include <algorithm>

namespace sluice {

std::optional<Program> compile_frame(const ExecutableGraph& graph, int frame,
                                     const BlockOrder& order,
                                     std::span<const Optimization> without) {
  if (!can_build_ir(graph.structure(), frame)) return std::nullopt;
  const auto wants = [&](Optimization pass) { return std::ranges::count(without, pass) == 0; };
  FrameIR ir = build_ir(graph, frame, order);
  if (wants(Optimization::packing) && wants(Optimization::hoisting)) pack_invariant_matrices(ir);
  if (wants(Optimization::accumulation)) accumulate_products(ir);
  if (wants(Optimization::fusion)) fuse_elementwise_calls(ir);
  if (wants(Optimization::hoisting)) hoist_invariants(ir);
  return assemble(std::move(ir), graph.structure().guards(), wants(Optimization::accumulation));
}

}  // namespace sluice
