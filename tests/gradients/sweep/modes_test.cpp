/// Every way to differentiate gives the same numbers, in any order, on random programs.

#include "gradients/support.h"
#include "gradients/wide_programs.h"

namespace sluice::testing {
namespace {

enum class By { reverse, snapshots, forward, rows, columns };
using Modes = std::vector<By>;

Value along(const Gradients& slopes, const Values& direction) {
  Value total = sum(slopes[0] * direction[0]);
  for (std::size_t i = 1; i < slopes.size(); ++i) total = total + sum(slopes[i] * direction[i]);
  return total;
}

/// The derivative of sin(y) along a direction.
Value derivative(Value y, const Values& inputs, By mode, int seed) {
  Values direction;
  for (const Value x : inputs) direction.push_back(stop_gradient(cos(x)));
  GradientOptions options{.unconnected = Unconnected::zeros, .use_optionals = seed % 8 < 4};
  if (mode == By::forward) return tangents({sin(y)}, inputs, direction, options)[0];
  if (mode == By::snapshots) options.snapshots = 1 + seed % 3;
  if (mode == By::reverse || mode == By::snapshots)
    return along(gradients({sin(y)}, inputs, options), direction);
  options.jacobian_mode = mode == By::rows ? DerivativeMode::reverse : DerivativeMode::forward;
  Gradients rows = jacobians(stack({y, sin(y)}), inputs, options);
  for (Value& row : rows) row = gather(row, 1);
  return along(rows, direction);
}

/// Returns the names of the loss and of each derivative.
std::vector<Name> differentiate(const RandomProgram& program, const Modes& modes, int seed) {
  std::vector<Name> names = {program.loss};
  Value y = program.loss;
  for (const By mode : modes) {
    y = identity(derivative(y, program.inputs, mode, seed), "d" + std::to_string(names.size()));
    names.emplace_back(y);
  }
  return names;
}

/// Columns repeat the program, and so take none that uses a variable.
void check_modes(const Modes& modes, int first_seed, int count) {
  const bool is_wide = std::ranges::count(modes, By::columns) == 0;
  for_wide_seeds(first_seed, count, [&](int seed) {
    const RandomProgram unrolled = random_program(seed, {Forms::unrolled, true, 2, is_wide});
    const std::vector<Name> plain = differentiate(unrolled, Modes(modes.size(), By::reverse), seed);
    const auto expected = Executor(unrolled.graph, {.threads = 1}).run(unrolled.feeds, plain);

    const RandomProgram program =
        is_wide ? wide_program(seed) : random_program(seed, {Forms(seed % 3), seed % 2 == 0, 2});
    const std::vector<Name> fetches = differentiate(program, modes, seed);
    const ExecutorOptions way{1, seed % 5 < 2 ? Schedule::dataflow : Schedule::sequential};
    BOOST_TEST(all_close(Executor(program.graph, way).run(program.feeds, fetches), expected));

    const auto convert = seed % 4 == 1 ? to_v1 : to_functional;
    const Graph converted = decode_graph(
        encode_graph(convert(program.graph, with_feeds(fetches, program))), program.graph.ops());
    BOOST_TEST(all_close(Executor(converted, way).run(program.feeds, fetches), expected));
  });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(modes_agree_with_the_unrolled_program)

BOOST_AUTO_TEST_CASE(forward_once) { check_modes({By::forward}, 500, 16); }
BOOST_AUTO_TEST_CASE(snapshots_once) { check_modes({By::snapshots}, 600, 16); }
BOOST_AUTO_TEST_CASE(rows_of_a_jacobian) { check_modes({By::rows}, 700, 8); }
BOOST_AUTO_TEST_CASE(columns_of_a_jacobian) { check_modes({By::columns}, 800, 8); }
BOOST_AUTO_TEST_CASE(forward_twice) { check_modes({By::forward, By::forward}, 900, 4); }
BOOST_AUTO_TEST_CASE(forward_over_reverse) { check_modes({By::reverse, By::forward}, 1000, 4); }
BOOST_AUTO_TEST_CASE(reverse_over_forward) { check_modes({By::forward, By::reverse}, 1100, 4); }
BOOST_AUTO_TEST_CASE(forward_over_snapshots) { check_modes({By::snapshots, By::forward}, 1200, 4); }
BOOST_AUTO_TEST_CASE(snapshots_twice) { check_modes({By::snapshots, By::snapshots}, 1300, 4); }
BOOST_AUTO_TEST_CASE(reverse_over_rows) { check_modes({By::rows, By::reverse}, 1400, 4); }
BOOST_AUTO_TEST_CASE(columns_over_reverse) { check_modes({By::reverse, By::columns}, 1500, 4); }

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
