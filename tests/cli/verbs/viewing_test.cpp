#include "cli/command.h"

namespace sluice::testing {
namespace {

/// `roots.txt` takes 1 from x, and then its square root, three times over.
struct WithRoots : Shell {
  WithRoots() {
    write("roots.txt", R"(
        x: float64[?] = Placeholder()
        zero = Const() {value = 0}
        repeat = While(zero, x) {cond = @more, body = @step}
        y = Identity(repeat:1)
        function @more(i: int32, v: float64) {
          trips = Const() {value = 3}
          below = Less(i, trips)
          return (below)
        }
        function @step(i: int32, v: float64) {
          one = Const() {value = 1}
          next = AddV2(i, one)
          unit: float64 = Const() {value = 1}
          less = Sub(v, unit)
          root = Sqrt(less)
          return (next, root)
        })");
  }

  bool holds(const std::string& file, const std::string& words) const {
    return read(file).find(words) != std::string::npos;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(viewing, WithRoots)

BOOST_AUTO_TEST_CASE(draw_writes_what_the_extension_says) {
  output_of("sluice draw roots.txt -o g.dot && sluice draw roots.txt -o g.svg");
  BOOST_TEST(read("g.dot").starts_with("digraph"));
  BOOST_TEST(holds("g.svg", ">function step</text>"));
  BOOST_TEST(refuses("sluice draw roots.txt -o g.png", 2, "must end in .svg or .dot"));
  BOOST_TEST(refuses("sluice draw roots.txt", 2, "-o is required"));
}

BOOST_AUTO_TEST_CASE(draw_writes_the_page_of_a_graph_or_of_its_gradient) {
  output_of("sluice draw roots.txt -o g.html && sluice draw roots.txt --of y --wrt x -o d.html");
  BOOST_TEST(holds("g.html", "<title>roots.txt</title>"));
  BOOST_TEST(holds("d.html", R"("kind":"bSwitch")"));
  BOOST_TEST(refuses("sluice draw roots.txt --of y -o d.html", 2, "--wrt is required"));
  BOOST_TEST(refuses("sluice draw roots.txt --of y --wrt x -o d.dot", 2, "must end in .html"));
}

BOOST_AUTO_TEST_CASE(compare_writes_a_page_only_if_asked_and_never_over_its_graph) {
  const std::string compare = "sluice compare roots.txt --feed x=[26] ";
  BOOST_TEST(refuses(compare + "--from 1", 2, "--view is required"));
  BOOST_TEST(refuses(compare + "--view roots.txt", 1, "cannot write 'roots.txt'"));
  output_of(compare + "--from 1 --view both.html");
  BOOST_TEST(names() == "both.html roots.txt ");
}

BOOST_AUTO_TEST_CASE(without_graphviz_draw_says_what_to_install) {
  const std::string bare = "PATH='" SLUICE_COMMAND_FOLDER "' sluice draw roots.txt -o ";
  BOOST_TEST(refuses(bare + "g.svg", 1, "apt-get install graphviz"));
  output_of(bare + "g.dot");
  BOOST_TEST(names() == "g.dot roots.txt ");
}

BOOST_AUTO_TEST_CASE(view_prints_the_results_and_writes_one_file) {
  BOOST_TEST(output_of("sluice view ./roots.txt --feed x=[26] --fetch y -o run.html") ==
             "y: float64[1] = [1]\n");
  BOOST_TEST(names() == "roots.txt run.html ");
  BOOST_TEST(holds("run.html", "<title>roots.txt</title>"));
  BOOST_TEST(refuses("sluice view roots.txt --feed x=[26]", 2, "-o is required"));
}

BOOST_AUTO_TEST_CASE(view_writes_the_page_of_a_failed_run_but_not_of_one_that_never_began) {
  BOOST_TEST(refuses("sluice view roots.txt --feed x=[2] --check-numerics -o nan.html", 1,
                     "'nan.html' shows the run that failed"));
  BOOST_TEST(holds("nan.html", "holds nan"));
  BOOST_TEST(refuses("sluice view roots.txt -o unfed.html", 1, "'x'"));
  BOOST_TEST(names() == "nan.html roots.txt ");
}

BOOST_AUTO_TEST_CASE(a_cut_page_ends_its_run_unless_a_file_needs_the_rest) {
  const std::string view = "sluice view roots.txt --feed x=[26] --max-events 9 -o run.html";
  BOOST_TEST(refuses(view, 0, "'run.html' is cut after 9 events"));
  BOOST_TEST(refuses(view + " --fetch y=y.npy", 0, "'run.html' is cut after 9 events"));
  BOOST_TEST(names() == "roots.txt run.html y.npy ");
  BOOST_TEST(refuses("sluice view roots.txt --max-events 0 -o run.html", 2, "--max-events"));
}

BOOST_AUTO_TEST_CASE(a_trace_changes_no_result) {
  const std::string run = "sluice run roots.txt --feed x=[26,99]";
  BOOST_TEST(output_of(run + " --trace t.json") == output_of(run));
  BOOST_TEST(holds("t.json", "live iterations"));
}

BOOST_AUTO_TEST_CASE(check_numerics_names_the_node_its_iteration_and_its_inputs) {
  const std::string run = "sluice run roots.txt --feed x=[26,2] --fetch y";
  BOOST_TEST(output_of(run) == "y: float64[2] = [1, nan]\n");
  for (const std::string words :
       {"root' (Sqrt), frame 'repeat' iteration 2", "holds nan at [1]", "[1, -1], with -1 there"})
    BOOST_TEST(refuses(run + " --check-numerics", 1, words));
  BOOST_TEST(refuses("sluice run roots.txt --feed x=[-inf] --check-numerics", 1, "holds -inf"));
  BOOST_TEST(refuses(run + " --check-numerics --calls strict", 1, "'root' (Sqrt)"));
  output_of("sluice run roots.txt --feed x=[26] --check-numerics");
}

BOOST_AUTO_TEST_CASE(watch_prints_a_tensor_of_a_function_at_every_iteration) {
  const std::string run = "sluice run roots.txt --feed x=[26] --target y --watch root";
  BOOST_TEST(output_of(run) ==
             "repeat/body/root, frame 'repeat' iteration 0: float64[1] = [5]\n"
             "repeat/body/root, frame 'repeat' iteration 1: float64[1] = [2]\n"
             "repeat/body/root, frame 'repeat' iteration 2: float64[1] = [1]\n"
             "repeat/body/root, frame 'repeat' iteration 3: dead\n");
  BOOST_TEST(output_of(run + " --calls strict") ==
             "root, frame 'repeat' iteration 0: float64[1] = [5]\n"
             "root, frame 'repeat' iteration 1: float64[1] = [2]\n"
             "root, frame 'repeat' iteration 2: float64[1] = [1]\n");
}

BOOST_AUTO_TEST_CASE(watch_keeps_out_of_json) {
  const std::string run = "sluice run roots.txt --feed x=[26] --json";
  const Outcome watched = type(run + " --watch x");
  BOOST_TEST(watched.out == output_of(run));
  BOOST_TEST(watched.err == "x: float64[1] = [26]\n");
}

BOOST_AUTO_TEST_CASE(watch_says_if_there_is_no_such_tensor) {
  const std::string run = "sluice run roots.txt --feed x=[26] --target y --watch ";
  BOOST_TEST(refuses(run + "rot", 1, "there is no 'rot' to watch"));
  BOOST_TEST(refuses(run + "root:1", 1, "no output 1"));
  BOOST_TEST(refuses(run + "root:one", 2, "the port in --watch"));
  BOOST_TEST(refuses(run + "rot --calls strict", 0, "'rot' never fired"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
