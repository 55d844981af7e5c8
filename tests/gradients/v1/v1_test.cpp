#include "gradients/support.h"

namespace sluice::testing {
namespace {

/// A loop of one variable, wired by hand.
struct WiredLoop {
  explicit WiredLoop(Value start) : header(v1::header(v1::enter(start, "loop"))) {}

  static Value constant(Value outer) { return v1::enter(outer, "loop", {.is_constant = true}); }
  Value below(Value value, double limit) const { return value < v1::constant(limit, header); }

  Value header;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(v1_form)

BOOST_AUTO_TEST_CASE(an_inner_loop_may_slice_a_value_through_two_enters) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("x", Shape{2});
  const auto outer_step = [&](Value /*i*/, Value total) {
    const Value copy = identity(x);
    const auto step = [&](Value j, Value t) { return t + gather(x, j) * gather(copy, 1 - j); };
    return repeat(2, total, step, Form::v1);
  };
  const Value y = repeat(2, graph.constant(0.0), outer_step, Form::v1);
  BOOST_TEST(same(fetch({gradient(y, x)}, {{x, doubles("[3, 5]")}})[0], doubles("[20, 12]")));
}

BOOST_AUTO_TEST_CASE(the_backward_loop_is_v1_and_its_parts_have_their_names) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("x", Shape{});
  gradient(power_by_loop(x, 3, Form::v1), x);
  for (const char* part : {"f_count", "b_count", "history", "b_history", "b_switch", "b_acc"}) {
    const Node& header = graph.node(std::string("grad/while/") + part);
    BOOST_TEST(header.op() == "Merge");
    BOOST_TEST(header.input(1).node().op() == "NextIteration");
  }
  BOOST_TEST(summarize(graph).function_count == 0U);
}

BOOST_AUTO_TEST_CASE(a_second_derivative_of_a_loop_reads_the_history_of_the_first) {
  Graph graph = new_graph();
  const Value x = graph.constant(2.0);
  BOOST_TEST(number(gradient(gradient(power_by_loop(x, 3, Form::v1), x), x)) == 12);
  const auto starts_forward_history = [](const Node* node) {
    return node->op() == "Enter" && node->attr<std::string>("frame_name") == "while" &&
           node->output().dtype() == DType::variant;
  };
  BOOST_TEST(std::ranges::count_if(graph.nodes(), starts_forward_history) == 1);
}

BOOST_AUTO_TEST_CASE(post_processing_closes_a_b_switch_that_had_no_second_visit) {
  Graph graph = new_graph();
  const Value w = graph.constant(3.0);
  gradient(repeat(
               2, w, [&](Value /*i*/, Value /*old*/) { return w * w; }, Form::v1),
           w);
  const Node& back_edge = graph.node("grad/while/b_switch").input(1).node();
  BOOST_TEST(back_edge.input(0).name().starts_with("grad/while/b_switch/zeros"));
}

BOOST_AUTO_TEST_CASE(a_bare_switch_gets_zeros_on_the_side_without_a_gradient) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("x");
  const Value slope = gradient(sqrt(v1::switch_on(x, x > 0.0).if_true), x);
  BOOST_TEST(number(slope, {{x, 4.0}}) == 0.25);
  BOOST_TEST(number(slope, {{x, -4.0}}) == 0.0);
}

BOOST_AUTO_TEST_CASE(a_body_may_use_a_tensor_of_the_condition) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("x");
  const WiredLoop loop(x);
  const Value squared = loop.header * loop.header;
  const auto [last, inside] = v1::switch_on(loop.header, v1::loop_cond(loop.below(squared, 20)));
  v1::next_iteration(loop.header, squared + inside);
  const Value y = v1::exit(last);
  BOOST_TEST(number(gradient(y, x), {{x, 1.0}}) == 15.0);  // 1, 2, 6: (2 + 1) (4 + 1)
  BOOST_TEST(has_true_derivatives(y, {x}, {{x, 0.9}}));
}

BOOST_AUTO_TEST_CASE(a_body_may_use_a_loop_or_a_branch_of_the_condition) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<double>("x");
    const WiredLoop loop(x);
    const Value two = v1::constant(2.0, loop.header);
    const auto [small, large] = v1::switch_on(loop.header, loop.header > two);
    const Value bent = v1::merge({exp(small), large * large}).value;
    const auto goes_on = [&](Value v) { return v < bent; };
    const Value grown =
        while_loop(loop.header, goes_on, [&](Value v) { return v * two; }, {.form = form});
    const auto [last, inside] = v1::switch_on(loop.header, loop.below(grown, 30));
    v1::next_iteration(loop.header, grown * sin(inside / inside) + bent);
    BOOST_TEST(has_true_derivatives(v1::exit(last), {x}, {{x, 0.3}}));
  });
}

BOOST_AUTO_TEST_CASE(a_loop_may_test_last_and_go_on_while_false) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("x");
  const Value w = graph.placeholder<double>("w");
  const WiredLoop loop(x);
  const Value next = loop.header * WiredLoop::constant(w);
  const auto [again, done] = v1::switch_on(next, logical_not(loop.below(next, 10)));
  v1::next_iteration(loop.header, again);
  const Value y = v1::exit(square(done));
  BOOST_TEST(number(gradient(y, x), {{x, 1.0}, {w, 3.0}}) == 2 * 27.0 * 27.0);
  BOOST_TEST(number(y, {{x, 1.0}, {w, 3.0}}) == 27.0 * 27.0);
  BOOST_TEST(has_true_derivatives(y, {x, w}, {{x, 20.0}, {w, 0.7}}));
}

BOOST_AUTO_TEST_CASE(a_variable_may_have_no_switch_or_several_exits) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("x");
  const WiredLoop loop(x);
  const WiredLoop lagging(x);
  const auto [last, inside] = v1::switch_on(loop.header, loop.below(loop.header, 10));
  v1::next_iteration(loop.header, inside * lagging.header);
  v1::next_iteration(lagging.header, identity(inside));
  BOOST_TEST(has_true_derivatives(v1::exit(last) * v1::exit(identity(last)), {x}, {{x, 1.5}}));
}

BOOST_AUTO_TEST_CASE(a_reference_variable_counts_as_it_was_when_it_was_used) {
  Graph graph = new_graph();
  const Value w =
      graph.add({"VariableV2", {}, {{"dtype", DType::float64}, {"shape", Shape{}}}}).output();
  const Value x = graph.constant(1.0);
  const Value initialise = apply_op("Assign", {w, graph.constant(2.0)});
  const WiredLoop loop(x);
  const Value entered = apply_op("RefEnter", {w}, {{"frame_name", "loop"}, {"is_constant", true}});
  const auto [last, inside] = v1::switch_on(loop.header, loop.below(loop.header, 20));
  const Value product = inside * entered;
  const Value bump = apply_op("AssignAdd", {entered, v1::constant(1.0, product)});
  v1::next_iteration(loop.header, after({bump}, product));
  const Gradients slopes = gradients({v1::exit(last)}, {x, w});
  const Executor executor(graph);
  executor.run({}, {initialise});
  const std::vector<Tensor> found = executor.run({}, {slopes[0], slopes[1]});
  BOOST_TEST(same(found[0], 24.0));
  BOOST_TEST(same(found[1], 26.0));
}

BOOST_AUTO_TEST_CASE(what_is_neither_a_loop_nor_a_branch_is_refused_by_name) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("x");
  const Value through_frame = v1::exit(square(v1::enter(x, "once")), "culprit");
  BOOST_TEST(error_from([&] { gradient(through_frame, x); }).node() == "culprit");
  const Value one = v1::switch_on(x, x > 1.0).if_true;
  const Value other = v1::switch_on(x, x < 0.0).if_true;
  const Value either = v1::merge({one, other}, "either").value;
  BOOST_TEST(error_from([&] { gradient(square(either), x); }).node() == "either");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
