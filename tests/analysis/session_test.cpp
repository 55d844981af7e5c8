#include <sluice/registry.h>
#include <sluice/session.h>
#include <sluice/summary.h>

#include "checks.h"
#include "models.h"

namespace sluice::testing {
namespace {

/// y = x w, where `init` sets w to 3 and `twice` doubles it.
constexpr const char* scaled_input = R"(
x: float32[] = Placeholder()
w = VariableV2() {dtype = float32, shape = shape[]}
three: float32 = Const() {value = 3}
init = Assign(w, three)
twice = AssignAdd(w, w)
y = Mul(x, w)
)";

Session session_of(const char* listing, const SessionOptions& options = {}) {
  return Session(decode_model(listing, standard_ops()), options);
}

Tensor value_in(const Graph& graph, Name fetch, const std::vector<Feed>& feeds) {
  return Executor(graph).run(feeds, {std::move(fetch)})[0];
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sessions)

BOOST_AUTO_TEST_CASE(a_name_is_looked_up_in_the_chosen_signature_and_then_in_the_graph) {
  const Session session(saved("tf1"), standard_ops(), {.signature = "shift"});
  BOOST_TEST(session.input("x").name() == "features");
  BOOST_TEST(session.output("x").name() == "add");
  BOOST_TEST(session.output("features").name() == "features");
  BOOST_TEST(session.node("x").name() == "add");
  BOOST_TEST(session.node("init").output_count() == 0);
  BOOST_TEST(fails_with("did you mean 'features'", [&] { session.node("feature"); }));
}

BOOST_AUTO_TEST_CASE(a_copy_with_other_variables_starts_from_those_and_runs_no_initialiser) {
  const Session original = session_of(scaled_input, {.initialisers = {"init"}});
  State state;
  state.set("w", 5.0F);
  state.set("slot", 1.0F);
  const Session copy = original.with_variables(state);
  BOOST_TEST(copy.model().variables().names() == std::vector<std::string>{"w"});
  BOOST_TEST(same(value_in(copy.freeze({"y"}), "y", {{"x", 2.0F}}), 10.0F));
  BOOST_TEST(same(value_in(original.freeze({"y"}), "y", {{"x", 2.0F}}), 6.0F));
}

BOOST_AUTO_TEST_CASE(a_models_own_initialiser_does_not_undo_the_variables_that_it_is_given) {
  const Session original(saved("tf1"), standard_ops(), {.signature = "shift"});
  State state = original.prepare().state();
  BOOST_TEST(original.with_variables(state).model().initialiser() != nullptr);
  state.set("offset", 1.0F);
  const Tensor zeros = Tensor::zeros(DType::float32, {1, 2});
  BOOST_TEST(to_string(original.with_variables(state).prepare()({{"x", zeros}}).at("x")) ==
             "[[1, 1]]");
}

BOOST_AUTO_TEST_CASE(a_derived_graph_is_still_called_by_the_names_of_the_signature) {
  const Session original(saved("tf1"), standard_ops(), {.signature = "shift"});
  const Session frozen = original.with_graph(original.freeze());
  BOOST_TEST(frozen.signature().inputs == original.signature().inputs);
  BOOST_TEST(frozen.signature().outputs == original.signature().outputs);

  const Session slopes = original.with_graph(original.differentiate("x", {"x"}).graph, {"grad/x"});
  BOOST_TEST(slopes.input("x").name() == "features");
  BOOST_TEST(slopes.default_outputs().at(0).name == "grad/x");
}

BOOST_AUTO_TEST_CASE(a_variable_has_the_type_that_its_node_declares) {
  const Session session = session_of(scaled_input);
  BOOST_TEST(session.variable_type("w").dtype == DType::float32);
  BOOST_TEST(session.variable_type("w").shape == PartialShape::scalar());
  BOOST_TEST(fails_with("no variable 'x'", [&] { session.variable_type("x"); }));
}

BOOST_AUTO_TEST_CASE(a_model_whose_variables_have_no_values_is_not_packaged) {
  BOOST_TEST(fails_with("no variable has a value",
                        [] { session_of(scaled_input).converted_model(Form::v1, {"y"}); }));
}

BOOST_AUTO_TEST_CASE(a_missing_signature_or_initialiser_is_refused_at_once) {
  BOOST_TEST(fails_with("no signature 'sub'", [] { session_of(scaled_input, {"sub"}); }));
  BOOST_TEST(fails_with("'init'", [] { session_of(scaled_input, {.initialisers = {"inti"}}); }));
}

BOOST_AUTO_TEST_CASE(the_default_outputs_are_the_signatures_or_else_the_sinks) {
  const Session session(saved("tf2"), standard_ops(), {.signature = "add"});
  BOOST_REQUIRE(session.default_outputs().size() == 1U);
  BOOST_TEST(session.default_outputs()[0].name == "sum");
  BOOST_TEST(session_of(scaled_input).default_outputs().at(0).name == "y");
  BOOST_TEST(fails_with("no outputs", [] { session_of("a = NoOp()").default_outputs(); }));
}

BOOST_AUTO_TEST_CASE(initialising_restores_and_then_runs_the_models_initialiser) {
  const Session session(saved("tf1"), standard_ops());
  const Executor executor(session.graph());
  State own;
  session.initialise(executor, {.state = &own});
  BOOST_TEST(own.names() == (std::vector<std::string>{"offset", "w"}));
  BOOST_TEST(executor.state().names().empty());
  BOOST_TEST(!session.model().variables().contains("offset"));

  executor.state().set("w", 0.0f);
  session.initialise(executor);
  BOOST_TEST(same(executor.state().get("w"), own.get("w")));
  BOOST_TEST(same(executor.state().get("offset"), 10.0f));
}

BOOST_AUTO_TEST_CASE(freezing_uses_the_values_that_the_initialisers_leave_in_their_order) {
  const Graph frozen = session_of(scaled_input, {.initialisers = {"init", "twice"}}).freeze({"y"});
  BOOST_TEST(frozen.node("w").op() == "Const");
  BOOST_TEST(same(value_in(frozen, "y", {{"x", 2.0f}}), 12.0f));
}

BOOST_AUTO_TEST_CASE(a_model_whose_variables_have_no_values_is_frozen_whole) {
  const Session session = session_of(scaled_input);
  BOOST_TEST(session.freeze({"x"}).nodes().size() == session.graph().nodes().size());
}

BOOST_AUTO_TEST_CASE(a_conversion_needs_no_checkpoint_in_either_form) {
  const Session session(saved("tf2"), standard_ops());
  for (const Form form : {Form::v1, Form::functional}) {
    const Graph graph = session.convert(form, {"y"});
    BOOST_TEST(summarize(graph).op_counts.contains("Enter") == (form == Form::v1));
    const std::vector<Feed> feeds = {{session.input("x"), 1}, {session.input("n"), 3}};
    BOOST_TEST(same(value_in(graph, session.output("y"), feeds), 8.5f));
  }
}

BOOST_AUTO_TEST_CASE(extracting_takes_the_signatures_names_and_freezes_the_part) {
  const Session session(saved("tf2"), standard_ops());
  const Graph part = session.extract({"y"}, {.inputs = {"x"}, .constants = {{"n", 3}}});
  BOOST_TEST(summarize(part).variables.empty());
  BOOST_TEST(same(value_in(part, session.output("y"), {{session.input("x"), 1}}), 8.5f));
}

BOOST_AUTO_TEST_CASE(each_derivative_is_named_after_its_source_and_says_if_it_is_zeros) {
  const Session session = session_of(scaled_input, {.initialisers = {"init"}});
  const auto [graph, derivatives] = session.differentiate("y", {"w", "three:0", "w"}, {"d"});
  BOOST_REQUIRE(derivatives.size() == 2U);
  BOOST_TEST((derivatives[0].name == "d/w" && derivatives[0].is_connected));
  BOOST_TEST((derivatives[1].name == "d/three_0" && !derivatives[1].is_connected));
  BOOST_TEST(same(value_in(graph, "d/w", {{"x", 2.0f}}), 2.0f));
  BOOST_TEST(same(value_in(graph, "d/three_0", {}), 0.0f));
  BOOST_TEST(fails_with("both be named 'd/a_1'", [] {
    Session::name_derivatives({"a:1", "a_1"}, "d");
  }));
}

BOOST_AUTO_TEST_CASE(a_model_agrees_with_its_conversion_which_has_no_signature) {
  const Session session(saved("tf1"), standard_ops(), {.signature = "shift"});
  const Session converted(Model(session.convert(Form::v1, {"x"})));
  RunSpec run = session.run_spec();
  run.feeds = {{session.input("x"), Tensor::of<float>({1, 2}, {1, 2})}};
  run.fetches = {session.output("x")};
  BOOST_TEST(static_cast<bool>(compare(run, converted.run_spec_matching(session, run))));
}

BOOST_AUTO_TEST_CASE(two_models_are_paired_by_their_signatures_names) {
  const Session first(saved("tf2"), standard_ops(), {.signature = "add"});
  const Session second(saved("tf1"), standard_ops());
  RunSpec run = first.run_spec();
  run.feeds = {{first.input("x"), 1.0f}};
  const RunSpec matching = second.run_spec_matching(first, run);
  BOOST_TEST(matching.feeds.at(0).name.text() == "features:0");
  BOOST_TEST(matching.state == &second.model().variables());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
