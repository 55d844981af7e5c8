/// What a loop keeps without snapshots, and how that is reported.

#include <sluice/sluice.h>

#include "gradients/support.h"

namespace sluice::testing {
namespace {

/// What the gradient of a loop keeps, if each trip does `step(i, state, x)` to two doubles.
std::string kept_by(const std::function<Value(Value, Value, Value)>& step, Form form) {
  Graph graph(standard_ops());
  const Value x = graph.placeholder<double>("x", {2});
  const Value n = graph.placeholder<int>("n", Shape{});
  const Value y = repeat(
      n, x, [&](Value i, Value v) { return step(i, v, x); }, form);
  gradient(y, x);
  const GradientCheck check = check_gradient({y}, {x}, {{x, doubles("[0.3, 0.4]")}, {n, 4}});
  BOOST_TEST(static_cast<bool>(check), check);
  const std::vector<LoopMemory> loops = loop_memory(graph);
  return loops.empty() ? "nothing" : to_string(loops.at(0));
}

constexpr std::string_view only_the_state = "'while' keeps 16 bytes (float64[2]) for each trip";

}  // namespace

BOOST_AUTO_TEST_SUITE(what_a_loop_keeps)

BOOST_AUTO_TEST_CASE(a_linear_loop_keeps_nothing) {
  in_both_forms([](Form form) {
    BOOST_TEST(kept_by([](Value, Value v, Value x) { return 0.5 * v + sum(x); }, form) ==
               "nothing");
  });
}

BOOST_AUTO_TEST_CASE(a_counter_is_worked_out_again) {
  const auto step = [](Value i, Value v, Value) { return v * cast(i + 1, DType::float64); };
  in_both_forms([&](Form form) { BOOST_TEST(kept_by(step, form) == "nothing"); });
}

BOOST_AUTO_TEST_CASE(what_follows_cheaply_from_a_kept_value_is_not_kept) {
  const auto step = [](Value, Value v, Value x) { return sin(v) * 0.5 + sin(v * x + 1) * 0.25; };
  in_both_forms([&](Form form) { BOOST_TEST(kept_by(step, form) == only_the_state); });
}

BOOST_AUTO_TEST_CASE(a_dear_value_is_kept) {
  const auto step = [](Value, Value v, Value) { return v * exp(-v); };
  in_both_forms([&](Form form) {
    BOOST_TEST(kept_by(step, form) == "'while' keeps 32 bytes (2 of float64[2]) for each trip");
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
