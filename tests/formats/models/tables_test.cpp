/// A model's lookup tables: filled from its assets, saved with its variables, and frozen.

#include <sluice/executor.h>
#include <sluice/model.h>
#include <sluice/registry.h>
#include <sluice/session.h>

#include "checks.h"
#include "graph_text.h"
#include "scratch.h"

namespace sluice::testing {
namespace {

/// `ids` looks up the strings `words` in `table`.
std::string lookup_nodes(const std::string& table_op) {
  return text::node(
             "table", table_op, {},
             text::type_attr("key_dtype", "STRING") + text::type_attr("value_dtype", "INT64")) +
         text::input("words", "STRING", {-1}) + text::constant("absent", "INT64", "int64_val: -1") +
         text::node("ids", "LookupTableFindV2", {"table", "words", "absent"}) + text::versions();
}

const Tensor pets = parse_tensor(R"(["dog", "emu", "cat"])");

Tensor ids_of_pets(const Graph& graph, State state, const Node* first = nullptr) {
  const Executor executor(graph);
  if (first != nullptr) executor.run({}, {}, {*first}, {.state = &state});
  return executor.run({{"words", pets}}, {"ids"}, {}, {.state = &state})[0];
}

/// A folder for a SavedModel, beside a file that is not its own.
struct WithVocabulary : Scratch {
  WithVocabulary() {
    std::filesystem::create_directories(path("model/assets"));
    write("secret.txt", "cat\n");
  }

  /// The table's initialiser is only in a collection.
  Model load(const std::string& asset, const ModelOptions& options = {}) const {
    const std::string nodes =
        lookup_nodes("HashTableV2") +
        text::constant("file", "STRING", "string_val: '" + path("secret.txt").string() + "'") +
        text::node("fill", "InitializeTableFromTextFileV2", {"table", "file"},
                   text::attr("key_index", "i: -2") + text::attr("value_index", "i: -1"));
    const std::string declared =
        asset.empty()
            ? ""
            : "asset_file_def { tensor_info { name: 'file:0' } filename: '" + asset + "' }";
    write(
        "model/saved_model.pbtxt",
        "meta_graphs { meta_info_def { tags: 'serve' } graph_def { " + nodes + "} " + declared +
            " collection_def { key: 'table_initializer' value { node_list { value: 'fill' } } } }");
    return load_model(path("model"), standard_ops(), options);
  }

  Tensor ids_with(const std::string& vocabulary) const {
    write("model/assets/pets.txt", vocabulary);
    const Model model = load("pets.txt");
    return ids_of_pets(model.graph(), model.variables(), model.initialiser());
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(tables_of_models, WithVocabulary)

BOOST_AUTO_TEST_CASE(a_vocabulary_is_read_from_the_assets_whatever_its_line_endings) {
  for (const char* vocabulary : {"cat\ndog\n", "cat\ndog", "cat\r\ndog\r\n"}) {
    BOOST_TEST(same(ids_with(vocabulary), Tensor::of<std::int64_t>({1, -1, 0})));
  }
  BOOST_TEST(
      fails_with("in 'assets/pets.txt', line 2 is empty", [&] { ids_with("cat\n\ndog\n"); }));
}

BOOST_AUTO_TEST_CASE(a_path_or_a_link_that_leaves_the_folder_is_refused) {
  std::filesystem::create_symlink(path("secret.txt"), path("model/assets/link.txt"));
  for (const std::string& asset :
       {std::string("../../secret.txt"), path("secret.txt").string(), std::string("link.txt")}) {
    BOOST_TEST(fails_with("leads out of the model's folder", [&] { load(asset); }));
  }
}

BOOST_AUTO_TEST_CASE(a_file_that_is_not_an_asset_is_never_read) {
  warnings_from([&] {
    const Model model = load("");
    BOOST_TEST(fails_with("no other file is read", [&] {
      ids_of_pets(model.graph(), model.variables(), &model.graph().node("fill"));
    }));
  });
}

BOOST_AUTO_TEST_CASE(an_asset_counts_towards_the_memory_limit) {
  write("model/assets/pets.txt", std::string(1 << 20, 'a'));
  BOOST_TEST(fails_with("assets/pets.txt", [&] { load("pets.txt", {.max_memory = 1 << 19}); }));
}

BOOST_AUTO_TEST_CASE(a_frozen_graph_carries_its_tables) {
  write("model/assets/pets.txt", "cat\ndog\n");
  const Session session(load("pets.txt"));
  const Graph frozen = decode_graph(encode_graph(session.freeze({"ids"})), standard_ops());
  BOOST_TEST(same(ids_of_pets(frozen, {}), Tensor::of<std::int64_t>({1, -1, 0})));
}

BOOST_AUTO_TEST_CASE(a_mutable_table_is_saved_and_restored) {
  Model model =
      decode_model(lookup_nodes("MutableHashTableV2") +
                       text::constant("numbers", "INT64", "int64_val: [7, 8, 9]", {3}) +
                       text::node("learn", "LookupTableInsertV2", {"table", "words", "numbers"}),
                   standard_ops());
  State state;
  Executor(model.graph())
      .run({{"words", pets}}, {}, {model.graph().node("learn")}, {.state = &state});
  save_checkpoint(model.checkpoint(state), path("learnt"));
  model.restore(load_checkpoint(path("learnt")));
  BOOST_TEST(
      same(ids_of_pets(model.graph(), model.variables()), Tensor::of<std::int64_t>({7, 8, 9})));

  const State earlier = model.variables();
  model.restore({{"table-keys", pets}, {"table-values", Tensor::of<std::int64_t>({1, 2, 3})}});
  BOOST_TEST(
      same(model.checkpoint(earlier).at("table-values"), Tensor::of<std::int64_t>({7, 8, 9})));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
