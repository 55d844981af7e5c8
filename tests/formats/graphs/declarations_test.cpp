/// What a file declares beside its nodes: gradients, effects, and attrs that it leaves out.

#include <sluice/session.h>

#include "graph_text.h"
#include "kernels/run_op.h"
#include "models.h"

namespace sluice::testing::text {
namespace {

Tensor slope_in(const Graph& graph, const std::string& y, const std::string& x, const Tensor& at) {
  return fetch({gradient(graph.value(y), graph.value(x))}, {{x, at}})[0];
}

/// y = halve(x), by its name, whose declared gradient is x times dy.
std::string call_with_library_gradient() {
  const std::string single = type_attr("T", "FLOAT");
  const std::string halve = inner(constant("two", "FLOAT", "float_val: 2")) +
                            inner(node("half", "RealDiv", {"x", "two:output:0"}, single));
  return input("x") + node("y", "halve", {"x"}) + versions() +
         library(function("halve", halve, "half:z:0") +
                 function("back", inner(node("product", "Mul", {"x", "dy"}, single)), "product:z:0",
                          "input_arg { name: 'dy' type: DT_FLOAT }") +
                 "gradient { function_name: 'halve' gradient_func: 'back' }");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(declarations)

BOOST_AUTO_TEST_CASE(the_gradient_that_the_library_gives_a_function_is_used_and_kept) {
  const Graph graph = decode_graph(call_with_library_gradient(), standard_ops());
  BOOST_TEST(same(slope_in(graph, "y", "x", 3.0F), 3.0F));
  BOOST_TEST(same(slope_in(decode_graph(encode_graph(graph), graph.ops()), "y", "x", 3.0F), 3.0F));
  BOOST_TEST(same(slope_in(to_v1(graph, {"x", "y"}), "y", "x", 3.0F), 3.0F));
}

BOOST_AUTO_TEST_CASE(a_saved_custom_gradient_is_used_with_the_values_that_it_captured) {
  const Session session(saved("custom"), standard_ops());
  const Graph frozen = session.freeze({"y"});
  BOOST_TEST(same(slope_in(frozen, session.output("y").name(), session.input("x").name(), 2.0F),
                  5.0F * 4));
}

BOOST_AUTO_TEST_CASE(no_gradient_passes_through_a_loop_without_back_prop) {
  const Model model = load_model(saved("no_back_prop.meta"), standard_ops());
  BOOST_TEST(same(slope_in(model.graph(), "y", "x", 2.0F), 16.0F));
}

BOOST_AUTO_TEST_CASE(a_function_that_is_called_by_its_name_runs_all_of_its_effects) {
  const std::string variable =
      attr("shared_name", "s: 'v'") + type_attr("dtype", "FLOAT") + attr("shape", "shape {}");
  const std::string body =
      inner(node("v", "VarHandleOp", {}, variable)) +
      inner(node("write", "AssignVariableOp", {"v:resource:0", "x"}, type_attr("dtype", "FLOAT")));
  const Graph graph = decode_graph(
      input("x") + node("y", "store", {"x"}) + library(function("store", body, "x")) + versions(),
      standard_ops());
  for (const Graph& form : {graph, to_v1(graph), decode_graph(encode_graph(graph), graph.ops())}) {
    const Executor executor(form);
    executor.run({{"x", 7.0F}}, {"y"});
    BOOST_TEST(same(executor.state().get("v"), 7.0F));
  }
}

BOOST_AUTO_TEST_CASE(a_default_attr_is_written_only_if_the_file_had_it) {
  const auto rewritten = [](const std::string& attrs) {
    const std::string file =
        input("x") + versions() + node("y", "Cast", {"x"}, type_attr("DstT", "DOUBLE") + attrs);
    Graph graph = decode_graph(file, standard_ops());
    gradient(graph.value("y"), graph.value("x"));
    return encode_graph(graph, Encoding::text);
  };
  BOOST_TEST(rewritten("").find("Truncate") == std::string::npos);
  BOOST_TEST(rewritten(attr("Truncate", "b: false")).find("Truncate") != std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing::text
