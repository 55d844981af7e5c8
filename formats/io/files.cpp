#include "formats/io/files.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "core/support/errors.h"

namespace sluice {
namespace {

namespace fs = std::filesystem;

struct CloseStream {
  void operator()(std::FILE* stream) const { std::fclose(stream); }
};
using Stream = std::unique_ptr<std::FILE, CloseStream>;

Error no_such_file(const fs::path& path) {
  NearestName nearest(path.string());
  std::error_code unreadable;
  fs::directory_iterator entry(path.has_parent_path() ? path.parent_path() : ".", unreadable);
  for (; !unreadable && entry != fs::directory_iterator(); entry.increment(unreadable)) {
    nearest.consider((path.parent_path() / entry->path().filename()).string());
  }
  return Error("there is no such file").with_fix(nearest.suggestion("check the path"));
}

}  // namespace

Error failure_to_open(const fs::path& path) {
  return errno == ENOENT ? no_such_file(path) : system_failure();
}

std::string read_file(const fs::path& path, std::size_t limit) {
  const auto check_size = [&](std::uintmax_t size) {
    if (size > limit) throw error("it is larger than the limit of {} bytes", limit);
  };
  std::error_code unsized;
  if (fs::is_directory(path, unsized)) throw Error("it is a folder").with_fix("name a file in it");
  const Stream stream(std::fopen(path.c_str(), "rb"));
  if (!stream) throw failure_to_open(path);

  std::string bytes;
  if (const std::uintmax_t size = fs::file_size(path, unsized); !unsized) {
    check_size(size);
    bytes.reserve(size);
  }
  std::array<char, 1 << 16> block;
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), stream.get())) {
    check_size(bytes.size() + count);
    bytes.append(block.data(), count);
  }
  if (std::ferror(stream.get()) != 0) throw system_failure();
  return bytes;
}

Error system_failure(int code) { return Error(std::generic_category().message(code)); }

Error in_context(const std::string& context, const Error& failure) {
  return failure.with_problem(fmt::format("{}: {}", context, failure.problem()));
}

Error in_function(std::string_view name, const Error& failure) {
  return in_context(fmt::format("in function '{}'", name), failure);
}

Error failure_to_read(const fs::path& path) {
  return in_context(fmt::format("cannot read '{}'", path.string()), current_error());
}

}  // namespace sluice
