#include "feeds.h"

#include <algorithm>
#include <filesystem>
#include <random>

#include <fmt/core.h>

#include <sluice/error.h>
#include <sluice/formats.h>
#include <sluice/registry.h>
#include <sluice/summary.h>

#include "words.h"

namespace sluice::cli {
namespace {

Error blame(Value value, const Error& failure) {
  return failure.at_node(value.node().name(), value.node().op());
}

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
                 std::size_t max_memory) try {
  if (!is_plain(value.dtype())) {
    throw Error(fmt::format("there are no random values of type {}", to_string(value.dtype())))
        .with_fix(fmt::format("feed it: --feed {}", shell_quoted(value.name() + "=VALUE")));
  }
  if (!shape.is_complete()) {
    throw Error(fmt::format("a random value needs every size of {}", to_string(shape)))
        .with_fix(fmt::format("give them: --shape {}", shell_quoted(value.name() + "=DIMS")));
  }
  const std::size_t limit = max_memory != 0 ? max_memory : SIZE_MAX;
  if (static_cast<std::size_t>(shape.sizes().element_count()) > limit / size_of(value.dtype())) {
    throw Error(fmt::format("a random value of shape {} would pass the memory limit of {} bytes",
                            to_string(shape), limit),
                Error::Kind::out_of_memory)
        .with_fix("give it smaller sizes, or raise the limit (--max-memory)");
  }
  return {value, random_tensor(value, shape.sizes(), seed)};
} catch (const Error& failure) {
  throw blame(value, failure);
}

}  // namespace

FeedRequest::FeedRequest(const Arguments& arguments) {
  const auto pair_in = [](const char* option, const std::string& word, const char* form) {
    const Assignment assignment = read_assignment(option, word);
    if (!assignment.value)
      throw UsageError(fmt::format("{} takes {}, not '{}'", option, form, word));
    return std::pair(assignment.name, *assignment.value);
  };
  for (const std::string& word : arguments.all("--feed")) {
    given_.push_back(pair_in("--feed", word, "NAME=VALUE"));
  }
  for (const std::string& word : arguments.all("--shape")) {
    const auto [name, sizes] = pair_in("--shape", word, "NAME=DIMS");
    shapes_.emplace_back(name, read_sizes("--shape", sizes));
  }
  if (arguments.has("--random-feeds")) {
    seed_ = read_integer("--random-feeds", arguments.one("--random-feeds"), 0, UINT32_MAX);
  } else if (!shapes_.empty()) {
    throw UsageError("--shape sizes a random value, so it needs --random-feeds SEED");
  }
}

std::vector<Feed> FeedRequest::given_feeds(const Graph& graph) const {
  std::vector<Feed> feeds;
  for (const auto& [name, word] : given_) {
    const Value value = graph.value(name);
    try {
      feeds.push_back({value, read_value(word, value.dtype())});
    } catch (const Error& failure) {
      throw blame(value, failure);
    }
  }
  return feeds;
}

void FeedRequest::add_random_feeds(const Graph& graph, const std::vector<Value>& fetches,
                                   const Dependencies& targets, std::size_t max_memory,
                                   std::vector<Feed>& feeds) const {
  std::vector<Value> fed;
  fed.reserve(feeds.size());
  for (const Feed& feed : feeds) fed.push_back(graph.value(feed.name.text()));
  for (const auto& [name, shape] : shapes_) {
    const Value value = graph.value(name);
    if (std::find(fed.begin(), fed.end(), value) != fed.end()) continue;
    feeds.push_back(random_feed(fed.emplace_back(value), shape, seed_.value_or(0), max_memory));
  }
  for (const Value value : missing_feeds(graph, fed, fetches, targets)) {
    // To fill in for an unsupported op, unasked, would hide that it did not run.
    if (graph.ops().find(value.node().op()) == nullptr) continue;
    feeds.push_back(random_feed(value, value.shape(), seed_.value_or(0), max_memory));
  }
}

}  // namespace sluice::cli
