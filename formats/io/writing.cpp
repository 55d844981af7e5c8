/// Writes several files, all or none.

#include <algorithm>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstdio>
#include <map>
#include <random>
#include <set>
#include <thread>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <sluice/formats.h>

#include "core/support/errors.h"
#include "formats/io/descriptor.h"
#include "formats/io/destination.h"
#include "formats/io/files.h"
#include "formats/io/folder_lock.h"

namespace sluice {
namespace {

namespace fs = std::filesystem;

/// How often a wait for a pipe's reader looks at the stop token.
constexpr std::chrono::milliseconds pipe_poll_interval(10);

void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error("the writing was stopped", Error::Kind::stopped);
}

/// Does something towards writing a file, and names that file in any failure.
template <class Step>
void on_behalf_of(const fs::path& path, const Step& step) {
  try {
    step();
  } catch (...) {
    throw in_context(fmt::format("cannot write '{}'", path.string()), current_error());
  }
}

/// Blocks SIGPIPE in this thread, so that one that would end the process does so only after the
/// temporary files have been removed.
class DeferredSigpipe {
 public:
  DeferredSigpipe() {
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &blocked, &former_);
  }
  DeferredSigpipe(const DeferredSigpipe&) = delete;
  DeferredSigpipe& operator=(const DeferredSigpipe&) = delete;
  ~DeferredSigpipe() { pthread_sigmask(SIG_SETMASK, &former_, nullptr); }

 private:
  sigset_t former_{};
};

void write_bytes(int descriptor, std::string_view bytes, const std::stop_token& stop) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0) throw system_failure();
  // A pipe that polls as writable takes PIPE_BUF bytes without blocking.
  const std::size_t block = S_ISREG(status.st_mode) ? 1 << 22 : PIPE_BUF;
  while (!bytes.empty()) {
    throw_if_stopped(stop);
    pollfd request{.fd = descriptor, .events = POLLOUT, .revents = 0};
    if (poll(&request, 1, pipe_poll_interval.count()) <= 0) continue;
    const ssize_t count = write(descriptor, bytes.data(), std::min(block, bytes.size()));
    if (count < 0 && errno != EINTR && errno != EAGAIN) throw system_failure();
    if (count > 0) bytes.remove_prefix(count);
  }
}

/// Waits, if the device is a FIFO, until it has a reader.
FileDescriptor open_device(const fs::path& path, const std::stop_token& stop) {
  const bool is_fifo = fs::is_fifo(path);
  for (;; std::this_thread::sleep_for(pipe_poll_interval)) {
    FileDescriptor device(open(path.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (device) return device;
    if (!is_fifo || errno != ENXIO) throw system_failure();
    throw_if_stopped(stop);
  }
}

void write_directly(const Destination& to, std::string_view bytes, const std::stop_token& stop) {
  if (to.kind == Destination::Kind::descriptor) return write_bytes(to.descriptor, bytes, stop);
  write_bytes(open_device(to.path, stop).get(), bytes, stop);
}

/// A file that is written beside its destination, and is removed unless it is moved there.
class StagedFile {
 public:
  explicit StagedFile(const Destination& destination) : destination_(destination) {}
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile() {
    if (!temporary_.empty()) unlink(temporary_.c_str());
  }

  const fs::path& place() const { return destination_.path; }

  FileDescriptor create(std::random_device& random) {
    const fs::path name =
        place().parent_path() / fmt::format(".sluice-{:08x}{:08x}.tmp", random(), random());
    const mode_t mode = destination_.former ? 0600 : 0666;
    FileDescriptor file(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (!file) throw system_failure();
    temporary_ = name;
    return file;
  }

  void fill(FileDescriptor file, std::string_view bytes, const std::stop_token& stop) const {
    write_bytes(file.get(), bytes, stop);
    if (destination_.former) {
      // Not every file system has permissions, so this may fail.
      fchmod(file.get(), static_cast<mode_t>(*destination_.former));
      // If the rename reached the disk before the bytes, a power cut would lose both versions.
      if (fsync(file.get()) != 0) throw system_failure();
    }
    if (!file.close()) throw system_failure();
  }

  void commit() {
    if (std::rename(temporary_.c_str(), place().c_str()) != 0) throw system_failure();
    temporary_.clear();
  }

 private:
  const Destination& destination_;
  fs::path temporary_;
};

/// By each file's position in the call.
using StagedFiles = std::map<std::size_t, StagedFile>;

std::vector<Destination> destinations_at(const std::vector<fs::path>& paths) {
  std::vector<Destination> destinations;
  std::set<fs::path> places;
  for (const fs::path& path : paths) {
    on_behalf_of(path, [&] {
      const Destination& found = destinations.emplace_back(destination_at(path));
      if (found.kind == Destination::Kind::file && !places.insert(found.path).second) {
        throw Error("it is named twice").with_fix("give each result a file of its own");
      }
    });
  }
  return destinations;
}

/// Renames a folder's files under its lock, so that those of two writers do not mix. A stop is
/// heeded only before the first rename.
void commit_all(StagedFiles& staged, const std::vector<fs::path>& paths, std::stop_token stop) {
  std::map<fs::path, std::vector<std::size_t>> folders;
  for (const auto& [i, file] : staged) folders[file.place().parent_path()].push_back(i);
  for (const auto& [folder, members] : folders) {
    std::optional<FolderLock> lock;  // One rename is atomic without it.
    if (members.size() > 1) {
      lock.emplace(staged.at(members[0]).place(), FolderLock::Mode::exclusive, stop);
    }
    throw_if_stopped(std::exchange(stop, {}));
    for (const std::size_t i : members) on_behalf_of(paths[i], [&] { staged.at(i).commit(); });
  }
}

}  // namespace

void check_writable(const std::vector<fs::path>& paths) {
  const std::vector<Destination> destinations = destinations_at(paths);
  std::random_device random;
  std::set<fs::path> folders;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const Destination& to = destinations[i];
    if (to.kind != Destination::Kind::file || !folders.insert(to.path.parent_path()).second) {
      continue;
    }
    // A folder's permissions do not tell whether it takes a new file, so one is made and removed.
    on_behalf_of(paths[i], [&] { StagedFile(to).create(random); });
  }
}

void write_files(const std::vector<FileToWrite>& files, const std::stop_token& stop) {
  const std::vector<fs::path> paths = map_to_vector(files, &FileToWrite::path);
  const std::vector<Destination> destinations = destinations_at(paths);

  const DeferredSigpipe deferred;
  std::random_device random;
  StagedFiles staged;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (destinations[i].kind != Destination::Kind::file) continue;
    StagedFile& file = staged.try_emplace(i, destinations[i]).first->second;
    on_behalf_of(paths[i], [&] { file.fill(file.create(random), files[i].bytes, stop); });
  }
  // Devices come before the renames, since they alone can still run out of room.
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (staged.contains(i)) continue;
    on_behalf_of(paths[i], [&] { write_directly(destinations[i], files[i].bytes, stop); });
  }
  commit_all(staged, paths, stop);
}

void write_files(const std::vector<FileToWrite>& files) { write_files(files, std::stop_token()); }

}  // namespace sluice
