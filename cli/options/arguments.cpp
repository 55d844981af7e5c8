#include "options/arguments.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <filesystem>

#include <fmt/core.h>

namespace sluice::cli {
namespace {

/// Reads a number from the front of `text`, and tells whether there was one.
template <class T>
bool take_number(std::string_view& text, T& number) {
  const auto [last, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(last - text.data());
  return problem == std::errc();
}

}  // namespace

void reject_word(std::string_view option, std::string_view word, std::string_view wanted) {
  throw UsageError(fmt::format("{} takes {}, not '{}'", option, wanted, word));
}

std::int64_t read_integer(std::string_view option, std::string_view word, std::int64_t least,
                          std::int64_t most) {
  std::int64_t number = 0;
  std::string_view rest = word;
  if (!take_number(rest, number) || !rest.empty() || number < least || number > most) {
    reject_word(option, word, fmt::format("a whole number from {} to {}", least, most));
  }
  return number;
}

double read_seconds(std::string_view option, std::string_view word) {
  constexpr double longest = 1e9;  // Thirty years, which a clock's nanoseconds can still count.
  double seconds = 0;
  std::string_view rest = word;
  if (!take_number(rest, seconds) || !(rest.empty() || rest == "s") || !(seconds > 0)) {
    reject_word(option, word, "a positive number of seconds");
  }
  return std::min(seconds, longest);
}

double read_tolerance(std::string_view option, std::string_view word) {
  double tolerance = 0;
  std::string_view rest = word;
  if (!take_number(rest, tolerance) || !rest.empty() || !std::isfinite(tolerance) ||
      tolerance < 0) {
    reject_word(option, word, "a number that is not negative");
  }
  return tolerance;
}

std::size_t read_size(std::string_view option, std::string_view word) {
  double bytes = 0;
  std::string_view rest = word;
  const bool has_number = take_number(rest, bytes);
  std::string unit;
  for (const unsigned char letter : rest) {
    if (letter != ' ') unit += static_cast<char>(std::toupper(letter));
  }
  const std::size_t power = std::string_view("KMGT").find(unit.empty() ? ' ' : unit[0]);
  if (power != std::string_view::npos) {
    bytes = std::ldexp(bytes, 10 * static_cast<int>(power + 1));
    unit.erase(0, unit.ends_with("IB") ? 2 : 1);
  }
  if (!has_number || !(unit.empty() || unit == "B") || !(bytes >= 1 && bytes < 0x1p62)) {
    reject_word(option, word, "a size such as 512M or 4G");
  }
  return static_cast<std::size_t>(bytes);
}

Shape read_sizes(std::string_view option, std::string_view word) {
  std::string text(word);
  std::erase(text, ' ');
  std::string_view rest = text;
  if ((rest.starts_with('[') && rest.ends_with(']')) ||
      (rest.starts_with('(') && rest.ends_with(')'))) {
    rest = rest.substr(1, rest.size() - 2);
  }
  Shape shape;
  while (!rest.empty()) {
    std::int64_t size = 0;
    if (!take_number(rest, size) || size < 0) reject_word(option, word, "sizes such as 1,28,28");
    shape.push_back(size);
    if (rest.starts_with(',') || rest.starts_with('x')) rest.remove_prefix(1);
  }
  return shape;
}

std::size_t read_choice(std::string_view option, std::string_view word,
                        const std::vector<std::string_view>& choices) {
  std::string listed;
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (choices[i] == word) return i;
    listed.append(i == 0 ? "" : i + 1 < choices.size() ? ", " : " or ").append(choices[i]);
  }
  reject_word(option, word, listed);
}

Assignment read_assignment(std::string_view option, std::string_view word) {
  const std::size_t sign = word.find('=');
  if (word.empty() || sign == 0) reject_word(option, word, "a name first");
  if (sign == std::string_view::npos) return {std::string(word), std::nullopt};
  return {std::string(word.substr(0, sign)), std::string(word.substr(sign + 1))};
}

Pairs read_pairs(const Arguments& arguments, const std::string& option, std::string_view form) {
  Pairs pairs;
  for (const std::string& word : arguments.all(option)) {
    const Assignment assignment = read_assignment(option, word);
    if (!assignment.value) reject_word(option, word, form);
    pairs.emplace_back(assignment.name, *assignment.value);
  }
  return pairs;
}

Fetch read_fetch(const std::string& word) {
  const Assignment fetch = read_assignment("--fetch", word);
  if (fetch.value == "") throw UsageError("--fetch " + word + " names no file");
  return {fetch.name, fetch.value.value_or("")};
}

std::string read_save_prefix(const std::string& word) {
  const std::filesystem::path prefix = word;
  if (!prefix.has_filename() || word == "-") {
    throw UsageError("--save takes a prefix such as folder/model.ckpt");
  }
  return prefix.extension() == ".index" ? prefix.parent_path() / prefix.stem() : prefix;
}

}  // namespace sluice::cli
