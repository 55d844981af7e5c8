#include "models.h"

#include <sluice/executor.h>
#include <sluice/model.h>
#include <sluice/registry.h>

#include "checks.h"
#include "graph_text.h"
#include "scratch.h"

namespace sluice::testing {
namespace {

/// Runs a signature of the model `tf2` on some variables.
Tensor call_signature(const Model& model, const Executor& executor, State& state,
                      const std::string& key, const std::vector<Feed>& feeds) {
  std::vector<Feed> named;
  named.reserve(feeds.size());
  for (const Feed& feed : feeds) named.push_back({model.input(feed.name.text(), key), feed.value});
  const std::string output = model.signature(key).outputs.begin()->second;
  return executor.run(named, {output}, {}, {.state = &state})[0];
}

Model model_of_text(const std::string& graph) { return decode_model(graph, standard_ops()); }

std::string variable_text(const std::string& name, const std::vector<long>& sizes = {}) {
  return text::node(
      name, "VariableV2", {},
      text::type_attr("dtype", "FLOAT") + text::attr("shape", "shape " + text::dims(sizes)));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(models, Scratch)

BOOST_AUTO_TEST_CASE(a_saved_model_is_named_by_its_folder_or_its_file) {
  for (const char* name : {"tf1", "tf1/", "tf1/saved_model.pb"}) {
    const Model model = load_model(saved(name), standard_ops());
    BOOST_TEST(same(model.variables().get("w"), Tensor::of<float>({2, 2}, {1, 2, 3, -4})));
  }
}

BOOST_AUTO_TEST_CASE(the_graph_for_serving_is_chosen_with_its_signatures_and_initialiser) {
  const Model model = load_model(saved("tf1"), standard_ops());
  BOOST_TEST(model.signatures().size() == 2U);
  BOOST_TEST(model.input("x").name() == "features");
  BOOST_TEST(model.input("features").name() == "features");
  BOOST_TEST(model.input("x", "shift").name() == "features");
  BOOST_TEST(model.output("x", "shift").name() == "add");
  BOOST_TEST(model.initialiser()->name() == "init");
  BOOST_TEST(fails_with("'serving_default', 'shift'", [&] { model.signature("serve"); }));
}

BOOST_AUTO_TEST_CASE(variables_of_one_name_are_told_apart_by_the_restoring_function) {
  const Model model = load_model(saved("tf2"), standard_ops());
  State state = model.variables();
  const Executor executor(model.graph());
  BOOST_TEST(same(call_signature(model, executor, state, "", {{"x", 1}, {"n", 3}}), 8.5f));
  BOOST_TEST(same(call_signature(model, executor, state, "", {{"x", 1}, {"n", 1}}), 22.0f));
  BOOST_TEST(fails_with("did you mean 'sum'", [&] { model.output("sun", "add"); }));
}

BOOST_AUTO_TEST_CASE(interleaved_streams_each_keep_their_own_state) {
  const Model model = load_model(saved("tf2"), standard_ops());
  const Executor executor(model.graph());
  State first = model.variables();
  State second = model.variables();
  for (const float step : {1.0f, 2.0f, 3.0f}) {
    BOOST_TEST(same(call_signature(model, executor, first, "add", {{"x", 1}}), 100 + step));
    BOOST_TEST(same(call_signature(model, executor, second, "add", {{"x", -1}}), 100 - step));
  }
  BOOST_TEST(same(model.variables().get("total"), 100.0f));
}

BOOST_AUTO_TEST_CASE(a_checkpoint_of_other_objects_restores_the_names_that_are_unique) {
  const Model model = load_model(saved("tf2"), standard_ops(), {.checkpoint = saved("later")});
  BOOST_TEST(model.variables().names() == (std::vector<std::string>{"table", "total"}));
  BOOST_TEST(same(model.variables().get("total"), 200.0f));
}

BOOST_AUTO_TEST_CASE(a_model_loads_from_bytes_and_saves_under_the_keys_that_it_came_with) {
  const Checkpoint original = load_checkpoint(saved("sharded"));
  Model model = decode_model(content_of(saved("sharded.meta")), standard_ops());
  BOOST_TEST(model.variables().names().empty());
  model.restore(original);
  BOOST_TEST(same(model.variables().get("weight"), 8.0f));
  BOOST_TEST(model.variables().get("parts/part_1").values<int>()[65] == 195);

  State state = model.variables();
  state.set("weight", 5.0f);
  const Checkpoint later = model.checkpoint(state);
  BOOST_TEST(later.size() == original.size());
  BOOST_TEST(same(later.at("renamed"), 5.0f));
  BOOST_TEST(same(later.at("parts"), original.at("parts")));
}

BOOST_AUTO_TEST_CASE(saving_keeps_the_object_graph) {
  const Model model = load_model(saved("tf2"), standard_ops());
  const Checkpoint original = load_checkpoint(saved("tf2/variables/variables"));
  const Checkpoint again = model.checkpoint(model.variables());
  BOOST_TEST(again.size() == original.size());
  for (const auto& [key, value] : original) BOOST_TEST(same(again.at(key), value));
}

BOOST_AUTO_TEST_CASE(a_checkpoint_that_does_not_fit_changes_nothing) {
  Model model = model_of_text(variable_text("a") + variable_text("b", {2}));
  model.restore({{"a", 1.0f}, {"unused", 2}});
  BOOST_TEST(fails_with("float32[2], but the checkpoint's 'b' is float32[]", [&] {
    model.restore({{"a", 5.0f}, {"b", 2.0f}});
  }));
  BOOST_TEST(fails_with("is float64[]", [&] { model.restore({{"a", 5.0}}); }));
  BOOST_TEST(fails_with("none of the graph's variables", [&] { model.restore({{"c", 5.0f}}); }));
  BOOST_TEST(same(model.variables().get("a"), 1.0f));
  BOOST_TEST(!model.variables().contains("b"));
}

BOOST_AUTO_TEST_CASE(text_models_load_and_a_sparse_input_names_its_components) {
  const std::string meta_graph =
      "graph_def { " + text::input("v") + "} object_graph_def { nodes { } } signature_def { " +
      "key: 'only' value { inputs { key: 'x' value { coo_sparse { values_tensor_name: 'v:0' }}}}}";
  write("saved_model.pbtxt", "saved_model_schema_version: 1 meta_graphs { " + meta_graph + " }");
  BOOST_TEST(model_of_text(meta_graph).input("x/values").name() == "v");
  BOOST_TEST(load_model(path(), standard_ops()).input("x/values").name() == "v");
}

BOOST_AUTO_TEST_CASE(what_is_missing_from_a_saved_model_is_named) {
  const std::string bytes = content_of(saved("tf2/saved_model.pb"));
  write("saved_model.pb", bytes);
  BOOST_TEST(fails_with("variables.index", [&] { load_model(path(), standard_ops()); }));
  BOOST_TEST(load_model(path(), standard_ops(), {.restore = false}).signatures().size() == 2U);
  BOOST_TEST(fails_with("not a SavedModel, or it is damaged or cut short",
                        [&] { model_of_text(bytes.substr(0, 1000)); }));
  BOOST_TEST(fails_with("load_model()", [&] { load_graph(path(), standard_ops()); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
