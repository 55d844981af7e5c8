#pragma once

/// The options of the verbs that write a graph: as a frozen GraphDef, or as a SavedModel.

#include <string>
#include <vector>

#include <sluice/model.h>

#include "options/arguments.h"
#include "terminal/console.h"

namespace sluice::cli {

/// The model's options, the verb's own, and then -o, --saved-model, --init, --in and --out.
std::vector<Option> graph_writing_options(std::vector<Option> own);

/// These write to -o, and then print `text`.
void deliver(const Graph& graph, const Arguments& arguments, Console& console,
             const std::string& text = {});
void deliver(const Model& model, const Arguments& arguments, Console& console,
             const std::string& text = {});

}  // namespace sluice::cli
