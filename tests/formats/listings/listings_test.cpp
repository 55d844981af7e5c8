#include <sluice/sluice.h>

#include "checks.h"
#include "random_programs.h"

namespace sluice::testing {
namespace {

Graph from_listing(const std::string& text) { return decode_graph(text, standard_ops()); }

/// Holds if a graph is saved as the same bytes after it has been listed and read back.
Verdict survives_listing(const Graph& graph) {
  const std::string listing = list_nodes(graph, unabridged);
  // Loading puts the nodes in order, so both are loaded.
  Verdict verdict(encode_graph(from_listing(listing)) ==
                  encode_graph(from_listing(encode_graph(graph))));
  verdict.message() << listing;
  return verdict;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(listings)

BOOST_AUTO_TEST_CASE(
    a_loop_can_be_wired_by_hand_without_types_in_any_order_and_with_any_line_ends) {
  const std::vector<std::string> lines = {"\xef\xbb\xbf# Doubles x until it reaches 100.",
                                          "result = Exit(route:0)  # The false side.",
                                          "x: float64[] = Placeholder()",
                                          "",
                                          "\tenter=Enter(x){frame_name='grow'}",
                                          "p = Merge(enter, next)",
                                          "limit: float64[] = Const(^p) {value = 100}",
                                          "small = Less(p, limit,)",
                                          "route = Switch(p, small)",
                                          "twice = AddV2(route:1, route:1)",
                                          "next = NextIteration(twice)"};
  for (const char* end : {"\n", "\r\n", "\r"}) {
    std::string text;
    for (const std::string& line : lines) text += line + end;
    BOOST_TEST(same(Executor(from_listing(text)).run({{"x", 3.0}}, {"result"})[0], 192.0));
  }
}

BOOST_AUTO_TEST_CASE(attrs_follow_from_the_types_and_values_that_a_line_gives) {
  const Graph graph = from_listing(R"(
    function @negate(a: float32) {
      b = Neg(a)
      return (b)
    }
    return = Const() {value = [[-2, 4]]}
    function: float32 = Cast(return)
    leaky = LeakyRelu(function) {alpha = 2}
    "y 1": float32 = PartitionedCall(leaky) {f = @negate} on "/cpu:0"
  )");
  BOOST_TEST(same(Executor(graph).run({}, {"y 1"})[0], Tensor::of<float>({1, 2}, {4, -4})));
  BOOST_TEST(graph.node("y 1").device() == "/cpu:0");
}

BOOST_AUTO_TEST_CASE(what_is_listed_reads_back_as_the_same_graph) {
  for (int seed = 0; seed < 6; ++seed) {
    const Forms forms = std::array{Forms::v1, Forms::functional, Forms::mixed}[seed % 3];
    BOOST_TEST(survives_listing(random_program(seed, {forms, seed % 2 == 0}).graph));
  }
  Graph graph(standard_ops());
  graph.constant(Tensor::of<std::string>({"a\n\"]", "...", "# \xff"}), "</script><b>\"x");
  graph.constant(Tensor::zeros(DType::int64, {0, 3}));
  graph.constant(Tensor::of(std::vector<float>(40, 0.1f)));
  graph.constant(Tensor::of<double>({-0.0, 1e-310, -INFINITY}));
  graph.add({.op = "NoOp",
             .attrs = {{"floats", std::vector<float>{1, 1e30f}},
                       {"none", std::vector<DType>()},
                       {"shapes", std::vector<PartialShape>{PartialShape(), Shape{}, {-1, 2}}},
                       {"type", DType::uint8}}});
  BOOST_TEST(survives_listing(graph));
  BOOST_TEST(survives_listing(from_listing(R"(
    node { name: "h" op: "Const" attr { key: "dtype" value { type: DT_HALF } }
           attr { key: "value" value { tensor { dtype: DT_HALF half_val: 15360 } } } }
    node { name: "u" op: "Mystery" input: "h" }
    node { name: "y" op: "Neg" input: "u:1" attr { key: "T" value { type: DT_INT64 } } })")));
}

BOOST_AUTO_TEST_CASE(a_fault_is_reported_with_its_line) {
  const std::string start = "# A comment\r\nx: float32[] = Placeholder()\n\n";
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"y = Neg(x", "line 4: expected ',' or ')', but found the end of the line"},
      {"y Neg(x)", "line 4: expected '='"},
      {"y = Neg(x) z", "line 4: expected the end of the line, but found 'z'"},
      {"y: real = Neg(x)", "line 4: expected a type"},
      {"x = Neg(x)", "line 4: the name 'x' is taken by line 2"},
      {"y = Neg(z)", "line 4: there is no node named 'z'"},
      {"y = Neg(x:1)", "line 4: it uses output 1 of 'x'"},
      {"y = Neg(x:-1)", "line 4: expected a number"},
      {"y = Neg(x:4294967296)", "line 4: 4294967296 is past the limit"},
      {"y = Swich(x, x)", "did you mean 'Switch'?"},
      {"y = Switch(x, x)", "line 4: input 1 must be bool"},
      {"y = Neg(y)", "line 4: "},
      {"y = Placeholder()", "line 4: it has no type"},
      {"y: bool = Less(x, x)\nz: int32 = Less(x, x)", "line 5: 'z' is said to be int32"},
      {"y: float32 = Merge(x)", "line 4: it has 2 outputs, but 1 types"},
      {"y = Enter(x)", "line 4: the attr 'frame_name' is missing"},
      {"y = Enter(x) {frame_name = loop}", "line 4: 'loop' is not a value"},
      {"y = NoOp() {a = 1, a = 2}", "line 4: the attr 'a' is given twice"},
      {"y = NoOp() {a = [1, 2.5]}", "line 4: a list holds values of different kinds"},
      {"y: int32[3] = Const() {value = [1, 2]}", "line 4: 'y' is said to be int32[3]"},
      {"y = Const() {value = int32[3] [1, 2]}", "line 4: the tensor is said to be int32[3]"},
      {"y = Const() {value = int32[9] [1, ..., 9]}", "line 4: a value is abridged"},
      {"y = Const() {value = [[1, 2}", "line 4: expected a value or ']'"},
      {"y: float32 = PartitionedCall(x) {f = @f}", "line 4: the graph has no function named 'f'"},
      {"function @f() {\nreturn (x)\n}", "line 5: there is no node named 'x'"},
      {"function @f() {\n}", "line 5: this line is out of place"},
      {"function @f() {\nreturn ()", "line 4: the function 'f' has no '}'"},
      {"function @Neg() {\nreturn ()\n}", "line 4: an op or another function is named 'Neg'"},
  };
  for (const auto& fault : faults) {
    BOOST_TEST(fails_with(fault.second, [&] { from_listing(start + fault.first); }));
  }
  BOOST_TEST(fails_with("line 1: ", [] {
    decode_graph("y = Const() {value = [1, 2, 3]}", standard_ops(), {.max_memory = 8});
  }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
