#include "executor/dataflow/dataflow_graph.h"

#include <algorithm>
#include <unordered_set>

#include "core/support/errors.h"

namespace sluice {
namespace {

/// Gives a vertex its share of each iteration's storage.
void reserve_storage(Vertex& vertex, FrameLayout& layout) {
  vertex.first_input = layout.input_count;
  layout.input_count += vertex.input_count;
  if (vertex.role == Role::merge || vertex.awaited > 1) vertex.counter = layout.counter_count++;
}

}  // namespace

DataflowGraph::DataflowGraph(const ExecutableGraph& graph, Shortcuts shortcuts,
                             std::span<const BlockFiring> blocks)
    : graph_(graph),
      shortcuts_(shortcuts),
      bypasses_(graph.function().body.nodes().size()),
      vertices_(bypasses_.size() + blocks.size()),
      layouts_(graph.frames().size()) {
  const Function& function = graph.function();
  const std::span<Vertex> block_vertices = std::span(vertices_).last(blocks.size());
  for (std::size_t i = 0; i < blocks.size(); ++i) describe(blocks[i], block_vertices[i]);
  for (const Node* node : graph.frames().order()) {
    describe(*node);
    if (shortcuts == Shortcuts::yes) find_bypass(*node);
  }
  for (const Node* node : function.body.nodes()) {
    if (bypasses_[node->id()].source == nullptr)
      connect(vertex(*node), node->inputs(), node->control_inputs());
  }
  for (std::size_t i = 0; i < blocks.size(); ++i)
    connect(block_vertices[i], blocks[i].block.inputs, blocks[i].block.control_inputs);
  for (int i = 0; i < std::ssize(function.args); ++i) vertex(function.args[i].node()).position = i;
  for (int i = 0; i < std::ssize(function.results); ++i) {
    add_edge(function.results[i].node(), {nullptr, function.results[i].port(), i});
  }
  for (int frame = 0; frame < graph.frames().size(); ++frame) lay_out(frame);
  for (Vertex& each : vertices_)
    complete(each.edges, each.is_constant_enter ? 0 : each.output_count);
  for (int frame = Frame::root + 1; frame < graph.frames().size(); ++frame) {
    if (graph.is_compiled(frame)) add_compiled_loop(frame);
  }
}

void DataflowGraph::describe(const Node& node) {
  const Operation& operation = graph_.operation(node);
  Vertex& own = vertex(node);
  own.operation = &operation;
  own.role = operation.role;
  own.is_constant_enter = is_constant_enter(node);
  own.is_always_cheap = operation.is_always_cheap();
  own.awaits_answer = operation.is_asynchronous && own.role != Role::send;
  own.input_count = static_cast<int>(node.inputs().size());
  own.output_count = node.output_count();
  own.awaited = static_cast<int>(node.control_inputs().size());
  if (own.role != Role::merge) own.awaited += own.input_count;
  if (own.role == Role::merge && (own.input_count + own.awaited) >> Vertex::merge_count_bits != 0) {
    throw error_at(node, "it has over a million inputs").with_fix("use a tree of Merges");
  }
  if (own.role == Role::ordinary) own.scalar = operation.scalar_function();
  if (own.scalar != nullptr) own.scalar_dtype = node.output().dtype();
  if (own.role == Role::constant) own.constant = &node.attr<Tensor>("value");
  if (own.role == Role::enter) own.entered = &layouts_[graph_.frames().output_frame_of(node)];
}

void DataflowGraph::describe(const BlockFiring& firing, Vertex& own) {
  const LoopBlock& block = firing.block;
  own.operation = &firing.operation;
  own.input_count = static_cast<int>(block.inputs.size());
  own.output_count = static_cast<int>(block.outputs.size());
  own.awaited = own.input_count + static_cast<int>(block.control_inputs.size());
  reserve_storage(own, layouts_[block.frame]);
  for (const Node* node : block.nodes)
    bypasses_[node->id()] = {.source = &own, .is_in_block = true};
  for (int port = 0; port < own.output_count; ++port) {
    if (block.outputs[port].port() == 0) bypasses_[block.outputs[port].node().id()].port = port;
  }
}

void DataflowGraph::find_bypass(const Node& node) {
  const Vertex& own = vertex(node);
  if (is_header_merge(node)) return bypass_header(node);
  if (own.awaited != 1 || bypasses_[node.id()].is_in_block) return;
  const bool forwards =
      own.role == Role::identity || own.role == Role::marker || own.role == Role::loop_cond;
  if (!forwards && own.role != Role::constant) return;
  const Node& source = forwards ? node.input(0).node() : *node.control_inputs()[0];
  Bypass bypass = origin_of(source, forwards ? node.input(0).port() : Edge::control);
  if (!forwards) bypass.constant = own.constant;
  bypasses_[node.id()] = bypass;
}

/// Where an edge from a port of a node starts.
DataflowGraph::Bypass DataflowGraph::origin_of(const Node& node, int port) {
  const Bypass& bypass = bypasses_[node.id()];
  if (bypass.source == nullptr) return {&vertex(node), port};
  if (bypass.is_in_block) return {bypass.source, port == Edge::control ? port : bypass.port + port};
  return bypass;
}

/// Only in a Loop, where nothing uses the Merge's second output.
void DataflowGraph::bypass_header(const Node& merge) {
  if (!graph_.is_compiled(graph_.frames().frame_of(merge)) || vertex(merge).awaited > 0) return;
  bypasses_[merge.id()] = {&vertex(merge.input(0).node()), 0, nullptr,
                           &vertex(merge.input(1).node())};
}

void DataflowGraph::connect(Vertex& target, std::span<const Value> inputs,
                            std::span<const Node* const> controls) {
  std::unordered_set<Value> merged;
  for (int i = 0; i < target.input_count; ++i) {
    const Value input = inputs[i];
    if (target.role == Role::merge) {
      // A Merge may name one value twice. It gets one token, so that a second live one is an error.
      if (!merged.insert(input).second) continue;
      if (!is_back_edge(input.node(), target.node())) ++target.alternatives;
    }
    add_edge(input.node(), {&target, input.port(), i});
    const bool is_constant = is_constant_enter(input.node()) || role_of(input) == Role::constant;
    if (!is_constant && target.measured_inputs.size() < 2) target.measured_inputs.push_back(i);
  }
  for (const Node* source : controls) add_edge(*source, {&target});
}

void DataflowGraph::add_edge(const Node& source, Edge edge) {
  const Bypass bypass = origin_of(source, edge.port);
  edge.port = bypass.port;
  if (edge.input != Edge::control) edge.constant = bypass.constant;
  bypass.source->edges.push_back(edge);
  if (bypass.second_source != nullptr) bypass.second_source->edges.push_back(edge);
}

/// Fills in what a vertex's edges repeat of their targets, and finds the last from each of the
/// first `ports` ports. A loop constant has none, since every iteration needs its value.
void DataflowGraph::complete(std::vector<Edge>& edges, int ports) const {
  const auto takes_value = [](const Edge& edge) {
    return edge.input != Edge::control && edge.constant == nullptr;
  };
  // An edge that only asks whether a port is live must do so before the value has moved.
  if (shortcuts_ == Shortcuts::yes) std::ranges::stable_sort(edges, {}, takes_value);
  std::vector<bool> is_taken(ports);
  for (auto edge = edges.rbegin(); edge != edges.rend(); ++edge) {
    if (takes_value(*edge) && edge->port < ports && !is_taken[edge->port])
      edge->is_last = is_taken[edge->port] = true;
    const Vertex* target = edge->target;
    if (target == nullptr) continue;
    edge->is_merge = target->role == Role::merge;
    edge->drops_dead = shortcuts_ == Shortcuts::yes && target->awaited == 1 &&
                       (target->role == Role::exit || target->role == Role::next_iteration);
    if (edge->input != Edge::control) edge->slot = target->first_input + edge->input;
    edge->counter = target->counter;
    edge->awaited = target->awaited;
  }
}

void DataflowGraph::lay_out(int frame) {
  FrameLayout& layout = layouts_[frame];
  layout.frame = &graph_.frames()[frame];
  for (const Node* node : layout.frame->nodes) {
    if (bypasses_[node->id()].source == nullptr) reserve_storage(vertex(*node), layout);
    if (node->inputs().empty() && node->control_inputs().empty())
      layout.sources.push_back(&vertex(*node));
  }
  const auto append = [](auto& item, auto& items) {
    item.position = static_cast<int>(items.size());
    items.push_back(&item);
  };
  for (const Node* enter : layout.frame->enters) append(vertex(*enter), layout.enters);
  for (const Node* exit : layout.frame->exits) append(vertex(*exit), layout.exits);
  for (const int child : layout.frame->children) append(layouts_[child], layout.children);
  if (!graph_.is_compiled(frame)) return;
  layout.can_starve = false;
  for (const Node* header : layout.frame->headers) {
    const int enter = role_of(header->input(0)) == Role::enter ? 0 : 1;
    vertex(header->input(1 - enter).node())
        .variables.push_back(&vertex(header->input(enter).node()));
  }
}

void DataflowGraph::add_compiled_loop(int frame) {
  FrameLayout& layout = layouts_[frame];
  Vertex& loop = layout.as_vertex;
  layout.is_compiled = true;
  loop.operation = &graph_.frame_operation(frame);
  loop.awaited = loop.input_count = static_cast<int>(layout.enters.size());
  loop.output_count = static_cast<int>(layout.exits.size());
  reserve_storage(loop, layouts_[layout.frame->parent]);
  for (const Vertex* enter : layout.enters) layout.inlets.push_back({&loop, 0, enter->position});
  complete(layout.inlets, 1);
  for (Edge& inlet : layout.inlets) inlet.is_last = true;
  for (const Vertex* exit : layout.exits) {
    for (Edge edge : exit->edges) {
      if (edge.port != Edge::control) edge.port = exit->position;
      loop.edges.push_back(edge);
    }
  }
}

}  // namespace sluice
