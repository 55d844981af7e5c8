#include <sluice/gradients.h>
#include <sluice/ops.h>

#include "cases.h"

namespace sluice::testing {
namespace {

using Sizes = std::vector<std::int64_t>;

void add_unary_cases(std::vector<RuleCase>& cases) {
  for (const char* op :
       {"Neg",      "Abs",      "Square",    "Exp",   "Expm1",    "Sin",      "Cos",
        "Atan",     "Sinh",     "Cosh",      "Asinh", "Erf",      "Erfc",     "Tanh",
        "Relu",     "Sigmoid",  "Elu",       "Selu",  "Softplus", "Softsign", "Floor",
        "Identity", "Snapshot", "LeakyRelu", "Sign"}) {
    cases.push_back({op, {"any 4"}});
  }
  for (const char* op : {"Log", "Log1p", "Sqrt", "Rsqrt", "Reciprocal", "Inv"}) {
    cases.push_back({op, {"positive 3"}});
  }
  for (const char* op : {"Tan", "Asin", "Acos", "Atanh"}) cases.push_back({op, {"small 3"}});
  for (const char* op :
       {"TanhGrad", "SigmoidGrad", "SqrtGrad", "RsqrtGrad", "ReciprocalGrad", "InvGrad", "ReluGrad",
        "Relu6Grad", "LeakyReluGrad", "EluGrad", "SeluGrad", "SoftplusGrad", "SoftsignGrad"}) {
    cases.push_back({op, {"any 4", "any 4"}});
  }
  cases.insert(cases.end(), {{"Acosh", {"float64 [1.5, 3]"}},
                             {"Relu6", {"float64 [-1, 2, 7]"}},
                             {"LeakyRelu", {"any 4"}, {{"alpha", -1.5}}},
                             {"Cast", {"any 2"}, {{"DstT", DType::float32}}},
                             {"Cast", {"single 2"}, {{"DstT", DType::float64}}},
                             {"Bitcast", {"any 2"}, {{"type", DType::float64}}},
                             {"IdentityN", {"any 2", "int32 1", "any"}},
                             {"EnsureShape", {"any 2"}, {{"shape", PartialShape{2}}}},
                             {"PlaceholderWithDefault", {"any 2"}, {{"shape", PartialShape()}}},
                             {"CheckNumerics", {"any 2"}, {{"message", "x"}}}});
}

void add_binary_cases(std::vector<RuleCase>& cases) {
  for (const char* op :
       {"Add", "AddV2", "Sub", "Mul", "Div", "RealDiv", "Maximum", "Minimum", "SquaredDifference",
        "Atan2", "DivNoNan", "MulNoNan", "Xdivy", "FloorMod", "Mod", "TruncateMod"}) {
    cases.push_back({op, {"any 2 1", "any 3"}});
  }
  for (const char* op : {"Xlogy", "Xlog1py"}) {
    cases.push_back({op, {"float64 [[0], [-1.5]]", "positive 2"}});
  }
  const std::vector<std::vector<const char*>> broadcasts = {
      {"any", "any"},       {"any", "any 2 2"},       {"any 2 2", "any"},   {"any 2 3", "any 2 3"},
      {"any 1", "any 1 1"}, {"any 2 1 2", "any 3 1"}, {"any 0 2", "any 2"}, {"any 1", "any 0"}};
  for (const auto& inputs : broadcasts) cases.push_back({"Mul", inputs});
}

void add_batch_norm_cases(std::vector<RuleCase>& cases) {
  for (const bool is_training : {false, true}) {
    for (const char* format : {"NHWC", "NCHW"}) {
      const Attrs attrs = {{"is_training", is_training}, {"data_format", format}};
      const char* images = format[1] == 'H' ? "any 1 3 1 2" : "any 1 2 3 1";
      cases.push_back({"FusedBatchNorm", {images, "any 2", "any 2", "any 2", "positive 2"}, attrs});
      cases.push_back(
          {"FusedBatchNormGrad", {images, images, "any 2", "any 2", "positive 2"}, attrs});
    }
  }
  cases.push_back({"FusedBatchNormV2",
                   {"any 2 1 2 1", "any 1", "any 1", "any 1", "positive 1"},
                   {{"exponential_avg_factor", 0.25}, {"epsilon", 0.1}}});
  for (const char* op : {"FusedBatchNormV2", "FusedBatchNormV3"}) {
    cases.push_back({op, {"single 2 2 1 1", "single 1", "single 1", "single 1", "float32 [2]"}});
  }
  cases.push_back({"FusedBatchNormGradV2",
                   {"single 2 2 1 1", "single 2 2 1 1", "single 1", "single 1", "float32 [2]"}});
  cases.push_back(
      {"FusedBatchNormGradV3",
       {"single 2 2 1 1", "single 2 2 1 1", "single 1", "single 1", "float32 [2]", "single"}});
}

void add_window_cases(std::vector<RuleCase>& cases) {
  const Attrs same = {{"strides", Sizes{1, 2, 1, 1}}, {"padding", "SAME"}};
  const Attrs valid = {{"strides", Sizes{1, 1, 1, 1}}, {"padding", "VALID"}};
  const Attrs wide = {{"strides", Sizes{1, 1, 1, 1}},
                      {"padding", "EXPLICIT"},
                      {"explicit_paddings", Sizes{0, 0, 0, 0, 1, 0, 0, 1}},
                      {"dilations", Sizes{1, 1, 2, 1}},
                      {"data_format", "NCHW"}};
  for (const std::string op : {"Conv2D", "DepthwiseConv2dNative"}) {
    cases.push_back({op, {"any 1 3 2 2", "any 2 2 2 2"}, same});
    cases.push_back({op, {"any 1 1 3 2", "any 2 2 1 1"}, wide});
    cases.push_back(
        {op + "BackpropInput", {"int32 [1, 3, 2, 1]", "any 2 2 1 2", "any 1 2 1 2"}, valid});
    cases.push_back(
        {op + "BackpropFilter", {"any 1 3 2 1", "int32 [2, 2, 1, 2]", "any 1 2 1 2"}, valid});
  }
  Attrs pool = same;
  pool.set("ksize", Sizes{1, 2, 2, 1});
  Attrs padded_pool = pool;
  padded_pool.set("padding", "EXPLICIT");
  padded_pool.set("explicit_paddings", Sizes{0, 0, 1, 0, 0, 1, 0, 0});
  cases.insert(cases.end(),
               {{"MaxPool", {"any 1 3 2 2"}, pool},
                {"MaxPool", {"any 1 3 2 1"}, padded_pool},
                {"AvgPool", {"any 1 3 2 2"}, pool},
                {"AvgPoolGrad", {"int32 [1, 3, 2, 1]", "any 1 2 2 1"}, pool},
                {"MaxPoolGrad", {"any 1 3 2 1", "any 1 2 2 1", "any 1 2 2 1"}, pool},
                {"MaxPoolGradGrad", {"any 1 3 2 1", "any 1 2 2 1", "any 1 3 2 1"}, pool}});
}

void add_resampling_cases(std::vector<RuleCase>& cases) {
  for (const Attrs& grid :
       {Attrs(), Attrs{{"align_corners", true}}, Attrs{{"half_pixel_centers", true}}}) {
    cases.push_back({"ResizeBilinear", {"single 1 2 3 2", "int32 [3, 2]"}, grid});
    cases.push_back({"ResizeNearestNeighbor", {"any 2 2 3 1", "int32 [3, 2]"}, grid});
  }
  cases.push_back({"ResizeBilinearGrad", {"single 1 3 2 1", "single 1 2 3 1"}});
  cases.push_back({"ResizeNearestNeighborGrad", {"any 1 3 2 1", "int32 [2, 3]"}});
  for (const char* method : {"bilinear", "nearest"}) {
    for (const char* size : {"int32 [2, 3]", "int32 [1, 1]"}) {
      cases.push_back({"CropAndResize",
                       {"single 2 3 3 2", "float32 [[0.1, 0.2, 0.7, 0.95], [0.9, 0.4, 0.3, 1.4]]",
                        "int32 [1, 0]", size},
                       {{"method", method}},
                       nullptr,
                       1});
    }
    const auto slope = [method](const Values& x) {
      const Value boxes =
          x[0].graph().constant(Tensor::of({1, 4}, std::vector{0.1F, 0.2F, 0.7F, 1.3F}));
      const Value crops =
          apply_op("CropAndResize", {x[0], boxes, x[1], x[2]}, {{"method", method}});
      return Values{gradient(square(crops), x[0])};
    };
    cases.push_back(
        {"the gradient of crops", {"single 1 3 3 1", "int32 [0]", "int32 [2, 2]"}, {}, slope, 1});
  }
}

}  // namespace

std::vector<RuleCase> elementwise_cases() {
  std::vector<RuleCase> cases = {
      {"Pow", {"positive 2 1", "any 2"}},
      {.op = "a whole power, at 0 too",
       .inputs = {"float64 [-1.5, 0, 2]"},
       .program =
           [](const Values& in) {
             return Values{pow(in[0], 2), pow(in[0], 0)};
           },
       .order = 4},
      {.op = "one value as both operands",
       .inputs = {"any 2"},
       .program = [](const Values& in) { return Values{in[0] * in[0]}; }},
      {"AddN", {"any 2", "any 2", "any 2"}},
      {"ClipByValue", {"any 6", "float64 -1", "float64 1"}},
      {"ClipByValue", {"any 6", "any 6", "any 6"}},
      {"Select", {"bool [true, false]", "any 2 2", "any 2 2"}},
      {"Select", {"bool true", "any 2", "any 2"}},
      {"SelectV2", {"bool [[true], [false]]", "any 3", "any"}}};
  add_unary_cases(cases);
  add_binary_cases(cases);
  return cases;
}

std::vector<RuleCase> reduction_cases() {
  std::vector<RuleCase> cases = {
      {"L2Loss", {"any 2 2"}},
      {"Sum", {"any 2 0", "int32 1"}},
      {"Mean", {"any 0 2", "int32 1"}},
      {"Prod", {"float64 [[0, 2, 3], [0, 0, 1.5], [0, 0, 0]]", "int32 1"}, {}, nullptr, 3},
      {"Cumprod", {"float64 [2, 0, 3, 0, 0, 1.5, 0]", "int32 0"}},
      {"UnsortedSegmentProd",
       {"float64 [0, 2, 0, 0, 3, 0, 0, 0]", "int32 [0, 0, 1, 1, 1, 2, 2, 2]", "int32 3"}},
      {"UnsortedSegmentSum", {"any 2", "int32 [-1, -1]", "int32 0"}},
      {"TopKV2", {"any 4", "int32 2"}},
      {"TopKV2", {"any 2 1 3", "int32 2"}}};
  for (const char* op : {"Sum", "Mean", "Max", "Min", "Prod"}) {
    for (const char* axes : {"int32 -2", "int64 [-1, 0]", "int32 [0, 1, 2]", "int32 []"}) {
      cases.push_back({op, {"any 2 3 2", axes}});
    }
    cases.push_back({op, {"any 2 3", "int32 [1]"}, {{"keep_dims", true}}});
    cases.push_back({op, {"any", "int32 []"}});
  }
  for (const char* op : {"Cumsum", "Cumprod"}) {
    for (const bool exclusive : {false, true}) {
      for (const bool reverse : {false, true}) {
        cases.push_back({op,
                         {"float64 [[1.5, -2, 0.5], [2, 0, 3]]", "int32 -1"},
                         {{"exclusive", exclusive}, {"reverse", reverse}}});
      }
    }
  }
  for (const char* op : {"UnsortedSegmentSum", "UnsortedSegmentProd"}) {
    cases.push_back({op, {"any 2 2 2", "int64 [[2, 0], [-1, 2]]", "int32 3"}});
  }
  return cases;
}

std::vector<RuleCase> network_cases() {
  std::vector<RuleCase> cases = {
      {"BiasAddV1", {"any 2 3", "any 3"}},
      {"BiasAdd", {"any 2 1 3", "any 3"}},
      {"BiasAdd", {"any 1 2 1 3", "any 2"}, {{"data_format", "NCHW"}}},
      {"BiasAddGrad", {"any 2 3"}},
      {"Softmax", {"any 2 3"}},
      {"LogSoftmax", {"any 2 3"}},
      {"SoftmaxCrossEntropyWithLogits", {"any 2 3", "positive 2 3"}},
      {"SoftmaxCrossEntropyWithLogits", {"any 1 3", "positive 2 1"}},
      {"SparseSoftmaxCrossEntropyWithLogits", {"any 2 3", "int64 [2, 0]"}},
      {"BatchMatMulV2", {"any 2 1 1 2", "any 2 2 3"}},
      {"BatchMatMulV2", {"any 2 1 2", "any 3 2"}, {{"adj_y", true}}},
      {"BatchMatMulV3", {"any 1 2", "any 2 2 1"}, {{"Tout", DType::float64}}}};
  for (const bool a : {false, true}) {
    for (const bool b : {false, true}) {
      cases.push_back({"MatMul",
                       {a ? "any 3 2" : "any 2 3", b ? "any 1 3" : "any 3 1"},
                       {{"transpose_a", a}, {"transpose_b", b}}});
      cases.push_back({"BatchMatMul", {"any 2 2 2", "any 2 2 2"}, {{"adj_x", a}, {"adj_y", b}}});
    }
  }
  add_batch_norm_cases(cases);
  add_window_cases(cases);
  add_resampling_cases(cases);
  return cases;
}

}  // namespace sluice::testing
