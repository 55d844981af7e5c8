#include "formats/io/folder_lock.h"

#include <cerrno>
#include <chrono>
#include <thread>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include "core/support/errors.h"

namespace sluice {
namespace {

FileDescriptor open_folder_of(const std::filesystem::path& file) {
  std::error_code unreadable;
  const std::filesystem::path place =
      std::filesystem::weakly_canonical(std::filesystem::absolute(file, unreadable), unreadable);
  return FileDescriptor(open(place.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

}  // namespace

FolderLock::FolderLock(const std::filesystem::path& file, Mode mode, const std::stop_token& stop)
    : folder_(open_folder_of(file)) {
  constexpr std::chrono::seconds longest_wait(3);
  const auto deadline = std::chrono::steady_clock::now() + longest_wait;
  const int operation = (mode == Mode::shared ? LOCK_SH : LOCK_EX) | LOCK_NB;
  while (flock(folder_.get(), operation) != 0 && errno == EWOULDBLOCK && !stop.stop_requested()) {
    if (std::chrono::steady_clock::now() > deadline) {
      warn(fmt::format("the folder of '{}' has been locked for {} s; going on without the lock.",
                       file.string(), longest_wait.count()));
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace sluice
