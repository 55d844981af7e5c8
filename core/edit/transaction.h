#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "core/graph/graph_data.h"

namespace sluice {

/// Makes a series of edits all or nothing: unless commit() is called, the destructor removes the
/// nodes and functions that were added, and restores the nodes that were changed.
///
/// Transactions may nest. No Scope may import a value or add its pivot while one is open, since it
/// would remember a node that a rollback removes. Likewise none may span a user's lambda, such as a
/// loop body, which could keep a new Value: a builder that fails leaves unused nodes instead.
class detail::GraphData::Transaction {
 public:
  explicit Transaction(Graph& graph);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit() { is_committed_ = true; }

 private:
  /// Keeps a copy of a node that is about to change.
  void record(const Node& node);
  void roll_back() noexcept;
  static void copy_definition(const Node& from, Node& to);

  GraphData& data_;
  std::function<void(const Node&)> outer_hook_;
  std::size_t node_count_;
  std::unordered_map<const Node*, OwnedNode> originals_;
  std::unordered_map<std::string, int> last_suffix_;
  std::unordered_set<std::string> scope_names_;
  Library library_;
  bool is_committed_ = false;
};

using Transaction = GraphData::Transaction;

}  // namespace sluice
