#pragma once

/// The file "checkpoint", in which a saver names the newest checkpoint of its folder.

#include <filesystem>
#include <string>

#include <sluice/formats.h>

namespace sluice {

/// That checkpoint's prefix; empty if the folder has no such file. The path in the file may be from
/// another machine, so only its last part counts.
std::filesystem::path latest_checkpoint(const std::filesystem::path& folder);

FileToWrite latest_checkpoint_file(const std::filesystem::path& folder, const std::string& name);

}  // namespace sluice
