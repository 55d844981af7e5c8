#pragma once

/// The folder of a training run:
///
///     checkpoint                      names the current checkpoint, as TensorFlow's savers do
///     model-STEP.index, .data-...     that checkpoint
///     loss.csv                        a row for each step
///
/// A checkpoint is two files, which cannot be replaced at once. So each has a new name, and a save
/// takes effect when `checkpoint` is renamed into place. A kill at any moment leaves one whole.

#include <filesystem>
#include <string>

#include <sluice/training.h>

namespace sluice {

class TrainingFolder {
 public:
  /// Makes the folder if it is missing. Throws Error if it cannot be written.
  explicit TrainingFolder(std::filesystem::path folder);

  /// The prefix of the current checkpoint; empty if there is none.
  const std::filesystem::path& current() const { return current_; }
  /// Accepts the current checkpoint as that of this run, and takes up its log as far as that step.
  void resume(std::int64_t step);

  void log(const TrainingProgress& progress);
  void save_log() const;
  /// Saves the log too, and removes the earlier checkpoints.
  void save(const Checkpoint& checkpoint, std::int64_t step);

 private:
  std::string earlier_log() const;
  void remove_all_but_current() const;

  std::filesystem::path folder_, current_;
  std::string log_;
};

}  // namespace sluice
