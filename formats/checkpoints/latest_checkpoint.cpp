#include "formats/checkpoints/latest_checkpoint.h"

#include <google/protobuf/text_format.h>

#include "formats/io/files.h"
#include "formats/io/proto_text.h"
#include "sluice_model.pb.h"

namespace sluice {

std::filesystem::path latest_checkpoint(const std::filesystem::path& folder) {
  constexpr std::size_t most_bytes = 1 << 24;
  const std::filesystem::path file = folder / "checkpoint";
  if (std::error_code absent; !std::filesystem::is_regular_file(file, absent)) return {};
  try {
    proto::CheckpointState state;
    if (const auto fault =
            parse_proto_text(read_file(file, most_bytes), UnknownFields::skipped, state))
      throw Error(*fault);
    const std::string& path = state.model_checkpoint_path();
    if (path.empty()) throw Error("it names no checkpoint");
    return folder / path.substr(path.find_last_of("/\\") + 1);
  } catch (...) {
    throw failure_to_read(file);
  }
}

FileToWrite latest_checkpoint_file(const std::filesystem::path& folder, const std::string& name) {
  proto::CheckpointState state;
  state.set_model_checkpoint_path(name);
  FileToWrite file{folder / "checkpoint", {}};
  google::protobuf::TextFormat::PrintToString(state, &file.bytes);
  return file;
}

}  // namespace sluice
