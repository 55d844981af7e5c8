#pragma once

#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include <sluice/error.h>

namespace sluice {

/// The whole of a file or a pipe. Throws Error if it holds more than `limit` bytes.
std::string read_file(const std::filesystem::path& path, std::size_t limit);

/// Why a file could not be opened, from errno. If there is none, it suggests a similar name.
Error failure_to_open(const std::filesystem::path& path);

/// The system's own words for an errno.
Error system_failure(int code = errno);

/// The same Error, with some words and a colon before its problem.
Error in_context(const std::string& context, const Error& failure);
/// Likewise, saying which function it is in.
Error in_function(std::string_view name, const Error& failure);

/// The exception being handled, as an Error that names the file being read.
Error failure_to_read(const std::filesystem::path& path);

}  // namespace sluice
