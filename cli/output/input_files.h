#pragma once

/// The files that a command is to read, so that it can keep from overwriting them.

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include <sys/types.h>

#include "options/arguments.h"

namespace sluice::cli {

/// What a file holds. name_of(), in output_files.cpp, lists these in the same order.
enum class Content { graph_def, other_model, checkpoint, array, arrays, page, trace, drawing };

class InputFiles {
 public:
  struct Input {
    Content content;
    /// As "the model 'a.pb'".
    std::string description;
  };

  explicit InputFiles(const Arguments& arguments);

  /// The input that is the same file as `path`, by whatever name or link.
  std::optional<Input> find(const std::filesystem::path& path) const;

 private:
  void add(const std::filesystem::path& path, const Input& input);
  void add_model(const std::filesystem::path& path);
  void add_checkpoint(const std::filesystem::path& prefix, const std::string& description);

  std::map<std::pair<dev_t, ino_t>, Input> inputs_;
};

}  // namespace sluice::cli
