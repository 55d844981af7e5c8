#include <sluice/convert.h>

#include "source.h"
#include "words.h"

namespace sluice::cli {
namespace {

void convert(const Arguments& arguments, Console& console) {
  arguments.require({"--to", "-o"});
  const bool lowers = read_choice("--to", arguments.one("--to"), {"v1", "functional"}) == 0;
  const Source source(arguments);
  std::vector<Name> keep;
  Dependencies kept;
  for (const std::string& name : arguments.all("--keep")) {
    keep.emplace_back(source.graph_name(name));
    kept.emplace_back(source.node(name));
  }
  const Graph graph = source.frozen(kept);
  const Graph converted = lowers ? to_v1(graph, keep) : to_functional(graph, keep);
  console.deliver("", {graph_to_write(converted, arguments.one("-o"))});
  say_how_to_start(converted);
}

}  // namespace

Verb convert_verb() {
  return {.name = "convert",
          .summary = "Write a graph with its control flow in the other form",
          .options = source_options(
              {{"--to", "FORM", "v1 (Switch, Merge and frames) or functional (If, Case and While)"},
               {"--keep", "NAME", "Keep just what NAME needs; by default, all outside control flow",
                Option::repeated},
               {"-o", "OUT", "The GraphDef to write; text if it ends in .pbtxt"}}),
          .examples = {"sluice convert old.pb --to functional --keep scores -o new.pb",
                       "sluice convert saved_model --to v1 -o flat.pbtxt"},
          .perform = convert};
}

}  // namespace sluice::cli
