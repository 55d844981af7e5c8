#pragma once

/// What can be told of a graph without running it.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sluice/error.h>
#include <sluice/graph.h>

namespace sluice {

/// A loop, a set of branches, or a call to a function that holds either.
struct Region {
  enum class Kind { loop, branch, call };

  Kind kind = Kind::loop;
  /// The node's name; in the v1 form, that of the frame or the predicate.
  std::string name;
  /// The node's op; in the v1 form, "Enter" or "Switch".
  std::string op;
  /// How many regions lie around it.
  int depth = 0;
  /// The nodes in it, less those of the regions in it.
  std::size_t node_count = 0;
};

/// Gives "loop", "branch" or "call".
std::string to_string(Region::Kind kind);

/// Its Values are good for as long as the graph. The counts include the functions that are called.
struct Summary {
  std::size_t node_count = 0;
  std::size_t function_count = 0;
  /// The placeholders, with or without a default.
  std::vector<Value> inputs;
  /// The sinks: tensors that are computed outside all loops and branches, by a node that no other
  /// uses; but not constants, or what only looks after variables, unless there is nothing else.
  std::vector<Value> outputs;
  /// The reference or handle of each variable.
  std::vector<Value> variables;
  /// The nodes that give the variables their first values, if they have TensorFlow's usual names.
  std::vector<const Node*> initialisers;
  /// Each region, followed by those inside it. What lies in a function is listed at only one call.
  std::vector<Region> regions;
  std::map<std::string, std::size_t> op_counts;
  /// Those ops that the graph's registry lacks.
  std::map<std::string, std::size_t> unsupported_op_counts;
  /// Why some v1 loops and branches could not be made out, if they are malformed.
  std::optional<Error> fault;
  /// A run that needs no unsupported op: it fetches the outputs, or what comes just before an
  /// unsupported one, and feeds the inputs, or what comes just after. Empty if there is none.
  std::vector<Value> sample_feeds, sample_fetches;
};

Summary summarize(const Graph& graph);

/// A value's type; but for a variable, a PlaceholderWithDefault or an input pipeline, what it was
/// declared to hold or give.
ValueType declared_type(Value value);

/// What a run would have to be fed besides `fed`: the placeholders that it needs, and the outputs
/// of unsupported ops that it uses.
std::vector<Value> missing_feeds(const Graph& graph, const std::vector<Value>& fed,
                                 const std::vector<Value>& fetches,
                                 const Dependencies& targets = {});

}  // namespace sluice
