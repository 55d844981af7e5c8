#include <cmath>
#include <limits>
#include <numeric>

#include <sluice/convert.h>
#include <sluice/formats.h>
#include <sluice/registry.h>

#include "checks.h"
#include "graph_text.h"
#include "scratch.h"

namespace sluice::testing::text {
namespace {

/// The text that a graph is saved as, with single spaces between its words.
std::string saved_text(const Graph& graph) {
  std::istringstream words(encode_graph(graph, Encoding::text));
  std::string text;
  for (std::string word; words >> word;) text += word + ' ';
  return text;
}

std::string saved_again(const std::string& text) {
  return saved_text(decode_graph(text, standard_ops()));
}

Verdict holds(const std::string& text, const std::string& part) {
  Verdict verdict(text.find(part) != std::string::npos);
  verdict.message() << "looked for \"" << part << "\" in: " << text;
  return verdict;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(writing_graphs)

BOOST_AUTO_TEST_CASE(constants_keep_their_bits_in_both_encodings) {
  std::vector<int> many(100);
  std::iota(many.begin(), many.end(), 0);
  std::vector<Tensor> values = {
      Tensor::of<float>({0.0F, -0.0F, -0.0F}),
      Tensor::of<float>({0.1F, 1e-45F, std::numeric_limits<float>::max(), -INFINITY}),
      Tensor::of<double>({0.1, 5e-324, std::numeric_limits<double>::quiet_NaN()}),
      Tensor(std::numeric_limits<std::uint64_t>::max()),
      Tensor(std::numeric_limits<std::int64_t>::min()),
      Tensor::of({true, false, false}),
      Tensor::of<std::string>({"", std::string("\0\xff\"\n", 4), "end", "end"}),
      Tensor::zeros(DType::float32, {0, 3})};
  for (const DType dtype :
       {DType::int8, DType::uint8, DType::int16, DType::uint16, DType::uint32}) {
    values.push_back(Tensor::of(many).converted(dtype));
    values.push_back(Tensor::of({1, 100}).converted(dtype));
  }
  for (const Tensor& value : values) {
    Graph graph((OpRegistry()));
    graph.constant(value, "c");
    for (const Encoding encoding : {Encoding::binary, Encoding::text}) {
      const Graph loaded = decode_graph(encode_graph(graph, encoding), graph.ops());
      BOOST_TEST(same(loaded.node("c").attr<Tensor>("value"), value));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_constant_of_one_repeated_value_stays_short) {
  const Graph graph =
      decode_graph(constant("c", "FLOAT", "float_val: 2", {1000, 1000}), OpRegistry());
  BOOST_TEST(encode_graph(graph).size() < 100U);
}

BOOST_AUTO_TEST_CASE(saving_what_was_saved_changes_nothing) {
  const std::string once = encode_graph(decode_graph(counting_loop(), standard_ops()));
  BOOST_TEST(encode_graph(decode_graph(once, standard_ops())) == once);
}

BOOST_AUTO_TEST_CASE(unknown_ops_and_attrs_are_saved_as_they_were) {
  const std::string attrs = attr("a", "list { s: ['p', 'q'] }") + attr("b", "list { }") +
                            attr("c", "list { tensor { dtype: DT_INT32 int_val: 4 } }") +
                            attr("d", "f: 0.25") + " device: '/gpu:1'";
  const std::string text =
      saved_again(constant("h", "VARIANT", "int_val: 15360") + node("u", "Strange", {"h"}, attrs) +
                  node("v", "Strange", {"u:3", "^h"}));
  for (const char* part :
       {"dtype: DT_VARIANT tensor_shape { } int_val: 15360", R"(list { s: "p" s: "q" })",
        R"(key: "b" value { list { } })", "list { tensor { dtype: DT_INT32 int_val: 4 } }",
        "f: 0.25", R"(device: "/gpu:1")", R"(op: "Strange" input: "u:3" input: "^h")"}) {
    BOOST_TEST(holds(text, part));
  }
}

BOOST_AUTO_TEST_CASE(an_unknown_op_that_leaves_a_function_has_its_outputs_numbered) {
  const auto inlined = [](const std::string& op, const std::string& output) {
    const std::string body = inner(node("u", op, {"x"}, attr("N", "i: 2")));
    const std::string text =
        input("a") + node("b", "f", {"a"}) + library(function("f", body, "u:" + output));
    return saved_text(to_v1(decode_graph(text, standard_ops())));
  };
  BOOST_TEST(holds(inlined("Eig", "v:0"), R"(u:1")"));
  BOOST_TEST(holds(inlined("ReadVariableXlaSplitND", "outputs:1"), R"(u:1")"));
  BOOST_TEST(fails_with("which of its outputs is 'v:0'", [&] { inlined("Strange", "v:0"); }));
}

BOOST_AUTO_TEST_CASE(an_unknown_op_that_enters_a_function_has_its_outputs_named) {
  const auto raised = [](const std::string& op) {
    const std::string text = input("a") + input("p", "BOOL") + node("s", "Switch", {"a", "p"}) +
                             node("u", op, {"s:1"}) +
                             node("m", "Merge", {"s", "u:2"}, type_attr("T", "FLOAT"));
    return saved_text(to_functional(decode_graph(text, standard_ops()), {"m"}));
  };
  BOOST_TEST(holds(raised("DeserializeManySparse"), R"(u:sparse_shape:0")"));
  BOOST_TEST(fails_with("a function names outputs", [&] { raised("Strange"); }));
}

BOOST_AUTO_TEST_CASE(stale_hints_and_unused_functions_are_left_out) {
  const std::string hints = attr("_class", "list { s: 'loc:@gone' }") +
                            attr("_output_shapes", "list { shape { } }") +
                            attr("_lower_using_switch_merge", "b: true") + attr("_mine", "i: 1");
  const auto branch = [&](const std::string& shapes) {
    return saved_again(input("a") +
                       node("b", "If", {"a", "a"},
                            attr("then_branch", "func { name: 'f' }") +
                                attr("else_branch", "func { name: 'f' }") +
                                attr("Tout", "list { type: DT_FLOAT }") +
                                attr("output_shapes", "list { " + shapes + " }") + hints) +
                       library(function("f", "", "x") + function("idle", "", "x")));
  };
  BOOST_TEST(holds(branch("shape { }"), "\"output_shapes"));
  const std::string text = branch("shape { } shape { }");
  BOOST_TEST(holds(text, "_mine"));
  for (const char* part : {"_class", "output_shapes", "_lower", "idle"})
    BOOST_TEST(!holds(text, part));
}

BOOST_AUTO_TEST_CASE(a_function_gets_a_signature_that_tensorflow_accepts) {
  const std::string text = saved_again(
      input("a") + node("b", "f", {"a"}) +
      library("function { signature { name: 'f' input_arg { name: 'My/Input' type: DT_FLOAT } "
              "output_arg { name: 'y' type: DT_FLOAT } }" +
              inner(node("my_input", "Strange", {"My/Input"})) +
              inner(node("result", "Identity", {"my_input:out:1"}, type_attr("T", "FLOAT"))) +
              "ret { key: 'y' value: 'result:output:0' } "
              "control_ret { key: 'k' value: 'my_input' } }"));
  for (const char* part :
       {R"(input_arg { name: "my_input_1" type: DT_FLOAT })", R"(input: "my_input_1")",
        R"(input: "my_input:out:1")", R"(is_stateful: true control_output: "my_input")",
        R"(ret { key: "result_1" value: "result:output:0" })",
        R"(control_ret { key: "my_input" value: "my_input" })"}) {
    BOOST_TEST(holds(text, part));
  }
}

BOOST_AUTO_TEST_CASE(names_that_tensorflow_refuses_are_mended_without_a_clash) {
  Graph graph((OpRegistry()));
  const Value spaced = graph.placeholder<float>("my input", Shape{});
  graph.add({.op = "Identity", .inputs = {spaced}, .name = "my_input"});
  graph.add({.op = "NoOp", .name = "_hidden"});
  BOOST_TEST(list_nodes(graph).starts_with("\"my input\": float32[] = Placeholder()\n"));
  BOOST_TEST(list_nodes(decode_graph(encode_graph(graph), graph.ops())) ==
             "my_input_1: float32[] = Placeholder()\n"
             "my_input: float32[] = Identity(my_input_1)\n"
             "n_hidden = NoOp()\n");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(files, Scratch)

BOOST_AUTO_TEST_CASE(the_name_decides_the_encoding_only_when_saving) {
  const Graph graph = decode_graph(counting_loop(), standard_ops());
  save_graph(graph, path("g.PBTXT"));
  save_graph(graph, path("g.pb"));
  BOOST_TEST(read("g.PBTXT") == encode_graph(graph, Encoding::text));
  BOOST_TEST(read("g.pb") == encode_graph(graph));
  BOOST_TEST(list_nodes(load_graph(write("h.pbtxt", read("g.pb")), graph.ops())) ==
             list_nodes(graph));
}

BOOST_AUTO_TEST_CASE(a_path_that_cannot_be_read_is_explained) {
  write("model.pb", "");
  BOOST_TEST(fails_with("model.pb'?", [&] { load_graph(path("modle.pb"), OpRegistry()); }));
  BOOST_TEST(fails_with("it is a folder", [&] { load_npy(path()); }));
  write("saved_model.pb", "\x08\x01\x12");
  BOOST_TEST(fails_with("SavedModel", [&] { load_graph(path(), OpRegistry()); }));
  std::filesystem::resize_file(path("model.pb"), std::uintmax_t{1} << 31);
  BOOST_TEST(fails_with("limit", [&] { load_graph(path("model.pb"), OpRegistry()); }));
}

BOOST_AUTO_TEST_CASE(if_one_file_cannot_be_written_none_is) {
  write("a", "old");
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"does not exist", "no/b"}, {"is a folder", "."}, {"named twice", "./a"}};
  for (const auto& fault : faults) {
    BOOST_TEST(fails_with(fault.first, [&] {
      write_files({{path("a"), "new"}, {path("c"), "new"}, {path(fault.second), "new"}});
    }));
    BOOST_TEST(names() == "a ");
    BOOST_TEST(read("a") == "old");
  }
}

BOOST_AUTO_TEST_CASE(a_replaced_file_keeps_its_links_and_permissions) {
  namespace fs = std::filesystem;
  const fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(write("real", "old"), owner_only);
  fs::create_symlink("real", path("link"));
  write_files({{path("link"), "new"}});
  BOOST_TEST(fs::is_symlink(path("link")));
  BOOST_TEST(read("real") == "new");
  BOOST_TEST((fs::status(path("real")).permissions() == owner_only));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing::text
