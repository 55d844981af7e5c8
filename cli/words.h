#pragma once

/// The words of a command line, read and written. The readers throw UsageError, naming `option`.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/shape.h>

namespace sluice::cli {

std::int64_t read_integer(std::string_view option, std::string_view word, std::int64_t least,
                          std::int64_t most);
/// A positive number.
double read_seconds(std::string_view option, std::string_view word);
/// A finite number that is not negative.
double read_tolerance(std::string_view option, std::string_view word);
/// "1000000", "256M", "1.5GiB": the suffixes are powers of 1024.
std::size_t read_size(std::string_view option, std::string_view word);
/// "2,3", "2x3" or "[2, 3]"; nothing, or "[]", for a scalar.
Shape read_sizes(std::string_view option, std::string_view word);
/// The position of the word among the choices.
std::size_t read_choice(std::string_view option, std::string_view word,
                        const std::vector<std::string_view>& choices);

/// "NAME=VALUE", or just "NAME".
struct Assignment {
  std::string name;
  std::optional<std::string> value;
};
Assignment read_assignment(std::string_view option, std::string_view word);
/// "NAME=VALUE", and nothing less. `form` is how the option's help spells it.
std::pair<std::string, std::string> read_pair(std::string_view option, std::string_view word,
                                              std::string_view form);

/// The word, in quotes if a POSIX shell would otherwise change it.
std::string shell_quoted(const std::string& word);
/// The text with its control characters, but for line ends, spelt out, so that no name in a file
/// can command the terminal.
std::string printable(std::string_view text);

}  // namespace sluice::cli
