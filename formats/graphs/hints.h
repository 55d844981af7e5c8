#pragma once

#include <sluice/graph.h>

#include "core/graph/graph_data.h"

namespace sluice {

/// Tells whether an attr only repeats what was once known of the graph around its node. An edit may
/// have made it false, and TensorFlow would then refuse the graph.
inline bool is_stale_hint(const Node& node, const Attrs::Entry& attr) {
  if (attr.name == "output_shapes" && is_functional(role_of(node))) {
    const auto* shapes = attr.value.get_if<std::vector<PartialShape>>();
    return shapes == nullptr || std::ssize(*shapes) != node.output_count();
  }
  return attr.name == "_class" || attr.name == "_output_shapes" || attr.name == "_input_shapes" ||
         attr.name == "_lower_using_switch_merge";
}

/// Tells whether an attr has the value that its op would give it anyway.
inline bool is_default(const Op& op, const Attrs::Entry& attr) {
  const Attr* usual = op.def().defaults.find(attr.name);
  return usual != nullptr && to_string(*usual) == to_string(attr.value);
}

}  // namespace sluice
