#include <sluice/sluice.h>

#include "cli/command.h"
#include "graph_text.h"

namespace sluice::testing::text {
namespace {

struct WithProduct : Shell {
  WithProduct() {
    write("g.pbtxt", input("x", "FLOAT", {2}) + input("unused") + input("n", "INT32") +
                         node("halves", "Unpack", {"x"}, attr("num", "i: 2")) +
                         node("Mul", "Mul", {"halves:1", "x"}) + node("y", "Square", {"Mul"}) +
                         node("odd", "Mystery", {"x"}) + node("z", "Mul", {"odd", "x"}) +
                         versions());
  }
};

struct WithPower : Shell {
  WithPower() {
    Graph graph(standard_ops());
    const Value x = graph.placeholder<double>("x", Shape{});
    identity(
        while_loop(
            graph.constant(1.0), [](Value p) { return p < 100.0; }, [&](Value p) { return p * x; }),
        "y");
    write("power.pb", encode_graph(graph));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(differentiating, WithProduct)

// y = [x0^2 x1^2, x1^4]
BOOST_AUTO_TEST_CASE(each_source_gets_a_node_named_after_it) {
  BOOST_TEST(
      output_of("sluice grad g.pbtxt --of y --wrt x --wrt halves:1 --wrt Mul --wrt x -o d.pb") ==
      "grad/x\ngrad/halves_1\ngrad/Mul\n");
  BOOST_TEST(output_of("sluice run d.pb --feed 'x=[1, 2]' --fetch y --fetch grad/x "
                       "--fetch grad/halves_1 --fetch grad/Mul") ==
             "y: float32[2] = [4, 16]\ngrad/x: float32[2] = [8, 36]\n"
             "grad/halves_1: float32[] = 20\ngrad/Mul: float32[2] = [4, 8]\n");
}

BOOST_AUTO_TEST_CASE(a_result_can_be_differentiated_again_under_another_prefix) {
  output_of("sluice grad g.pbtxt --of y --wrt x -o d.pbtxt");
  BOOST_TEST(read("d.pbtxt").find("name: \"grad/x\"") != std::string::npos);
  BOOST_TEST(refuses("sluice grad d.pbtxt --of grad/x --wrt x -o e.pb", 1,
                     "already has a node named 'grad/x'"));
  output_of("sluice grad d.pbtxt --of grad/x --wrt x --name second -o e.pb");
  BOOST_TEST(output_of("sluice run e.pb --feed 'x=[1, 2]' --fetch second/x") ==
             "second/x: float32[2] = [16, 58]\n");
}

BOOST_AUTO_TEST_CASE(an_unconnected_source_gets_zeros_and_a_warning) {
  const Outcome outcome = type("sluice grad g.pbtxt --of y --wrt unused -o d.pb");
  BOOST_TEST(outcome.status == 0);
  BOOST_TEST(
      outcome.err ==
      "sluice: warning: no gradient leads from 'y' to 'unused', so 'grad/unused' is zeros.\n");
  BOOST_TEST(output_of("sluice run d.pb --feed unused=1 --fetch grad/unused") ==
             "grad/unused: float32[] = 0\n");
}

BOOST_AUTO_TEST_CASE(what_cannot_be_differentiated_is_refused_and_nothing_is_written) {
  BOOST_TEST(refuses("sluice grad g.pbtxt --of z --wrt x -o d.pb", 1, "Mystery"));
  BOOST_TEST(refuses("sluice grad g.pbtxt --of y --wrt n -o d.pb", 1, "int32"));
  BOOST_TEST(refuses("sluice grad g.pbtxt --of y --wrt unusde -o d.pb", 1, "'unused'?"));
  BOOST_TEST(refuses("sluice grad g.pbtxt --of y -o d.pb", 2, "--wrt is required"));
  BOOST_TEST(refuses("sluice grad g.pbtxt --of y --wrt x", 2, "-o is required"));
  BOOST_TEST(refuses("sluice grad g.pbtxt --of y --wrt x --name 'a b' -o d.pb", 2, "--name"));
  BOOST_TEST(!std::filesystem::exists(path("d.pb")));
}

BOOST_AUTO_TEST_CASE(forward_mode_takes_a_tangent_for_each_source_and_gives_one_for_the_target) {
  BOOST_TEST(output_of("sluice grad g.pbtxt --of y --wrt x --forward -o d.pb") ==
             "grad/x\ngrad/y\n");
  BOOST_TEST(
      output_of("sluice run d.pb --feed 'x=[1, 2]' --feed 'grad/x=[1, 10]' --fetch grad/y") ==
      "grad/y: float32[2] = [48, 320]\n");
}

BOOST_AUTO_TEST_CASE(a_jacobian_is_the_same_in_either_mode) {
  for (const std::string mode : {"", " --forward"}) {
    output_of("sluice grad g.pbtxt --of y --wrt x --jacobian -o d.pb" + mode);
    BOOST_TEST(output_of("sluice run d.pb --feed 'x=[1, 2]' --fetch grad/x --json")
                   .find("[8.0,4.0,0.0,32.0]") != std::string::npos);
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(differentiating_a_loop, WithPower)

BOOST_AUTO_TEST_CASE(grad_and_inspect_say_what_the_loop_keeps) {
  BOOST_TEST(type("sluice grad power.pb --of y --wrt x -o d.pb").err ==
             "sluice: the loop 'while' keeps 8 bytes (float64[]) for each trip.\n");
  BOOST_TEST(output_of("sluice inspect d.pb").find("'while' keeps 8 bytes") != std::string::npos);
  BOOST_TEST(type("sluice grad power.pb --of y --wrt x --snapshots while=5 -o d.pb")
                 .err.starts_with(
                     "sluice: the loop 'while' keeps up to 5 snapshots of 8 bytes (float64[]).\n"));
  BOOST_TEST(output_of("sluice inspect d.pb --json").find("\"snapshots\":5") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_count_of_snapshots_that_cannot_be_used_is_refused) {
  const std::string grad = "sluice grad power.pb --of y --wrt x -o d.pb --snapshots ";
  BOOST_TEST(refuses(grad + "0", 2, "--snapshots"));
  BOOST_TEST(refuses(grad + "many", 2, "--snapshots"));
  BOOST_TEST(refuses(grad + "3 --snapshots 4", 2, "more than once"));
  BOOST_TEST(refuses(grad + "whlie=3", 1, "choose among 'while'"));
  BOOST_TEST(refuses(grad + "3 --forward", 2, "keeps no history"));
  BOOST_TEST(!std::filesystem::exists(path("d.pb")));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing::text
