/// The LSTM and GRU cells that are single ops, written in other ops. Each also gives its gates,
/// from which its backprop op works.

#include <sluice/ops.h>

#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"
#include "kernels/support/subgraph.h"

namespace sluice {
namespace {

/// The columns of a gradient for [x, h], apart.
Values split_like(Value joined, Value x, Value h) {
  const Value sizes = stack({gather(shape_of(x), 1), gather(shape_of(h), 1)});
  return x.graph()
      .add({"SplitV", {joined, sizes, x.graph().constant(1)}, {{"num_split", 2}}})
      .outputs();
}

Value affine(Value x, Value h, Value w, Value b) {
  return apply_op("BiasAdd", {matmul(concat({x, h}, 1), w), b});
}

// LSTM. The weights have columns for the gates i, c, f and o, or in the V2 ops for i, f, c and o.

bool has_forget_gate_second(const Node& node) { return node.op().ends_with("V2"); }

/// The first eight inputs of a cell, and of its backprop op.
struct LstmInputs {
  explicit LstmInputs(const Values& in)
      : x(in[0]),
        cs_prev(in[1]),
        h_prev(in[2]),
        w(in[3]),
        wci(in[4]),
        wcf(in[5]),
        wco(in[6]),
        b(in[7]) {}

  Value x, cs_prev, h_prev, w, wci, wcf, wco, b;
};

Values lstm_cell(const Node& node, const Values& inputs) {
  const LstmInputs in(inputs);
  const auto peeping = [&](Value gate, Value state, Value weights) {
    return node.attr<bool>("use_peephole") ? gate + state * weights : gate;
  };
  Values gates = split(affine(in.x, in.h_prev, in.w, in.b), 4, 1);
  if (has_forget_gate_second(node)) {
    std::swap(gates[1], gates[2]);
  } else {
    gates[2] = gates[2] + node.attr<float>("forget_bias");
  }
  const Value i = sigmoid(peeping(gates[0], in.cs_prev, in.wci));
  const Value ci = tanh(gates[1]);
  const Value f = sigmoid(peeping(gates[2], in.cs_prev, in.wcf));
  Value cs = ci * i + in.cs_prev * f;
  if (const float clip = node.attr<float>("cell_clip"); clip > 0)
    cs = maximum(minimum(cs, clip), -clip);
  const Value o = sigmoid(peeping(gates[3], cs, in.wco));
  const Value co = tanh(cs);
  return {i, cs, f, o, ci, co, co * o};
}

/// Takes i, cs, f, o, ci, co and the gradients of cs and h. Gives those of cs_prev, of the gates,
/// and of the three peepholes.
Values lstm_cell_gradient(const Node& node, const Values& inputs) {
  const LstmInputs in(inputs);
  const auto [i, cs, f, o, ci, co] =
      std::array{inputs[8], inputs[9], inputs[10], inputs[11], inputs[12], inputs[13]};
  const bool peeps = node.attr<bool>("use_peephole");
  const Value d_o = apply_op("SigmoidGrad", {o, inputs[15] * co});
  Value dcs = apply_op("TanhGrad", {co, inputs[15] * o}) + inputs[14];
  if (peeps) dcs = dcs + d_o * in.wco;
  const Value di = apply_op("SigmoidGrad", {i, dcs * ci});
  const Value df = apply_op("SigmoidGrad", {f, dcs * in.cs_prev});
  Values gates = {di, apply_op("TanhGrad", {ci, dcs * i}), df, d_o};
  if (has_forget_gate_second(node)) std::swap(gates[1], gates[2]);
  if (!peeps)
    return {dcs * f, concat(gates, 1), zeros_like(in.wci), zeros_like(in.wcf), zeros_like(in.wco)};
  return {dcs * f + di * in.wci + df * in.wcf, concat(gates, 1), sum(di * in.cs_prev, {0}),
          sum(df * in.cs_prev, {0}), sum(d_o * cs, {0})};
}

/// One step back through a BlockLSTM. After the cell's inputs come the gradients so far of all but
/// the first of those; it gives the gradients of all eight.
Values lstm_step_back(const Node& node, const Values& inputs) {
  const LstmInputs in(inputs);
  const std::span so_far = std::span(inputs).subspan(16);
  Values own(inputs.begin(), inputs.begin() + 16);
  own[14] = own[14] + so_far[0];
  own[15] = own[15] + so_far[1];
  const Values cell = lstm_cell_gradient(node, own);
  const Values dxh = split_like(matmul(cell[1], in.w, {.transpose_b = true}), in.x, in.h_prev);
  return {dxh[0],
          cell[0],
          dxh[1],
          so_far[2] + matmul(concat({in.x, in.h_prev}, 1), cell[1], {.transpose_a = true}),
          so_far[3] + cell[2],
          so_far[4] + cell[3],
          so_far[5] + cell[4],
          so_far[6] + sum(cell[1], {0})};
}

/// What the ops on a whole sequence share. Input 0 is the number of steps, and those of a cell
/// follow.
struct LstmSequence {
  explicit LstmSequence(const KernelCall& kernel_call) : call(kernel_call) {
    expect_rank(call.input(1), 3, "x");
    const Shape& x = call.input(1).shape();
    expect_shape(call.input(2), {x[1], unknown_size}, "cs_prev");
    expect_alike(call.input(2), call.input(3));
    steps = checked_index(read_lone_integer(call.input(0), "seq_len_max"), x[0] + 1, "seq_len_max");
    states_shape = with_axis(call.input(2).shape(), 0, x[0]);
    if (call.input(2).size() == 0) steps = 0;
  }

  static Tensor at_step(const Tensor& sequence, std::int64_t step) {
    return sequence.view(step * count_in(sequence.shape(), 1), subshape(sequence.shape(), 1));
  }
  static void set_step(Tensor& sequence, std::int64_t step, const Tensor& value) {
    expect_shape(value, subshape(sequence.shape(), 1), "a step's result");
    RunCopier(value, sequence)(0, step * value.size(), value.size());
  }

  /// A cell's inputs, given the states of all the steps before.
  std::vector<Tensor> cell_inputs(std::int64_t step, const Tensor& cs, const Tensor& h) const {
    std::vector<Tensor> inputs = {at_step(call.input(1), step), cs, h};
    for (int input = 4; input < 9; ++input) inputs.push_back(call.input(input));
    return inputs;
  }

  const KernelCall& call;
  std::int64_t steps;
  Shape states_shape;
};

Subgraph cell_subgraph(const Node& node, std::size_t inputs,
                       Values (*formula)(const Node&, const Values&)) {
  return {node, std::vector(inputs, node.attr<DType>("T")),
          [&](const Values& in) { return formula(node, in); }};
}

/// Every output is zero from the last step on.
Kernel block_lstm_kernel(const Node& node) {
  return [cell = cell_subgraph(node, 8, lstm_cell)](KernelCall& call) {
    const LstmSequence sequence(call);
    std::vector<Tensor> outputs(7);
    for (Tensor& output : outputs)
      output = allocate_zeros(call, call.input(1).dtype(), sequence.states_shape);
    std::vector<Tensor> last = {{}, call.input(2), call.input(3)};
    for (std::int64_t step = 0; step < sequence.steps; ++step) {
      last = cell(call, sequence.cell_inputs(step, last[1], last.back()));
      for (std::size_t port = 0; port < 7; ++port)
        LstmSequence::set_step(outputs[port], step, last[port]);
    }
    set_all_outputs(call, std::move(outputs));
  };
}

Kernel block_lstm_gradient_kernel(const Node& node) {
  return [step_back = cell_subgraph(node, 23, lstm_step_back)](KernelCall& call) {
    constexpr int cs = 10;
    constexpr int h = 15;
    const LstmSequence sequence(call);
    for (int input = 9; input < 18; ++input)
      expect_shape(call.input(input), sequence.states_shape, "each state and gradient");
    std::vector<Tensor> gradients(8);
    for (int i = 0; i < 8; ++i)
      gradients[i] = allocate_zeros(call, call.input(1).dtype(), call.input(1 + i).shape());
    Tensor of_x = std::move(gradients[0]);
    for (std::int64_t step = sequence.steps - 1; step >= 0; --step) {
      const auto before = [&](int states, int first) {
        return step > 0 ? LstmSequence::at_step(call.input(states), step - 1) : call.input(first);
      };
      std::vector<Tensor> inputs = sequence.cell_inputs(step, before(cs, 2), before(h, 3));
      for (int input = 9; input < 18; ++input) {
        if (input != h) inputs.push_back(LstmSequence::at_step(call.input(input), step));
      }
      std::move(gradients.begin() + 1, gradients.end(), std::back_inserter(inputs));
      gradients = step_back(call, std::move(inputs));
      LstmSequence::set_step(of_x, step, gradients[0]);
    }
    gradients[0] = std::move(of_x);
    set_all_outputs(call, std::move(gradients));
  };
}

// GRU.

Values gru_cell(const Node& /*node*/, const Values& in) {
  const auto [x, h, w_ru, w_c, b_ru, b_c] = std::array{in[0], in[1], in[2], in[3], in[4], in[5]};
  const Values gates = split(sigmoid(affine(x, h, w_ru, b_ru)), 2, 1);
  const Value c = tanh(affine(x, h * gates[0], w_c, b_c));
  return {gates[0], gates[1], c, gates[1] * (h - c) + c};
}

/// Gives the gradients of x and h, and of c and of the gates before their activations.
Values gru_cell_gradient(const Node& /*node*/, const Values& in) {
  const auto [x, h, w_ru, w_c, r, u, c, dy] =
      std::array{in[0], in[1], in[2], in[3], in[6], in[7], in[8], in[9]};
  const Value dc = apply_op("TanhGrad", {c, dy * (1 - u)});
  const Values by_c = split_like(matmul(dc, w_c, {.transpose_b = true}), x, h);
  const Value dgates = concat(
      {apply_op("SigmoidGrad", {r, by_c[1] * h}), apply_op("SigmoidGrad", {u, dy * (h - c)})}, 1);
  const Values by_gates = split_like(matmul(dgates, w_ru, {.transpose_b = true}), x, h);
  return {by_gates[0] + by_c[0], by_gates[1] + by_c[1] * r + dy * u, dc, dgates};
}

/// Arguments of the type T, from their names with spaces between.
std::vector<std::string> arguments_of_t(const std::string& names) {
  std::vector<std::string> arguments;
  for (std::size_t start = 0, end = 0; start < names.size(); start = end + 1) {
    end = std::min(names.find(' ', start), names.size());
    const std::string name = names.substr(start, end - start);
    arguments.push_back(name + (name == "seq_len_max" ? ": int64" : ": T"));
  }
  return arguments;
}

PartialShape lstm_states_shape(const Node& node) {
  return {node.input(1).shape()[0], node.input(1).shape()[1], node.input(2).shape()[1]};
}

}  // namespace

void add_recurrent_cell_ops(OpRegistry& ops) {
  const auto add = [&](const char* name, const std::string& inputs, const std::string& outputs,
                       Attrs defaults, ShapeRule shape, KernelMaker kernel) {
    ops.add({.name = name,
             .inputs = arguments_of_t(inputs),
             .outputs = arguments_of_t(outputs),
             .defaults = std::move(defaults),
             .shape = std::move(shape),
             .kernel = std::move(kernel)});
  };
  const std::string cell = "x cs_prev h_prev w wci wcf wco b";
  const std::string block = "seq_len_max " + cell;
  const std::string states = "i cs f o ci co";
  const Attrs first = {{"forget_bias", 1.0}, {"cell_clip", 3.0}, {"use_peephole", false}};
  add("LSTMBlockCell", cell, states + " h", first, any_matrix_shape, composite(lstm_cell));
  add("LSTMBlockCellGrad", cell + " " + states + " cs_grad h_grad",
      "cs_prev_grad dicfo wci_grad wcf_grad wco_grad", {}, {}, composite(lstm_cell_gradient));
  add("BlockLSTM", block, states + " h", first, lstm_states_shape, block_lstm_kernel);
  add("BlockLSTMV2", block, states + " h", {{"cell_clip", 0.0}, {"use_peephole", false}},
      lstm_states_shape, block_lstm_kernel);
  const std::string backward = block + " " + states + " h cs_grad h_grad";
  for (const char* name : {"BlockLSTMGrad", "BlockLSTMGradV2"}) {
    add(name, backward, "x_grad cs_prev_grad h_prev_grad w_grad wci_grad wcf_grad wco_grad b_grad",
        {}, shapes_by(same_shape_as<1>, any_shape), block_lstm_gradient_kernel);
  }
  const std::string gru = "x h_prev w_ru w_c b_ru b_c";
  add("GRUBlockCell", gru, "r u c h", {}, any_matrix_shape, composite(gru_cell));
  add("GRUBlockCellGrad", gru + " r u c d_h", "d_x d_h_prev d_c_bar d_r_bar_u_bar", {},
      any_matrix_shape, composite(gru_cell_gradient));
}

}  // namespace sluice
