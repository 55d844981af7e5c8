#include "placing.h"

#include <climits>

#include <fnmatch.h>

#include <sluice/distributed.h>
#include <sluice/error.h>

#include "words.h"

namespace sluice::cli {

std::vector<PlaceRule> read_place_rules(const Arguments& arguments) {
  std::vector<PlaceRule> rules;
  for (const std::string& word : arguments.all("--place")) {
    const auto [glob, task] = read_pair("--place", word, "GLOB=TASK");
    rules.push_back(
        {glob, static_cast<int>(read_integer("the task in --place", task, 0, INT_MAX))});
  }
  return rules;
}

void place_by_rules(Graph& graph, const std::vector<PlaceRule>& rules) {
  std::vector<bool> has_matched(rules.size());
  place(graph, [&](std::string_view view) {
    const std::string name(view);
    std::optional<int> task;
    for (std::size_t i = 0; i < rules.size(); ++i) {
      if (fnmatch(rules[i].glob.c_str(), name.c_str(), 0) != 0) continue;
      has_matched[i] = true;
      task = rules[i].task;
    }
    return task;
  });
  for (std::size_t i = 0; i < rules.size(); ++i) {
    if (has_matched[i]) continue;
    throw Error("there is no node like '" + rules[i].glob + "' to place")
        .with_fix("list the nodes with `sluice inspect --nodes`");
  }
}

}  // namespace sluice::cli
