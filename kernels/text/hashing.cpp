#include "kernels/text/hashing.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include <farmhash.h>

#include "kernels/support/arguments.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

constexpr std::uint64_t murmur_multiplier = 0xc6a4a7935bd1e995;

std::uint64_t murmur_fold(std::uint64_t word) { return word ^ word >> 47; }

std::uint64_t murmur_absorb(std::uint64_t hash, std::uint64_t word) {
  return (hash ^ murmur_fold(word * murmur_multiplier) * murmur_multiplier) * murmur_multiplier;
}

std::uint64_t murmur_finish(std::uint64_t hash) {
  return murmur_fold(murmur_fold(hash) * murmur_multiplier);
}

/// Removes up to 8 bytes from the front of a text.
std::uint64_t take_hash_word(std::string_view& text) {
  std::uint64_t word = 0;
  text.remove_prefix(text.copy(reinterpret_cast<char*>(&word), sizeof word));
  return word;
}

/// MurmurHash64A, with the seed of StringToHashBucket.
std::uint64_t murmur_hash(std::string_view text) {
  std::uint64_t hash = 0xdecafcaffe ^ text.size() * murmur_multiplier;
  while (text.size() >= 8) hash = murmur_absorb(hash, take_hash_word(text));
  return murmur_finish(text.empty() ? hash : (hash ^ take_hash_word(text)) * murmur_multiplier);
}

struct SipState {
  static void mix(std::uint64_t& sum, std::uint64_t& turned, int bits) {
    sum += turned;
    turned = std::rotl(turned, bits) ^ sum;
  }

  void rounds(int count) {
    for (; count > 0; --count) {
      mix(a, b, 13);
      mix(c, d, 16);
      a = std::rotl(a, 32);
      mix(c, b, 17);
      mix(a, d, 21);
      c = std::rotl(c, 32);
    }
  }

  void absorb(std::uint64_t word) {
    d ^= word;
    rounds(2);
    a ^= word;
  }

  std::uint64_t a, b, c, d;
};

template <class F>
Kernel bucket_kernel(const Node& node, F hash) {
  const std::uint64_t buckets = read_bounded(node, "num_buckets", 1, INT64_MAX);
  return [=](KernelCall& call) {
    return map_elements<std::string>(call, call.input(0), [&](std::string_view text) {
      return static_cast<std::int64_t>(hash(text) % buckets);
    });
  };
}

Kernel keyed_bucket_kernel(const Node& node) {
  const auto& words = node.attr<std::vector<std::int64_t>>("key");
  if (words.size() != 2) throw error("the key must be two integers, but is [{}]", joined(words));
  const SipKey key = {static_cast<std::uint64_t>(words[0]), static_cast<std::uint64_t>(words[1])};
  return bucket_kernel(node, [key](std::string_view text) { return sip_hash(key, text); });
}

/// Eight bytes for each row. A row of several strings has the fingerprint of their fingerprints.
Tensor fingerprint_rows(KernelCall& call) {
  if (read_text(call.input(1), "the method") != "farmhash64")
    throw Error("the method must be farmhash64");
  Tensor data = call.input(0);
  expect_rank_at_least(data, 1, "the data");
  const bool is_text = data.dtype() == DType::string;
  if (is_text) data = map_elements<std::string>(call, data, fingerprint_of_text);
  if (!is_plain(data.dtype())) reject_dtype(data.dtype());
  const std::size_t bytes = count_in(data.shape(), 1) * size_of(data.dtype());
  Tensor result = call.allocate(DType::uint8, {data.shape()[0], 8});
  for (std::int64_t row = 0; row < data.shape()[0]; ++row) {
    std::string_view own(static_cast<const char*>(data.data()) + row * bytes, bytes);
    const std::uint64_t word =
        is_text && bytes == 8 ? take_hash_word(own) : fingerprint_of_text(own);
    std::memcpy(&result.mutable_values<std::uint8_t>()[8 * row], &word, sizeof word);
  }
  return result;
}

}  // namespace

std::uint64_t fingerprint_of_text(std::string_view text) {
  return util::Fingerprint64(text.data(), text.size());
}

std::uint64_t chain_fingerprints(std::uint64_t first, std::uint64_t second) {
  return murmur_finish(murmur_absorb(first ^ murmur_multiplier, second));
}

std::uint64_t sip_hash(const SipKey& key, std::string_view text) {
  SipState state = {key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
                    key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573};
  const std::uint64_t length = text.size();
  while (text.size() >= 8) state.absorb(take_hash_word(text));
  state.absorb(take_hash_word(text) | length << 56);
  state.c ^= 0xff;
  state.rounds(4);
  return state.a ^ state.b ^ state.c ^ state.d;
}

void add_hashing_ops(OpRegistry& ops) {
  const auto add = [&](const char* name, const char* input, KernelMaker kernel) {
    ops.add({.name = name,
             .inputs = {input},
             .outputs = {"output: int64"},
             .shape = same_shape_as<0>,
             .kernel = std::move(kernel)});
  };
  add("StringToHashBucket", "string_tensor: string",
      [](const Node& node) { return bucket_kernel(node, murmur_hash); });
  add("StringToHashBucketFast", "input: string",
      [](const Node& node) { return bucket_kernel(node, fingerprint_of_text); });
  add("StringToHashBucketStrong", "input: string", keyed_bucket_kernel);
  ops.add({.name = "Fingerprint",
           .inputs = {"data: T", "method: string"},
           .outputs = {"fingerprint: uint8"},
           .shape = fixed_shape<unknown_size, 8>,
           .kernel = fingerprint_rows});
}

}  // namespace sluice
