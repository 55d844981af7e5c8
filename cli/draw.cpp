#include <sluice/distributed.h>
#include <sluice/viewer.h>

#include "outputs.h"
#include "source.h"

namespace sluice::cli {
namespace {

void draw(const Arguments& arguments, Console& console) {
  if (!arguments.has("-o")) throw UsageError("-o is required");
  const std::filesystem::path out = arguments.one("-o");
  const bool is_svg = out.extension() == ".svg";
  if (!is_svg && out.extension() != ".dot" && out.extension() != ".gv" && out != standard_output) {
    throw UsageError("-o must end in .svg or .dot, but is '" + out.string() + "'");
  }
  Source source(arguments, {.restore = false});
  if (arguments.has("--place") || arguments.has("--partition")) {
    source.graph() = partition(source.graph());
  }
  console.deliver("", {{out, is_svg ? draw_svg(source.graph()) : draw_dot(source.graph())}});
}

}  // namespace

Verb draw_verb() {
  return {.name = "draw",
          .summary = "Draw a graph, with its loops, branches and functions as boxes",
          .options = source_options(
              {{"-o", "OUT", "An .svg file, which takes Graphviz, or a .dot file; - prints DOT"},
               {"--partition", "",
                "Draw the tasks that the nodes' devices name, as --place does too"}}),
          .examples = {"sluice draw model.pb -o model.svg", "sluice draw model.pb -o model.dot"},
          .perform = draw};
}

}  // namespace sluice::cli
