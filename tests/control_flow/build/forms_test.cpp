/// Whichever form a program is built in, it computes what its unrolled arithmetic does.

#include <set>

#include "checks.h"
#include "random_programs.h"

namespace sluice::testing {
namespace {

Tensor loss_of(const RandomProgram& program, Calls calls = Calls::inlined) try {
  return Executor(program.graph, {.threads = 1, .calls = calls})
      .run(program.feeds, {program.loss})[0];
} catch (const Error& failure) {
  BOOST_ERROR(failure.what());
  return {};
}

std::set<std::string> ops_in_programs(Forms forms) {
  std::set<std::string> ops;
  for (int seed = 0; seed < 20; ++seed) {
    const RandomProgram program = random_program(seed, {.forms = forms, .depth = 1});
    for (const Node* node : program.graph.nodes()) ops.insert(node->op());
  }
  return ops;
}

BOOST_AUTO_TEST_SUITE(forms)

BOOST_AUTO_TEST_CASE(every_form_of_a_random_program_gives_the_bits_of_the_unrolled_one) {
  for (int seed = 0; seed < 100; ++seed) {
    const Tensor expected = loss_of(random_program(seed, {.forms = Forms::unrolled}));
    for (const Forms forms : {Forms::v1, Forms::functional, Forms::mixed}) {
      BOOST_TEST_CONTEXT("seed " << seed << ", " << forms) {
        const RandomProgram program = random_program(seed, {forms, seed % 2 == 0});
        BOOST_TEST(same(loss_of(program), expected));
        if (forms != Forms::v1) BOOST_TEST(same(loss_of(program, Calls::strict), expected));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(random_programs_hold_every_construct_of_their_form_and_none_of_the_other) {
  const auto v1 = ops_in_programs(Forms::v1);
  const auto functional = ops_in_programs(Forms::functional);
  const auto unrolled = ops_in_programs(Forms::unrolled);
  for (const char* op : {"Enter", "Switch", "_SwitchN"}) {
    BOOST_TEST((v1.contains(op) && !functional.contains(op) && !unrolled.contains(op)), op);
  }
  for (const char* op : {"StatelessWhile", "StatelessIf", "StatelessCase", "PartitionedCall"}) {
    BOOST_TEST((functional.contains(op) && !v1.contains(op) && !unrolled.contains(op)), op);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sluice::testing
