#include "core/edit/transaction.h"

namespace sluice {

Transaction::Transaction(Graph& graph)
    : data_(data_of(graph)),
      outer_hook_(data_.before_edit_),
      node_count_(data_.nodes_.size()),
      last_suffix_(data_.last_suffix_),
      scope_names_(data_.scope_names_),
      library_(data_.library()) {
  data_.before_edit_ = [this](const Node& node) { record(node); };
}

GraphData::Transaction::~Transaction() {
  data_.before_edit_ = std::move(outer_hook_);
  if (!is_committed_) roll_back();
}

void Transaction::record(const Node& node) {
  if (outer_hook_) outer_hook_(node);
  if (static_cast<std::size_t>(node.id()) >= node_count_ || originals_.contains(&node)) return;
  OwnedNode original(new Node);
  copy_definition(node, *original);
  originals_.emplace(&node, std::move(original));
}

void Transaction::copy_definition(const Node& from, Node& to) {
  to.op_ = from.op_;
  to.scope_ = from.scope_;
  to.device_ = from.device_;
  to.inputs_ = from.inputs_;
  to.control_inputs_ = from.control_inputs_;
  to.outputs_ = from.outputs_;
  to.attrs_ = from.attrs_;
}

void Transaction::roll_back() noexcept {
  for (const auto& [node, original] : originals_) {
    copy_definition(*original, const_cast<Node&>(*node));
  }
  for (; data_.nodes_.size() > node_count_; data_.nodes_.pop_back()) {
    const OwnedNode added(const_cast<Node*>(data_.nodes_.back()));
    data_.by_name_.erase(added->name());
  }
  data_.last_suffix_ = std::move(last_suffix_);
  data_.scope_names_ = std::move(scope_names_);
  data_.root().library_ = std::move(library_);
}

}  // namespace sluice
