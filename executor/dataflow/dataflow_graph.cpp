#include "executor/dataflow/dataflow_graph.h"

#include <algorithm>

namespace sluice {

DataflowGraph::DataflowGraph(const ExecutableGraph& graph)
    : graph_(graph), nodes_(graph.function().body.nodes().size()), frames_(graph.frames().size()) {
  const Frames& frames = graph.frames();
  for (int frame = 0; frame < frames.size(); ++frame) lay_out(frames[frame], frames_[frame]);
  for (const Node* node : frames.order()) {
    if (node->inputs().empty() && node->control_inputs().empty()) sources_.push_back(node);
  }
  int position = 0;
  for (const Value arg : graph.function().args) nodes_[arg.node().id()].position = position++;
  connect(graph.function());
}

void DataflowGraph::lay_out(const Frame& frame, FrameInfo& layout) {
  int index = 0;
  for (const Node* node : frame.nodes) {
    const auto is_forward = [&](Value input) { return !is_back_edge(input.node(), *node); };
    NodeInfo& info = nodes_[node->id()];
    info.index = index++;
    info.first_input = layout.input_count;
    info.data_inputs = static_cast<int>(std::ranges::count_if(node->inputs(), is_forward));
    info.control_inputs = static_cast<int>(node->control_inputs().size());
    info.is_merge = role_of(*node) == Role::merge;
    info.is_constant_enter = is_constant_enter(*node);
    layout.input_count += static_cast<int>(node->inputs().size());
  }
  for (int i = 0; i < std::ssize(frame.enters); ++i) nodes_[frame.enters[i]->id()].position = i;
  for (int i = 0; i < std::ssize(frame.exits); ++i) nodes_[frame.exits[i]->id()].position = i;
  for (int i = 0; i < std::ssize(frame.children); ++i) frames_[frame.children[i]].position = i;
}

void DataflowGraph::connect(const Function& function) {
  const auto connect_values = [&](std::span<const Value> values, const Node* target) {
    for (int i = 0; i < std::ssize(values); ++i) {
      nodes_[values[i].node().id()].edges.push_back({target, values[i].port(), i});
    }
  };
  for (const Node* node : function.body.nodes()) {
    connect_values(node->inputs(), node);
    for (const Node* source : node->control_inputs()) nodes_[source->id()].edges.push_back({node});
  }
  connect_values(function.results, nullptr);

  for (const Node* node : function.body.nodes()) {
    std::vector<Edge>& edges = nodes_[node->id()].edges;
    std::vector<bool> is_taken(node->output_count());
    for (auto edge = edges.rbegin(); edge != edges.rend(); ++edge) {
      if (edge->port == control || is_taken[edge->port]) continue;
      edge->is_last = is_taken[edge->port] = true;
    }
  }
}

}  // namespace sluice
