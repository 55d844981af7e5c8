#pragma once

#include <filesystem>
#include <vector>

#include "formats/io/files.h"

namespace sluice {

/// Makes folders, and removes them again unless they are kept.
class NewFolders {
 public:
  NewFolders() = default;
  NewFolders(const NewFolders&) = delete;
  NewFolders& operator=(const NewFolders&) = delete;
  ~NewFolders() {
    std::error_code is_not_empty;
    for (; !made_.empty(); made_.pop_back()) std::filesystem::remove(made_.back(), is_not_empty);
  }

  /// Makes one folder, if it is missing. Throws Error if that fails.
  void make(const std::filesystem::path& folder) {
    std::error_code failure;
    if (std::filesystem::create_directory(folder, failure)) made_.push_back(folder);
    if (failure) throw system_failure(failure.value());
  }
  /// Likewise for each folder on a relative path.
  void make_below(std::filesystem::path folder, const std::filesystem::path& path) {
    for (const std::filesystem::path& part : path) make(folder /= part);
  }
  void keep() { made_.clear(); }

 private:
  std::vector<std::filesystem::path> made_;
};

}  // namespace sluice
