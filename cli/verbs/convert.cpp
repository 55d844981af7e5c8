#include "options/model_options.h"
#include "verbs/verb.h"

namespace sluice::cli {
namespace {

void convert(const Arguments& arguments, Console& console) {
  arguments.require({"--to", "-o"});
  const bool lowers = read_choice("--to", arguments.one("--to"), {"v1", "functional"}) == 0;
  const Graph converted = open_session(arguments).convert(lowers ? Form::v1 : Form::functional,
                                                          arguments.all("--keep"));
  console.deliver("", {graph_to_write(converted, arguments.one("-o"))});
  say_how_to_start(converted);
}

}  // namespace

Verb convert_verb() {
  return {.name = "convert",
          .summary = "Write a graph with its control flow in the other form",
          .options = model_options(
              {{"--to", "FORM", "v1 (Switch, Merge and frames) or functional (If, Case and While)"},
               {"--keep", "NAME", "Keep just what NAME needs; by default, all outside control flow",
                Option::repeated},
               {"-o", "OUT", "The GraphDef to write; text if it ends in .pbtxt"}}),
          .examples = {"sluice convert old.pb --to functional --keep scores -o new.pb",
                       "sluice convert saved_model --to v1 -o flat.pbtxt"},
          .perform = convert};
}

}  // namespace sluice::cli
