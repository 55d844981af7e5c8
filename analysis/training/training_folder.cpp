#include "analysis/training/training_folder.h"

#include <sstream>

#include <fcntl.h>
#include <unistd.h>

#include <sluice/memory.h>

#include "core/support/errors.h"
#include "formats/checkpoints/latest_checkpoint.h"
#include "formats/io/descriptor.h"
#include "formats/io/files.h"

namespace sluice {
namespace {

namespace fs = std::filesystem;

constexpr const char* log_name = "loss.csv";
constexpr std::string_view log_header = "step,epoch,loss,validation_loss\n";
constexpr std::string_view checkpoint_stem = "model-";

/// Tells whether a file is "model-STEP.index" or one of that checkpoint's shards.
bool is_of_a_checkpoint(const fs::path& file) {
  const std::string stem = file.stem();
  const std::string extension = file.extension();
  return stem.starts_with(checkpoint_stem) &&
         stem.find_first_not_of("0123456789", checkpoint_stem.size()) == std::string::npos &&
         (extension == ".index" || extension.starts_with(".data-"));
}

}  // namespace

TrainingFolder::TrainingFolder(fs::path folder) : folder_(std::move(folder)), log_(log_header) {
  std::error_code failure;
  fs::create_directories(folder_, failure);
  if (failure) throw error("cannot make the folder '{}': {}", folder_.string(), failure.message());
  check_writable({folder_ / log_name, latest_checkpoint_file(folder_, "").path});
  current_ = latest_checkpoint(folder_);
  if (!earlier_log().starts_with(log_header)) {
    throw error("'{}' is not the log of a training run", (folder_ / log_name).string())
        .with_fix("name a new folder");
  }
  if (!current_.empty()) return;
  // A kill may have come before the first checkpoint was named. Another's is refused on resuming.
  for (fs::path file : fs::directory_iterator(folder_, failure)) {
    if (is_of_a_checkpoint(file) && file.extension() == ".index")
      current_ = file.replace_extension();
  }
}

std::string TrainingFolder::earlier_log() const {
  if (std::error_code absent; !fs::exists(folder_ / log_name, absent))
    return std::string(log_header);
  return read_file(folder_ / log_name, default_memory_limit());
}

void TrainingFolder::resume(std::int64_t step) {
  write_files({latest_checkpoint_file(folder_, current_.filename())});
  std::istringstream lines(earlier_log());
  for (std::string line; std::getline(lines, line);) {
    std::int64_t logged = 0;
    if (std::istringstream(line) >> logged && logged <= step) log_ += line + '\n';
  }
}

void TrainingFolder::log(const TrainingProgress& progress) {
  const auto& validation = progress.validation_loss;
  log_ += fmt::format("{},{},{},{}\n", progress.step, progress.epoch, progress.loss,
                      validation ? fmt::format("{}", *validation) : "");
}

void TrainingFolder::save_log() const { write_files({{folder_ / log_name, log_}}); }

void TrainingFolder::save(const Checkpoint& checkpoint, std::int64_t step) {
  const std::string name = fmt::format("{}{}", checkpoint_stem, step);
  save_log();
  const std::vector<FileToWrite> files = encode_checkpoint(checkpoint, folder_ / name);
  write_files(files);
  // A power cut must not find the old checkpoint gone and the new one still in memory.
  for (const FileToWrite& file : files) {
    if (fsync(FileDescriptor(open(file.path.c_str(), O_RDONLY | O_CLOEXEC)).get()) != 0)
      throw system_failure();
  }
  write_files({latest_checkpoint_file(folder_, name)});
  current_ = folder_ / name;
  remove_all_but_current();
}

void TrainingFolder::remove_all_but_current() const {
  std::error_code ignored;  // They only take up room.
  for (const fs::path& file : fs::directory_iterator(folder_, ignored)) {
    const bool is_left_by_a_kill = file.filename().string().starts_with(".sluice-");
    if (is_left_by_a_kill || (is_of_a_checkpoint(file) && file.stem() != current_.filename()))
      fs::remove(file, ignored);
  }
}

}  // namespace sluice
