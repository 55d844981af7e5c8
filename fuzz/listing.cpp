/// Whatever reads as a listing can be drawn, and listed again.

#include <sluice/formats.h>
#include <sluice/registry.h>
#include <sluice/viewer.h>

#include "fuzzer.h"

namespace sluice::fuzz {

void try_input(std::string_view bytes) {
  static const OpRegistry ops = standard_ops();
  const LoadOptions limits{.max_memory = 1 << 18};
  const Graph graph = decode_graph(bytes, ops, limits);
  require(draw_dot(graph).ends_with("}\n"), "a drawing is complete");
  decode_graph(list_nodes(graph, unabridged), ops, limits);
}

}  // namespace sluice::fuzz
