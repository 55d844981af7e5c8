#include <sluice/sluice.h>

#include "checks.h"

namespace sluice::testing {
namespace {

struct WithVector {
  Graph graph{standard_ops()};
  Value x = graph.placeholder<double>("x", {2});
  std::vector<Feed> feeds = {{x, Tensor::of({1.0, 2.0})}};
  GradientRules rules = standard_gradient_rules();
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(checking_gradients, WithVector)

BOOST_AUTO_TEST_CASE(every_entry_is_checked_and_the_graph_is_left_alone) {
  const Value y = sin(x);
  const GradientCheck check = check_gradient({y}, {x}, feeds);
  BOOST_TEST(to_string(check) == "all 4 derivatives agree with finite differences");
  BOOST_TEST(graph.nodes().size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_wrong_rule_is_shown_with_its_numbers) {
  rules.add("Square",
            [](const Node& node, Value dy) { return Gradients{dy * (node.input(0) + 1)}; });
  const GradientCheck check =
      check_gradient({identity(square(x), "y")}, {x}, feeds, {.rules = &rules});
  BOOST_TEST(to_string(check) ==
             "1 of 4 derivatives fail |analytic - numeric| <= 1e-06 (1 + |numeric|):\n"
             "  d y[1] / d x[1]: analytic 3, numeric 4, off by 1");
}

BOOST_AUTO_TEST_CASE(a_wrong_rule_is_wrong_in_forward_mode_too) {
  rules.add("Square",
            [](const Node& node, Value dy) { return Gradients{dy * (node.input(0) + 1)}; });
  const GradientCheck check = check_gradient({identity(square(x), "y")}, {x}, feeds,
                                             {.rules = &rules, .mode = DerivativeMode::forward});
  BOOST_TEST(to_string(check).ends_with("d y[1] / d x[1]: analytic 3, numeric 4, off by 1"));
}

BOOST_AUTO_TEST_CASE(a_rule_that_is_right_only_at_first_order_fails_at_second) {
  rules.add("Neg", [](const Node& /*node*/, Value dy) { return Gradients{stop_gradient(-dy)}; });
  BOOST_TEST(check_gradient({-x}, {x}, feeds, {.rules = &rules}));
  BOOST_TEST(!check_gradient({-x}, {x}, feeds, {.order = 2, .rules = &rules}));
}

BOOST_AUTO_TEST_CASE(a_nan_never_passes) { BOOST_TEST(!check_gradient({log(-x)}, {x}, feeds)); }

BOOST_AUTO_TEST_CASE(a_source_need_not_be_an_input) {
  const Value middle = exp(x);
  BOOST_TEST(check_gradient({middle * x}, {middle, x}, feeds));
}

BOOST_AUTO_TEST_CASE(what_cannot_be_checked_is_an_error) {
  const Value open = graph.placeholder<double>("open");
  feeds.push_back({open, Tensor::of({1.0, 2.0})});
  rules.add("Neg", [](const Node& /*node*/, Value dy) { return Gradients{concat({dy, dy}, 0)}; });
  BOOST_TEST(fails_with("but its gradient is float64[4]",
                        [&] { check_gradient({-open}, {open}, feeds, {.rules = &rules}); }));
  BOOST_TEST(fails_with("not a float tensor", [&] { check_gradient({x > 0}, {x}, feeds); }));
  BOOST_TEST(fails_with("needs a target", [&] { check_gradient({}, {x}, feeds); }));
  BOOST_TEST(fails_with("positive", [&] { check_gradient({x}, {x}, feeds, {.step = 0}); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
