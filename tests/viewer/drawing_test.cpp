#include <sstream>
#include <vector>

#include "support.h"

namespace sluice::testing {
namespace {

/// The labels of the boxes around the first node whose label starts with `name`: "/outer/inner".
std::string boxes_around(const std::string& name, const std::string& dot) {
  std::vector<std::string> open;
  std::istringstream lines(dot);
  for (std::string line; std::getline(lines, line);) {
    if (line.find("[label=\"" + name + "\\n") != std::string::npos) break;
    if (line.starts_with("graph [label=\"")) {
      const std::size_t start = line.find('"') + 1;
      open.push_back(line.substr(start, line.find('"', start) - start));
    }
    if (line == "}" && !open.empty()) open.pop_back();
  }
  std::string path;
  for (const std::string& label : open) path += "/" + label;
  return path;
}

Graph branch_in_loop(Form form) {
  Graph graph(standard_ops());
  const auto step = [&](Value p) {
    return cond(
        p < 10.0, [&] { return identity(p * p, "squared"); }, [&] { return p + 1.0; },
        {.name = "pick", .form = form});
  };
  while_loop(graph.placeholder<double>("x"), [](Value p) { return p < 100.0; }, step,
             {.name = "grow", .form = form});
  return graph;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(drawing)

BOOST_AUTO_TEST_CASE(a_branch_in_a_loop_is_a_box_in_a_box) {
  const std::string dot = draw_dot(branch_in_loop(Form::v1));
  BOOST_TEST(boxes_around("x", dot) == "");
  BOOST_TEST(boxes_around("grow/Less_1", dot) == "/frame grow");
  BOOST_TEST(boxes_around("grow/pick/then/squared", dot) == "/frame grow/grow/Less_1 is true");
}

BOOST_AUTO_TEST_CASE(each_function_is_a_box_that_its_caller_points_to) {
  const std::string dot = draw_dot(branch_in_loop(Form::functional));
  BOOST_TEST(count_of("[label=\"function ", dot) == 4);
  BOOST_TEST(count_of("class=\"call\"", dot) == 4);
  for (const std::string purpose : {"cond", "body", "then", "else"})
    BOOST_TEST(count_of("label=\" " + purpose + "\"", dot) == 1);
}

BOOST_AUTO_TEST_CASE(back_edges_and_control_edges_are_marked) {
  Graph graph = squaring_loop();
  after({graph.value("x")}, graph.value("y"));
  const std::string dot = draw_dot(graph);
  BOOST_TEST(count_of("class=\"back\"", dot) == 1);
  BOOST_TEST(count_of("class=\"control\"", dot) == 1);
}

BOOST_AUTO_TEST_CASE(a_constant_is_folded_in_only_if_it_has_one_use) {
  const std::string dot = draw_dot(graph_from(R"(
      x: int32[] = Placeholder()
      once = Const() {value = 7}
      twice = Const() {value = 8}
      a = Sub(once, x)
      b = Mul(twice, twice))"));
  BOOST_TEST(count_of(R"dot("a\nSub(7, _)")dot", dot) == 1);
  BOOST_TEST(count_of("once", dot) == 0);
  BOOST_TEST(count_of(R"("twice\nConst 8")", dot) == 1);
}

BOOST_AUTO_TEST_CASE(a_saved_gradient_has_two_halves_and_a_tie_for_its_b_switch) {
  Graph graph = squaring_loop();
  identity(gradient(graph.value("y"), graph.value("x")), "slope");
  const std::string dot = draw_dot(graph_from(encode_graph(graph)));
  BOOST_TEST(boxes_around("route", dot) == "/forward/frame grow");
  BOOST_TEST(boxes_around("slope", dot) == "/backward");
  BOOST_TEST(count_of("class=\"tie\"", dot) == 1);
}

BOOST_AUTO_TEST_CASE(a_gradient_that_tensorflow_built_is_told_by_its_names) {
  const std::string dot = draw_dot(graph_from(R"(
      x: float32[] = Placeholder()
      my_gradients/y = Square(x)
      train/gradients/twice = AddV2(x, x))"));
  BOOST_TEST(boxes_around("my_gradients/y", dot) == "/forward");
  BOOST_TEST(boxes_around("train/gradients/twice", dot) == "/backward");
}

BOOST_AUTO_TEST_CASE(a_graph_with_malformed_frames_is_drawn_without_them) {
  const std::string dot = draw_dot(graph_from(R"(
      x: int32[] = Placeholder()
      inside = Enter(x) {frame_name = "f"}
      mixed = AddV2(x, inside))"));
  BOOST_TEST(count_of("subgraph", dot) == 0);
  BOOST_TEST(count_of(" -> ", dot) == 3);
}

BOOST_AUTO_TEST_CASE(names_stay_text) {
  Graph graph(standard_ops());
  identity(graph.placeholder<float>(hostile_name), "\\N &lt; \xff\x01\\");
  BOOST_TEST(count_of(R"([label="</script><b>\"x\n)", draw_dot(graph)) == 1);

  const std::string svg = draw_svg(graph);
  BOOST_TEST(count_of(">&lt;/script&gt;&lt;b&gt;&quot;x</text>", svg) == 1);
  BOOST_TEST(count_of(R"(>\N &amp;lt; \x01\</text>)", svg) == 1);
}

BOOST_AUTO_TEST_CASE(graphviz_lays_out_both_forms) {
  BOOST_TEST(count_of("class=\"cluster\"", draw_svg(branch_in_loop(Form::v1))) == 3);
  BOOST_TEST(count_of(">function ", draw_svg(branch_in_loop(Form::functional))) == 4);
}

BOOST_AUTO_TEST_CASE(a_graph_too_large_for_graphviz_is_refused) {
  Graph graph(standard_ops());
  Value last = graph.placeholder<float>("x");
  for (int i = 0; i < 5000; ++i) last = identity(last);
  BOOST_TEST(fails_with("5001 nodes are past the limit of 5000", [&] { draw_svg(graph); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
