#pragma once

/// Finds out whether a TensorArray can become a list. An array is a mutable object behind a handle,
/// and its *flow* is a dummy float that orders its ops. A list is a value, so it can replace the
/// flow only if every read sees just the writes that its flow went through.

#include <optional>
#include <span>
#include <unordered_set>
#include <vector>

#include "control_flow/analysis/structure.h"
#include "core/graph/traversal.h"

namespace sluice {

bool writes_array(const Node& node);
bool reads_array(const Node& node);

/// The nodes that pass on an array's handle, and those that read or write through it.
struct HandleUses {
  std::vector<const Node*> carriers;
  std::unordered_set<const Node*> ops = {};
};

/// Follows an array's handle to the nodes that are marked in `included`, or to all if that is
/// empty. Gives nothing if it is put to some other use, or meets the handle of another array.
std::optional<HandleUses> trace_handle(const Node& array, const Uses& uses,
                                       const std::vector<bool>& included);

/// One TensorArrayV3, and the nodes that its flow passes through or ends in.
struct ArrayFlow {
  const Node* array = nullptr;
  /// Identity, StopGradient, Switch, Merge, Enter, Exit and NextIteration.
  std::vector<const Node*> carriers = {};
  /// These take the handle first and the flow last. A writer gives a new flow.
  std::vector<const Node*> writers = {}, readers = {};
  std::unordered_set<Value> flows = {};
};

/// As trace_handle(), for the flow too.
std::optional<ArrayFlow> trace_array(const Node& array, const Uses& uses,
                                     const std::vector<bool>& included);

/// The structure of all that some nodes depend on; nothing if it is malformed, which is for those
/// who need these nodes to report.
std::optional<Structure> structure_of_ancestors(const Graph& graph, std::vector<const Node*> nodes);

/// A reader sees every write that ran before it, whichever flow it was given. This checks that
/// those are exactly the writes that its flow has been through.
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
