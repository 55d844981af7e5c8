#pragma once

/// The options that every verb has, which say what model to load.

#include <string>
#include <vector>

#include <sluice/session.h>

#include "options/arguments.h"

namespace sluice::cli {

/// GRAPH, --checkpoint, --signature and --place, and then the verb's own options.
std::vector<Option> model_options(const std::vector<Option>& more = {});

/// Loads the model that the `positional` argument names, as those options and --init ask.
Session open_session(const Arguments& arguments, ModelOptions options = {},
                     const std::string& positional = "GRAPH");

}  // namespace sluice::cli
