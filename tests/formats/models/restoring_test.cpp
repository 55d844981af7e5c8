/// What a model's variables start from, and what is saved of them.

#include <bit>

#include <boost/crc.hpp>

#include <sluice/executor.h>
#include <sluice/model.h>
#include <sluice/registry.h>

#include "checks.h"
#include "graph_text.h"
#include "models.h"
#include "scratch.h"

namespace sluice::testing {
namespace {

std::string listing_as_text(const std::string& listing) {
  return encode_graph(decode_graph(listing, standard_ops()), Encoding::text);
}

/// A MetaGraph whose main op sets `scale` and opens a queue, from which it sets `size`.
std::string model_with_queue() {
  return "graph_def { " + listing_as_text(R"(
scale = VariableV2() {dtype = float32, shape = shape[]}
size = VariableV2() {dtype = float32, shape = shape[]}
ten: float32 = Const() {value = 10}
set_scale = Assign(scale, ten)
queue: resource = FIFOQueueV2()
found: float32 = QueueDequeueV2(queue, ^set_scale)
set_size = Assign(size, found)
inner = NoOp(^set_scale, ^set_size)
main = NoOp(^inner)
)") + "} collection_def { key: 'saved_model_main_op' value { node_list { value: 'main' } } }";
}

std::string little_endian(std::uint32_t word) { return {reinterpret_cast<char*>(&word), 4}; }

/// A block of an index, followed by how it is compressed and by its checksum.
std::string sealed_block(std::string block, char compression) {
  block += compression;
  boost::crc_optimal<32, 0x1edc6f41, ~0U, ~0U, true, true> crc;
  crc.process_bytes(block.data(), block.size());
  return block + little_endian(std::rotr<std::uint32_t>(crc.checksum(), 15) + 0xa282ead8);
}

/// An index of under 128 bytes, with its rows in a Snappy block that is one literal. That block
/// starts with its uncompressed size, which is `claimed_size` if that is given.
std::string with_snappy_block(const std::string& index, const std::string& claimed_size = "") {
  const auto byte = [](std::size_t number) { return static_cast<char>(number); };
  const std::string no_rows = little_endian(0) + little_endian(1);
  const std::string footer = index.substr(index.size() - 48);
  const std::string rows = index.substr(0, footer[0] - 5);  // The second block is next.
  const std::string packed =
      (claimed_size.empty() ? std::string{byte(rows.size())} : claimed_size) +
      byte((rows.size() - 1) * 4) + rows;
  const std::string list = std::string{0, 1, 2, 'z', 0, byte(packed.size())} + no_rows;
  std::string file = sealed_block(packed, 1);
  std::string places = {byte(file.size()), byte(no_rows.size())};
  file += sealed_block(no_rows, 0);
  places += {byte(file.size()), byte(list.size())};
  places.resize(40);
  return file + sealed_block(list, 0) + places + footer.substr(40);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(restoring, Scratch)

BOOST_AUTO_TEST_CASE(an_initialiser_that_also_needs_a_missing_op_still_sets_its_variables) {
  const Model model = decode_model(model_with_queue(), standard_ops());
  BOOST_REQUIRE(model.initialiser() != nullptr);
  const Executor executor(model.graph());
  executor.run({}, {}, {*model.initialiser()});
  BOOST_TEST(same(executor.state().get("scale"), 10.0f));
}

BOOST_AUTO_TEST_CASE(a_value_that_the_initialiser_would_replace_is_not_used_but_is_saved_again) {
  Model model = decode_model(model_with_queue(), standard_ops());
  const std::string said = warnings_from([&] { model.restore({{"scale", 1.0f}, {"size", 2.0f}}); });
  BOOST_TEST(said.find("have no value: 'size'\n") != std::string::npos);
  BOOST_TEST(model.variables().names() == std::vector<std::string>{"scale"});
  BOOST_TEST(same(model.checkpoint(model.variables()).at("size"), 2.0f));
}

BOOST_AUTO_TEST_CASE(a_name_does_not_take_the_key_from_which_another_variable_is_restored) {
  Model model = decode_model(R"(
Variable = VariableV2() {dtype = string, shape = shape[]}
scale = VariableV2() {dtype = float32, shape = shape[]}
file: string = Placeholder()
keys = Const() {value = ["Variable"]}
boxes = Const() {value = [""]}
saved: float32 = RestoreV2(file, keys, boxes)
restore = Assign(scale, saved)
)",
                             standard_ops());
  model.restore({{"Variable", 3.0f}});
  State state = model.variables();
  BOOST_TEST(state.names() == std::vector<std::string>{"scale"});
  state.set("Variable", Tensor::of<std::string>({}, {"words.txt"}));
  BOOST_TEST(same(model.checkpoint(state).at("Variable"), 3.0f));
}

BOOST_AUTO_TEST_CASE(a_saved_model_without_a_saver_is_restored_by_name) {
  write("saved_model.pbtxt",
        "meta_graphs { graph_def { " +
            listing_as_text("w = VariableV2() {dtype = float32, shape = shape[]}") + "} }");
  BOOST_TEST(load_model(path(), standard_ops()).variables().names().empty());
  std::filesystem::create_directory(path("variables"));
  save_checkpoint({{"w", 3.0f}}, path("variables/variables"));
  BOOST_TEST(same(load_model(path(), standard_ops()).variables().get("w"), 3.0f));
}

BOOST_AUTO_TEST_CASE(halves_in_parts_and_variants_are_saved_again_byte_for_byte) {
  write("graph", "single = VariableV2() {dtype = float32, shape = shape[]}");
  const auto saved_again = [&](const std::filesystem::path& prefix) {
    const Model model = load_model(path("graph"), standard_ops(), {.checkpoint = prefix});
    const Checkpoint checkpoint = model.checkpoint(model.variables());
    BOOST_TEST(checkpoint.size() == 3U);
    save_checkpoint(checkpoint, path("again"));
    return read("again.data-00000-of-00001");
  };
  const std::string original = content_of(saved("other_types.data-00000-of-00001"));
  BOOST_TEST(saved_again(saved("other_types")) == original);
  BOOST_TEST(saved_again(path("again")) == original);

  const std::string said =
      warnings_from([&] { BOOST_TEST(load_checkpoint(path("again")).size() == 2U); });
  BOOST_TEST(said.find("left out") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_variable_of_float16_is_restored_and_saved) {
  const Model model = load_model(saved("sharded.meta"), standard_ops(), {saved("sharded")});
  BOOST_TEST(same(model.variables().get("half"), parse_tensor("1", DType::float16)));
  BOOST_TEST(model.checkpoint(model.variables()).contains("half"));
}

BOOST_AUTO_TEST_CASE(an_index_may_be_compressed_with_snappy_but_not_expand_without_bound) {
  const std::vector<FileToWrite> files = encode_checkpoint({{"w", 3.0f}}, "c");
  const auto decoded = [&](const std::string& claimed_size) {
    return decode_checkpoint(with_snappy_block(files[0].bytes, claimed_size), {files[1].bytes});
  };
  BOOST_TEST(same(decoded("").at("w"), 3.0f));
  BOOST_TEST(fails_with("cannot be uncompressed", [&] { decoded("\x7f"); }));
  BOOST_TEST(fails_with("beyond reason", [&] { decoded("\xff\xff\xff\xff\x07"); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
