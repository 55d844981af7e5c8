#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include <sluice/error.h>
#include <sluice/graph.h>

#include "core/support/containers.h"

namespace sluice {

/// Loops, branches and calls may nest this deep.
inline constexpr int max_nesting = 1000;

/// Makes an Error from a format string: `throw error("axis {} is too large", axis);`
template <class... Args>
Error error(fmt::format_string<Args...> problem, Args&&... args) {
  return Error(fmt::format(problem, std::forward<Args>(args)...));
}

/// Likewise, blaming a node. Kernels need not: the executor adds the place.
template <class... Args>
Error error_at(const Node& node, fmt::format_string<Args...> problem, Args&&... args) {
  return error(problem, std::forward<Args>(args)...).at_node(node.name(), node.op());
}

/// The Error for passing max_nesting.
Error too_deeply_nested();

/// The exception being handled, as an Error.
Error current_error();

/// Suggests a correction for a misspelt name: the candidate with the least edit distance.
class NearestName {
 public:
  explicit NearestName(std::string_view misspelt);
  void consider(std::string_view name);
  /// Empty if no name came near.
  const std::string& best() const { return best_; }
  /// Gives "did you mean 'name'?", or `otherwise` if no name came near.
  std::string suggestion(std::string otherwise) const;

 private:
  std::string misspelt_, best_;
  std::size_t best_distance_;
};

/// Formats a type by its to_string().
template <class T>
struct FormatAsString {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  static auto format(const T& value, fmt::format_context& context) {
    // Clang 14 cannot link fmt::format_to() from a library that GCC built.
    auto out = context.out();
    for (const char letter : std::string(to_string(value))) *out++ = letter;
    return out;
  }
};

/// As fmt::join, whose header would add a second to the compilation of every file.
template <class Range>
std::string joined(const Range& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view gap;
  for (const auto& item : items) text += fmt::format("{}{}", std::exchange(gap, separator), item);
  return text;
}

/// Writes each control character that is not among `kept` in the form "\x1b".
std::string escape_controls(std::string_view text, std::string_view kept = "");

/// Reports on standard error something that is probably a mistake, but that a working program could
/// rely on, and so cannot be an Error. Control characters in the message are escaped.
void warn(std::string_view message);

}  // namespace sluice

// clang-format off
template <> struct fmt::formatter<sluice::DType> : sluice::FormatAsString<sluice::DType> {};
template <> struct fmt::formatter<sluice::Shape> : sluice::FormatAsString<sluice::Shape> {};
template <> struct fmt::formatter<sluice::PartialShape> : sluice::FormatAsString<sluice::PartialShape> {};
// clang-format on
