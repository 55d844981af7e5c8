/// Finds the model in a folder, or says what the folder holds instead.

#include <algorithm>
#include <vector>

#include "core/support/errors.h"
#include "formats/models/graph_file.h"

namespace sluice {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> saved_model_in(const fs::path& folder) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (std::error_code absent; fs::exists(folder / name, absent)) return folder / name;
  }
  return std::nullopt;
}

bool looks_like_model(const fs::path& path) {
  const fs::path extension = path.extension();
  if (path.stem() == "fingerprint" || path.stem() == "keras_metadata") return false;
  return extension == ".pb" || extension == ".pbtxt" || extension == ".meta" ||
         saved_model_in(path);
}

/// TensorFlow Serving keeps each version of a model in a folder that is named by its number.
bool is_serving_version(const fs::path& path) {
  return path.filename().string().find_first_not_of("0123456789") == std::string::npos;
}

bool is_older_version(const fs::path& a, const fs::path& b) {
  const auto magnitude = [](const fs::path& path) {
    std::string digits = path.filename();
    digits.erase(0, digits.find_first_not_of('0'));
    return std::pair(digits.size(), digits);
  };
  return magnitude(a) < magnitude(b);
}

Error not_a_saved_model(const fs::path& folder) {
  const auto failure = [&](const std::string& problem) {
    return error("cannot read '{}': {}", folder.string(), problem);
  };
  std::vector<fs::path> models;
  std::vector<fs::path> versions;
  std::error_code unreadable;
  fs::directory_iterator entry(folder, unreadable);
  for (; !unreadable && entry != fs::directory_iterator(); entry.increment(unreadable)) {
    if (!looks_like_model(entry->path())) continue;
    (is_serving_version(entry->path()) ? versions : models).push_back(entry->path());
  }
  if (unreadable) return failure(unreadable.message());
  if (!versions.empty()) {
    const fs::path newest = *std::ranges::max_element(versions, is_older_version);
    return failure("it is a folder of versions of a model, as TensorFlow Serving keeps them")
        .with_fix(fmt::format("name one of them; the newest is '{}'", newest.string()));
  }
  return failure("it is a folder with no saved_model.pb, so it is not a SavedModel")
      .with_fix(models.empty() ? "name a SavedModel's folder, or a graph's file"
                               : fmt::format("name a model in it, such as '{}'",
                                             std::ranges::min_element(models)->string()));
}

}  // namespace

fs::path graph_file_at(const fs::path& path) {
  if (std::error_code absent; !fs::is_directory(path, absent)) return path;
  if (const auto file = saved_model_in(path)) return *file;
  throw not_a_saved_model(path);
}

}  // namespace sluice
