#include "core/graph/graph_data.h"

#include <algorithm>

#include "core/graph/declared_gradient.h"
#include "core/graph/function.h"
#include "core/graph/scope.h"
#include "core/graph/specs.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

void check_input(Value value, std::size_t index, const ValueType& wanted) {
  const DType found = value.dtype();
  if (found != wanted.dtype && found != DType::unknown && wanted.dtype != DType::unknown) {
    throw error("input {} must be {}, but '{}' is {}", index, wanted.dtype, value.name(), found)
        .with_fix("cast it, or correct the node's type attr");
  }
  if (wanted.is_ref && !value.type().is_ref && role_of(value) != Role::unknown) {
    throw error("input {} must be a reference variable, but '{}' is a value", index, value.name())
        .with_fix("pass the variable itself, through Ref ops only");
  }
}

/// Edges are written "node:port" and "^node", so these letters would make a name ambiguous.
void check_name(const std::string& name) {
  if (name.find(':') == std::string::npos && !name.starts_with('^')) return;
  throw error("'{}' cannot name a node", name).with_fix("leave out ':' and any leading '^'");
}

Error unregistered(const NodeSpec& spec, const OpRegistry& ops) {
  NearestName nearest(spec.op);
  for (const std::string& name : ops.names()) nearest.consider(name);
  return error("the graph has no op named '{}'", spec.op)
      .with_fix(nearest.suggestion("add it to the OpRegistry before making the Graph"));
}

}  // namespace

GraphData::GraphData(Graph& graph, const OpRegistry& ops) : graph_(&graph), ops_(ops) {}

GraphData::~GraphData() { std::ranges::for_each(nodes_, Delete()); }

const Node& GraphData::expect_own(const Node& node) const {
  if (node.graph_ != this) throw error_at(node, "the node belongs to another graph");
  return node;
}

Node& GraphData::edit(const Node& node) {
  expect_own(node);
  if (before_edit_) before_edit_(node);
  return const_cast<Node&>(node);
}

std::string GraphData::unique_name(std::string stem) {
  if (!by_name_.contains(stem)) return stem;
  int& suffix = last_suffix_[stem];
  std::string name;
  do {
    name = fmt::format("{}_{}", stem, ++suffix);
  } while (by_name_.contains(name));
  return name;
}

std::string GraphData::unique_scope_name(const std::string& stem) {
  std::string name = stem;
  while (by_name_.contains(name) || !scope_names_.insert(name).second) {
    name = fmt::format("{}_{}", stem, ++last_suffix_[stem]);
  }
  return name;
}

GraphData::OwnedNode GraphData::start_node(NodeSpec& spec) {
  check_name(spec.name);
  OwnedNode node(new Node);
  node->graph_ = this;
  node->name_ = unique_name(spec.name.empty() ? spec.op : std::move(spec.name));
  node->device_ = spec.device.empty() ? root().current_device_ : spec.device;
  node->inputs_ = std::move(spec.inputs);
  for (const Value input : node->inputs_) expect_own(input.node());
  for (const Dependency& control : spec.after)
    node->control_inputs_.push_back(&expect_own(control.node()));
  return node;
}

const Node& GraphData::insert(OwnedNode node) {
  node->id_ = static_cast<int>(nodes_.size());
  nodes_.push_back(node.get());
  const Node& inserted = *node.release();
  by_name_.emplace(inserted.name(), &inserted);
  const bool is_enter = role_of(inserted) == Role::enter;
  const auto* frame = is_enter ? attr_if<std::string>(inserted, "frame_name") : nullptr;
  if (frame != nullptr) scope_names_.insert(*frame);
  return inserted;
}

void GraphData::define(Node& node, Attrs attrs) {
  node.op_->complete(attrs, node.inputs_);
  const std::vector<ValueType> wanted = node.op_->input_types(attrs, node.inputs_.size());
  for (std::size_t i = 0; i < wanted.size(); ++i) check_input(node.inputs_[i], i, wanted[i]);
  node.outputs_ = node.op_->output_types(attrs);
  node.attrs_ = std::make_shared<const Attrs>(std::move(attrs));
  // Transforms look through an Identity and drop it, which would lose the gradient it declares.
  if (node.op() == "Identity" && declares_gradient(node)) {
    node.op_ = std::make_shared<const Op>(node.op_->def(), Role::marker);
  }
}

const Node& GraphData::append(NodeSpec spec, Shapes shapes) {
  std::shared_ptr<const Op> op = Op::find(ops_, spec.op);
  if (!op) throw unregistered(spec, ops_);
  return append(std::move(op), std::move(spec), shapes);
}

const Node& GraphData::append(std::shared_ptr<const Op> op, NodeSpec spec, Shapes shapes) {
  OwnedNode node = start_node(spec);
  node->op_ = std::move(op);
  try {
    define(*node, std::move(spec.attrs));
    if (shapes == Shapes::infer) node->op_->def().shape(*node, node->outputs_);
  } catch (const Error& failure) {
    throw failure.at_node(node->name(), spec.op);
  }
  return insert(std::move(node));
}

const Node& GraphData::append_unknown(NodeSpec spec, const std::vector<DType>& outputs,
                                      std::vector<std::string> port_names) {
  OwnedNode node = start_node(spec);
  node->op_ = Op::unknown(std::move(spec.op), std::move(port_names));
  node->attrs_ = std::make_shared<const Attrs>(std::move(spec.attrs));
  for (const DType dtype : outputs) node->outputs_.push_back({.dtype = dtype});
  return insert(std::move(node));
}

const Node& GraphData::append_copy(const Node& original, std::string name,
                                   std::vector<Value> inputs,
                                   std::vector<const Node*> control_inputs) {
  OwnedNode node(new Node);
  node->graph_ = this;
  node->op_ = original.op_;
  node->name_ = unique_name(std::move(name));
  node->device_ = original.device_;
  node->inputs_ = std::move(inputs);
  node->control_inputs_ = std::move(control_inputs);
  node->outputs_ = original.outputs_;
  node->attrs_ = original.attrs_;
  return insert(std::move(node));
}

const Node& GraphData::duplicate(const Node& node, std::string name) {
  const Node& copy = append_copy(node, std::move(name), node.inputs_, node.control_inputs_);
  set_scope_id(copy, node.scope_);
  return copy;
}

void GraphData::set_input(const Node& node, int index, Value value) {
  expect_own(value.node());
  try {
    if (node.input(index)) check_input(value, index, {.dtype = node.input(index).dtype()});
  } catch (const Error& failure) {
    throw failure.at_node(node.name(), node.op());
  }
  edit(node).inputs_[index] = value;
}

void GraphData::set_control_inputs(const Node& node, std::vector<const Node*> control_inputs) {
  edit(node).control_inputs_ = std::move(control_inputs);
}

void GraphData::add_control_input(const Node& node, const Node& control_input) {
  edit(node).control_inputs_.push_back(&expect_own(control_input));
}

void GraphData::set_type(Value value, ValueType type) {
  edit(value.node()).outputs_[value.port()] = std::move(type);
}

void GraphData::set_output_types(const Node& node, const std::vector<ValueType>& types) {
  for (const Value output : node.outputs()) set_type(output, types[output.port()]);
}

void GraphData::set_attr(const Node& node, std::string_view name, Attr value) {
  Attrs attrs = node.attrs();
  attrs.set(name, std::move(value));
  redefine(node, inputs_of(node), std::move(attrs));
}

void GraphData::redefine(const Node& node, std::vector<Value> inputs, Attrs attrs) {
  Node& edited = edit(node);
  std::vector<ValueType> former = edited.outputs_;
  edited.inputs_ = std::move(inputs);
  try {
    define(edited, std::move(attrs));
  } catch (const Error& failure) {
    throw failure.at_node(node.name(), node.op());
  }
  former.resize(std::min(former.size(), edited.outputs_.size()));
  std::move(former.begin(), former.end(), edited.outputs_.begin());
}

void GraphData::replace(const Node& node, std::string_view op, std::vector<Value> inputs,
                        Attrs attrs) {
  std::shared_ptr<const Op> found = Op::find(ops_, op);
  if (!found) throw unregistered({std::string(op)}, ops_);
  Node& edited = edit(node);
  edited.op_ = std::move(found);
  edited.outputs_.clear();
  redefine(node, std::move(inputs), std::move(attrs));
}

FunctionName GraphData::add_function(Function function) {
  GraphData& top = root();
  const std::string stem = function.name;
  // No node's name holds a colon, so the two kinds of stem can share one table.
  while (top.library_.contains(function.name) || top.ops_.find(function.name) != nullptr) {
    function.name = fmt::format("{}_{}", stem, ++top.last_suffix_["function: " + stem]);
  }
  FunctionName name{function.name};
  replace_function(std::move(function));
  return name;
}

void GraphData::replace_function(Function function) {
  GraphData& body = of(function.body);
  body.outer_ = nullptr;
  body.is_finished_body_ = true;
  std::shared_ptr<const Function>& entry = root().library_[function.name];
  entry = std::make_shared<const Function>(std::move(function));
}

void GraphData::open_in(GraphData& outer) {
  outer_ = &outer.root();
  provenance_ = outer.provenance_;
}

Scope& GraphData::current_scope() {
  if (is_finished_body_) throw escaped_value();
  GraphData& top = root();
  if (top.current_scope_ != nullptr) return *top.current_scope_;
  if (!top.top_scope_) top.top_scope_ = std::make_unique<Scope>(top);
  return *top.top_scope_;
}

std::vector<ValueType> types_of(std::span<const Value> values) {
  return map_to_vector(values, &Value::type);
}

bool is_header_merge(const Node& node) {
  return role_of(node) == Role::merge && std::ranges::any_of(node.inputs(), [](Value input) {
           return role_of(input) == Role::next_iteration;
         });
}

void interpose(const Node& node, std::string_view op) {
  GraphData& data = data_of(node.graph());
  const Node& moved = data.duplicate(node, node.name() + "/value");
  data.set_control_inputs(node, {});
  data.replace(node, op, {moved.output()}, {});
  data.set_type(node.output(), moved.output().type());
}

const Tensor* constant_value(Value value) {
  // Shape rules ask this of every node, so the search is cut short to keep them linear.
  int steps_left = 32;
  const Value origin = look_through(value, [&](const Node& node) {
    return --steps_left > 0 && (is_identity_or_switch(node) || is_constant_enter(node));
  });
  return role_of(origin) == Role::constant ? attr_if<Tensor>(origin.node(), "value") : nullptr;
}

}  // namespace sluice
