#include <sluice/distributed.h>
#include <sluice/viewer.h>

#include "options/model_options.h"
#include "output/output_files.h"
#include "verbs/verb.h"

namespace sluice::cli {
namespace {

void draw(const Arguments& arguments, Console& console) {
  arguments.require({"-o"});
  const std::filesystem::path out = arguments.one("-o");
  const bool is_svg = out.extension() == ".svg";
  if (!is_svg && out.extension() != ".dot" && out.extension() != ".gv" && out != standard_output) {
    throw UsageError("-o must end in .svg or .dot, but is '" + out.string() + "'");
  }
  const Session session = open_session(arguments, {.restore = false});
  const auto drawing_of = is_svg ? draw_svg : draw_dot;
  const bool shows_tasks = arguments.has("--place") || arguments.has("--partition");
  console.deliver("", {{out, shows_tasks ? drawing_of(partition(session.graph()))
                                         : drawing_of(session.graph())}});
}

}  // namespace

Verb draw_verb() {
  return {.name = "draw",
          .summary = "Draw a graph, with its loops, branches and functions as boxes",
          .options = model_options(
              {{"-o", "OUT", "An .svg file, which takes Graphviz, or a .dot file; - prints DOT"},
               {"--partition", "",
                "Draw the tasks that the nodes' devices name, as --place does too"}}),
          .examples = {"sluice draw model.pb -o model.svg", "sluice draw model.pb -o model.dot"},
          .perform = draw};
}

}  // namespace sluice::cli
