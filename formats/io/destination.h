#pragma once

#include <filesystem>
#include <optional>

namespace sluice {

/// What an output path stands for, once its links are followed.
struct Destination {
  enum class Kind {
    file,        ///< A regular file, present or not, which is put in place by a rename.
    device,      ///< A device or a FIFO, which a rename would replace and not write to.
    descriptor,  ///< One that this process has open, as /dev/stdout. To reopen it would truncate.
  };

  Kind kind = Kind::file;
  /// For a file, it is absolute and has no links.
  std::filesystem::path path = {};
  /// The permissions of the file that is there now, if there is one.
  std::optional<std::filesystem::perms> former = {};
  int descriptor = -1;
};

/// Throws Error if the path is a folder, is read-only, or is in a folder that does not exist.
Destination destination_at(const std::filesystem::path& path);

}  // namespace sluice
