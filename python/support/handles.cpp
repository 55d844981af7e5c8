#include "support/handles.h"

#include <algorithm>

#include <fmt/core.h>

#include <sluice/error.h>
#include <sluice/registry.h>

namespace sluice::python {
namespace {

const ValueHandle* first_value(const std::vector<ValueLike>& values) {
  for (const nb::handle value : values) {
    if (nb::isinstance<ValueHandle>(value)) return &nb::cast<const ValueHandle&>(value);
  }
  return nullptr;
}

}  // namespace

bool NodeHandle::is_usable() const { return graph_->is_open(body_); }

const Node& NodeHandle::get() const {
  graph_->get();
  if (is_usable()) return *node_;
  throw Error(fmt::format("'{}' is used outside the loop body or branch that made it", name_))
      .with_fix("return it from that body or branch, and use the result");
}

Graph& GraphHandle::get() {
  if (open_bodies_.empty() || builder_ == std::this_thread::get_id()) return graph_;
  throw Error("another thread is building a loop body or a branch of this graph")
      .with_fix("build a graph on one thread at a time");
}

const Graph& GraphHandle::finished() {
  if (open_bodies_.empty()) return graph_;
  throw Error("a loop body or a branch of the graph is still being built")
      .with_fix("use the graph once while_loop() or cond() has returned");
}

NodeHandle GraphHandle::wrap(const Node& node) {
  return {shared_from_this(), node, open_bodies_.empty() ? 0 : open_bodies_.back()};
}

ValueHandles GraphHandle::wrap(const std::vector<Value>& values) {
  ValueHandles handles;
  for (const Value value : values) handles.push_back(wrap(value));
  return handles;
}

const Node& GraphHandle::unwrap(const NodeHandle& node) const {
  if (&node.graph() == this) return node.get();
  throw Error(fmt::format("'{}' belongs to another graph", node.name()))
      .with_fix("make all the values of one computation in one Graph");
}

std::vector<Value> GraphHandle::unwrap(const ValueHandles& values) const {
  std::vector<Value> own;
  for (const ValueHandle& value : values) own.push_back(unwrap(value));
  return own;
}

Dependencies GraphHandle::unwrap(const DependencyHandles& dependencies) const {
  Dependencies own;
  for (const auto& dependency : dependencies)
    std::visit([&](const auto& handle) { own.emplace_back(unwrap(handle)); }, dependency);
  return own;
}

Operand GraphHandle::operand(nb::handle value) const {
  if (nb::isinstance<ValueHandle>(value)) return unwrap(nb::cast<const ValueHandle&>(value));
  return to_constant(value);
}

Value GraphHandle::value(nb::handle value, DType dtype) {
  if (nb::isinstance<ValueHandle>(value)) return unwrap(nb::cast<const ValueHandle&>(value));
  const Tensor constant = to_constant(value, dtype);
  return get().constant(constant);
}

std::vector<Value> GraphHandle::values_of_one_type(const std::vector<ValueLike>& values) {
  const ValueHandle* first = first_value(values);
  DType dtype = first != nullptr ? unwrap(*first).dtype() : DType::unknown;
  std::vector<Value> own;
  for (const nb::handle each : values) {
    own.push_back(value(each, dtype));
    if (dtype == DType::unknown) dtype = own.back().dtype();
  }
  return own;
}

GraphHandle::Body::Body(GraphHandle& graph) : graph_(graph) {
  graph.builder_ = std::this_thread::get_id();
  graph.open_bodies_.push_back(++graph.last_body_);
}

bool GraphHandle::is_open(BodyId body) const {
  return body == 0 || std::ranges::count(open_bodies_, body) > 0;
}

GraphHandle& graph_among(const std::vector<ValueLike>& values) {
  if (const ValueHandle* first = first_value(values)) return first->graph();
  throw Error("none of the arguments is a Value, so there is no graph to add to")
      .with_fix("make one of them with graph.constant()");
}

const OpRegistry& shared_ops() {
  // Never destroyed, since a daemon thread may be using it while the process exits.
  static const OpRegistry& ops = *new OpRegistry(standard_ops());
  return ops;
}

}  // namespace sluice::python
