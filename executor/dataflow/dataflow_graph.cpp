#include "executor/dataflow/dataflow_graph.h"

#include <algorithm>

namespace sluice {
namespace {

Wiring::Waiting initial_waiting(const Node& node) {
  const auto controls = static_cast<int>(node.control_inputs().size());
  if (role_of(node) != Role::merge) return {controls + static_cast<int>(node.inputs().size())};
  // A back edge brings nothing to iteration 0, and never a dead token to any other.
  const auto forward = std::count_if(node.inputs().begin(), node.inputs().end(), [&](Value input) {
    return !is_back_edge(input.node(), node);
  });
  return {controls, static_cast<int>(forward)};
}

}  // namespace

std::vector<detail::InputSlot> consecutive_slots(std::size_t count) {
  std::vector<detail::InputSlot> slots(count);
  for (std::uint32_t index = 0; index < count; ++index) slots[index] = {index, true};
  return slots;
}

Wiring::Wiring(const Function& function, const Frames& frames)
    : stations_(function.body.nodes().size()), layouts_(frames.size()) {
  std::size_t most_inputs = 0;
  for (int frame = 0; frame < frames.size(); ++frame) {
    lay_out(frames[frame], layouts_[frame]);
    most_inputs = std::max(most_inputs, frames[frame].enters.size());
  }
  for (const Node* node : frames.order()) {
    most_inputs = std::max(most_inputs, node->inputs().size());
    if (node->inputs().empty() && node->control_inputs().empty()) sources_.push_back(node);
  }
  input_slots_ = consecutive_slots(most_inputs);
  for (int i = 0; i < std::ssize(function.args); ++i)
    stations_[function.args[i].node().id()].position = i;
  connect(function);
}

void Wiring::lay_out(const Frame& frame, Layout& layout) {
  for (const Node* node : frame.nodes) {
    Station& station = stations_[node->id()];
    station.index = static_cast<int>(layout.waiting.size());
    station.first_input = layout.input_count;
    station.is_merge = role_of(*node) == Role::merge;
    station.is_constant_enter = is_constant_enter(*node);
    layout.waiting.push_back(initial_waiting(*node));
    layout.input_count += static_cast<int>(node->inputs().size());
  }
  for (int i = 0; i < std::ssize(frame.enters); ++i) stations_[frame.enters[i]->id()].position = i;
  for (int i = 0; i < std::ssize(frame.exits); ++i) stations_[frame.exits[i]->id()].position = i;
  for (int i = 0; i < std::ssize(frame.children); ++i) layouts_[frame.children[i]].position = i;
}

void Wiring::connect(const Function& function) {
  const auto connect_values = [&](std::span<const Value> values, const Node* target) {
    for (int i = 0; i < std::ssize(values); ++i) {
      stations_[values[i].node().id()].edges.push_back({target, values[i].port(), i});
    }
  };
  for (const Node* node : function.body.nodes()) {
    connect_values(node->inputs(), node);
    for (const Node* source : node->control_inputs())
      stations_[source->id()].edges.push_back({node});
  }
  connect_values(function.results, nullptr);

  for (const Node* node : function.body.nodes()) {
    std::vector<Edge>& edges = stations_[node->id()].edges;
    std::vector<bool> is_taken(node->output_count());
    for (auto edge = edges.rbegin(); edge != edges.rend(); ++edge) {
      if (edge->port == control || is_taken[edge->port]) continue;
      edge->is_last = is_taken[edge->port] = true;
    }
  }
}

}  // namespace sluice
