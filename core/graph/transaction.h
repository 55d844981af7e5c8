#pragma once

#include <unordered_map>
#include <unordered_set>

#include "core/graph/graph_data.h"

namespace sluice {

/// Makes a series of edits all or nothing: unless commit() is called, the destructor removes the
/// nodes and functions that were added, and restores the nodes that were changed.
///
/// Transactions may nest. No Scope may import a value while one is open, since the scope would
/// remember a node that a rollback removes.
class detail::GraphData::Transaction {
 public:
  explicit Transaction(Graph& graph);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit() { is_committed_ = true; }

 private:
  friend class GraphData;

  /// Keeps a copy of a node that is about to change.
  void record(const Node& node);
  void roll_back() noexcept;
  static void copy_definition(const Node& from, Node& to);

  GraphData& data_;
  Transaction* outer_;
  std::size_t node_count_;
  std::unordered_map<const Node*, OwnedNode> originals_;
  std::unordered_map<std::string, int> last_suffix_;
  std::unordered_set<std::string> scope_names_;
  Library library_;
  bool is_committed_ = false;
};

using Transaction = GraphData::Transaction;

}  // namespace sluice
