/// Tokens, the interpreter and machine code give the same bits, and the same errors.

#include <cmath>

#include <sluice/distributed.h>
#include <sluice/gradients.h>
#include <sluice/profile.h>

#include "executor/compiler/tensor_programs.h"
#include "executor/probes.h"
#include "random_programs.h"

namespace sluice::testing {
namespace {

/// A search can be shared among processes by setting SLUICE_TEST_FIRST_SEED in each.
int first_seed() {
  const char* const asked = std::getenv("SLUICE_TEST_FIRST_SEED");  // NOLINT(concurrency-mt-unsafe)
  return asked != nullptr ? std::stoi(asked) : 0;
}

/// Which NaN an operation gives is not promised.
template <class T>
void make_nans_alike(Tensor& tensor) {
  if (tensor.dtype() != dtype_of<T>) return;
  for (T& x : tensor.mutable_values<T>())
    x = std::isnan(x) ? std::numeric_limits<T>::quiet_NaN() : x;
}

struct Outcome {
  std::vector<Tensor> results;
  std::string failure;

  Outcome(const Executor& executor, const std::vector<Feed>& feeds,
          const std::vector<Name>& fetches, Profile* profile = nullptr) {
    try {
      results = executor.run(feeds, fetches, {}, {.profile = profile});
    } catch (const Error& error) {
      failure = error.what();
    }
    for (Tensor& result : results) {
      make_nans_alike<float>(result);
      make_nans_alike<double>(result);
    }
  }

  void check_is(const Outcome& expected) const {
    BOOST_TEST(failure == expected.failure);
    BOOST_TEST(std::ranges::equal(results, expected.results, identical));
  }
};

constexpr std::array passes = {Optimization::hoisting,     Optimization::packing,
                               Optimization::accumulation, Optimization::fusion,
                               Optimization::sharing,      Optimization::if_conversion,
                               Optimization::layout,       Optimization::merging,
                               Optimization::ranges,       Optimization::forwarding};

/// Gives how many iterations ran as compiled code.
std::int64_t check_three_ways(const Graph& graph, const std::vector<Feed>& feeds,
                              const std::vector<Name>& fetches, int seed) {
  Outcome expected(Executor(graph, {1, Schedule::dataflow}), feeds, fetches);
  if (!expected.failure.empty()) {
    // Tokens may meet a later iteration's failure first, so the baseline says which is the first.
    expected = Outcome(Executor(graph, {.threads = 1, .without = {Optimization::compilation}}),
                       feeds, fetches);
    BOOST_TEST(!expected.failure.empty());
  }
  std::vector<Optimization> without;
  if (seed % 4 == 1) without = {passes.at(seed / 4 % passes.size())};
  Profile profile;
  BOOST_TEST_CONTEXT("machine code") {
    const Executor executor(graph, in_machine_code(without));
    Outcome(executor, feeds, fetches, &profile).check_is(expected);
    Outcome(executor, feeds, fetches).check_is(expected);
  }
  BOOST_TEST_CONTEXT("machine code without wide vectors") {
    without.push_back(Optimization::wide_vectors);
    Outcome(Executor(graph, in_machine_code(without)), feeds, fetches).check_is(expected);
  }
  BOOST_TEST_CONTEXT("interpreted") {
    Outcome(Executor(graph, in_the_interpreter()), feeds, fetches).check_is(expected);
  }
  std::int64_t compiled = 0;
  for (const auto& [name, frame] : profile.frames)
    compiled += name.empty() ? 0 : frame.compiled_iterations;
  return compiled;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(agreement)

BOOST_AUTO_TEST_CASE(random_tensor_programs_run_alike_in_all_three_ways) {
  const int count = program_count(150);
  int compiled = 0;
  for (int seed = first_seed(); seed < first_seed() + count; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      const TensorProgram program = tensor_program(seed);
      compiled += check_three_ways(program.graph, program.feeds, program.fetches, seed) > 0 ? 1 : 0;
    }
  }
  BOOST_TEST(compiled >= count * 9 / 10);
}

BOOST_AUTO_TEST_CASE(random_programs_run_alike_in_blocks_when_they_are_cut_between_tasks) {
  const int count = program_count(60);
  int in_blocks = 0;
  for (int seed = first_seed(); seed < first_seed() + count; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      TensorProgram program = tensor_program(seed);
      const Outcome expected(Executor(program.graph, {1, Schedule::dataflow}), program.feeds,
                             program.fetches);
      if (!expected.failure.empty()) continue;
      place(program.graph, [](std::string_view name) {
        return name.find("Add") != std::string_view::npos ? 1 : 0;
      });
      const Executor executor(
          program.graph, {.threads = 2, .without = {Optimization::tiering}, .partitioned = true});
      Profile profile;
      Outcome(executor, program.feeds, program.fetches, &profile).check_is(expected);
      in_blocks += profile.ops.contains("(compiled)") ? 1 : 0;
    }
  }
  BOOST_TEST(in_blocks >= count / 2);
}

BOOST_AUTO_TEST_CASE(random_nests_of_control_flow_and_their_gradients_run_alike_in_all_three_ways) {
  for (int seed = first_seed(); seed < first_seed() + program_count(18); ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      const RandomProgram program = random_program(
          seed, {.forms = std::array{Forms::v1, Forms::functional, Forms::mixed}.at(seed % 3),
                 .static_shapes = seed % 2 == 0,
                 .wide = seed % 5 != 0});
      const Values slopes =
          gradients({program.loss}, program.inputs, {.unconnected = Unconnected::zeros});
      std::vector<Name> fetches(slopes.begin(), slopes.end());
      fetches.emplace_back(program.loss);
      check_three_ways(program.graph, program.feeds, fetches, seed);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
