#include "running/feeds.h"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include <sluice/error.h>
#include <sluice/formats.h>
#include <sluice/registry.h>
#include <sluice/summary.h>

#include "running/memory_quota.h"

namespace sluice::cli {
namespace {

/// The array of that name, or else the only one.
Tensor array_in(const std::string& file, const std::string& name) {
  const Arrays arrays = load_npz(file);
  if (arrays.contains(name)) return arrays.at(name);
  if (arrays.size() == 1) return arrays.begin()->second;
  std::string names;
  for (const auto& [key, array] : arrays)
    names += fmt::format("{}'{}'", names.empty() ? "" : ", ", key);
  throw Error(fmt::format("'{}' has no array '{}', but only {}", file, name, names))
      .with_fix("save the array under that name");
}

/// A word that is just FILE.npz gives a name without a value.
Assignment read_file_or_assignment(const std::string& option, const std::string& word,
                                   const char* form) {
  Assignment assignment = read_assignment(option, word);
  if (!assignment.value && !is_npz(word)) reject_word(option, word, form);
  return assignment;
}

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

/// Every example has a brace, so a word without one names a file.
Feed example_feed(Value value, const std::string& word) try {
  const Tensor batch =
      word.find('{') != std::string::npos ? parse_examples(word) : load_examples(word);
  return {value, value.shape().rank() == 0 && batch.size() == 1 ? batch.reshaped({}) : batch};
} catch (const Error& failure) {
  throw blame(value, failure);
}

}  // namespace

Error blame(Value value, const Error& failure) {
  return failure.at_node(value.node().name(), value.node().op());
}

Feed read_feed(Value value, const std::string& name, const std::string& word) try {
  return {value, is_npz(word) ? array_in(word, name) : read_value(word, value.dtype())};
} catch (const Error& failure) {
  throw blame(value, failure);
}

Arrays read_arrays(const Arguments& arguments, const std::string& option) {
  Arrays all;
  for (const std::string& word : arguments.all(option)) {
    const auto [name, file] = read_file_or_assignment(option, word, "FILE.npz or NAME=FILE");
    Arrays arrays = file ? Arrays{{name, is_npz(*file) ? array_in(*file, name) : load_npy(*file)}}
                         : load_npz(name);
    all.merge(arrays);
    if (!arrays.empty()) throw UsageError(option + " gives '" + arrays.begin()->first + "' twice");
  }
  return all;
}

FeedRequest::FeedRequest(const Arguments& arguments)
    : examples_(read_pairs(arguments, "--example", "NAME=TEXT")),
      random_(RandomFeeds::asked_by(arguments)) {
  for (const std::string& word : arguments.all("--feed"))
    given_.push_back(read_file_or_assignment("--feed", word, "NAME=VALUE"));
}

std::vector<Feed> FeedRequest::given_feeds(const Session& session) const {
  std::vector<Feed> feeds;
  for (const auto& [name, word] : given_) {
    if (word) {
      feeds.push_back(read_feed(session.input(name), name, *word));
      continue;
    }
    for (const auto& [key, array] : load_npz(name)) feeds.push_back({session.input(key), array});
  }
  for (const auto& [name, word] : examples_)
    feeds.push_back(example_feed(session.input(name), word));
  return feeds;
}

void FeedRequest::add_random_feeds(const Session& session, const std::vector<Fetch>& fetches,
                                   const Dependencies& targets, std::size_t max_memory,
                                   std::uint32_t trial, std::vector<Feed>& feeds) const {
  if (!random_) return;
  const Graph& graph = session.graph();
  MemoryQuota memory(max_memory);
  std::vector<Value> fed;
  fed.reserve(feeds.size());
  for (const Feed& feed : feeds) fed.push_back(graph.value(feed.name.text()));
  const auto add = [&](Value value) {
    try {
      feeds.push_back({fed.emplace_back(value), random_->draw(session, value, trial, memory)});
    } catch (const Error& failure) {
      throw blame(value, failure);
    }
  };
  for (const Value value : random_->named_values(session)) {
    if (std::ranges::find(fed, value) == fed.end()) add(value);
  }
  std::vector<Value> fetched(fetches.size());
  std::ranges::transform(fetches, fetched.begin(), &Fetch::value);
  for (const Value value : missing_feeds(graph, fed, fetched, targets)) {
    // A random value in place of an unsupported op would hide the fact that the op did not run.
    if (graph.ops().find(value.node().op()) != nullptr) add(value);
  }
}

}  // namespace sluice::cli
