#include "support/handles.h"

#include <algorithm>

#include <fmt/core.h>

#include <sluice/error.h>
#include <sluice/registry.h>

namespace sluice::python {
namespace {

/// Tells whether it is a Value, or a list or a tuple that has one as an item.
bool holds_value(nb::handle given) {
  if (!nb::isinstance<nb::list>(given) && !nb::isinstance<nb::tuple>(given))
    return nb::isinstance<ValueHandle>(given);
  for (const nb::handle item : given) {
    if (nb::isinstance<ValueHandle>(item)) return true;
  }
  return false;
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
      .with_fix("use one Graph for all; each use of model.graph makes another");
}

std::vector<Value> GraphHandle::unwrap(const ValueHandles& values) const {
  std::vector<Value> own;
  for (const ValueHandle& value : values) own.push_back(unwrap(value));
  return own;
}

Dependencies GraphHandle::unwrap(const DependencyHandles& dependencies) const {
  Dependencies own;
  for (const auto& dependency : dependencies)
    std::visit([&](const auto& handle) { own.emplace_back(this->unwrap(handle)); }, dependency);
  return own;
}

Operand GraphHandle::operand(nb::handle value) {
  return holds_value(value) ? Operand(this->value(value)) : Operand(to_constant(value));
}

std::pair<Operand, Operand> GraphHandle::operands(nb::handle x, nb::handle y) {
  const auto promoted = [](const Operand& one, const Operand& other) -> Operand {
    const bool is_whole = one.value() && is_integer(one.value().dtype());
    return is_whole && is_floating(other.number().dtype()) ? cast(one.value(), DType::float64)
                                                           : one;
  };
  const Operand left = operand(x);
  const Operand right = operand(y);
  return {promoted(left, right), promoted(right, left)};
}

Value GraphHandle::value(nb::handle value, DType dtype) {
  if (nb::isinstance<ValueHandle>(value)) return unwrap(nb::cast<const ValueHandle&>(value));
  if (holds_value(value)) return stack(values_of_one_type(nb::cast<std::vector<ValueLike>>(value)));
  const Tensor constant = to_constant(value, dtype);
  return get().constant(constant);
}

std::vector<Value> GraphHandle::values_of_one_type(const std::vector<ValueLike>& values) {
  std::vector<Operand> given;
  given.reserve(values.size());
  for (const nb::handle each : values) given.push_back(operand(each));
  DType dtype = DType::unknown;
  for (const Operand& each : given) {
    const DType own = each.value() ? each.value().dtype() : each.number().dtype();
    if (dtype == DType::unknown || each.value() || is_floating(own)) dtype = own;
    if (each.value()) break;
  }
  std::vector<Value> own;
  own.reserve(given.size());
  for (const Operand& each : given) own.push_back(each.in(get(), dtype));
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
  for (const nb::handle value : values) {
    if (nb::isinstance<ValueHandle>(value)) return nb::cast<const ValueHandle&>(value).graph();
  }
  throw Error("none of the arguments is a Value, so there is no graph to add to")
      .with_fix("make one of them with graph.constant()");
}

const OpRegistry& shared_ops() {
  // Never destroyed, since a daemon thread may be using it while the process exits.
  static const OpRegistry& ops = *new OpRegistry(standard_ops());
  return ops;
}

}  // namespace sluice::python
