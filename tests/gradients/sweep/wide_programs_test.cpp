/// What holds of random programs with variables, containers, casts and fed constants.

#include "gradients/wide_programs.h"

#include <set>

#include "gradients/support.h"

namespace sluice::testing {
namespace {

/// The results of the unrolled program.
std::vector<Tensor> unrolled_results(int seed, int order) {
  const RandomProgram program = random_program(seed, {Forms::unrolled, true, 2, true});
  const std::vector<Name> fetches = add_derivatives(program, order);
  return Executor(program.graph, {.threads = 1}).run(program.feeds, fetches);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(wide_programs)

BOOST_AUTO_TEST_CASE(the_programs_hold_every_construct) {
  std::set<std::string> ops;
  for_wide_seeds(0, 16, [&](int seed) {
    for (const auto& entry : summarize(wide_program(seed).graph).op_counts) ops.insert(entry.first);
  });
  for (const char* op : {"Assign", "AssignVariableOp", "TensorArrayReadV3", "TensorListGetItem",
                         "StridedSlice", "GatherV2", "StopGradient", "StatefulPartitionedCall"}) {
    BOOST_TEST(ops.contains(op), op);
  }
}

BOOST_AUTO_TEST_CASE(every_form_and_schedule_gives_the_bits_of_the_unrolled_program) {
  for_wide_seeds(0, 24, [](int seed) {
    const Tensor expected = unrolled_results(seed, 0)[0];
    const RandomProgram program = wide_program(seed);
    for (const ExecutorOptions& way : {ExecutorOptions{1, Schedule::sequential},
                                       {2, Schedule::dataflow},
                                       {1, Schedule::dataflow, Calls::strict}}) {
      BOOST_TEST(same(fetch({program.loss}, program.feeds, way)[0], expected));
    }
  });
}

BOOST_AUTO_TEST_CASE(conversions_and_files_keep_the_bits) {
  for_wide_seeds(100, 24, [](int seed) {
    const Tensor expected = unrolled_results(seed, 0)[0];
    const RandomProgram program = wide_program(seed);
    const std::vector<Name> keep = with_feeds({"loss"}, program);
    Graph graph = program.graph;
    for (const auto convert : {to_functional, to_v1}) {
      graph = decode_graph(encode_graph(convert(graph, keep)), graph.ops());
      const Executor executor(graph, {1, Schedule::dataflow});
      BOOST_TEST(same(executor.run(program.feeds, {"loss"})[0], expected));
    }
  });
}

BOOST_AUTO_TEST_CASE(first_and_second_derivatives_are_those_of_the_unrolled_program) {
  for_wide_seeds(200, 16, [](int seed) {
    const RandomProgram program = wide_program(seed);
    const std::vector<Name> fetches = add_derivatives(program, 2, seed % 8 < 4);
    const Executor executor(program.graph,
                            {1, seed % 5 < 3 ? Schedule::dataflow : Schedule::sequential});
    BOOST_TEST(all_close(executor.run(program.feeds, fetches), unrolled_results(seed, 2)));
  });
}

BOOST_AUTO_TEST_CASE(gradients_survive_conversion_and_a_file) {
  for_wide_seeds(300, 12, [](int seed) {
    const RandomProgram program = wide_program(seed);
    const std::vector<Name> fetches = add_derivatives(program, 1);
    const auto convert = seed % 4 == 1 ? to_v1 : to_functional;
    const Graph graph = decode_graph(
        encode_graph(convert(program.graph, with_feeds(fetches, program))), program.graph.ops());
    BOOST_TEST(all_close(Executor(graph, {.threads = 1}).run(program.feeds, fetches),
                         unrolled_results(seed, 1)));
  });
}

BOOST_AUTO_TEST_CASE(first_and_second_derivatives_agree_with_finite_differences) {
  for_wide_seeds(400, 8, [](int seed) {
    const RandomProgram program = wide_program(seed, 1);
    for (const int order : {1, 2}) {
      const GradientCheck check = check_gradient({program.loss}, program.inputs, program.feeds,
                                                 {.order = order, .step = 1e-3, .tolerance = 1e-3});
      BOOST_TEST(static_cast<bool>(check), "at order " << order << ": " << check);
    }
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
