#include "kernels/run_op.h"

namespace sluice::testing {
namespace {

Tensor strings(std::string_view text) { return parse_tensor(text, DType::string); }

/// A table of either version from strings to int64, with a node for each thing that it can do.
struct TableUses {
  explicit TableUses(const std::string& op) : version(op.ends_with("V2") ? "V2" : "") {
    const Attrs types = {{"key_dtype", DType::string}, {"value_dtype", DType::int64}};
    Values reserved;
    if (op.starts_with("MutableDense"))
      reserved = {graph.constant(strings("\"empty\"")), graph.constant(strings("\"gone\""))};
    table = graph.add({op, reserved, types, "table"}).output();
    found = apply_op("LookupTableFind" + version, {table, keys, graph.constant(longs("-1"))});
  }

  void change(const std::string& op, const Tensor& new_keys, const Tensor& new_values, State& in) {
    const Node& node = graph.add({op + version, {table, keys, graph.constant(new_values)}});
    Executor(graph, {.max_memory = 1 << 20}).run({{keys, new_keys}}, {}, {node}, {.state = &in});
  }

  Tensor find(std::string_view sought, State& in) const {
    return Executor(graph).run({{keys, strings(sought)}}, {found}, {}, {.state = &in})[0];
  }

  std::string version;
  Graph graph = new_graph();
  Value keys = graph.placeholder("keys", DType::string);
  Value table, found;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(lookup_tables)

BOOST_AUTO_TEST_CASE(a_fixed_table_is_filled_once_and_then_only_read) {
  for (const char* op : {"HashTable", "HashTableV2"}) {
    TableUses uses(op);
    State state;
    const auto fill = [&](const char* values) {
      uses.change("InitializeTable", strings(R"(["a", "b"])"), longs(values), state);
    };
    BOOST_TEST(fails_with("run its initialiser first", [&] { uses.find(R"("a")", state); }));
    fill("[1, 0]");
    fill("[1, 0]");
    BOOST_TEST(fails_with("other entries", [&] {
      uses.change("InitializeTable", strings(R"(["a", "c"])"), longs("[1, 0]"), state);
    }));
    BOOST_TEST(fails_with("other entries", [&] { fill("[1, 3]"); }));
    BOOST_TEST(fails_with("fixed", [&] {
      uses.change("LookupTableInsert", strings(R"(["c"])"), longs("[3]"), state);
    }));
    BOOST_TEST(same(uses.find(R"([["b", "c", "a"]])", state), longs("[[0, -1, 1]]")));
  }
}

BOOST_AUTO_TEST_CASE(a_copy_of_a_state_has_a_table_of_its_own) {
  for (const char* op : {"MutableHashTable", "MutableHashTableV2", "MutableDenseHashTableV2"}) {
    TableUses uses(op);
    State first;
    uses.change("LookupTableInsert", strings(R"(["a"])"), longs("[1]"), first);
    State second = first;
    uses.change("LookupTableInsert", strings(R"(["a", "b"])"), longs("[5, 6]"), second);
    BOOST_TEST(same(uses.find(R"(["a", "b"])", first), longs("[1, -1]")));
    BOOST_TEST(same(uses.find(R"(["a", "b"])", second), longs("[5, 6]")));
    BOOST_TEST(second.names().empty());
  }
}

BOOST_AUTO_TEST_CASE(the_key_that_marks_a_free_slot_cannot_be_inserted) {
  TableUses uses("MutableDenseHashTableV2");
  State state;
  BOOST_TEST(fails_with("free slots", [&] {
    uses.change("LookupTableInsert", strings(R"(["gone"])"), longs("[1]"), state);
  }));
}

BOOST_AUTO_TEST_CASE(the_keys_of_a_table_count_towards_the_memory_limit) {
  TableUses uses("MutableHashTableV2");
  State state;
  const Tensor keys =
      Tensor::of<std::string>({std::string(700'000, 'a'), std::string(700'000, 'b')});
  const Error failure =
      error_from([&] { uses.change("LookupTableInsert", keys, longs("[1, 2]"), state); });
  BOOST_TEST((failure.kind() == Error::Kind::out_of_memory));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
