#include <sluice/formats.h>
#include <sluice/sluice.h>

#include "checks.h"

namespace sluice::testing {
namespace {

/// The features `age`, `fare` and `tags` of some examples, as a model would parse them.
std::string features_in(std::string_view text) {
  const Graph graph = decode_graph(R"(
    examples: string = Placeholder()
    none: string[0] = Const() {value = string[0] []}
    keys: string[3] = Const() {value = ["age", "fare", "tags"]}
    parsed = ParseExampleV2(examples, none, none, none, keys) {num_sparse = 0, sparse_types = [], dense_shapes = [], ragged_value_types = [int64, float32, string], ragged_split_types = [int32, int32, int32]}
  )",
                                   standard_ops());
  std::string found;
  for (const Tensor& values : Executor(graph).run({{"examples", parse_examples(text)}},
                                                  {"parsed:0", "parsed:1", "parsed:2"}))
    found += to_string(values);
  return found;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(examples_as_text)

BOOST_AUTO_TEST_CASE(every_spelling_gives_the_same_features) {
  const auto check = [](const std::string& text) {
    BOOST_TEST(features_in(text) == R"([41][7.5, 2]["a", "é"])");
  };
  const std::string first = R"({"age": [41], "fare": 7.5})";
  const std::string second = R"({"fare": 2e0, "tags": ["a", "\u00e9"], "age": null})";
  check(R"({"age": 41, "fare": [7.5, 2], "tags": ["a", "é"]})");
  check("\xef\xbb\xbf[" + first + ",\r\n" + second + "]\r\n");
  check(first + "\n\n" + second + "\n");
  std::string utf16 = "\xff\xfe";
  const std::string lines = first + "\r\n" + second;
  for (const char letter : lines) utf16 += {letter, '\0'};
  check(utf16);
  check(R"({"features": {"feature": {
    "age": {"int64List": {"value": ["41"]}},
    "fare": {"floatList": {"value": [7.5, 2]}},
    "tags": {"bytesList": {"value": ["YQ==", "w6k="]}}}}})");
  check(R"(features {
    feature { key: "age" value { int64_list { value: 41 } } }
    feature { key: "fare" value { float_list { value: [7.5, 2] } } }
    feature { key: "tags" value { bytes_list { value: ["a", "é"] } } } })");
}

BOOST_AUTO_TEST_CASE(a_fault_is_named_with_its_place) {
  const auto refused = [](const char* text, const char* words) {
    return fails_with(words, [&] { features_in(text); });
  };
  BOOST_TEST(refused(R"({"age": [1, "a"]})", "the feature 'age'"));
  BOOST_TEST(refused("{\"age\": 1}\n{age: 2}", "line 2"));
  BOOST_TEST(refused("features { feature { kay: 1 } }", "line 1, column"));
  BOOST_TEST(refused(" \n", "no example"));
  BOOST_TEST(refused(R"({"fare": 7})", "the feature 'fare' of example 0"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
