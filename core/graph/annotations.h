#pragma once

/// Attrs that say where a node came from, for whoever looks at the graph. They never change what
/// it computes, and TensorFlow ignores them.

#include <string>
#include <string_view>

#include "core/graph/graph_data.h"

namespace sluice {

/// On a gradient and its seed: what the names of the nodes that were added for it start with.
inline constexpr std::string_view gradient_scope_annotation = "_gradient_scope";
/// On a b_switch: the name of its forward Switch.
inline constexpr std::string_view forward_switch_annotation = "_forward_switch";
/// On an Enter in a task: its frame was no Loop in the whole graph, whatever it may seem here.
inline constexpr std::string_view irregular_frame_annotation = "_irregular_frame";

/// A node that has the annotation already keeps it as it is.
inline void annotate(const Node& node, std::string_view name, std::string text) {
  if (node.attrs().find(name) != nullptr) return;
  Attrs attrs = node.attrs();
  attrs.set(name, std::move(text));
  data_of(node.graph())
      .redefine(node, {node.inputs().begin(), node.inputs().end()}, std::move(attrs));
}

/// The annotation's text, or null.
inline const std::string* find_annotation(const Node& node, std::string_view name) {
  const Attr* attr = node.attrs().find(name);
  return attr != nullptr ? attr->get_if<std::string>() : nullptr;
}

}  // namespace sluice
