#pragma once

#include <string>
#include <string_view>

namespace sluice::cli {

/// The word, in quotes if a POSIX shell would otherwise change it.
std::string shell_quoted(const std::string& word);
/// Escapes every control character but the line feed, so that a name from a file cannot send
/// commands to the terminal.
std::string printable(std::string_view text);

}  // namespace sluice::cli
