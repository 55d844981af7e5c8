#pragma once

/// A listing cut into its parts, so that it can be edited and written again. Unlike a Graph, it
/// need not be valid, and its nodes can be changed and removed.

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::fuzz {

struct EditableNode {
  std::string name;
  /// As in "float64[2]". Empty if the line gave none.
  std::vector<std::string> types = {};
  std::string op = {};
  /// As in "node", "node:1" and "^node".
  std::vector<std::string> inputs = {};
  std::map<std::string, std::string> attrs = {};

  std::string output(std::size_t port) const;
  /// The type of an output, without its shape or the "&" of a ref.
  std::string dtype(std::size_t port) const;
};

/// The top of a graph, or a function. A function's first nodes are its arguments, with the op
/// `argument_op`, and its last has the op `return_op`.
struct EditableBody {
  static constexpr std::string_view argument_op = "_Arg";
  static constexpr std::string_view return_op = "return";

  std::string function_name = {};
  std::vector<EditableNode> nodes = {};

  /// The type of the value that an input names; empty if it is not known.
  std::string dtype_of(std::string_view input) const;
};

/// The top of the graph, and then its functions.
using EditableGraph = std::vector<EditableBody>;

/// Takes any text, and skips the lines that it cannot cut up. Names must be unquoted.
EditableGraph parse_editable(std::string_view listing);
std::string to_listing(const EditableGraph& graph);

/// Gives "node" for each of "node", "node:1" and "^node".
std::string_view node_name_in(std::string_view input);

}  // namespace sluice::fuzz
