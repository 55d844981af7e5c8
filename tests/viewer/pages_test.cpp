/// The pages that are not of one run: of a graph, of a gradient being built, and of a comparison.

#include <set>

#include "support.h"

namespace sluice::testing {
namespace {

std::string name_in(const Json& data, const Json& id) {
  return data["nodes"][id.get<int>()]["name"];
}

/// The names of what a node of a comparison's first graph corresponds to, in alphabetical order.
std::string twins_of(const Json& data, const std::string& name) {
  std::set<std::string> names;
  for (const Json& pair : data["comparison"]["twins"]) {
    if (name_in(data, pair[0]) == name) names.insert(name_in(data["comparison"]["other"], pair[1]));
  }
  std::string text;
  for (const std::string& twin : names) text += twin + " ";
  return text;
}

/// Gives `y = x + x * step`.
Graph adding(double step) {
  Graph graph(standard_ops());
  const Value x = graph.placeholder<double>("x");
  const Node& sum = graph.add({.op = "AddV2", .inputs = {x, x * step}, .name = "sum"});
  identity(sum.output(), "y");
  return graph;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(other_pages)

BOOST_AUTO_TEST_CASE(a_drawn_page_has_a_copy_of_a_function_for_each_call) {
  const Json data = data_in(draw_page(graph_from(R"(
      x: float32[] = Placeholder()
      a: float32 = PartitionedCall(x) {f = @wave}
      b: float32 = PartitionedCall(a) {f = @wave}
      function @wave(t: float32) {
        sine = Sin(t)
        return (sine)
      })")));
  BOOST_TEST(count_of(R"("a/sine")", data.dump()) == 1);
  BOOST_TEST(count_of(R"("b/sine")", data.dump()) == 1);
  BOOST_TEST(!data.contains("events"));
}

BOOST_AUTO_TEST_CASE(a_page_can_be_drawn_of_a_graph_that_cannot_run_or_is_empty) {
  const Graph malformed = graph_from("x: int32[] = Placeholder()\nout = Exit(x)");
  BOOST_TEST(data_in(draw_page(malformed))["nodes"].size() == 2U);
  BOOST_TEST(data_in(draw_page(Graph(standard_ops())))["nodes"].empty());
}

BOOST_AUTO_TEST_CASE(too_large_a_graph_gets_no_page) {
  Graph graph(standard_ops());
  for (int i = 0; i <= 20'000; ++i) graph.constant(i);
  BOOST_TEST(fails_with("past the limit of 20000", [&] { draw_page(graph); }));
}

BOOST_AUTO_TEST_CASE(each_node_of_a_gradient_is_added_by_one_step_in_the_order_of_the_sweep) {
  const Json data = data_in(draw_gradient_page(squaring_loop(), "y", {"x"}));
  std::string kinds;
  std::multiset<int> added;
  for (const Json& step : data["construction"]) {
    kinds += step["kind"].get<std::string>() + " ";
    for (const Json& id : step["added"]) added.insert(id.get<int>());
  }
  BOOST_TEST(kinds ==
             "forward seed forwardCounter backwardCounter bSwitch history rule backEdge result ");
  BOOST_TEST(added.size() == data["nodes"].size());
  BOOST_TEST(std::set(added.begin(), added.end()).size() == added.size());
  BOOST_TEST(fails_with("`wrt`", [] { draw_gradient_page(squaring_loop(), "y", {}); }));
}

BOOST_AUTO_TEST_CASE(a_comparison_pairs_each_primitive_with_what_it_became) {
  const Graph graph = squaring_loop();
  const auto [comparison, page] = record_comparison({graph, {{"x", 2.0}}, {"y"}});
  BOOST_TEST(static_cast<bool>(comparison));
  const Json data = data_in(page);
  BOOST_TEST(twins_of(data, "start") == "grow grow/body/x grow/cond/x ");
  BOOST_TEST(twins_of(data, "route") == "grow grow/body/x ");
  BOOST_TEST(twins_of(data, "next") == "grow/body/return_2 ");
  BOOST_TEST(twins_of(data, "squared") == "grow/body/squared ");
}

BOOST_AUTO_TEST_CASE(a_comparison_is_recorded_in_the_trial_that_differs) {
  const Graph first = adding(1);
  const Graph second = adding(2);
  const auto run_of = [](const Graph& graph) {
    return RunSpec{.graph = graph, .feeds = {{"x", 0.0}}, .fetches = {"y"}, .more_trials = {{7.0}}};
  };
  const auto [comparison, page] = record_comparison(run_of(first), run_of(second));
  BOOST_TEST(comparison.differing_trial == 1U);
  const Json data = data_in(page);
  BOOST_TEST(count_of("float64[] = 14", data["values"].dump()) == 1);
  BOOST_TEST(data["comparison"]["difference"]["fault"] == "element 0 is 2, not 1");
}

BOOST_AUTO_TEST_CASE(long_tensors_of_integers_are_told_apart_by_an_element) {
  const Graph graph = graph_from("x: int32 = Placeholder()\ny = Neg(x)");
  const Tensor zeros = Tensor::zeros(DType::int32, {100});
  Tensor other = zeros;
  other.mutable_values<int>()[50] = 7;
  const Comparison comparison =
      compare({graph, {{"x", zeros}}, {"y"}}, {graph, {{"x", other}}, {"y"}});
  BOOST_TEST(comparison.disagreement.value_or("").ends_with("element 50 is -7, not 0"));
}

BOOST_AUTO_TEST_CASE(a_difference_that_never_reaches_the_results_is_not_the_first) {
  const auto with_ops = [](const std::string& early, const std::string& late) {
    return graph_from("x: float64[] = Placeholder()\nearly = " + early +
                      "(x)\nsign = Sign(early)\n" + "late = " + late + "(sign)\ny = Neg(late)");
  };
  const Graph first = with_ops("Exp", "Sin");
  const Graph second = with_ops("Sqrt", "Cos");
  const Json data =
      data_in(record_comparison({first, {{"x", 2.0}}, {"y"}}, {second, {{"x", 2.0}}, {"y"}}).page);
  BOOST_TEST(name_in(data, data["comparison"]["difference"]["nodes"][0]) == "late");
}

BOOST_AUTO_TEST_CASE(floats_that_differ_in_a_late_digit_are_told_apart) {
  const Graph first = adding(0);
  const Graph second = adding(1e-12);
  const Comparison comparison =
      compare({first, {{"x", 1.0}}, {"y"}}, {second, {{"x", 1.0}}, {"y"}}, {.rtol = 0, .atol = 0});
  BOOST_TEST(comparison.disagreement.value_or("").ends_with("is 1.000000000001, not 1"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
