#pragma once

#include <map>
#include <string>
#include <vector>

#include <sluice/graph.h>

namespace sluice {

/// The types of each function's arguments, by its name, as its first caller knows them. A file
/// must say what a variable's handle holds, or TensorFlow gives it no gradient inside a loop.
std::map<std::string, std::vector<ValueType>> types_passed_to_functions(const Graph& graph);

}  // namespace sluice
