#include <optional>
#include <random>

#include <sluice/formats.h>
#include <sluice/registry.h>

#include "checks.h"
#include "graph_text.h"

namespace sluice::testing::text {
namespace {

Graph read(const std::string& bytes) { return decode_graph(bytes, standard_ops()); }

Tensor value_read(const std::string& type, const std::string& values,
                  const std::vector<long>& sizes) {
  return read(constant("c", type, values, sizes)).node("c").attr<Tensor>("value");
}

std::string replaced(std::string text, char letter, const std::string& with) {
  for (std::size_t at = 0; (at = text.find(letter, at)) != std::string::npos; at += with.size()) {
    text.replace(at, 1, with);
  }
  return text;
}

std::string widened(const std::string& text, bool is_big_endian) {
  std::string wide;
  for (const char letter : text)
    wide += is_big_endian ? std::string{0, letter} : std::string{letter, 0};
  return wide;
}

std::string calling_f(const std::string& functions) {
  return input("a") + node("call", "f", {"a"}) + library(functions) + versions();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(reading_graphs)

BOOST_AUTO_TEST_CASE(nodes_come_in_any_order_and_loops_are_closed) {
  const Graph graph = read(counting_loop());
  BOOST_TEST(graph.node("merge").input(0).name() == "next");
  BOOST_TEST(graph.node("merge").input(1).name() == "enter");
  BOOST_TEST(graph.node("add").input(0).name() == "switch:1");
  BOOST_TEST(graph.value("count").dtype() == DType::int32);
  BOOST_TEST(to_string(graph.value("count").shape()) == "[]");
}

BOOST_AUTO_TEST_CASE(text_reads_alike_however_it_was_saved) {
  const std::string clean = "# A comment.\n" + counting_loop();
  const std::string windows = replaced(clean, '\n', "\r\n");
  const std::string expected = list_nodes(read(clean));
  for (const std::string& bytes :
       {windows, replaced(clean, '\n', "\r"), "\xef\xbb\xbf" + windows,
        "\xff\xfe" + widened(windows, false), "\xfe\xff" + widened(windows, true),
        widened(windows, false), widened(windows, true), "\n\n" + clean,
        "later { inner: [1, 2] more { word: X } } newer: -1.5\n" + clean,
        encode_graph(read(clean)) + "\x9a\x06\x03new"}) {
    BOOST_TEST(list_nodes(read(bytes)) == expected);
  }
}

BOOST_AUTO_TEST_CASE(a_near_miss_is_named) {
  const std::string zeros(40, '\0');
  const std::string graph = encode_graph(read(input("x")));
  const std::string wrapped = "\x12" + std::string(1, static_cast<char>(graph.size())) + graph;
  const std::vector<std::pair<std::string, std::string>> files = {
      {"empty", ""},
      {"empty", " \n# nothing\n"},
      {"Git LFS", "version https://git-lfs.github.com/spec/v1\noid sha256:4d\nsize 2\n"},
      {"web page", "\n<!DOCTYPE html><html></html>"},
      {"JSON", R"({"format": "graph-model"})"},
      {"HDF5", "\x89HDF\r\n\x1a\n" + zeros},
      {"zip", "PK\x03\x04" + zeros},
      {"gzip", "\x1f\x8b" + zeros},
      {"TensorFlow Lite", "\x1c" + zeros.substr(0, 3) + "TFL3" + zeros},
      {"ONNX", "\x08\x08\x12\x02pt\x3a\x02\x12" + zeros.substr(0, 1)},
      {"NumPy", encode_npy(Tensor(1))},
      {"MetaGraph", wrapped},
      {"MetaGraph", "meta_info_def { }"},
      {"SavedModel", "\x08\x01\x12" + std::string(1, static_cast<char>(wrapped.size())) + wrapped},
      {"holds no nodes", "model_checkpoint_path: 'model-100'"},
      {"line 2, column", input("x") + "node { name: 3 }"},
      {"cut short", graph.substr(0, 20)}};
  for (const auto& file : files) BOOST_TEST(fails_with(file.first, [&] { read(file.second); }));
}

BOOST_AUTO_TEST_CASE(deeply_nested_text_is_refused) {
  std::string nest;
  for (int i = 0; i < 100'000; ++i) nest += "a { ";
  BOOST_TEST(fails_with("too deep", [&] { read(nest); }));
}

BOOST_AUTO_TEST_CASE(an_invalid_graph_is_refused_by_the_name_of_its_node) {
  const std::string branches = attr("then_branch", "func { name: 'f' }") +
                               attr("else_branch", "func { name: 'f' }") +
                               attr("Tout", "list { type: DT_INT32 }");
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"same name", input("bad") + input("bad")},
      {"did you mean 'width'", node("bad", "Identity", {"widht"})},
      {"output 1 of 'width'", node("bad", "Identity", {"width:1"})},
      {"number of an output", node("bad", "Identity", {"width:x"})},
      {"number of an output", node("u", "Strange") + node("bad", "Identity", {"u:2000000000"})},
      {"must be int32", node("bad", "Identity", {"width"}, type_attr("T", "INT32"))},
      {"reference variable", node("bad", "RefIdentity", {"width"})},
      {"after a control input", node("bad", "Identity", {"^width", "width"})},
      {"takes 1", node("bad", "Identity", {"width", "width"})},
      {"cycle", node("bad", "Merge", {"width", "b"}) + node("b", "Identity", {"bad"})},
      {"must be float32", node("bad", "Merge", {"width", "next"}) + input("n", "INT32") +
                              node("next", "NextIteration", {"n"})},
      {"no function named 'f'", node("bad", "If", {"width", "width"}, branches)},
      {"returns (float32)",
       node("bad", "If", {"width", "width"}, branches) + library(function("f", "", "x"))},
      {"has 3 bytes", constant("bad", "FLOAT", "tensor_content: 'abc'")},
      {"incomplete shape", constant("bad", "FLOAT", "", {-1})},
      {"no op", node("bad", "")}};
  for (const auto& fault : faults) {
    const auto load = [&] { read(input("width") + fault.second); };
    BOOST_TEST(fails_with(fault.first, load));
    BOOST_TEST(error_from(load).node() == "bad");
  }
}

BOOST_AUTO_TEST_CASE(a_constant_is_read_from_content_or_from_a_list_of_any_length) {
  BOOST_TEST(same(value_read("INT32", "int_val: [1, 2]", {4}), Tensor::of({1, 2, 2, 2})));
  BOOST_TEST(same(value_read("INT32", "int_val: [1, 2, 3]", {2}), Tensor::of({1, 2})));
  BOOST_TEST(same(value_read("DOUBLE", "", {3}), Tensor::of({0.0, 0.0, 0.0})));
  BOOST_TEST(same(value_read("INT8", "int_val: -3", {2}), Tensor::of<std::int8_t>({-3, -3})));
  BOOST_TEST(
      same(value_read("STRING", "string_val: 'a'", {2}), Tensor::of<std::string>({"a", "a"})));
  BOOST_TEST(same(value_read("UINT16", R"(int_val: 7 tensor_content: '\001\002')", {1}),
                  Tensor::of<std::uint16_t>({513})));
  BOOST_TEST(
      same(value_read("BOOL", R"(tensor_content: '\000\007')", {2}), Tensor::of({false, true})));
}

BOOST_AUTO_TEST_CASE(constants_are_held_to_the_memory_limit_together) {
  const auto load = [](const std::string& text) {
    decode_graph(text, OpRegistry(), {.max_memory = 6000});
  };
  const std::string first = constant("a", "FLOAT", "float_val: 1", {1000});
  load(first);
  const std::string long_word = "string_val: '" + std::string(1000, 'w') + "'";
  for (const std::string& text : {first + constant("b", "FLOAT", "", {1000}),
                                  constant("b", "FLOAT", "", {1'000'000, 1'000'000}),
                                  constant("b", "STRING", long_word, {10})}) {
    const Error failure = error_from([&] { load(text); });
    BOOST_TEST((failure.kind() == Error::Kind::out_of_memory));
    BOOST_TEST(failure.node() == "b");
  }
}

BOOST_AUTO_TEST_CASE(the_habits_of_old_writers_are_understood) {
  BOOST_TEST(to_string(read(input("x")).value("x").shape()) == "[...]");
  BOOST_TEST(to_string(read(input("x") + versions()).value("x").shape()) == "[]");
  const Graph graph = read(input("x") + node("y", "Identity", {"x"}, type_attr("T", "FLOAT_REF")));
  BOOST_TEST(graph.value("y").dtype() == DType::float32);
}

BOOST_AUTO_TEST_CASE(an_unknown_op_gets_its_outputs_from_its_consumers_or_its_attrs) {
  const Graph graph =
      read(node("u", "Strange") + node("a", "Identity", {"u:2"}, type_attr("T", "INT64")) +
           node("b", "LoopCond", {"u"}) +
           node("batch", "IteratorGetNext", {},
                attr("output_types", "list { type: [DT_FLOAT, DT_INT32] }")));
  BOOST_TEST(graph.node("u").output_count() == 3);
  BOOST_TEST(graph.value("u").dtype() == DType::boolean);
  BOOST_TEST(graph.value("u:1").dtype() == DType::unknown);
  BOOST_TEST(graph.value("u:2").dtype() == DType::int64);
  BOOST_TEST(graph.value("batch:1").dtype() == DType::int32);
}

BOOST_AUTO_TEST_CASE(a_function_names_outputs_by_argument_and_may_reuse_an_arguments_name) {
  const std::string body = inner(node("pick", "Identity", {"x:output_true:0"})) +
                           inner(node("x", "Switch", {"x", "yes:output"})) +
                           inner(constant("yes", "BOOL", "bool_val: true")) +
                           inner(node("note", "NoOp", {"^x"})) +
                           "control_ret { key: 'done' value: 'note' }";
  BOOST_TEST(
      list_nodes(read(calling_f(function("f", body, "pick:output:0", "is_stateful: true")))) ==
      "a: float32[] = Placeholder()\n"
      "call: float32[] = StatefulPartitionedCall(a) {Tout = [float32], f = @f_1}\n"
      "\n"
      "function @f_1(x_arg: float32) {\n"
      "  yes: bool = Const() {value = bool[] true}\n"
      "  x: float32, float32 = Switch(x_arg, yes)\n"
      "  pick: float32 = Identity(x:1)\n"
      "  note = NoOp(^x)\n"
      "  return (pick, ^note)\n"
      "}\n");
}

BOOST_AUTO_TEST_CASE(a_function_may_call_itself) {
  const Graph graph = read(calling_f(function("f", inner(node("again", "f", {"x"})), "again:y:0")));
  BOOST_TEST(list_nodes(graph).find("again: float32 = PartitionedCall(x)") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_broken_function_is_an_error_only_if_it_is_called) {
  const std::string copy = inner(node("copy", "Identity", {"x"}));
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"write it as 'copy:output:0'", function("f", copy, "copy:0")},
      {"names no output", function("f", copy, "copy:output:1")},
      {"nothing has that name", function("f", copy, "z")},
      {"must be float32", function("f", inner(constant("c", "INT32", "")), "c:output:0")}};
  for (const auto& fault : faults) {
    BOOST_TEST(fails_with(fault.first, [&] { read(calling_f(fault.second)); }));
    BOOST_TEST(fails_with("in function 'f'", [&] { read(calling_f(fault.second)); }));
    BOOST_TEST(read(input("a") + library(fault.second)).nodes().size() == 1U);
  }
}

BOOST_AUTO_TEST_CASE(a_polymorphic_function_is_specialised_for_each_type) {
  const std::string same_again =
      "function { signature { name: 'same' attr { name: 'T' type: 'type' } "
      "input_arg { name: 'x' type_attr: 'T' } output_arg { name: 'y' type_attr: 'T' } }" +
      inner(node("copy", "Identity", {"x"}, attr("T", "placeholder: 'T'"))) +
      "ret { key: 'y' value: 'copy:output:0' } }";
  const Graph graph =
      read(input("f") + input("i", "INT32") + node("a", "same", {"f"}, type_attr("T", "FLOAT")) +
           node("b", "same", {"i"}, type_attr("T", "INT32")) +
           node("c", "same", {"a"}, type_attr("T", "FLOAT")) + library(same_again));
  const auto callee = [&](const char* name) {
    return graph.node(name).attr<FunctionName>("f").name;
  };
  BOOST_TEST(graph.value("b").dtype() == DType::int32);
  BOOST_TEST(graph.value("c").dtype() == DType::float32);
  BOOST_TEST(callee("a") == callee("c"));
  BOOST_TEST(callee("a") != callee("b"));
}

BOOST_AUTO_TEST_CASE(a_long_chain_written_backwards_needs_no_deep_stack) {
  constexpr int length = 50'000;
  std::string text;
  for (int i = length; i > 0; --i)
    text += node(std::to_string(i), "Identity", {std::to_string(i - 1)});
  const Graph graph = read(text + input("0", "FLOAT", {3}));
  BOOST_TEST(to_string(graph.value(std::to_string(length)).shape()) == "[3]");
}

BOOST_AUTO_TEST_CASE(a_damaged_graph_is_refused_or_loads_as_one_that_can_be_saved) {
  const OpRegistry ops = standard_ops();
  const std::string body = inner(node("u", "Strange", {"x"})) + inner(node("v", "f", {"u:out:1"}));
  const std::string whole =
      encode_graph(read(counting_loop() + input("a") + node("call", "f", {"a"}) +
                        library(function("f", body, "v:y:0"))));
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string bytes = whole;
    bytes[random() % bytes.size()] ^= static_cast<char>(1 << random() % 8);
    std::optional<Graph> graph;
    try {
      graph = decode_graph(bytes, ops, {.max_memory = 1 << 20});
    } catch (const Error&) {
      ++refused;
      continue;
    }
    BOOST_TEST(decode_graph(encode_graph(*graph), ops).nodes().size() == graph->nodes().size());
  }
  BOOST_TEST(refused > 1000);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing::text
