/// What finite differences cannot settle: kinks, ties and poles; and what the rules cost.

#include <set>

#include <sluice/formats.h>
#include <sluice/sluice.h>

#include "cases.h"
#include "checks.h"

namespace sluice::testing {
namespace {

struct Edge {
  RuleCase use;
  /// The gradient of the sum of the outputs, for each float input.
  std::vector<const char*> expected;
};

/// The ops that the gradient of a case adds, but for constants and copies.
std::string ops_added(const RuleCase& use, Known known) {
  Trial trial(use, known);
  const Value y = trial.targets[0];
  const Value seed = trial.graph.placeholder("seed", y.dtype(), y.shape());
  const std::size_t forward_count = trial.graph.nodes().size();
  gradients({y}, trial.sources, {.seeds = {seed}});
  std::multiset<std::string> ops;
  for (const Node* node : trial.graph.nodes().subspan(forward_count)) ops.insert(node->op());
  std::string text;
  for (const std::string& op : ops) {
    if (op != "Const" && op != "Identity") text += (text.empty() ? "" : " ") + op;
  }
  return text;
}

}  // namespace

// These are TensorFlow's values, but for x^0 at 0, where it gives NaN.
BOOST_AUTO_TEST_CASE(kinks_ties_and_poles_have_their_usual_gradients) {
  const Attrs pair = {{"ksize", std::vector<std::int64_t>{1, 2, 1, 1}},
                      {"strides", std::vector<std::int64_t>{1, 1, 1, 1}},
                      {"padding", "VALID"}};
  const std::vector<Edge> edges = {
      {{"Abs", {"float64 [0, -2]"}}, {"[0, -1]"}},
      {{"Relu", {"float64 [0, 2]"}}, {"[0, 1]"}},
      {{"Relu6", {"float64 [0, 6]"}}, {"[0, 0]"}},
      {{"LeakyRelu", {"float64 0"}, {{"alpha", 0.25}}}, {"0.25"}},
      {{"Elu", {"float64 0"}}, {"1"}},
      {{"Softplus", {"float64 [-1000, 1000]"}}, {"[0, 1]"}},
      {{"Sqrt", {"float64 0"}}, {"inf"}},
      {{"Maximum", {"float64 [1, 1]", "float64 [1, 2]"}}, {"[1, 0]", "[0, 1]"}},
      {{"Minimum", {"float64 [1, 1]", "float64 [1, 0]"}}, {"[1, 0]", "[0, 1]"}},
      {{"ClipByValue", {"float64 [0, 1, 2]", "float64 0", "float64 1"}}, {"[1, 1, 0]", "0", "1"}},
      {{"Max", {"float64 [3, 1, 3]", "int32 0"}}, {"[0.5, 0, 0.5]"}},
      {{"Min", {"float64 [-inf, 1]", "int32 0"}}, {"[1, 0]"}},
      {{"MaxPool", {"float64 [[[[2]], [[2]]]]"}, pair}, {"[[[[1]], [[0]]]]"}},
      {{"Prod", {"float64 [[0, 2, 3], [0, 0, 3]]", "int32 1"}}, {"[[6, 0, 0], [0, 0, 0]]"}},
      {{"Prod", {"float64 [inf, 2]", "int32 0"}}, {"[2, inf]"}},
      {{"Pow", {"float64 [0, 0, -2]", "float64 [2, 1, 2]"}}, {"[0, 1, -4]", "[0, 0, 0]"}},
      {{"Pow", {"float64 0", "float64 0"}}, {"0", "0"}},
      {{"DivNoNan", {"float64 1", "float64 0"}}, {"0", "0"}},
      {{"Xdivy", {"float64 0", "float64 0"}}, {"0", "0"}},
      {{"Xlogy", {"float64 0", "float64 0"}}, {"0", "0"}},
      {{"Xlog1py", {"float64 0", "float64 -1"}}, {"0", "0"}},
      {{"SelectV2", {"bool true", "float64 1", "float64 nan"}}, {"1", "0"}}};
  for (const Edge& edge : edges) {
    const Trial trial(edge.use, Known::shapes);
    const Gradients found = gradients(trial.targets, trial.sources);
    const auto results = Executor(trial.graph).run(trial.feeds, {found.begin(), found.end()});
    for (std::size_t i = 0; i < results.size(); ++i) {
      BOOST_TEST_INFO(edge.use.op << ", input " << i);
      BOOST_TEST(close(results[i], parse_tensor(edge.expected.at(i), DType::float64)));
    }
  }
}

BOOST_AUTO_TEST_CASE(known_shapes_spare_the_arithmetic_of_shapes) {
  BOOST_TEST(ops_added({"Mul", {"any", "any"}}, Known::shapes) == "Mul Mul");
  BOOST_TEST(ops_added({"AddV2", {"any 2 3", "any 3"}}, Known::shapes) == "Sum");
  // The first two fit the seed to its target.
  BOOST_TEST(ops_added({"AddV2", {"any 2 3", "any"}}, Known::ranks) == "BroadcastTo Shape Sum");
  BOOST_TEST(ops_added({"Sum", {"any 2 3", "int32 [0, 1]"}}, Known::shapes) == "Fill");
  BOOST_TEST(ops_added({"ConcatV2", {"any 2", "any 3", "int32 0"}}, Known::shapes) == "SplitV");
}

BOOST_AUTO_TEST_CASE(a_forbidden_gradient_is_an_error_that_gives_the_reason) {
  const Trial trial({"PreventGradient", {"any"}, {{"message", "too rough"}}}, Known::shapes);
  BOOST_TEST(fails_with("too rough", [&] { gradients(trial.targets, trial.sources); }));
}

BOOST_AUTO_TEST_CASE(a_root_that_is_not_selected_leaks_no_nan_at_zero) {
  Graph graph(standard_ops());
  const Value x = graph.constant(Tensor::of({0.0, 1.0}));
  const Value slope = gradient(where(x > 0, sqrt(x), x), x);
  BOOST_TEST(same(Executor(graph).run({}, {slope})[0], Tensor::of({1.0, 0.5})));
}

}  // namespace sluice::testing
