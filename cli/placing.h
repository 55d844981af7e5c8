#pragma once

/// What --place asks for.

#include <string>
#include <vector>

#include <sluice/graph.h>

#include "verb.h"

namespace sluice::cli {

struct PlaceRule {
  /// As in a shell, but `*` matches slashes too.
  std::string glob;
  int task = 0;
};

/// Throws UsageError if one is malformed.
std::vector<PlaceRule> read_place_rules(const Arguments& arguments);

/// Places each node by the last rule that matches it. Throws Error for a rule that matches none.
void place_by_rules(Graph& graph, const std::vector<PlaceRule>& rules);

}  // namespace sluice::cli
