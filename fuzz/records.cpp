/// Any bytes are a result or an Error for the ops that parse a string, and for parse_examples().

#include <sluice/formats.h>
#include <sluice/sluice.h>

#include "fuzzer.h"

namespace sluice::fuzz {
namespace {

constexpr std::string_view parsers = R"(
text: string[] = Placeholder()
none: string[0] = Const() {value = string[0] []}
bytes: string[1] = Const() {value = ["s"]}
floats: string[1] = Const() {value = ["f"]}
integers: string[1] = Const() {value = ["i"]}
zero: float32[] = Const() {value = 0}
pair: float32[2] = Const() {value = [0, 0]}
optional: bool[1] = Const() {value = [true]}
example = ParseExampleV2(text, none, bytes, floats, integers, zero) {num_sparse = 1, sparse_types = [string], dense_shapes = [shape[?]], ragged_value_types = [int64], ragged_split_types = [int32]}
sequence = ParseSequenceExampleV2(text, none, none, floats, none, bytes, floats, integers, optional, pair) {context_dense_shapes = [shape[2]], Nfeature_list_sparse = 1, feature_list_sparse_types = [string], Nfeature_list_dense = 1, feature_list_dense_types = [float32], feature_list_dense_shapes = [shape[2]], feature_list_ragged_value_types = [int64], feature_list_ragged_split_types = [int64]}
sound = DecodeWav(text)
fields = DecodeCSV(text, zero, none, zero)
bytes64 = DecodeBase64(text)
number = StringToNumber(text)
utf8 = UnicodeDecodeWithOffsets(text) {input_encoding = "UTF-8"}
utf16 = UnicodeTranscode(text) {input_encoding = "UTF-16-BE", output_encoding = "UTF-8"}
lower = StringLower(text) {encoding = "utf-8"}
)";

std::vector<PreparedRun> prepare_parsers() {
  const Graph graph = decode_graph(parsers, standard_ops());
  const Executor executor(graph, {.threads = 1, .max_memory = 1 << 22});
  std::vector<PreparedRun> runs;
  for (const Node* node : graph.nodes()) {
    if (!node->inputs().empty()) runs.push_back(executor.prepare({"text"}, {node->output(0)}));
  }
  return runs;
}

void parse_with_ops(const std::string& record) {
  static const std::vector<PreparedRun> runs = prepare_parsers();
  for (const PreparedRun& run : runs)
    succeeds([&] { run({Tensor::of<std::string>({}, {record})}); });
}

}  // namespace

void try_input(std::string_view bytes) {
  require(succeeds([&] { parse_with_ops(std::string(bytes)); }), "the parsers can be planned");
  const Tensor examples = parse_examples(bytes);
  for (const std::string& example : examples.values<std::string>()) parse_with_ops(example);
}

}  // namespace sluice::fuzz
