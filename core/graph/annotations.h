#pragma once

/// Attrs that say where a node came from, for whoever looks at the graph. They never change what
/// it computes, and TensorFlow ignores them.

#include <string>
#include <string_view>

#include "core/graph/graph_data.h"

namespace sluice {

/// On a gradient and its seed: the name prefix of all the nodes that were added for it.
inline constexpr std::string_view gradient_scope_annotation = "_gradient_scope";
/// On a b_switch: the name of its forward Switch.
inline constexpr std::string_view forward_switch_annotation = "_forward_switch";
/// On a push: it saves a value for a gradient in each trip of a loop.
inline constexpr std::string_view history_annotation = "_history";
/// On a push: it adds to a loop's snapshots. This one is an integer, the most that are kept.
inline constexpr std::string_view snapshot_annotation = "_snapshots";
/// On an Enter of a partitioned graph: its frame was not a proper Loop before partitioning, even if
/// this task's part of it looks like one.
inline constexpr std::string_view irregular_frame_annotation = "_irregular_frame";

/// A node that has the annotation already keeps it as it is.
inline void annotate(const Node& node, std::string_view name, std::string text) {
  if (node.attrs().find(name) != nullptr) return;
  data_of(node.graph()).set_attr(node, name, std::move(text));
}

/// The annotation's text, or null.
inline const std::string* find_annotation(const Node& node, std::string_view name) {
  return attr_if<std::string>(node, name);
}

}  // namespace sluice
