#include "kernels/support/subgraph.h"

#include <ranges>
#include <unordered_map>
#include <utility>

#include "core/graph/graph_data.h"
#include "core/support/containers.h"

namespace sluice {

Subgraph::Subgraph(const Node& owner, const std::vector<DType>& input_types, const Formula& formula)
    : graph_(std::make_shared<Graph>(owner.graph().ops())) {
  const Values outputs = formula(
      map_to_vector(input_types, [&](DType dtype) { return graph_->placeholder("input", dtype); }));
  std::unordered_map<Value, std::uint32_t> slots;
  for (const Node* node : graph_->nodes()) {
    if (role_of(*node) != Role::placeholder) {
      const auto slot_of = [&](Value input) { return detail::InputSlot{slots.at(input)}; };
      steps_.push_back({op_of(*node).def().kernel(*node), map_to_vector(node->inputs(), slot_of),
                        slot_count_, node->outputs().size()});
    }
    for (const Value output : node->outputs()) slots[output] = slot_count_++;
  }
  results_ = map_to_vector(outputs, [&](Value output) { return slots.at(output); });
  mark_last_uses();
}

Subgraph::Subgraph(const Node& owner, const std::vector<DType>& input_types, const std::string& op,
                   const Attrs& attrs)
    : Subgraph(owner, input_types, [&](const Values& inputs) {
        return inputs.at(0).graph().add({op, inputs, attrs}).outputs();
      }) {}

/// A value that a node reads twice is not given up, since its kernel may take the inputs in any
/// order.
void Subgraph::mark_last_uses() {
  std::vector<int> later_uses(slot_count_);
  for (const std::uint32_t slot : results_) ++later_uses[slot];
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
    for (const detail::InputSlot& input : step->inputs) ++later_uses[input.index];
    for (detail::InputSlot& input : step->inputs) input.is_last_use = later_uses[input.index] == 1;
  }
}

std::vector<Tensor> Subgraph::operator()(const KernelCall& call, std::vector<Tensor> inputs) const {
  std::vector<Tensor> slots = std::move(inputs);
  slots.resize(slot_count_);
  for (const Step& step : steps_) {
    KernelCall inner(call.context(), slots.data(), step.inputs,
                     std::span(slots).subspan(step.first_output, step.output_count));
    step.kernel(inner);
    for (const detail::InputSlot& input : step.inputs) {
      if (input.is_last_use) slots[input.index] = {};
    }
  }
  return map_to_vector(results_, [&](std::uint32_t slot) { return slots[slot]; });
}

std::vector<DType> input_types_of(const Node& node) {
  return map_to_vector(node.inputs(), &Value::dtype);
}

std::vector<Tensor> take_all_inputs(KernelCall& call) {
  std::vector<Tensor> inputs(call.input_count());
  for (int i = 0; i < call.input_count(); ++i) inputs[i] = call.take(i);
  return inputs;
}

void set_all_outputs(KernelCall& call, std::vector<Tensor> outputs) {
  for (int port = 0; port < call.output_count(); ++port)
    call.set_output(port, std::move(outputs.at(port)));
}

KernelMaker composite(Values (*formula)(const Node& node, const Values& inputs)) {
  return [formula](const Node& node) {
    const Subgraph subgraph(node, input_types_of(node),
                            [&](const Values& inputs) { return formula(node, inputs); });
    return [subgraph](KernelCall& call) {
      set_all_outputs(call, subgraph(call, take_all_inputs(call)));
    };
  };
}

}  // namespace sluice
