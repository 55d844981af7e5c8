/// Gradients that a node declares in place of its op's.

#include "gradients/support.h"

namespace sluice::testing {
namespace {

Value declaring(const std::string& rule, const std::string& op, const Values& inputs) {
  return apply_op(op, inputs, {{"_gradient_op_type", rule}});
}

/// Adds the derivative of "y" by "x", and runs it.
double slope_at(double x, const Graph& graph, const GradientOptions& options = {}) {
  return number(gradient(graph.value("y"), graph.value("x"), options), {{"x", x}});
}

GradientRules rules_with_tenfold(const std::string& name) {
  GradientRules rules = standard_gradient_rules();
  rules.add(name, [](const Node& /*node*/, Value dy) { return Gradients{dy * 10.0}; });
  return rules;
}

struct WithInput {
  Graph graph = new_graph();
  Value x = graph.placeholder<double>("x", Shape{});
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(declared_gradients, WithInput)

BOOST_AUTO_TEST_CASE(an_op_without_a_gradient_may_take_that_of_identity) {
  identity(square(declaring("Identity", "Floor", {x})), "y");
  BOOST_TEST(slope_at(2.5, graph) == 4.0);
}

BOOST_AUTO_TEST_CASE(an_op_may_take_the_rule_of_one_that_has_no_gradient) {
  identity(x + declaring("Floor", "Square", {x}), "y");
  BOOST_TEST(slope_at(3.0, graph) == 1.0);
}

BOOST_AUTO_TEST_CASE(a_declaration_in_a_body_holds_through_conversion_extraction_and_a_file) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<double>("x", Shape{});
    const auto step = [](Value /*i*/, Value p) { return 2.0 * declaring("Neg", "Identity", {p}); };
    identity(repeat(3, x, step, form), "y");
    const std::vector<Name> keep = {"x", "y"};
    BOOST_TEST(slope_at(1.0, graph) == -8.0);
    BOOST_TEST(slope_at(1.0, to_v1(to_functional(graph, keep), keep)) == -8.0);
    BOOST_TEST(slope_at(1.0, to_functional(to_v1(graph, keep), keep)) == -8.0);
    BOOST_TEST(slope_at(1.0, extract(graph, keep)) == -8.0);
    BOOST_TEST(slope_at(1.0, decode_graph(encode_graph(graph), graph.ops())) == -8.0);
  });
}

BOOST_AUTO_TEST_CASE(a_rule_that_stayed_in_python_is_refused_unless_it_is_given_or_waived) {
  identity(declaring("CustomGradient-7", "Square", {x}), "y");
  BOOST_TEST(fails_with("'CustomGradient-7', which the file does not hold",
                        [&] { slope_at(3.0, graph); }));
  BOOST_TEST(slope_at(3.0, graph, {.ignore_missing_gradients = true}) == 6.0);
  const GradientRules rules = rules_with_tenfold("CustomGradient-7");
  BOOST_TEST(slope_at(3.0, graph, {.rules = &rules}) == 10.0);
}

BOOST_AUTO_TEST_CASE(a_lost_custom_gradient_is_refused_if_it_can_only_have_changed_the_gradient) {
  const Value s = x + 1.0;
  const Value quantised = apply_op("Floor", {x * s}) / s * 2.0;
  for (const Value y : {x, identity(x), relu(x)}) {
    const Value wrapped = declaring("CustomGradient-7", "IdentityN", {y, x});
    BOOST_TEST(fails_with("which the file does not hold", [&] { gradient(wrapped, x); }));
  }
  const Value wrapped = declaring("CustomGradient-7", "IdentityN", {quantised, x, s});
  BOOST_TEST(fails_with("which the file does not hold", [&] { gradient(wrapped, x); }));
}

BOOST_AUTO_TEST_CASE(a_recomputed_block_gets_its_true_derivative_and_a_warning) {
  in_both_forms([&](Form form) {
    const auto step = [](Value /*i*/, Value p) {
      return declaring("CustomGradient-7", "IdentityN", {square(p) * p, p});
    };
    Value slope;
    const std::string said = warnings_from([&] { slope = gradient(repeat(2, x, step, form), x); });
    BOOST_TEST(said.find("custom gradient") != std::string::npos);
    BOOST_TEST(number(slope, {{x, 2.0}}) == 9 * 256);
  });
}

BOOST_AUTO_TEST_CASE(a_missing_rule_to_which_no_gradient_comes_is_no_obstacle) {
  identity(x * declaring("CustomGradient-7", "Square", {graph.constant(3.0)}), "y");
  BOOST_TEST(slope_at(1.0, graph) == 9.0);
}

BOOST_AUTO_TEST_CASE(the_rule_of_an_op_with_other_inputs_is_refused) {
  identity(declaring("Mul", "Square", {x}), "y");
  BOOST_TEST(fails_with("declares the gradient of Mul", [&] { slope_at(3.0, graph); }));
}

BOOST_AUTO_TEST_CASE(a_users_rule_for_identity_is_called) {
  const GradientRules rules = rules_with_tenfold("Identity");
  identity(square(x), "y");
  BOOST_TEST(slope_at(3.0, graph, {.rules = &rules}) == 60.0);
}

BOOST_AUTO_TEST_CASE(a_custom_gradient_holds_in_the_v1_form) {
  const auto tenfold = [](Value /*x*/, Value /*y*/, Value dy) { return dy * 10.0; };
  const auto step = [&](Value /*i*/, Value p) {
    return custom_gradient(
        p, [](Value v) { return sin(v); }, tenfold);
  };
  identity(repeat(2, x, step, Form::functional), "y");
  BOOST_TEST(slope_at(1.0, to_v1(graph, {"x", "y"})) == 100.0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
