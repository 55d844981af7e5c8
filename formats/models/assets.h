#pragma once

#include <filesystem>
#include <map>
#include <string>

#include <sluice/formats.h>

namespace sluice {

namespace proto {
class MetaGraph;
}

/// The contents of a SavedModel's files, as string scalars, by their paths from its folder.
using Assets = std::map<std::string, Tensor, std::less<>>;

/// The path that each of the nodes which stand for assets gives, by the node's name.
using AssetNodes = std::map<std::string, std::string>;

/// Reads the assets that a MetaGraph declares, and makes the nodes that stand for them constants of
/// their paths. One that is missing is left out with a warning. Throws Error for a path or a link
/// that leaves the folder, and if they pass the memory limit.
Assets load_assets(const proto::MetaGraph& message, const std::filesystem::path& folder,
                   Graph& graph, const LoadOptions& options, AssetNodes& nodes);

}  // namespace sluice
