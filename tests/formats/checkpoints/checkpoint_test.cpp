#include <numeric>

#include <sluice/checkpoint.h>
#include <sluice/complex.h>

#include "checks.h"
#include "models.h"
#include "scratch.h"

namespace sluice::testing {
namespace {

bool hold_the_same(const Checkpoint& a, const Checkpoint& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const auto& x, const auto& y) {
    return x.first == y.first && identical(x.second, y.second);
  });
}

/// What the files are read as; nothing if they are refused.
Checkpoint decoded_or_nothing(const std::string& index, const std::string& shard) {
  try {
    return decode_checkpoint(index, {shard});
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(checkpoints, Scratch)

BOOST_AUTO_TEST_CASE(shards_and_parts_are_joined) {
  std::vector<int> counting(260);
  std::iota(counting.begin(), counting.end(), 0);
  const Checkpoint expected = {{"half", parse_tensor("1", DType::float16)},
                               {"parts", Tensor::of({2, 130}, counting)},
                               {"renamed", 8.0f},
                               {"words", Tensor::of<std::string>({"", "sluice"})}};
  for (const char* name : {"sharded", "sharded.index", "sharded.data-00001-of-00002"}) {
    BOOST_TEST(hold_the_same(load_checkpoint(saved(name)), expected), name);
  }
}

BOOST_AUTO_TEST_CASE(the_data_is_written_byte_for_byte_as_tensorflow_writes_it) {
  const auto files = encode_checkpoint(load_checkpoint(saved("tf1/variables/variables")), "v");
  BOOST_TEST(files.at(0).path == "v.index");
  BOOST_TEST(files.at(1).path == "v.data-00000-of-00001");
  BOOST_TEST(files[1].bytes == content_of(saved("tf1/variables/variables.data-00000-of-00001")));
}

BOOST_AUTO_TEST_CASE(every_kind_of_tensor_survives_saving) {
  Checkpoint checkpoint = {{"bool", Tensor::of({true, false})},
                           {"complex", Tensor::of<std::complex<float>>({{1, -2}})},
                           {"empty", Tensor::zeros(DType::float64, {3, 0})},
                           {"text", Tensor::of<std::string>({std::string(300, '\0'), "é"})}};
  for (std::int64_t i = 0; i < 300; ++i) checkpoint["layer/" + std::to_string(i)] = i;
  save_checkpoint(checkpoint, path("a.b"));
  BOOST_TEST(names() == "a.b.data-00000-of-00001 a.b.index ");
  BOOST_TEST(hold_the_same(load_checkpoint(path("a.b")), checkpoint));
  BOOST_TEST(fails_with("cannot hold", [&] { save_checkpoint({{"x", Tensor()}}, path("c")); }));
  BOOST_TEST(fails_with("no prefix", [&] { save_checkpoint(checkpoint, path()); }));
}

BOOST_AUTO_TEST_CASE(no_cut_or_changed_byte_is_misread) {
  const std::string index = content_of(saved("later.index"));
  const std::string shard = content_of(saved("later.data-00000-of-00001"));
  const Checkpoint original = decode_checkpoint(index, {shard});
  const auto changed = [](std::string bytes, std::size_t at) {
    bytes[at] ^= static_cast<char>(1 << at % 8);
    return bytes;
  };
  int misread = 0;
  for (std::size_t at = 0; at < index.size(); ++at) {
    const Checkpoint found = decoded_or_nothing(changed(index, at), shard);
    if (!found.empty() && !hold_the_same(found, original)) ++misread;  // The footer has padding.
    if (!decoded_or_nothing(index.substr(0, at), shard).empty()) ++misread;
  }
  for (std::size_t at = 0; at < shard.size(); ++at) {
    if (!decoded_or_nothing(index, changed(shard, at)).empty()) ++misread;
    if (!decoded_or_nothing(index, shard.substr(0, at)).empty()) ++misread;
  }
  BOOST_TEST(misread == 0);
}

BOOST_AUTO_TEST_CASE(each_fault_says_which_file_has_it) {
  save_checkpoint({{"w", Tensor::zeros(DType::float32, {1000})}}, path("c"));
  const auto fails = [&](const char* name, const char* words, std::size_t max_memory = 0) {
    return fails_with(words, [&] { load_checkpoint(path(name), {max_memory}); });
  };
  BOOST_TEST(fails("c", "memory limit", 1000));
  BOOST_TEST(fails("d", "c.index'?"));
  BOOST_TEST(fails("", "it is a folder"));
  write("c.data-00000-of-00001", std::string(4000, 'x'));
  BOOST_TEST(fails("c", "tensor 'w': in '.data-00000-of-00001': its checksum does not match"));
  write("c.data-00000-of-00001", "version https://git-lfs.github.com/spec/v1");
  BOOST_TEST(fails("c", "a Git LFS pointer"));
  std::filesystem::rename(path("c.data-00000-of-00001"), path("old.ckpt"));
  BOOST_TEST(fails("c", "c.data-00000-of-00001': there is no such file"));
  BOOST_TEST(fails("old.ckpt", "older format"));
  BOOST_TEST(fails_with("expected 1 shards", [&] { decode_checkpoint(read("c.index"), {}); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
