#pragma once

/// Static facts about a graph, as `sluice inspect` prints them.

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

/// Its Values are valid for as long as the graph lives. The counts include called functions.
struct Summary {
  std::size_t node_count = 0;
  std::size_t function_count = 0;
  /// The placeholders, with or without a default.
  std::vector<Value> inputs;
  /// The sinks: tensors outside all loops and branches whose node has no consumer. Constants,
  /// savers and initialisers are left out, unless there is nothing else.
  std::vector<Value> outputs;
  /// The reference or handle of each variable.
  std::vector<Value> variables;
  /// The nodes that give the variables their first values, if they have TensorFlow's usual names.
  std::vector<const Node*> initialisers;
  /// The tree of regions, in preorder. Those in a function are listed under only its first call.
  std::vector<Region> regions;
  std::map<std::string, std::size_t> op_counts;
  /// Those ops that the graph's registry lacks.
  std::map<std::string, std::size_t> unsupported_op_counts;
  /// What is wrong with the v1 loops and branches, if they are malformed.
  std::optional<Error> fault;
  /// A suggested run that avoids the unsupported ops. It fetches the outputs, or the values just
  /// before such an op, and feeds the inputs, or the values just after. Both are empty if no run is
  /// possible.
  std::vector<Value> sample_feeds, sample_fetches;
};

Summary summarize(const Graph& graph);

/// What a user most likely wants of a graph that has no signature, deepest first: the last values
/// that it computes from its inputs, even if gradients or summaries go on from them.
std::vector<Value> likely_outputs(const Graph& graph);

/// What one loop keeps for a later one, as the forward loop of a gradient does.
struct LoopMemory {
  /// The name of its frame. A While's is that of the node, after those of the ops around it, as in
  /// "outer/body/inner".
  std::string loop;
  /// The values that a trip may keep, on lists or stacks. A variant is an inner loop's list.
  std::vector<ValueType> per_trip = {};
  /// The most snapshots that it keeps, and the values in each.
  int snapshots = 0;
  std::vector<ValueType> per_snapshot = {};
};

/// The loops that keep anything which the graph's results use, outermost first. There are none if
/// the control flow is malformed.
std::vector<LoopMemory> loop_memory(const Graph& graph);

/// Gives "'while' keeps 24 bytes (float64[2], float64[]) for each trip".
std::string to_string(const LoopMemory& memory);

/// The type to feed or expect for a value. For a variable, a PlaceholderWithDefault or an input
/// pipeline, that is the type which its attrs declare.
ValueType declared_type(Value value);

/// The values, besides `fed`, that a run must still be fed: the placeholders that it needs, and the
/// outputs of unsupported ops that it uses.
std::vector<Value> missing_feeds(const Graph& graph, const std::vector<Value>& fed,
                                 const std::vector<Value>& fetches,
                                 const Dependencies& targets = {});

}  // namespace sluice
