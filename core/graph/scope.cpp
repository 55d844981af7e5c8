#include "core/graph/scope.h"

#include "core/support/errors.h"

namespace sluice {

Scope::Scope(Scope& parent, Graph& graph, std::string prefix)
    : data_(&data_of(graph)),
      parent_(&parent),
      prefix_(std::move(prefix)),
      id_(data_ == parent.data_ ? data_->new_scope_id() : 0),
      depth_(parent.depth_ + 1) {
  if (depth_ > max_nesting) throw too_deeply_nested();
}

const Node& Scope::add(NodeSpec spec) {
  for (Value& input : spec.inputs) input = import(input);
  for (const Dependency& dependency : std::exchange(spec.after, {})) {
    if (const Node* node = import(dependency.node())) spec.after.emplace_back(*node);
  }
  spec.name = prefix_ + (spec.name.empty() ? spec.op : spec.name);
  tie(spec);
  return place(std::move(spec));
}

const Node& Scope::place(NodeSpec spec) { return adopt(data_->append(std::move(spec))); }

const Node& Scope::adopt(const Node& node) {
  data_->set_scope_id(node, id_);
  return node;
}

Value Scope::import(Value value) {
  if (owns(value.node())) return value;
  if (parent_ == nullptr) throw escaped_value().at_node(value.node().name(), value.node().op());
  const Value outer = parent_->import(value);
  const auto known = captured_values_.find(outer);
  if (known != captured_values_.end()) return known->second;
  const Value inner = captured_values_.emplace(outer, capture(outer)).first->second;
  importers_.insert(&inner.node());
  return inner;
}

const Node* Scope::import(const Node& node) {
  if (owns(node)) return &node;
  if (parent_ == nullptr) throw escaped_value().at_node(node.name(), node.op());
  const Node* outer = parent_->import(node);
  if (outer == nullptr) return nullptr;
  const auto known = captured_nodes_.find(outer);
  if (known != captured_nodes_.end()) return known->second;
  const Node* inner = captured_nodes_.emplace(outer, capture(*outer)).first->second;
  importers_.insert(inner);
  return inner;
}

Error escaped_value() {
  return Error("a value is used outside the graph, loop body or branch in which it was made")
      .with_fix("return it from that body or branch, and use the result");
}

}  // namespace sluice
