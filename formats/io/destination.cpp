#include "formats/io/destination.h"

#include <fcntl.h>
#include <unistd.h>

#include "formats/io/files.h"
#include "formats/io/scanner.h"

namespace sluice {
namespace {

namespace fs = std::filesystem;

fs::path with_canonical_folder(const fs::path& path) {
  std::error_code problem;
  const fs::path folder = fs::canonical(path.has_parent_path() ? path.parent_path() : ".", problem);
  if (problem == std::errc::no_such_file_or_directory) {
    throw Error("its folder does not exist").with_fix("make the folder");
  }
  if (problem) throw system_failure(problem.value());
  return folder / path.filename();
}

/// /dev/stdout and /dev/fd/N are links into this folder.
bool is_own_descriptor(const fs::path& path) {
  std::error_code absent;
  return path.parent_path() == fs::canonical("/proc/self/fd", absent);
}

Destination descriptor_named(const std::string& name) {
  const int number = number_in<int>(name).value_or(-1);
  const int flags = fcntl(number, F_GETFL);
  if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) {
    throw Error("that descriptor is not open for writing").with_fix("redirect it, or name a file");
  }
  return {.kind = Destination::Kind::descriptor, .descriptor = number};
}

/// A rename needs no permission on the file itself, and root passes any test of access.
void check_not_read_only(const fs::path& path, fs::perms permissions) {
  constexpr fs::perms write_bits =
      fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
  if ((permissions & write_bits) == fs::perms::none ||
      faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) {
    throw Error("it is read-only").with_fix("name another file, or make this one writable");
  }
}

}  // namespace

Destination destination_at(const fs::path& path) {
  if (path.empty()) throw Error("the path is empty").with_fix("name a file");
  std::error_code problem;
  const fs::file_status status = fs::status(path, problem);
  if (!fs::status_known(status)) throw system_failure(problem.value());  // As for a cycle of links.
  if (fs::is_directory(status)) throw Error("it is a folder").with_fix("name a file in it");

  // Links are followed one by one, since canonical() refuses a dangling one and hides a descriptor.
  fs::path place = with_canonical_folder(path);
  while (!is_own_descriptor(place) && fs::is_symlink(place, problem)) {
    place = with_canonical_folder(place.parent_path() / fs::read_symlink(place));
  }
  if (is_own_descriptor(place)) return descriptor_named(place.filename());
  if (!fs::exists(status)) return {.path = place};
  check_not_read_only(path, status.permissions());
  if (fs::is_other(status)) return {.kind = Destination::Kind::device, .path = path};
  return {.path = place, .former = status.permissions()};
}

}  // namespace sluice
