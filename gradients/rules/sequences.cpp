/// The CTC loss and the fused recurrent cells. Their backprop ops have no rules, so a second
/// derivative is an error.

#include <algorithm>
#include <array>

#include "core/support/errors.h"
#include "gradients/rules/families.h"
#include "gradients/rules/support.h"

namespace sluice::rules {
namespace {

/// Some outputs are there only for the backprop op.
void expect_gradients_only_at(const Gradients& outputs, std::initializer_list<std::size_t> ports) {
  for (std::size_t port = 0; port < outputs.size(); ++port) {
    if (outputs[port] && std::ranges::count(ports, port) == 0)
      throw error("a gradient comes to its output {}, which cannot pass one on", port);
  }
}

Gradients ctc_gradient(const Node& node, const Gradients& outputs) {
  expect_gradients_only_at(outputs, {0});
  return {expand_dims(outputs[0], -1) * node.output(1)};
}

constexpr int lstm_i = 0, lstm_cs = 1, lstm_f = 2, lstm_h = 6;

/// The inputs of an LSTM's backprop op: the node's, its first `count` outputs, and two gradients.
/// The op forgets that a state was clipped. With i and f set to 0 there, it gives what it should.
Values lstm_backprop_inputs(const Node& node, const Gradients& outputs, int count) {
  expect_gradients_only_at(outputs, {lstm_cs, lstm_h});
  const float clip = node.attr<float>("cell_clip");
  Values inputs = inputs_of(node);
  for (int port = 0; port < count; ++port) {
    const bool is_masked = clip > 0 && (port == lstm_i || port == lstm_f);
    inputs.push_back(is_masked ? where(abs(node.output(lstm_cs)) < clip, node.output(port), 0)
                               : node.output(port));
  }
  for (const int port : {lstm_cs, lstm_h})
    inputs.push_back(or_zero(outputs[port], node.output(port)));
  return inputs;
}

Gradients block_lstm_gradient(const Node& node, const Gradients& outputs) {
  const char* op = node.op() == "BlockLSTM" ? "BlockLSTMGrad" : "BlockLSTMGradV2";
  Gradients inputs =
      node.graph()
          .add({op, lstm_backprop_inputs(node, outputs, 7), attrs_of(node, {"use_peephole"})})
          .outputs();
  inputs.insert(inputs.begin(), Value());
  return inputs;
}

Value weights_gradient(Value x, Value h, Value dgates) {
  return matmul(concat({x, h}, 1), dgates, {.transpose_a = true});
}

Gradients lstm_cell_gradient(const Node& node, const Gradients& outputs) {
  const Values cell = node.graph()
                          .add({"LSTMBlockCellGrad", lstm_backprop_inputs(node, outputs, 6),
                                attrs_of(node, {"use_peephole"})})
                          .outputs();
  const Value x = node.input(0);
  const Value h = node.input(2);
  const Gradients dxh =
      cut_like(std::array{x, h}, matmul(cell[1], node.input(3), {.transpose_b = true}),
               node.graph().constant(1));
  return {dxh[0],  cell[0], dxh[1],  weights_gradient(x, h, cell[1]),
          cell[2], cell[3], cell[4], sum(cell[1], {0})};
}

Gradients gru_cell_gradient(const Node& node, const Gradients& outputs) {
  expect_gradients_only_at(outputs, {3});
  Values inputs = inputs_of(node);
  inputs.insert(inputs.end(), {node.output(0), node.output(1), node.output(2), outputs[3]});
  const Values cell = node.graph().add({"GRUBlockCellGrad", inputs}).outputs();
  const Value x = node.input(0);
  const Value h = node.input(1);
  return {cell[0],
          cell[1],
          weights_gradient(x, h, cell[3]),
          weights_gradient(x, h * node.output(0), cell[2]),
          sum(cell[3], {0}),
          sum(cell[2], {0})};
}

}  // namespace

void add_sequence_rules(GradientRules& rules) {
  rules.add("CTCLoss", ctc_gradient);
  rules.add("CTCLossV2", ctc_gradient);
  rules.add("BlockLSTM", block_lstm_gradient);
  rules.add("BlockLSTMV2", block_lstm_gradient);
  rules.add("LSTMBlockCell", lstm_cell_gradient);
  rules.add("GRUBlockCell", gru_cell_gradient);
}

}  // namespace sluice::rules
