#include <charconv>

#include "core/graph/graph_data.h"
#include "core/graph/scope.h"
#include "core/graph/specs.h"
#include "core/support/errors.h"

namespace sluice {

const Node& Value::node() const {
  if (node_ == nullptr) throw Error("an empty Value was used");
  return *node_;
}

Graph& Value::graph() const { return node().graph(); }

std::string Value::name() const {
  return port_ == 0 ? node().name() : fmt::format("{}:{}", node().name(), port_);
}

const ValueType& Value::type() const { return node().outputs_.at(port_); }

const std::string& Node::op() const { return op_->def().name; }

Graph& Node::graph() const { return graph_->graph(); }

Value Node::input(int index) const {
  if (index < 0 || index >= std::ssize(inputs_)) {
    throw error_at(*this, "there is no input {}: the node has {}", index, inputs_.size());
  }
  return inputs_[index];
}

Value Node::output(int port) const {
  if (port >= output_count() && role_of(*this) == Role::unknown) {
    throw error_at(*this, "Sluice does not have this op, so it knows of no output {}", port);
  }
  if (port < 0 || port >= output_count()) {
    throw error_at(*this, "there is no output {}: the node has {}", port, output_count());
  }
  return {*this, port};
}

std::vector<Value> Node::outputs() const {
  std::vector<Value> values;
  values.reserve(outputs_.size());
  for (int port = 0; port < output_count(); ++port) values.emplace_back(*this, port);
  return values;
}

Graph::Graph(const OpRegistry& ops) : data_(std::make_unique<GraphData>(*this, ops)) {}

Graph::Graph(const Graph& other) : Graph(other.ops()) {
  // Nodes first and edges afterwards, so that every node keeps its id whatever their order.
  for (const Node* node : other.nodes()) {
    const Node& copy =
        data_->append_copy(*node, node->name(), std::vector<Value>(node->inputs().size()), {});
    data_->set_scope_id(copy, GraphData::scope_id(*node));
  }
  for (const Node* node : other.nodes()) {
    const Node& copy = *nodes()[node->id()];
    int index = 0;
    for (const Value input : node->inputs()) {
      data_->set_input(copy, index++, {*nodes()[input.node().id()], input.port()});
    }
    for (const Node* control : node->control_inputs()) {
      data_->add_control_input(copy, *nodes()[control->id()]);
    }
  }
  data_->library_ = other.data_->library_;
  data_->last_scope_id_ = other.data_->last_scope_id_;
  data_->provenance_ = other.data_->provenance_;
}

Graph::Graph(Graph&& other) noexcept { *this = std::move(other); }

Graph& Graph::operator=(const Graph& other) { return *this = Graph(other); }

Graph& Graph::operator=(Graph&& other) noexcept {
  data_ = std::move(other.data_);
  if (data_) data_->graph_ = this;
  return *this;
}

Graph::~Graph() = default;

const Node& Graph::add(NodeSpec spec) { return data_->current_scope().add(std::move(spec)); }

Value Graph::placeholder(std::string name, DType dtype, PartialShape shape) {
  // Only values outside the loops can be fed, so it goes there, whatever is being built.
  return data_->root()
      .append({.op = "Placeholder",
               .attrs = {{"dtype", dtype}, {"shape", std::move(shape)}},
               .name = std::move(name)})
      .output();
}

Value Graph::constant(const Tensor& value, std::string name) {
  if (!is_plain(value.dtype()) && value.dtype() != DType::string) {
    throw error("a constant cannot be {}", describe(value));
  }
  return add(constant_spec(value, std::move(name))).output();
}

std::span<const Node* const> Graph::nodes() const { return data_->nodes_; }

const Node* Graph::find(std::string_view name) const {
  const auto found = data_->by_name_.find(name);
  return found == data_->by_name_.end() ? nullptr : found->second;
}

const Node& Graph::node(std::string_view name) const {
  if (const Node* found = find(name)) return *found;
  NearestName nearest(name);
  for (const Node* other : nodes()) nearest.consider(other->name());
  throw error("the graph has no node named '{}'", name)
      .with_fix(nearest.suggestion("list the graph's nodes"));
}

Value Graph::value(std::string_view name) const {
  const std::size_t colon = name.rfind(':');
  if (colon == std::string_view::npos) return node(name).output();
  int port = 0;
  const char* end = name.data() + name.size();
  const auto [last, problem] = std::from_chars(name.data() + colon + 1, end, port);
  if (problem != std::errc() || last != end) {
    throw error("'{}' is not the name of a value", name).with_fix("write 'node' or 'node:port'");
  }
  return node(name.substr(0, colon)).output(port);
}

const OpRegistry& Graph::ops() const { return data_->ops_; }

}  // namespace sluice
