#include "formats/files.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <set>
#include <system_error>

#include <sluice/formats.h>

#include "core/errors.h"

namespace sluice {
namespace {

namespace fs = std::filesystem;

struct CloseStream {
  void operator()(std::FILE* stream) const { std::fclose(stream); }
};
using Stream = std::unique_ptr<std::FILE, CloseStream>;

Error system_failure(int code = errno) { return Error(std::generic_category().message(code)); }

Error no_such_file(const fs::path& path) {
  NearestName nearest(path.string());
  std::error_code unreadable;
  fs::directory_iterator entry(path.has_parent_path() ? path.parent_path() : ".", unreadable);
  for (; !unreadable && entry != fs::directory_iterator(); entry.increment(unreadable)) {
    nearest.consider((path.parent_path() / entry->path().filename()).string());
  }
  return Error("there is no such file").with_fix(nearest.suggestion("check the path"));
}

void write_and_close(Stream stream, const std::string& bytes) {
  if (!stream || std::fwrite(bytes.data(), 1, bytes.size(), stream.get()) != bytes.size() ||
      std::fclose(stream.release()) != 0) {
    throw system_failure();
  }
}

/// A file that is written beside its place, and is removed unless it is moved there.
class PendingFile {
 public:
  explicit PendingFile(const FileToWrite& file) : file_(file) {}
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile() {
    std::error_code ignored;
    if (!temporary_.empty()) fs::remove(temporary_, ignored);
  }

  /// Where the file will be, with links followed; empty for a device or a pipe.
  const fs::path& place() const { return place_; }

  void write() {
    std::error_code problem;
    const fs::file_status former = fs::status(file_.path, problem);
    if (fs::is_directory(former)) throw Error("it is a folder").with_fix("name a file in it");
    if (fs::is_other(former)) return;  // A rename would replace the device, not write to it.
    place_ = fs::weakly_canonical(fs::absolute(file_.path), problem);
    if (problem) throw system_failure(problem.value());
    write_and_close(create_temporary(), file_.bytes);
    if (fs::exists(former)) fs::permissions(temporary_, former.permissions(), problem);
  }

  void commit() {
    if (place_.empty()) {
      return write_and_close(Stream(std::fopen(file_.path.c_str(), "wb")), file_.bytes);
    }
    if (std::rename(temporary_.c_str(), place_.c_str()) != 0) throw system_failure();
    temporary_.clear();
  }

 private:
  Stream create_temporary() {
    for (int number = 0;; ++number) {
      const fs::path name = place_.parent_path() / fmt::format(".sluice-{}.tmp", number);
      if (Stream stream{std::fopen(name.c_str(), "wbx")}) {
        temporary_ = name;
        return stream;
      }
      if (errno == ENOENT) throw Error("its folder does not exist").with_fix("make the folder");
      if (errno != EEXIST) throw system_failure();
    }
  }

  const FileToWrite& file_;
  fs::path place_, temporary_;
};

}  // namespace

std::string read_file(const fs::path& path, std::size_t limit) {
  const auto check_size = [&](std::uintmax_t size) {
    if (size > limit) throw error("it is larger than the limit of {} bytes", limit);
  };
  std::error_code unsized;
  if (fs::is_directory(path, unsized)) throw Error("it is a folder").with_fix("name a file in it");
  const Stream stream(std::fopen(path.c_str(), "rb"));
  if (!stream) throw errno == ENOENT ? no_such_file(path) : system_failure();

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

void write_files(const std::vector<FileToWrite>& files) {
  std::vector<std::unique_ptr<PendingFile>> pending;
  std::set<fs::path> places;
  std::size_t i = 0;
  try {
    for (i = 0; i < files.size(); ++i) {
      PendingFile& file = *pending.emplace_back(std::make_unique<PendingFile>(files[i]));
      file.write();
      if (!file.place().empty() && !places.insert(file.place()).second) {
        throw Error("it is named twice").with_fix("give each result a file of its own");
      }
    }
    // Devices go first, since they alone can still run out of room.
    for (const bool is_device : {true, false}) {
      for (i = 0; i < files.size(); ++i) {
        if (pending[i]->place().empty() == is_device) pending[i]->commit();
      }
    }
  } catch (...) {
    throw in_context(fmt::format("cannot write '{}'", files[i].path.string()), current_error());
  }
}

Error in_context(const std::string& context, const Error& failure) {
  return Error(fmt::format("{}: {}", context, failure.problem()), failure.kind())
      .with_fix(failure.fix())
      .at_node(failure.node(), failure.op());
}

Error in_function(std::string_view name, const Error& failure) {
  return in_context(fmt::format("in function '{}'", name), failure);
}

Error failure_to_read(const fs::path& path) {
  return in_context(fmt::format("cannot read '{}'", path.string()), current_error());
}

}  // namespace sluice
