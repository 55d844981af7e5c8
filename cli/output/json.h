#pragma once

/// What each verb prints for --json: one line, valid whatever bytes its names hold. They are
/// together because the JSON library is slow to compile.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sluice/compare.h>
#include <sluice/model.h>
#include <sluice/profile.h>
#include <sluice/summary.h>

#include "options/arguments.h"

namespace sluice::cli {

/// By name, each result's dtype and shape, and its values in row order or else its file.
std::string results_json(const std::vector<Fetch>& fetches, const std::vector<Tensor>& results);

/// Seconds, each with what it was spent on.
using Timings = std::vector<std::pair<std::string, double>>;
std::string timings_json(const Timings& timings, std::size_t runs,
                         const std::optional<Profile>& profile);

std::string comparison_json(const Comparison& comparison);

std::string summary_json(const Model& model, const Summary& summary,
                         const std::vector<LoopMemory>& loops, const std::string& command,
                         const std::optional<std::string>& listing);

}  // namespace sluice::cli
