#pragma once

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "job.h"

namespace sluice::cli {

using Json = nlohmann::ordered_json;

/// A list of sizes, with null for one that is unknown; null if even the rank is.
Json json_of(const PartialShape& shape);
/// By name, each result's dtype and shape, and its values in row order or else its file.
Json json_of(const std::vector<Fetch>& fetches, const std::vector<Tensor>& results);

/// One line of valid JSON, whatever bytes its strings hold.
std::string json_line(const Json& json);

}  // namespace sluice::cli
