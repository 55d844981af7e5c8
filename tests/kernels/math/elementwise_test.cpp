#include <algorithm>
#include <cmath>
#include <string>

#include "checks.h"
#include "kernels/numbers.h"

namespace sluice::testing {
namespace {

constexpr int lowest_int = std::numeric_limits<int>::min();
constexpr int highest_int = std::numeric_limits<int>::max();

/// More than two vectors' worth, so that both whole vectors and a tail are computed.
Tensor awkward_floats(unsigned seed) {
  Tensor tensor = noise({37}, seed);
  const std::vector<float> special = {0,   -0.0F, 2.5,    -7,       88.5,
                                      -95, 1e6,   1e-40F, infinity, -infinity};
  std::copy(special.begin(), special.end(), tensor.mutable_values<float>().begin() + seed);
  return tensor;
}

/// Holds if a vector's results are, bit for bit, those for each element alone. Any NaN will do.
Verdict agrees_with_scalars(const std::string& op, const std::vector<Tensor>& inputs) {
  const Tensor whole = run_op(op, inputs);
  for (std::int64_t i = 0; i < whole.size(); ++i) {
    std::vector<Tensor> scalars = inputs;
    for (Tensor& scalar : scalars) scalar = scalar.view(scalar.rank() == 0 ? 0 : i, {});
    const Tensor alone = run_fed(op, scalars);
    const bool is_nan = std::isnan(alone.converted(DType::float64).item<double>());
    Verdict verdict = is_nan ? close(whole.view(i, {}), alone) : same(whole.view(i, {}), alone);
    if (!verdict) {
      verdict.message() << " for element " << i << " of " << op;
      return verdict;
    }
  }
  return true;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(elementwise)

BOOST_AUTO_TEST_CASE(scalars_and_vectors_give_the_same_bits) {
  const Tensor x = awkward_floats(1);
  const Tensor y = awkward_floats(2);
  for (const char* op : {"Neg",   "Abs", "Sign", "Sqrt",     "Rsqrt",    "Round",   "Floor",
                         "Exp",   "Log", "Sin",  "Cos",      "Tanh",     "Sigmoid", "Erf",
                         "Relu6", "Elu", "Selu", "Softplus", "Softsign", "IsFinite"}) {
    BOOST_TEST(agrees_with_scalars(op, {x}));
  }
  for (const char* op : {"Log1p", "Expm1", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh", "Asin",
                         "Acos", "Atan", "Erfc"})
    BOOST_TEST(agrees_with_scalars(op, {x}));
  for (const float exponent : {-1.5F, 0.0F, 0.5F, 2.0F, 3.0F})
    BOOST_TEST(agrees_with_scalars("Pow", {x, exponent}));
  for (const char* op : {"TanhGrad", "SigmoidGrad", "RsqrtGrad", "SeluGrad", "AddN",
                         "SquaredDifference", "Atan2", "Xlogy", "Xlog1py", "FloorDiv"}) {
    BOOST_TEST(agrees_with_scalars(op, {x, y}));
  }
  for (const char* op : {"Sub", "RealDiv", "Maximum", "Pow", "Less"}) {
    BOOST_TEST(agrees_with_scalars(op, {x, 0.3F}));
    BOOST_TEST(agrees_with_scalars(op, {0.3F, y}));
  }
}

BOOST_AUTO_TEST_CASE(float32_functions_are_within_a_millionth_of_float64) {
  const Tensor x = run_op("Mul", {noise({2000}), 30.0F});
  for (const std::string op : {"Exp", "Log", "Tanh", "Sigmoid", "Softplus"}) {
    const Tensor input = op == "Log" ? run_op("Exp", {x}) : x;
    const Tensor exact = run_op(op, {input.converted(DType::float64)});
    const Tensor ratio = run_op("RealDiv", {run_op(op, {input}).converted(DType::float64), exact});
    BOOST_TEST(close(ratio, Tensor::of(std::vector<double>(2000, 1.0)), 5e-7));
  }
}

BOOST_AUTO_TEST_CASE(functions_reach_their_limits) {
  const Tensor ends = Tensor::of({-infinity, -200.0F, 200.0F, infinity, not_a_number});
  const auto gives = [&](const char* op, float low, float high) {
    return close(run_op(op, {ends}), Tensor::of({low, low, high, high, not_a_number}), 0);
  };
  BOOST_TEST(gives("Exp", 0, infinity));
  BOOST_TEST(gives("Sigmoid", 0, 1));
  BOOST_TEST(gives("Relu6", 0, 6));
  BOOST_TEST(gives("Sign", -1, 1));
  BOOST_TEST(close(run_op("Tanh", {ends}), Tensor::of<float>({-1, -1, 1, 1, not_a_number})));
  BOOST_TEST(close(run_op("Log", {Tensor::of<float>({0, -1, infinity, 1e-40F})}),
                   Tensor::of<float>({-infinity, not_a_number, infinity, -92.10341F})));
  BOOST_TEST(close(run_op("Sin", {Tensor::of({1e20F, infinity})}),
                   Tensor::of({std::sin(1e20F), not_a_number})));
}

BOOST_AUTO_TEST_CASE(nan_spreads_through_maximum_and_minimum_from_either_side) {
  for (const char* op : {"Maximum", "Minimum"}) {
    BOOST_TEST(
        close(run_op(op, {Tensor::of({not_a_number, 1.0F}), Tensor::of({1.0F, not_a_number})}),
              Tensor::of({not_a_number, not_a_number})));
  }
}

BOOST_AUTO_TEST_CASE(integers_wrap_round) {
  BOOST_TEST(same(run_op("AddV2", {highest_int, 1}), lowest_int));
  BOOST_TEST(same(run_op("Abs", {lowest_int}), lowest_int));
  BOOST_TEST(same(run_op("Pow", {2, 31}), lowest_int));
  BOOST_TEST(same(run_op("Square", {Tensor::of<std::uint16_t>({65535, 3})}),
                  Tensor::of<std::uint16_t>({1, 9})));
  for (const char* op : {"Div", "FloorDiv", "TruncateDiv"}) {
    BOOST_TEST(same(run_op(op, {lowest_int, -1}), lowest_int));
  }
  for (const char* op : {"FloorMod", "TruncateMod"})
    BOOST_TEST(same(run_op(op, {lowest_int, -1}), 0));
  BOOST_TEST(
      same(run_op("LeftShift", {1, Tensor::of({-1, 4, 99})}), Tensor::of({1, 16, lowest_int})));
}

BOOST_AUTO_TEST_CASE(integer_division_by_zero_is_an_error) {
  for (const char* op : {"Div", "FloorDiv", "TruncateDiv", "FloorMod", "Mod"}) {
    BOOST_TEST(fails_with("division by zero", [&] { run_fed(op, {1, 0}); }));
    BOOST_TEST(fails_with("division by zero", [&] { run_fed(op, {1, Tensor::of({2, 0})}); }));
  }
  BOOST_TEST(fails_with("negative power", [] { run_fed("Pow", {2, -1}); }));
}

BOOST_AUTO_TEST_CASE(casts_to_integers_stop_at_the_ends_of_the_range) {
  const Tensor x = Tensor::of<float>({not_a_number, -infinity, -2.9F, 300.5F, 3e9F});
  BOOST_TEST(same(run_op("Cast", {x}, {{"DstT", DType::int32}}),
                  Tensor::of({0, lowest_int, -2, 300, highest_int})));
  BOOST_TEST(same(run_op("Cast", {x}, {{"DstT", DType::uint8}}),
                  Tensor::of<std::uint8_t>({0, 0, 0, 255, 255})));
}

BOOST_AUTO_TEST_CASE(a_truncating_cast_does_not_round_up) {
  BOOST_TEST(same(run_op("Cast", {1 - 1e-12}, {{"DstT", DType::float32}}), 1.0F));
  BOOST_TEST(same(run_op("Cast", {1 - 1e-12}, {{"DstT", DType::float32}, {"Truncate", true}}),
                  std::nextafter(1.0F, 0.0F)));
}

BOOST_AUTO_TEST_CASE(a_condition_is_true_if_it_is_a_nonzero_scalar_or_has_elements) {
  for (const Tensor& truth :
       {Tensor(not_a_number), Tensor(-2), Tensor::of({0}), Tensor::of<std::string>({}, {"a"})}) {
    BOOST_TEST(same(run_op("ToBool", {truth}), true));
  }
  for (const Tensor& falsehood : {Tensor(-0.0), noise({2, 0}), Tensor::of<std::string>({}, {""})}) {
    BOOST_TEST(same(run_op("ToBool", {falsehood}), false));
  }
}

BOOST_AUTO_TEST_CASE(both_operands_broadcast) {
  const Tensor tens = Tensor::of<int>({2, 1, 2}, {10, 20, 30, 40});
  BOOST_TEST(same(run_op("Sub", {tens, Tensor::of<int>({3, 1}, {1, 2, 3})}),
                  Tensor::of<int>({2, 3, 2}, {9, 19, 8, 18, 7, 17, 29, 39, 28, 38, 27, 37})));
  BOOST_TEST(same(run_op("Sub", {Tensor::of({5, 6}), Tensor::of<int>({1, 2}, {1, 2})}),
                  Tensor::of<int>({1, 2}, {4, 4})));
  BOOST_TEST(run_op("Mul", {noise({0, 1}), noise({3})}).shape() == Shape({0, 3}));
  BOOST_TEST(fails_with("cannot be broadcast", [] { run_fed("Mul", {noise({2}), noise({3})}); }));
}

BOOST_AUTO_TEST_CASE(broadcasting_keeps_what_is_certain_of_partial_shapes) {
  Graph graph = new_graph();
  const Value a = graph.placeholder<float>("a", {-1, -1, 1, 4});
  const Value b = graph.placeholder<float>("b", {1, 3, -1, -1});
  BOOST_TEST(graph.add({"Mul", {a, b}}).output().shape() == PartialShape({-1, 3, -1, 4}));
}

BOOST_AUTO_TEST_CASE(a_reused_buffer_is_never_one_that_is_still_needed) {
  Graph graph = new_graph();
  const auto op = [&](const char* name, std::vector<Value> inputs) {
    return graph.add({name, std::move(inputs)}).output();
  };
  const Value x = graph.placeholder<int>("x");
  const Value minus_x = op("Neg", {x});
  const Value square = op("Mul", {minus_x, minus_x});
  const Value sum = op("AddN", {square, op("Sub", {square, minus_x}), square});
  const Tensor fed = Tensor::of({1, 2, 3, 4, 5});
  BOOST_TEST(same(Executor(graph).run({{x, fed}}, {sum})[0], Tensor::of({4, 14, 30, 52, 80})));
  BOOST_TEST(same(fed, Tensor::of({1, 2, 3, 4, 5})));
}

BOOST_AUTO_TEST_CASE(equality_can_compare_strings_and_unlike_shapes) {
  BOOST_TEST(same(
      run_op("Equal", {Tensor::of<std::string>({"a", "b"}), Tensor::of<std::string>({}, {"b"})}),
      Tensor::of({false, true})));
  const Attrs lenient = {{"incompatible_shape_error", false}};
  BOOST_TEST(same(run_op("Equal", {noise({2}), noise({3})}, lenient), false));
  BOOST_TEST(same(run_op("NotEqual", {noise({2}), noise({3})}, lenient), true));
}

BOOST_AUTO_TEST_CASE(a_vector_of_conditions_selects_rows_in_the_old_op_and_columns_in_the_new) {
  const std::vector<Tensor> inputs = {Tensor::of({true, false}),
                                      Tensor::of<int>({2, 2}, {1, 2, 3, 4}),
                                      Tensor::of<int>({2, 2}, {5, 6, 7, 8})};
  BOOST_TEST(same(run_op("Select", inputs), Tensor::of<int>({2, 2}, {1, 2, 7, 8})));
  BOOST_TEST(same(run_op("SelectV2", inputs), Tensor::of<int>({2, 2}, {1, 6, 3, 8})));
  const Tensor never = Tensor::of<bool>({2, 1}, {false, false});
  BOOST_TEST(same(run_op("SelectV2", {never, inputs[1], inputs[2]}), inputs[2]));
  BOOST_TEST(same(run_op("SelectV2", {never, ints("[1]"), ints("[2]")}), ints("[[2], [2]]")));
}

BOOST_AUTO_TEST_CASE(a_bias_follows_the_data_format) {
  const Tensor value = Tensor::of<int>({1, 2, 2}, {1, 2, 3, 4});
  const Attrs first = {{"data_format", "NCHW"}};
  BOOST_TEST(same(run_op("BiasAdd", {value, Tensor::of({10, 20})}, first),
                  Tensor::of<int>({1, 2, 2}, {11, 12, 23, 24})));
  BOOST_TEST(same(run_op("BiasAddGrad", {value}, first), Tensor::of({3, 7})));
  BOOST_TEST(same(run_op("BiasAddGrad", {value}), Tensor::of({4, 6})));
}

BOOST_AUTO_TEST_CASE(leaky_relu_uses_its_slope) {
  const Tensor x = Tensor::of({-2.0, 3.0});
  BOOST_TEST(same(run_op("LeakyRelu", {x}, {{"alpha", 1.5}}), Tensor::of({-3.0, 3.0})));
  BOOST_TEST(same(run_op("LeakyReluGrad", {Tensor::of({4.0, 4.0}), x}, {{"alpha", 1.5}}),
                  Tensor::of({6.0, 4.0})));
}

BOOST_AUTO_TEST_CASE(ops_that_do_not_broadcast_refuse_unlike_shapes) {
  const Tensor two = noise({2});
  const Tensor one = noise({1});
  for (const char* op : {"AddN", "TanhGrad", "ReluGrad", "LeakyReluGrad"}) {
    BOOST_TEST(fails_with("one type and shape", [&] { run_fed(op, {two, one}); }));
  }
  BOOST_TEST(fails_with("a bound must be", [&] { run_fed("ClipByValue", {two, one, two}); }));
  BOOST_TEST(fails_with("the bias must be", [&] { run_fed("BiasAdd", {noise({2, 2}), one}); }));
  BOOST_TEST(fails_with("the condition is", [&] {
    run_fed("Select", {Tensor::of({true}), two, two});
  }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
