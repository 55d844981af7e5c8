#include <sluice/sluice.h>

#include "checks.h"
#include "models.h"
#include "scratch.h"
#include "ways.h"

namespace sluice::testing {
namespace {

using Names = std::vector<std::string>;

struct WithFolder : Scratch {
  Session reopened(const Model& model, const std::string& signature = "") const {
    save_model(model, path("model"));
    return {path("model"), standard_ops(), {.signature = signature}};
  }

  Session old{saved("words.meta"), standard_ops(), {}, {.checkpoint = saved("words")}};
  Tensor words = parse_tensor("[[1, 4, 2], [9, 0, 3]]");
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(saved_models, WithFolder)

BOOST_AUTO_TEST_CASE(an_old_model_keeps_its_values_and_its_variables_become_trainable_resources) {
  const Executor executor(old.graph());
  old.initialise(executor);
  const Tensor expected = executor.run({{"words", words}}, {"score"})[0];
  in_both_forms([&](Form form) {
    const Session session = reopened(old.converted_model(form, {"score"}));
    BOOST_TEST(same(session.prepare()({{"words", words}}).at("score"), expected));
    BOOST_TEST(session.model().trainable_variables() == (Names{"mix", "read_out", "table"}));
    BOOST_TEST(!summarize(session.graph()).op_counts.contains("VariableV2"));
  });
}

BOOST_AUTO_TEST_CASE(every_signature_survives_with_its_initialiser_and_its_state) {
  const Session shift =
      reopened(Session(saved("tf1"), standard_ops()).converted_model(Form::functional), "shift");
  BOOST_TEST(same(shift.prepare()({{"x", parse_tensor("[[1.0, 2]]")}}).at("x"),
                  parse_tensor("[[11.0, 12]]")));
  BOOST_TEST(shift.model().signatures().size() == 2U);

  const Session second(saved("tf2"), standard_ops());
  const SignatureCall add = reopened(second.converted_model(Form::v1), "add").prepare();
  add({{"x", 1.0F}});
  BOOST_TEST(same(add({{"x", 1.0F}}).at("sum"), 102.0F));
  const SignatureCall compute = reopened(second.converted_model(Form::functional)).prepare();
  BOOST_TEST(same(compute({{"x", 1.0F}, {"n", 3}}).at("y"), 8.5F));
}

BOOST_AUTO_TEST_CASE(calls_are_inlined_since_tensorflow_2_could_not_differentiate_them) {
  const Model model = Session(saved("tf2"), standard_ops()).converted_model(Form::functional);
  for (const auto& [op, count] : summarize(model.graph()).op_counts)
    BOOST_TEST(!op.ends_with("PartitionedCall"));
}

BOOST_AUTO_TEST_CASE(a_variable_that_was_not_trainable_is_still_not) {
  const Session custom(saved("custom"), standard_ops());
  BOOST_TEST(custom.model().trainable_variables().empty());
  BOOST_TEST(
      reopened(custom.converted_model(Form::functional)).model().trainable_variables().empty());
  BOOST_TEST(Session(saved("tf2"), standard_ops()).trainable_variables().size() == 4U);
  const Session sharded(saved("sharded.meta"), standard_ops(), {},
                        {.checkpoint = saved("sharded")});
  BOOST_TEST(std::ranges::count(sharded.model().trainable_variables(), "half") == 0);
}

BOOST_AUTO_TEST_CASE(a_table_that_the_user_filled_is_filled_when_the_model_loads) {
  const Graph graph = decode_graph(R"(
    table: resource = HashTableV2() {key_dtype = string, value_dtype = int32}
    keys: string = Const() {value = ["a", "b"]}
    values: int32 = Const() {value = [4, 5]}
    fill = LookupTableImportV2(table, keys, values)
    word: string[] = Placeholder()
    none: int32 = Const() {value = -1}
    id: int32 = LookupTableFindV2(table, word, none))",
                                   standard_ops());
  const Session session(Model(Graph(graph)), {.initialisers = {"fill"}});
  const SignatureCall find = reopened(session.converted_model(Form::functional)).prepare();
  BOOST_TEST(same(find({{"word", parse_tensor("'b'")}}).at("id"), 5));
}

BOOST_AUTO_TEST_CASE(derivatives_get_a_signature_of_their_own) {
  const Session second(saved("tf2"), standard_ops());
  const Session session = reopened(second.differentiated_model("y", {"x"}).model, "grad");
  const Arrays results = session.prepare()({{"x", 1.0F}, {"n", 3}});
  BOOST_TEST(same(results.at("grad/x"), 8.0F));
  BOOST_TEST(same(results.at("y"), 8.5F));
  BOOST_TEST(session.model().signatures().size() == 3U);
}

BOOST_AUTO_TEST_CASE(a_part_loses_the_inputs_that_are_set) {
  const Session second(saved("tf2"), standard_ops());
  const SignatureCall call =
      reopened(second.extracted_model({"y"}, {.constants = {{"n", 3}}})).prepare();
  BOOST_TEST(call.inputs() == Names{"x"});
  BOOST_TEST(same(call({{"x", 1.0F}}).at("y"), 8.5F));
}

BOOST_AUTO_TEST_CASE(nothing_is_written_for_a_model_or_a_folder_that_will_not_do) {
  BOOST_TEST(fails_with("must be a resource", [&] { save_model(old.model(), path("model")); }));
  const Model model = old.converted_model(Form::functional, {"score"});
  std::stop_source stop;
  stop.request_stop();
  BOOST_CHECK_THROW(save_model(model, path("model"), stop.get_token()), Error);
  BOOST_TEST(names() == "");
  write("notes", "mine");
  BOOST_TEST(fails_with("holds other files", [&] { save_model(model, path()); }));
  BOOST_TEST(fails_with("it is a file", [&] { save_model(model, path("notes")); }));
  BOOST_TEST(names() == "notes ");
}

BOOST_AUTO_TEST_CASE(a_call_names_the_input_that_is_wrong_or_missing) {
  const SignatureCall call = Session(saved("tf2"), standard_ops()).prepare();
  BOOST_TEST(fails_with("give 'n', 'x'", [&] { call({{"z", 1.0F}}); }));
  BOOST_TEST(fails_with("for the input 'n'", [&] { call({{"x", 1.0F}}); }));
  BOOST_TEST(fails_with("for the input 'x'", [&] { call({{"x", words}, {"n", 3}}); }));
}

BOOST_AUTO_TEST_CASE(the_likely_outputs_leave_out_summaries_savers_and_gradients) {
  const auto names_of = [](const std::vector<Value>& values) {
    Names names;
    for (const Value value : values) names.push_back(value.name());
    return names;
  };
  BOOST_TEST(names_of(likely_outputs(old.graph())) == Names{"loss"});
  const Model sharded = load_model(saved("sharded.meta"), standard_ops());
  BOOST_TEST(names_of(likely_outputs(sharded.graph())) == Names{"loss"});
}

BOOST_AUTO_TEST_CASE(a_likely_output_may_depend_on_an_input_only_by_a_back_edge) {
  Graph graph(standard_ops());
  const Value x = graph.placeholder<double>("x");
  const Value zeros = apply_op("Fill", {shape_of(-x), graph.constant(0.0)});
  const auto goes_on = [](Value total) { return sum(total) < 9.0; };
  const Value y = identity(while_loop(zeros, goes_on, [&](Value total) { return total + x; }));
  BOOST_TEST((likely_outputs(graph) == Values{y}));
}

BOOST_AUTO_TEST_CASE(the_library_does_not_advise_options_of_the_command) {
  const Model model = load_model(saved("words.meta"), standard_ops());
  const Error failure = error_from([&] {
    Executor(model.graph()).run({{"words", words}}, {"score"});
  });
  BOOST_TEST(failure.fix().find("checkpoint") != std::string::npos);
  BOOST_TEST(failure.fix().find("--") == std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
