#include "running/random_feeds.h"

#include <charconv>
#include <cmath>
#include <random>

#include <fmt/core.h>

#include <sluice/error.h>
#include <sluice/summary.h>

#include "terminal/escaping.h"

namespace sluice::cli {
namespace {

/// The name is part of the seed, so that one input does not change when another is fed.
std::mt19937 bits_for(std::uint32_t seed, const std::string& name) {
  std::vector<std::uint32_t> words = {seed};
  for (const unsigned char letter : name) words.push_back(letter);
  std::seed_seq sequence(words.begin(), words.end());
  return std::mt19937(sequence);
}

// The standard distributions differ between libraries, so the bits are scaled here.

double real_between(double low, double high, std::mt19937& bits) {
  return low + (high - low) * static_cast<double>(bits() >> 9) * 0x1p-23;
}

double integer_between(double low, double high, std::mt19937& bits) {
  return low + std::floor((high - low + 1) * static_cast<double>(bits()) * 0x1p-32);
}

/// The last setting whose name stands for the value, if there is one.
template <class T>
std::optional<T> setting_for(const std::vector<std::pair<std::string, T>>& settings,
                             const Session& session, Value value) {
  std::optional<T> found;
  for (const auto& [name, setting] : settings) {
    if (session.input(name) == value) found = setting;
  }
  return found;
}

}  // namespace

RandomFeeds::Range RandomFeeds::read_range(const char* option, const std::string& word) {
  const auto number = [](const std::string& digits) {
    double value = NAN;
    const char* end = digits.data() + digits.size();
    return std::from_chars(digits.data(), end, value).ptr == end ? value : NAN;
  };
  const std::size_t dots = word.find("..");
  const Range range{number(word.substr(0, dots)),
                    number(dots == std::string::npos ? word : word.substr(dots + 2))};
  if (!std::isfinite(range.high - range.low) || range.high < range.low)
    reject_word(option, word, "a range such as 0..9");
  return range;
}

std::optional<RandomFeeds> RandomFeeds::asked_by(const Arguments& arguments) {
  RandomFeeds feeds;
  for (const auto& [name, sizes] : read_pairs(arguments, "--shape", "NAME=DIMS"))
    feeds.shapes_.emplace_back(name, read_sizes("--shape", sizes));
  for (const auto& [name, range] : read_pairs(arguments, "--range", "NAME=LOW..HIGH"))
    feeds.ranges_.emplace_back(name, read_range("--range", range));
  for (const std::string& word : arguments.all("--size")) {
    const auto [low, high] = feeds.size_.emplace(read_range("--size", word));
    if (low < 0 || high > INT32_MAX || low != std::floor(low) || high != std::floor(high))
      reject_word("--size", word, "a size, or a range such as 1..8");
  }
  if (arguments.has("--random-feeds")) {
    feeds.seed_ = read_integer("--random-feeds", arguments.one("--random-feeds"), 0, UINT32_MAX);
    return feeds;
  }
  for (const std::string option : {"--shape", "--range", "--size"}) {
    if (arguments.has(option))
      throw UsageError(option + " is for a random value, so it needs --random-feeds SEED");
  }
  return std::nullopt;
}

std::vector<Value> RandomFeeds::named_values(const Session& session) const {
  std::vector<Value> values;
  values.reserve(shapes_.size() + ranges_.size());
  for (const auto& [name, shape] : shapes_) values.push_back(session.input(name));
  for (const auto& [name, range] : ranges_) values.push_back(session.input(name));
  return values;
}

/// All the unknown axes of a trial get one size, since those of different inputs must often match.
Shape RandomFeeds::shape_for(const Session& session, Value value, std::uint32_t seed) const {
  const PartialShape declared = declared_type(value).shape;
  if (const std::optional<Shape> given = setting_for(shapes_, session, value)) return *given;
  if (!declared.is_complete() && !(declared.has_rank() && size_)) {
    throw Error(fmt::format("a random value needs every size of {}", to_string(declared)))
        .with_fix(fmt::format("give them: --shape {}{}", shell_quoted(value.name() + "=DIMS"),
                              declared.has_rank() ? ", or --size N" : ""));
  }
  Shape shape = declared.sizes();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] >= 0) continue;
    std::mt19937 bits = bits_for(seed, "");
    shape[axis] = static_cast<std::int64_t>(integer_between(size_->low, size_->high, bits));
  }
  return shape;
}

/// By default floats lie in [0, 1), and other types are 0 or 1, so that they are valid as
/// probabilities, indices and lengths.
Tensor RandomFeeds::draw(const Session& session, Value value, std::uint32_t trial,
                         MemoryQuota& memory) const {
  const DType dtype = value.dtype();
  if (!is_plain(dtype) || is_complex(dtype)) {
    throw Error(fmt::format("there are no random values of type {}", to_string(dtype)))
        .with_fix(fmt::format("feed it: --feed {}", shell_quoted(value.name() + "=VALUE")));
  }
  const Shape shape = shape_for(session, value, seed_ + trial);
  memory.take("a random value", dtype, shape);
  const auto [low, high] = setting_for(ranges_, session, value).value_or(Range());
  std::mt19937 bits = bits_for(seed_ + trial, value.name());
  const auto between = is_floating(dtype) ? real_between : integer_between;
  Tensor tensor = Tensor::zeros(DType::float64, shape);
  for (double& x : tensor.mutable_values<double>()) x = between(low, high, bits);
  return tensor.converted(dtype);
}

}  // namespace sluice::cli
