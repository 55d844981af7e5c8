#include "feeds.h"

#include <algorithm>
#include <filesystem>
#include <random>

#include <fmt/core.h>

#include <sluice/error.h>
#include <sluice/formats.h>
#include <sluice/registry.h>
#include <sluice/summary.h>

#include "allowance.h"
#include "words.h"

namespace sluice::cli {
namespace {

/// A word is a literal if it reads as one, and otherwise a file if there is one or it looks like
/// one.
Tensor read_value(const std::string& word, DType dtype) {
  const bool is_npy = word.ends_with(".npy") || word.ends_with(".NPY");
  if (is_npy) return load_npy(word);
  if (dtype == DType::string && word.find_first_of("[\"'") != 0) {
    return Tensor::of<std::string>({}, {word});
  }
  try {
    return parse_tensor(word, dtype);
  } catch (const Error&) {
    std::error_code unreadable;
    const bool is_path = word.find('/') != std::string::npos && word.find_first_of("[\"'") != 0;
    if (!is_path && !std::filesystem::exists(word, unreadable)) throw;
  }
  return load_npy(word);
}

/// Floats lie in [0, 1), and the rest are 0 or 1: what most probabilities, indices and lengths may
/// be.
Tensor random_tensor(Value value, const Shape& shape, std::uint32_t seed) {
  // The name is part of the seed, so that one input does not change when another is fed.
  const std::string name = value.name();
  std::vector<std::uint32_t> words = {seed};
  for (const unsigned char letter : name) words.push_back(letter);
  std::seed_seq sequence(words.begin(), words.end());
  std::mt19937 bits(sequence);

  // The standard distributions differ between libraries, so the bits are scaled here.
  Tensor tensor = Tensor::zeros(is_floating(value.dtype()) ? DType::float32 : DType::uint8, shape);
  if (is_floating(value.dtype())) {
    for (float& x : tensor.mutable_values<float>()) x = static_cast<float>(bits() >> 9) * 0x1p-23F;
  } else {
    for (std::uint8_t& x : tensor.mutable_values<std::uint8_t>()) x = bits() >> 31;
  }
  return tensor.converted(value.dtype());
}

Feed random_feed(Value value, const PartialShape& shape, std::uint32_t seed,
                 MemoryAllowance& memory) try {
  if (!is_plain(value.dtype()) || value.dtype() == DType::complex64) {
    throw Error(fmt::format("there are no random values of type {}", to_string(value.dtype())))
        .with_fix(fmt::format("feed it: --feed {}", shell_quoted(value.name() + "=VALUE")));
  }
  if (!shape.is_complete()) {
    throw Error(fmt::format("a random value needs every size of {}", to_string(shape)))
        .with_fix(fmt::format("give them: --shape {}", shell_quoted(value.name() + "=DIMS")));
  }
  memory.spend("a random value", value.dtype(), shape.sizes());
  return {value, random_tensor(value, shape.sizes(), seed)};
} catch (const Error& failure) {
  throw blame(value, failure);
}

}  // namespace

Error blame(Value value, const Error& failure) {
  return failure.at_node(value.node().name(), value.node().op());
}

std::vector<GivenValue> read_given_values(const Arguments& arguments, const std::string& option) {
  std::vector<GivenValue> given;
  for (const std::string& word : arguments.all(option)) {
    given.push_back(read_pair(option, word, "NAME=VALUE"));
  }
  return given;
}

FeedRequest::FeedRequest(const Arguments& arguments)
    : given_(read_given_values(arguments, "--feed")) {
  for (const std::string& word : arguments.all("--shape")) {
    const auto [name, sizes] = read_pair("--shape", word, "NAME=DIMS");
    shapes_.emplace_back(name, read_sizes("--shape", sizes));
  }
  if (arguments.has("--random-feeds")) {
    seed_ = read_integer("--random-feeds", arguments.one("--random-feeds"), 0, UINT32_MAX);
  } else if (!shapes_.empty()) {
    throw UsageError("--shape sizes a random value, so it needs --random-feeds SEED");
  }
}

std::vector<Feed> feeds_of(const std::vector<GivenValue>& given, const Source& source) {
  std::vector<Feed> feeds;
  for (const auto& [name, word] : given) {
    const Value value = source.input(name);
    try {
      feeds.push_back({value, read_value(word, value.dtype())});
    } catch (const Error& failure) {
      throw blame(value, failure);
    }
  }
  return feeds;
}

void FeedRequest::add_random_feeds(const Source& source, const std::vector<Value>& fetches,
                                   const Dependencies& targets, std::size_t max_memory,
                                   std::vector<Feed>& feeds) const {
  const Graph& graph = source.graph();
  MemoryAllowance memory(max_memory);
  std::vector<Value> fed;
  fed.reserve(feeds.size());
  for (const Feed& feed : feeds) fed.push_back(graph.value(feed.name.text()));
  for (const auto& [name, shape] : shapes_) {
    const Value value = source.input(name);
    if (std::find(fed.begin(), fed.end(), value) != fed.end()) continue;
    feeds.push_back(random_feed(fed.emplace_back(value), shape, seed_.value_or(0), memory));
  }
  for (const Value value : missing_feeds(graph, fed, fetches, targets)) {
    // To fill in for an unsupported op, unasked, would hide that it did not run.
    if (graph.ops().find(value.node().op()) == nullptr) continue;
    feeds.push_back(random_feed(value, value.shape(), seed_.value_or(0), memory));
  }
}

}  // namespace sluice::cli
