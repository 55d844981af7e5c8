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

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing::text
