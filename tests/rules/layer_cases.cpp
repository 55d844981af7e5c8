/// Blocks and diagonals, windows other than those of two dimensions, and sequences.

#include <sluice/gradients.h>
#include <sluice/ops.h>

#include "cases.h"

namespace sluice::testing {
namespace {

using Steps = std::vector<std::int64_t>;

/// Adds the case, and then cases for the backprop ops in that many of its derivatives.
void add_with_gradients(std::vector<RuleCase>& cases, const RuleCase& forward, int count) {
  cases.push_back(forward);
  for (int order = 1; order <= count; ++order) {
    const auto derivatives = [=](const Values& inputs) {
      Values sources = inputs;
      std::erase_if(sources, [](Value x) { return !is_floating(x.dtype()); });
      Values targets = {apply_op(forward.op, inputs, forward.attrs)};
      for (int i = 0; i < order; ++i) targets = gradients({square(targets[0])}, sources);
      return targets;
    };
    cases.push_back({"a derivative of " + forward.op, forward.inputs, {}, derivatives, 1});
  }
}

void add_diagonal_cases(std::vector<RuleCase>& cases) {
  cases.insert(cases.end(), {{"Diag", {"any 2"}},
                             {"DiagPart", {"any 2 2"}},
                             {"MatrixDiag", {"any 2 2"}},
                             {"MatrixDiagPart", {"any 2 3"}},
                             {"MatrixSetDiag", {"any 2 3", "any 2"}},
                             {"MatrixBandPart", {"any 3 3", "int32 1", "int32 0"}}});
  for (const std::string version : {"V2", "V3"}) {
    const char* const band = "int32 [-1, 0]";
    cases.push_back({"MatrixDiag" + version, {"any 2 2", band, "int32 -1", "int32 -1", "any"}});
    cases.push_back({"MatrixDiagPart" + version, {"any 2 2", band, "any"}});
    cases.push_back({"MatrixSetDiag" + version, {"any 2 2", "any 2 2", band}});
  }
}

void add_volume_cases(std::vector<RuleCase>& cases) {
  const Attrs window = {
      {"strides", Steps{1, 1, 2, 1, 1}}, {"padding", "SAME"}, {"ksize", Steps{1, 2, 1, 2, 1}}};
  add_with_gradients(cases, {"MaxPool3D", {"any 1 2 2 2 1"}, window}, 2);
  add_with_gradients(cases, {"AvgPool3D", {"any 1 2 2 2 1"}, window}, 1);
  add_with_gradients(cases, {"Conv3D", {"any 1 2 2 1 1", "any 2 1 2 1 1"}, window}, 1);
}

/// The other outputs only serve the gradient.
Values lstm_state(const char* op, const Values& inputs) {
  const Node& node =
      inputs[0].graph().add({op, inputs, {{"use_peephole", true}, {"cell_clip", -1.0}}});
  return {node.output(1), node.output(6)};
}

}  // namespace

std::vector<RuleCase> block_cases() {
  const char* const margins = "int32 [[1, 0], [0, 0]]";
  const Attrs block = {{"block_size", 2}};
  std::vector<RuleCase> cases = {
      {"Roll", {"any 2 3", "int32 [1]", "int32 [1]"}},
      {"GuaranteeConst", {"any 2"}},
      {"StatelessShuffle", {"any 4", "uint64 [7]", "uint64 [1, 2]", "int32 1"}},
      {"Reverse", {"any 2 2", "bool [true, false]"}},
      {"MirrorPadGrad", {"any 5", "int32 [[1, 1]]"}, {{"mode", "REFLECT"}}},
      {"SpaceToDepth", {"any 1 2 2 1"}, block},
      {"DepthToSpace", {"any 1 1 1 4"}, block},
      {"SpaceToBatch", {"any 1 1 2 1", margins}, block},
      {"BatchToSpace", {"any 4 1 1 1", margins}, block},
      {"SpaceToBatchND", {"any 1 3", "int32 [2]", "int32 [[0, 1]]"}},
      {"BatchToSpaceND", {"any 2 2", "int32 [2]", "int32 [[0, 1]]"}},
      {"DynamicPartition", {"any 3", "int32 [1, 0, 1]"}, {{"num_partitions", 2}}},
      {"ParallelDynamicStitch", {"int32 [2, 0]", "int32 [1]", "any 2", "any 1"}}};
  for (const char* op : {"TensorScatterMax", "TensorScatterMin", "ScatterNdNonAliasingAdd"})
    cases.push_back({op, {"any 3", "int32 [[2], [0]]", "any 2"}});
  for (const char* op : {"InplaceAdd", "InplaceSub", "InplaceUpdate"})
    cases.push_back({op, {"any 3", "int32 [2, 0]", "any 2"}});
  add_diagonal_cases(cases);
  return cases;
}

std::vector<RuleCase> window_cases() {
  const Steps ones = {1, 1, 1, 1};
  const Steps pair = {1, 2, 1, 1};
  const Attrs window = {
      {"strides", ones}, {"rates", ones}, {"padding", "SAME"}, {"ksize", pair}, {"ksizes", pair}};
  const auto scaled = [](const Values& x) {
    const auto pair_of = [&](float value) {
      return x[0].graph().constant(Tensor::of({value, value}));
    };
    return Values{apply_op("ScaleAndTranslate", {x[0], x[1], pair_of(1.5F), pair_of(0.25F)})};
  };
  const auto slope = [=](const Values& x) { return Values{gradient(square(scaled(x)[0]), x[0])}; };
  std::vector<RuleCase> cases = {
      {"MaxPoolWithArgmax", {"any 1 3 1 1"}, window},
      {"ExtractImagePatches", {"any 1 3 1 1"}, window},
      {"Dilation2D", {"any 1 3 1 1", "any 2 1 1"}, window, {}, 1},
      {"LRN", {"single 1 1 1 3"}, {{"depth_radius", 1}}, {}, 1},
      {"ScaleAndTranslate", {"single 1 2 2 1", "int32 [3, 2]"}, {}, scaled},
      {"its gradient", {"single 1 2 2 1", "int32 [3, 2]"}, {}, slope, 1}};
  add_with_gradients(cases,
                     {"MaxPoolV2",
                      {"any 1 3 1 1", "int32 [1, 2, 1, 1]", "int32 [1, 1, 1, 1]"},
                      {{"padding", "SAME"}}},
                     2);
  add_with_gradients(cases, {"ResizeBicubic", {"single 1 2 2 1", "int32 [3, 1]"}}, 1);
  add_volume_cases(cases);
  return cases;
}

std::vector<RuleCase> sequence_cases() {
  std::vector<RuleCase> cases;
  const std::vector<const char*> state = {"any 2 1", "any 2 1", "small 3 4", "any 1",
                                          "any 1",   "any 1",   "small 4"};
  for (const char* op : {"LSTMBlockCell", "BlockLSTM", "BlockLSTMV2"}) {
    std::vector<const char*> inputs =
        op[0] == 'L' ? std::vector{"any 2 2"} : std::vector{"int64 2", "any 2 2 2"};
    inputs.insert(inputs.end(), state.begin(), state.end());
    cases.push_back({op, inputs, {}, [op](const Values& x) { return lstm_state(op, x); }, 1});
  }
  const auto gru = [](const Values& x) {
    return Values{x[0].graph().add({"GRUBlockCell", x}).output(3)};
  };
  cases.push_back(
      {"GRUBlockCell", {"any 2 1", "any 2 1", "any 2 2", "any 2 1", "any 2", "any 1"}, {}, gru, 1});
  for (const char* op : {"CTCLoss", "CTCLossV2"}) {
    const auto loss = [op](const Values& x) { return Values{x[0].graph().add({op, x}).output(0)}; };
    cases.push_back(
        {op,
         {op[7] == 'V' ? "single 3 1 3" : "any 3 1 3", "int64 [[0, 0]]", "int32 [1]", "int32 [3]"},
         {},
         loss,
         1});
  }
  return cases;
}

}  // namespace sluice::testing
