#include "terminal/escaping.h"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

namespace sluice::cli {

std::string shell_quoted(const std::string& word) {
  const auto is_safe = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+.,/:=@").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_safe)) return word;
  std::string text = "'";
  for (const char letter : word) text += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return text + "'";
}

std::string printable(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const bool is_control = letter != '\n' && std::iscntrl(static_cast<unsigned char>(letter)) != 0;
    result +=
        is_control ? fmt::format("\\x{:02x}", static_cast<int>(letter)) : std::string(1, letter);
  }
  return result;
}

}  // namespace sluice::cli
