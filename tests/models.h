#pragma once

#include <filesystem>
#include <string>

namespace sluice::testing {

/// One of the files that tests/formats/models/make.py had TensorFlow write.
inline std::filesystem::path saved(const std::string& name) {
  return std::filesystem::path(SLUICE_SOURCE_FOLDER) / "tests/formats/models" / name;
}

}  // namespace sluice::testing
