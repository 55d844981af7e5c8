#include <sluice/distributed.h>
#include <sluice/viewer.h>

#include "options/model_options.h"
#include "output/output_files.h"
#include "running/observed_runner.h"
#include "verbs/verb.h"

namespace sluice::cli {
namespace {

/// The page of the graph, or of how its gradient is built.
std::string page_of(const Session& session, const Graph& graph, const Arguments& arguments) {
  const std::string title = read_record_options(arguments).title;
  if (!arguments.has("--of")) return draw_page(graph, title);
  std::vector<Name> sources;
  for (const std::string& name : arguments.all("--wrt"))
    sources.emplace_back(session.input(name).name());
  return draw_gradient_page(graph, session.output(arguments.one("--of")).name(), sources, title);
}

void draw(const Arguments& arguments, Console& console) {
  arguments.require({"-o"});
  const std::filesystem::path out = arguments.one("-o");
  const bool is_svg = out.extension() == ".svg";
  const bool is_page = out.extension() == ".html";
  if (!is_svg && !is_page && out.extension() != ".dot" && out.extension() != ".gv" &&
      out != standard_output) {
    throw UsageError("-o must end in .svg or .dot, or in .html for a page, but is '" +
                     out.string() + "'");
  }
  const bool shows_tasks = arguments.has("--place") || arguments.has("--partition");
  if (arguments.has("--of") || arguments.has("--wrt")) {
    arguments.require({"--of", "--wrt"});
    if (!is_page) throw UsageError("--of needs a page to step through: -o must end in .html");
    if (shows_tasks) throw UsageError("--of cannot be used with --place or --partition");
  }
  const Session session = open_session(arguments, {.restore = false});
  const auto drawing_of = [&](const Graph& graph) {
    if (is_page) return page_of(session, graph, arguments);
    return is_svg ? draw_svg(graph) : draw_dot(graph);
  };
  console.deliver("", {{out, shows_tasks ? drawing_of(partition(session.graph()))
                                         : drawing_of(session.graph())}});
}

}  // namespace

Verb draw_verb() {
  return {.name = "draw",
          .summary = "Draw a graph, with its loops, branches and functions as boxes",
          .options = model_options(
              {{"-o", "OUT",
                "An .html page, an .svg file, which takes Graphviz, or a .dot file; - prints DOT"},
               {"--of", "Y", "Show, step by step, how the gradient of Y is built"},
               {"--wrt", "X", "With respect to X", Option::repeated},
               {"--partition", "",
                "Draw the tasks that the nodes' devices name, as --place does too"}}),
          .examples = {"sluice draw model.pb -o model.svg", "sluice draw model.pb -o model.html",
                       "sluice draw loop.pb --of y --wrt x -o building.html"},
          .perform = draw};
}

}  // namespace sluice::cli
