/// The firing rules, and the graphs that break them, wired by hand.

#include <sluice/v1.h>

#include "executor/probes.h"

namespace sluice::testing {
namespace {

/// A loop that counts from `start` to 3, with its parts in view.
struct WiredLoop {
  explicit WiredLoop(Value start, const std::string& frame = "frame")
      : header(v1::header(v1::enter(start, frame), "header")),
        goes_on(v1::loop_cond(header < v1::constant(3, header))),
        sides(v1::switch_on(header, goes_on)),
        inside(identity(sides.if_true, "inside")),
        exit(v1::exit(sides.if_false, "exit")) {
    v1::next_iteration(header, inside + v1::constant(1, inside));
  }

  Value header, goes_on;
  v1::Switched sides;
  Value inside, exit;
};

struct Mistake {
  const char* words;
  /// Builds from an int32 0, and returns what to fetch.
  Value (*build)(Value zero);
};

void expect_refusals(const std::vector<Mistake>& mistakes) {
  for (const Mistake& mistake : mistakes) {
    Graph graph = new_graph();
    const Value zero = graph.constant(0);
    const Value fetch = mistake.build(zero);
    in_every_way([&](const ExecutorOptions& way) {
      const Executor executor(graph, way);
      BOOST_TEST(fails_with(mistake.words, [&] { executor.run({}, {fetch}); }));
      BOOST_TEST(same(executor.run({}, {zero})[0], 0));  // The fault is pruned away.
    });
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tokens)

BOOST_AUTO_TEST_CASE(a_merge_gives_its_live_input_and_that_inputs_position) {
  Graph graph = new_graph();
  const auto sides = v1::switch_on(graph.constant(5), graph.placeholder<bool>("p"));
  const auto merged = v1::merge({-sides.if_false, square(sides.if_true)});
  in_every_way([&](const ExecutorOptions& way) {
    const PreparedRun run = Executor(graph, way).prepare({"p"}, {merged.value, merged.index});
    BOOST_TEST((same(run({false})[0], -5) && same(run({false})[1], 0)));
    BOOST_TEST((same(run({true})[0], 25) && same(run({true})[1], 1)));
  });
}

BOOST_AUTO_TEST_CASE(a_dead_value_may_be_a_target_or_reach_a_trigger_but_not_be_fetched) {
  Graph graph = new_graph([](int /*value*/) { throw Error("a dead node ran"); });
  const auto sides = v1::switch_on(graph.constant(5), graph.constant(false));
  const Value dead = tap(sides.if_true);
  const Value revived = v1::constant(7, v1::control_trigger({dead}));
  const Value killed = v1::constant(7, dead, "killed");
  in_every_way([&](const ExecutorOptions& way) {
    const Executor executor(graph, way);
    BOOST_TEST(same(executor.run({}, {revived}, {killed})[0], 7));
    BOOST_TEST(fails_with("'killed' has no value", [&] { executor.run({}, {killed}); }));
  });
}

BOOST_AUTO_TEST_CASE(a_control_edge_from_a_copy_of_one_port_is_live_only_with_that_port) {
  Graph graph = new_graph();
  const Value x = -graph.placeholder<int>("x");
  const auto sides = v1::switch_on(x, graph.placeholder<bool>("p"));
  const Value taken = identity(identity(sides.if_true));
  // The first use of `taken` could have its buffer, if the others did not come after.
  const Value negated = -taken;
  const Value seven = identity(v1::constant(Tensor::of({7}), v1::constant(0, taken)));
  const Value result = v1::merge({negated + seven, sides.if_false}).value;
  in_every_way([&](const ExecutorOptions& way) {
    const PreparedRun run = Executor(graph, way).prepare({"x", "p"}, {result});
    const Tensor five = Tensor::of({1, 2, 3, 4, 5});
    BOOST_TEST(to_string(run({five, true})[0]) == "[8, 9, 10, 11, 12]");
    BOOST_TEST(to_string(run({five, false})[0]) == "[-1, -2, -3, -4, -5]");
  });
}

BOOST_AUTO_TEST_CASE(a_loop_in_a_branch_that_is_not_taken_ends_with_a_dead_exit) {
  Graph graph = new_graph();
  const auto sides = v1::switch_on(graph.constant(-4), graph.placeholder<bool>("p"));
  const Value result = v1::merge({sides.if_false, WiredLoop(sides.if_true).exit}).value;
  in_every_way([&](const ExecutorOptions& way) {
    const PreparedRun run = Executor(graph, way).prepare({"p"}, {result});
    BOOST_TEST(same(run({true})[0], 3));
    BOOST_TEST(same(run({false})[0], -4));
  });
}

BOOST_AUTO_TEST_CASE(a_variable_that_dies_starves_its_exit_while_the_others_go_on) {
  Graph graph = new_graph();
  const WiredLoop loop(graph.constant(0));
  const Value other = v1::header(v1::enter(graph.constant(0), "frame"));
  const auto sides = v1::switch_on(other, loop.goes_on);
  v1::next_iteration(other, v1::switch_on(sides.if_true, v1::constant(false, loop.inside)).if_true);
  const Value starved = v1::exit(sides.if_false, "starved");
  in_every_way([&](const ExecutorOptions& way) {
    const Executor executor(graph, way);
    BOOST_TEST(same(executor.run({}, {loop.exit}, {starved})[0], 3));
    BOOST_TEST(fails_with("'starved' has no value", [&] { executor.run({}, {starved}); }));
  });
}

BOOST_AUTO_TEST_CASE(malformed_frames_are_refused_with_the_name_of_the_node_at_fault) {
  expect_refusals({
      {"'stray' (Exit):\n  it is not inside any frame",
       [](Value x) { return v1::exit(x, "stray"); }},
      {"'inside' is in frame 'frame', but 'Const' is in the root frame",
       [](Value x) { return v1::exit(WiredLoop(x).inside + x); }},
      {"its frame_name is empty", [](Value x) { return v1::exit(v1::enter(x, "")); }},
      {"its parallel_iterations is 0",
       [](Value x) { return v1::exit(v1::enter(x, "frame", {.parallel_iterations = 0})); }},
      {"it enters frame 'f' from frame 'f'",
       [](Value x) { return v1::exit(v1::exit(v1::enter(v1::enter(x, "f"), "f"))); }},
      {"but depends on an Exit of that frame",
       [](Value x) { return v1::exit(v1::enter(WiredLoop(x).exit, "frame")); }},
      {"already has the LoopCond",
       [](Value x) { return v1::exit(v1::loop_cond(WiredLoop(x).goes_on)); }},
      {"'inside' (Identity):\n  it is inside the frame",
       [](Value x) { return WiredLoop(x).inside; }},
      {"'spin' (NextIteration):\n  it depends on no Switch",
       [](Value x) {
         const Value header = v1::header(v1::enter(x, "frame"));
         v1::next_iteration(header, header, "spin");
         return v1::exit(header);
       }},
  });
}

BOOST_AUTO_TEST_CASE(tokens_that_break_the_rules_fail_the_run) {
  expect_refusals({
      {"are both live",
       [](Value x) {
         return v1::merge({x, x + 1}).value;
       }},
      {"are both live",
       [](Value x) {
         return v1::merge({identity(x), identity(x)}).value;
       }},
      {"live in more than one iteration", [](Value x) { return v1::exit(WiredLoop(x).inside); }},
      {"must be a scalar, but is bool[2]",
       [](Value x) {
         const auto sides = v1::switch_on(x, x < Tensor::of({1, 2}));
         return v1::merge({sides.if_false, sides.if_true}).value;
       }},
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
