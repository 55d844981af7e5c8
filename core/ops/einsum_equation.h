#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <sluice/graph.h>

namespace sluice {

/// The equation of an Einsum node, such as "...ij,jk->...ik", as subscripts of one letter each.
struct EinsumEquation {
  /// Stands for "...".
  static constexpr char ellipsis = '.';

  /// Throws Error if the attr is malformed, or has another number of inputs than the node.
  explicit EinsumEquation(const Node& node);

  static bool has_ellipsis(std::string_view subscripts) {
    return subscripts.find(ellipsis) != std::string_view::npos;
  }
  /// The attr that says the same as these subscripts.
  static std::string text_of(const std::vector<std::string>& inputs, const std::string& output);

  std::vector<std::string> inputs;
  std::string output;
};

}  // namespace sluice
