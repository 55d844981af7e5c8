#pragma once

/// Attrs that say where a node came from, for whoever looks at the graph. They never change what
/// it computes, and TensorFlow ignores them.

#include <string>
#include <string_view>

#include "core/graph_data.h"

namespace sluice {

/// On a gradient and its seed: what the names of the nodes that were added for it start with.
inline constexpr std::string_view gradient_scope_mark = "_gradient_scope";
/// On a b_switch: the name of its forward Switch.
inline constexpr std::string_view forward_switch_mark = "_forward_switch";
/// On an Enter in a task: its frame was no Loop in the whole graph, whatever it may seem here.
inline constexpr std::string_view irregular_frame_mark = "_irregular_frame";

/// A node that has the mark already keeps it as it is.
inline void set_mark(const Node& node, std::string_view mark, std::string text) {
  if (node.attrs().find(mark) != nullptr) return;
  Attrs attrs = node.attrs();
  attrs.set(mark, std::move(text));
  data_of(node.graph())
      .redefine(node, {node.inputs().begin(), node.inputs().end()}, std::move(attrs));
}

/// The mark's text, or null.
inline const std::string* find_mark(const Node& node, std::string_view mark) {
  const Attr* attr = node.attrs().find(mark);
  return attr != nullptr ? attr->get_if<std::string>() : nullptr;
}

}  // namespace sluice
