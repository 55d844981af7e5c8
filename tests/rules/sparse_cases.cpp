/// Segments, and sparse and ragged tensors.

#include <sluice/ops.h>

#include "cases.h"

namespace sluice::testing {

std::vector<RuleCase> segment_cases() {
  std::vector<RuleCase> cases = {{"SegmentMean", {"any 3 2", "int32 [0, 0, 2]"}}};
  for (const std::string total : {"Sum", "Prod", "Max", "Min"}) {
    cases.push_back({"Segment" + total, {"any 3 2", "int32 [0, 0, 1]"}});
    cases.push_back({"Segment" + total + "V2", {"any 3", "int32 [0, 1, 1]", "int32 2"}});
    cases.push_back({"UnsortedSegment" + total, {"any 4", "int32 [1, -1, 0, 1]", "int32 2"}});
  }
  for (const std::string op : {"SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"}) {
    const char* const rows = "int32 [2, 0, 2]";
    const char* const segments = "int32 [0, 0, 1]";
    cases.push_back({op, {"any 3 2", rows, segments}});
    cases.push_back({op + "WithNumSegments", {"any 3", rows, segments, "int32 3"}});
    cases.push_back({op + "Grad", {"any 2", rows, segments, "int32 3"}});
  }
  return cases;
}

std::vector<RuleCase> sparse_cases() {
  const char* const cells = "int64 [[0, 0], [0, 2], [2, 1]]";
  const char* const others = "int64 [[0, 2], [1, 1]]";
  const char* const shape = "int64 [3, 3]";
  const char* const splits = "int64 [0, 2, 2, 3]";
  const auto through_variants = [](const Values& x) {
    const Value rows = apply_op("RaggedTensorToVariant", x, {{"batched_input", true}});
    const Attrs attrs = {
        {"input_ragged_rank", 0}, {"output_ragged_rank", 1}, {"Tvalues", DType::float64}};
    return x[0].graph().add({"RaggedTensorFromVariant", {rows}, attrs}).outputs();
  };
  const auto added = [](const Values& x) {
    Values inputs = x;
    inputs.push_back(x[0].graph().constant(0.0));
    return x[0].graph().add({"SparseAdd", inputs}).outputs();
  };
  std::vector<RuleCase> cases = {
      {"SparseToDense", {cells, shape, "any 3", "any"}},
      {"SparseReorder", {"int64 [[2, 0], [0, 1]]", "any 2", shape}},
      {"SparseConcat", {cells, others, "any 3", "any 2", shape, shape}, {{"concat_dim", 1}}},
      {"SparseSlice", {cells, "any 3", shape, "int64 [0, 1]", "int64 [3, 2]"}},
      {"SparseSliceGrad", {"any 1", cells, "int64 [1, 0]", "int64 [[1, 1]]"}},
      {"SparseSplit", {"int64 1", cells, "any 3", shape}, {{"num_split", 2}}},
      {"SparseAdd", {cells, "any 3", shape, others, "any 2", shape}, {}, added},
      {"SparseAddGrad", {"any 4", cells, others, "int64 [[0, 0], [0, 2], [1, 1], [2, 1]]"}},
      {"SparseFillEmptyRows", {cells, "any 3", shape, "any"}},
      {"RaggedFillEmptyRows", {"int64 [0, 2]", "any 2", "int64 3", "any"}},
      {"SparseReduceSum", {cells, "any 3", shape, "int32 [1]"}},
      {"SparseSoftmax", {cells, "any 3", shape}},
      {"SparseTensorDenseAdd", {cells, "any 3", shape, "any 3 3"}},
      {"SparseTensorDenseMatMul", {cells, "any 3", shape, "any 3 2"}},
      {"SparseTensorDenseMatMul",
       {cells, "any 3", shape, "any 2 3"},
       {{"adjoint_a", true}, {"adjoint_b", true}}},
      {"RaggedGather", {splits, "any 3", "int32 [2, 0, 0]"}, {{"OUTPUT_RAGGED_RANK", 1}}},
      {"RaggedTensorToSparse", {splits, "any 3"}},
      {"RaggedTensorToTensor",
       {"int64 -1", "any 3", "any", splits},
       {{"row_partition_types", std::vector<std::string>{"ROW_SPLITS"}}}},
      {"to variants and back", {splits, "any 3"}, {}, through_variants, 1}};
  for (const std::string op : {"Add", "Mul", "Div"})
    cases.push_back({"SparseDenseCwise" + op, {cells, "any 3", shape, "any 3"}});
  return cases;
}

}  // namespace sluice::testing
