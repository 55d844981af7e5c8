#include "output/input_files.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <sluice/formats.h>

namespace sluice::cli {
namespace {

namespace fs = std::filesystem;

/// The device and inode of a regular file. Pipes and devices get none, since a write replaces
/// nothing.
std::optional<std::pair<dev_t, ino_t>> identity_of(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

/// Empty if the folder cannot be read, which is for the loader to report.
template <class Iterator>
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code unreadable;
  for (Iterator entry(folder.empty() ? "." : folder, unreadable);
       !unreadable && entry != Iterator(); entry.increment(unreadable)) {
    entries.push_back(entry->path());
  }
  return entries;
}

}  // namespace

InputFiles::InputFiles(const Arguments& arguments) {
  add_model(arguments.one("GRAPH"));
  for (const std::string& word : arguments.all("--checkpoint")) {
    // The word is a prefix, or else one of the checkpoint's files.
    const fs::path prefix =
        identity_of(word + ".index") ? word : fs::path(word).replace_extension().string();
    add_checkpoint(prefix, fmt::format("a part of the checkpoint '{}'", word));
  }
  for (const char* option : {"--feed", "--stream", "--set"}) {
    for (const std::string& word : arguments.all(option)) {
      const std::string file = read_assignment(option, word).value.value_or(word);
      add(file, {is_npz(file) ? Content::arrays : Content::array,
                 fmt::format("the array of {} {}", option, word)});
    }
  }
}

std::optional<InputFiles::Input> InputFiles::find(const fs::path& path) const {
  const auto identity = identity_of(path);
  if (!identity || !inputs_.contains(*identity)) return std::nullopt;
  Input input = inputs_.at(*identity);
  // A model is read to learn its format only now, since few commands write over theirs.
  if (input.content == Content::other_model && is_graph_def(path)) {
    input.content = Content::graph_def;
  }
  return input;
}

void InputFiles::add(const fs::path& path, const Input& input) {
  if (const auto identity = identity_of(path)) inputs_.emplace(*identity, input);
}

void InputFiles::add_model(const fs::path& path) {
  add(path, {Content::other_model, fmt::format("the model '{}'", path.string())});
  std::error_code absent;
  const bool is_folder = fs::is_directory(path, absent);
  if (!is_folder && path.stem() != "saved_model") return;

  const fs::path folder = is_folder ? path : path.parent_path();
  const Input part = {Content::other_model, fmt::format("a part of the model '{}'", path.string())};
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt", "fingerprint.pb",
                           "keras_metadata.pb", "tfhub_module.pb"}) {
    add(folder / name, part);
  }
  for (const fs::path& asset : entries_of<fs::recursive_directory_iterator>(folder / "assets")) {
    add(asset, part);
  }
  add_checkpoint(folder / "variables" / "variables", part.description);
}

void InputFiles::add_checkpoint(const fs::path& prefix, const std::string& description) {
  for (const fs::path& file : entries_of<fs::directory_iterator>(prefix.parent_path())) {
    const std::string extension = file.extension();
    if (file.stem() == prefix.filename() &&
        (extension == ".index" || extension.starts_with(".data-"))) {
      add(file, {Content::checkpoint, description});
    }
  }
}

}  // namespace sluice::cli
