#pragma once

#include <filesystem>
#include <stop_token>

#include "formats/io/descriptor.h"

namespace sluice {

/// An flock on the folder that holds a file. write_files() takes it exclusively while it renames
/// several files, and a reader of files that belong together takes it shared.
///
/// The lock is advisory and never makes its caller fail. A folder that cannot be locked is left
/// unlocked. So is one that stays locked for seconds, with a warning: the holder may be the
/// caller's own parent, as in `flock FOLDER sluice ...`.
class FolderLock {
 public:
  enum class Mode { shared, exclusive };

  /// Follows links to the file. A request to stop ends the wait, without the lock.
  FolderLock(const std::filesystem::path& file, Mode mode, const std::stop_token& stop = {});

 private:
  FileDescriptor folder_;
};

}  // namespace sluice
