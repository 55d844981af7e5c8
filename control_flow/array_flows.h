#pragma once

/// Finds out whether a TensorArray is used as if its flow held its elements.

#include <optional>
#include <span>
#include <unordered_set>
#include <vector>

#include "control_flow/structure.h"
#include "core/traversal.h"

namespace sluice {

/// One TensorArrayV3, and the nodes that its flow passes through or ends in.
struct ArrayFlow {
  const Node* array = nullptr;
  /// Identity, Switch, Merge, Enter, Exit and NextIteration.
  std::vector<const Node*> carriers = {};
  /// These take the handle first and the flow last. A writer gives a new flow.
  std::vector<const Node*> writers = {}, readers = {};
  std::unordered_set<Value> flows = {};
};

/// Follows an array's handle and flow to the nodes that are marked in `included`, or to all if that
/// is empty. Gives nothing if either is put to some other use, or meets those of another array.
std::optional<ArrayFlow> trace_array(const Node& array, const Uses& uses,
                                     const std::vector<bool>& included);

/// An array is one object that changes, so a reader sees every write that ran before it, whichever
/// flow it was given. This tells whether those are just the writes that its flow has been through.
class FlowCheck {
 public:
  /// The structure must cover every node of the flows to be checked.
  FlowCheck(const Graph& graph, const Structure& structure, const Uses& uses);

  bool flow_tells_all(const ArrayFlow& flow) const;

 private:
  /// Whether a write is followed into later iterations of its loop, or straight to the Exits.
  enum class BackEdges { follow, skip };

  bool handle_adds_no_guard(const Node& op) const;
  bool misses_write(const ArrayFlow& flow, std::span<const Node* const> writers,
                    BackEdges back_edges) const;
  template <class Follows>
  auto spread(std::span<const Node* const> writers, BackEdges back_edges, Follows follows) const;

  const Structure& structure_;
  const Uses& uses_;
  std::vector<int> positions_;  // By node id.
};

}  // namespace sluice
