#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>
#include <string_view>

namespace sluice {

/// Tells whether a listing may have a letter in a name without putting that in quotes.
inline bool is_name_letter(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_' || letter == '.' || letter == '/' ||
         letter == '-';
}

/// A tokenizer for literals and the lines of listings. It skips spaces before each token.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  /// What is left to read.
  std::string_view rest() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_;
  }

  /// Consumes this character if it comes next, and tells whether it did.
  bool take(char sign) {
    if (!rest().starts_with(sign)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  /// Reads up to the next space or punctuation, or else a whole string with its quotes.
  std::string_view word() {
    std::size_t end = rest().find_first_of(" \t\r\n,:()[]{}");
    if (rest_.starts_with('"') || rest_.starts_with('\'')) {
      for (end = 1; end < rest_.size() && rest_[end] != rest_[0];)
        end += rest_[end] == '\\' ? 2 : 1;
      ++end;
    }
    const std::string_view found = rest_.substr(0, end);
    rest_.remove_prefix(found.size());
    return found;
  }

  /// Reads as many of a name's letters as come next.
  std::string_view name() {
    const std::string_view start = rest();
    const std::string_view found(start.begin(),
                                 std::find_if_not(start.begin(), start.end(), is_name_letter));
    rest_.remove_prefix(found.size());
    return found;
  }

 private:
  std::string_view rest_;
};

/// Tells whether a word that a Scanner has read is a string in quotes.
inline bool is_quoted(std::string_view word) {
  return word.size() >= 2 && (word[0] == '"' || word[0] == '\'') && word.back() == word[0];
}

/// The number that the whole of a word spells, if it is one and fits in a T.
template <class T, class... Base>
std::optional<T> number_in(std::string_view word, Base... base) {
  T value{};
  const auto [last, problem] =
      std::from_chars(word.data(), word.data() + word.size(), value, base...);
  if (problem != std::errc() || last != word.data() + word.size()) return std::nullopt;
  return value;
}

}  // namespace sluice
