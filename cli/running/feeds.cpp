#include "running/feeds.h"

#include <algorithm>
#include <filesystem>
#include <random>

#include <fmt/core.h>

#include <sluice/error.h>
#include <sluice/formats.h>
#include <sluice/registry.h>
#include <sluice/summary.h>

#include "running/memory_quota.h"
#include "terminal/escaping.h"

namespace sluice::cli {
namespace {

/// Reads a literal or a .npy file. A word that is not a valid literal is taken for a file if it
/// has a slash, or if such a file exists.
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

/// Floats lie in [0, 1), and other types are 0 or 1, so that they are valid as probabilities,
/// indices and lengths.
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

/// Every example has a brace, so a word without one names a file.
Feed example_feed(Value value, const std::string& word) try {
  const Tensor batch =
      word.find('{') != std::string::npos ? parse_examples(word) : load_examples(word);
  return {value, value.shape().rank() == 0 && batch.size() == 1 ? batch.reshaped({}) : batch};
} catch (const Error& failure) {
  throw blame(value, failure);
}

Feed random_feed(Value value, const PartialShape& shape, std::uint32_t seed,
                 MemoryQuota& memory) try {
  if (!is_plain(value.dtype()) || is_complex(value.dtype())) {
    throw Error(fmt::format("there are no random values of type {}", to_string(value.dtype())))
        .with_fix(fmt::format("feed it: --feed {}", shell_quoted(value.name() + "=VALUE")));
  }
  if (!shape.is_complete()) {
    throw Error(fmt::format("a random value needs every size of {}", to_string(shape)))
        .with_fix(fmt::format("give them: --shape {}", shell_quoted(value.name() + "=DIMS")));
  }
  memory.take("a random value", value.dtype(), shape.sizes());
  return {value, random_tensor(value, shape.sizes(), seed)};
} catch (const Error& failure) {
  throw blame(value, failure);
}

}  // namespace

Error blame(Value value, const Error& failure) {
  return failure.at_node(value.node().name(), value.node().op());
}

Feed read_feed(Value value, const std::string& word) try {
  return {value, read_value(word, value.dtype())};
} catch (const Error& failure) {
  throw blame(value, failure);
}

FeedRequest::FeedRequest(const Arguments& arguments)
    : given_(read_pairs(arguments, "--feed", "NAME=VALUE")),
      examples_(read_pairs(arguments, "--example", "NAME=TEXT")) {
  for (const auto& [name, sizes] : read_pairs(arguments, "--shape", "NAME=DIMS")) {
    shapes_.emplace_back(name, read_sizes("--shape", sizes));
  }
  if (arguments.has("--random-feeds")) {
    seed_ = read_integer("--random-feeds", arguments.one("--random-feeds"), 0, UINT32_MAX);
  } else if (!shapes_.empty()) {
    throw UsageError("--shape sizes a random value, so it needs --random-feeds SEED");
  }
}

std::vector<Feed> FeedRequest::given_feeds(const Session& session) const {
  std::vector<Feed> feeds;
  for (const auto& [name, word] : given_) feeds.push_back(read_feed(session.input(name), word));
  for (const auto& [name, word] : examples_)
    feeds.push_back(example_feed(session.input(name), word));
  return feeds;
}

void FeedRequest::add_random_feeds(const Session& session, const std::vector<Fetch>& fetches,
                                   const Dependencies& targets, std::size_t max_memory,
                                   std::vector<Feed>& feeds) const {
  if (!seed_) return;
  const Graph& graph = session.graph();
  MemoryQuota memory(max_memory);
  std::vector<Value> fed;
  fed.reserve(feeds.size());
  for (const Feed& feed : feeds) fed.push_back(graph.value(feed.name.text()));
  for (const auto& [name, shape] : shapes_) {
    const Value value = session.input(name);
    if (std::ranges::find(fed, value) != fed.end()) continue;
    feeds.push_back(random_feed(fed.emplace_back(value), shape, *seed_, memory));
  }
  std::vector<Value> fetched(fetches.size());
  std::ranges::transform(fetches, fetched.begin(), &Fetch::value);
  for (const Value value : missing_feeds(graph, fed, fetched, targets)) {
    // A random value in place of an unsupported op would hide the fact that the op did not run.
    if (graph.ops().find(value.node().op()) == nullptr) continue;
    feeds.push_back(random_feed(value, value.shape(), *seed_, memory));
  }
}

}  // namespace sluice::cli
