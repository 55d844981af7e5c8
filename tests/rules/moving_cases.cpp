#include <sluice/ops.h>

#include "cases.h"

namespace sluice::testing {
namespace {

std::vector<RuleCase> rearranging_cases() {
  using Axes = std::vector<std::int64_t>;
  const Attrs masks = {{"ellipsis_mask", 1}, {"new_axis_mask", 2}, {"shrink_axis_mask", 4}};
  return {{"Reshape", {"any 2 3", "int64 [-1, 2]"}},
          {"Reshape", {"any", "int32 [1, 1]"}},
          {"ExpandDims", {"any 2 1", "int32 -2"}},
          {"Squeeze", {"any 1 2 1"}},
          {"Squeeze", {"any 1 2 1"}, {{"squeeze_dims", Axes{-1}}}},
          {"ConcatV2", {"any 2 1", "any 2 0", "any 2 2", "int64 -1"}},
          {"Concat", {"int32 0", "any 1 2", "any 2 2"}},
          {"Split", {"int32 -1", "any 2 4"}, {{"num_split", 2}}},
          {"Split", {"int32 0", "any 2"}, {{"num_split", 1}}},
          {"SplitV", {"any 4 1", "int64 [1, -1, 0]", "int32 0"}, {{"num_split", 3}}},
          {"Pack", {"any 2", "any 2", "any 2"}, {{"axis", -1}}},
          {"Pack", {"any"}},
          {"Unpack", {"any 2 3"}, {{"num", 3}, {"axis", 1}}},
          {.op = "an output that nothing uses",
           .inputs = {"any 2 3"},
           .program = [](const Values& in) { return Values{split(in[0], 3, 1)[1]}; }},
          {"Slice", {"any 3 3", "int64 [1, 0]", "int64 [-1, 2]"}},
          {"StridedSlice", {"any 3 3", "int64 [2, 0]", "int64 [0, 3]", "int64 [-1, 2]"}},
          {"StridedSlice",
           {"any 2 3", "int32 [0, 0, -1]", "int32 [0, 0, 0]", "int32 [1, 1, 1]"},
           masks},
          {"StridedSliceGrad", {"int32 [4]", "int32 [1]", "int32 [4]", "int32 [2]", "any 2"}},
          {"TensorStridedSliceUpdate", {"any 4", "int32 [1]", "int32 [4]", "int32 [2]", "any 2"}},
          {"Pad", {"any 2 2", "int64 [[1, 0], [2, 1]]"}},
          {"PadV2", {"any 2 1", "int32 [[0, 1], [1, 1]]", "any"}},
          {"MirrorPad", {"any 3 2", "int32 [[2, 1], [0, 1]]"}, {{"mode", "REFLECT"}}},
          {"MirrorPad", {"any 2", "int64 [[2, 1]]"}, {{"mode", "SYMMETRIC"}}},
          {"Transpose", {"any 2 1 3", "int64 [1, 2, 0]"}},
          {"ReverseV2", {"any 2 3", "int32 [-1]"}},
          {"ReverseSequence", {"any 3 2", "int64 [2, 3]"}, {{"seq_dim", 0}, {"batch_dim", 1}}},
          {"Tile", {"any 2 2", "int64 [1, 3]"}},
          {"Tile", {"any 2", "int32 [0]"}},
          {"Tile", {"any", "int32 []"}},
          {"BroadcastTo", {"any 2 1", "int32 [2, 2, 3]"}},
          {"Fill", {"int32 [2, 2]", "any"}},
          {"OneHot", {"int32 [2, -1]", "int32 3", "any", "any"}, {{"axis", 0}}},
          {"Range", {"float64 0.5", "float64 3", "float64 0.7"}}};
}

std::vector<RuleCase> indexing_cases() {
  return {
      {"Gather", {"any 3 2", "int64 [[2, 0], [2, 2]]"}},
      {"GatherV2", {"any 3 2", "int32 1", "int32 0"}},
      {"GatherV2", {"any 3", "int32 []", "int32 0"}},
      {"GatherV2", {"any 2 3 2", "int64 [[2, 2]]", "int64 -2"}},
      {"GatherV2", {"any 2 2", "int32 1", "int32 1"}},
      {"GatherV2", {"any 2 2 2", "int32 [[1, 1], [0, 1]]", "int32 2"}, {{"batch_dims", 1}}},
      {"GatherV2", {"any 2 3", "int32 [[1], [2]]", "int32 1"}, {{"batch_dims", -1}}},
      {"GatherNd", {"any 2 2 2", "int64 [[1, 0], [1, 0], [0, 1]]"}},
      {"GatherNd", {"any 2 2", "int32 [1, 0]"}},
      {"ScatterNd", {"int32 [[2], [0], [2]]", "any 3 2", "int32 [3, 2]"}},
      {"TensorScatterAdd", {"any 3", "int32 [[1], [1]]", "any 2"}},
      {"TensorScatterSub", {"any 3", "int32 [[1], [1]]", "any 2"}},
      {"TensorScatterUpdate", {"any 3 2", "int64 [[1], [2], [1]]", "any 3 2"}},
      {"SparseTensorDenseAdd", {"int64 [[0, 1], [1, 1]]", "any 2", "int64 [2, 2]", "any 2 2"}},
      {"DynamicStitch", {"int32 [0, 2, 0]", "int32 2", "int32 [1]", "any 3 2", "any 2", "any 1 2"}},
      {"Unique", {"any 3"}},
      {.op = "the elements that are not in a list",
       .inputs = {"any 3"},
       .program = [](const Values& in) {
         return Values{apply_op("ListDiff", {in[0], gather(in[0], Tensor::of({1}))})};
       }}};
}

}  // namespace

std::vector<RuleCase> moving_cases() {
  std::vector<RuleCase> cases = rearranging_cases();
  for (RuleCase& more : indexing_cases()) cases.push_back(std::move(more));
  return cases;
}

}  // namespace sluice::testing
