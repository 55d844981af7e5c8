#pragma once

/// The syntax of a listing, each line of which can be read alone. docs/files.md gives the grammar.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/graph.h>

namespace sluice {

struct ListedInput {
  static constexpr int control = -1;

  std::string node;
  int port = 0;
};

struct ListedLine {
  enum class Kind { blank, node, function, results, end_of_function };

  Kind kind = Kind::blank;
  /// A node's name, op, attrs and device; or just a function's name.
  NodeSpec spec = {};
  /// A node's outputs, if they are given; or a function's arguments.
  std::vector<ValueType> types = {};
  /// A node's inputs, or a function's arguments or results.
  std::vector<ListedInput> inputs = {};
};

/// Throws Error, saying what was expected.
ListedLine read_listed_line(std::string_view text);

}  // namespace sluice
