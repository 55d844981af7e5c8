#include "options/model_options.h"
#include "output/graph_output.h"
#include "verbs/verb.h"

namespace sluice::cli {
namespace {

void convert(const Arguments& arguments, Console& console) {
  arguments.require({"--to", "-o"});
  const bool lowers = read_choice("--to", arguments.one("--to"), {"v1", "functional"}) == 0;
  const Form form = lowers ? Form::v1 : Form::functional;
  const Session session = open_session(arguments);
  const std::vector<std::string>& keep = arguments.all("--keep");
  if (arguments.has("--saved-model"))
    return deliver(session.converted_model(form, keep), arguments, console);
  deliver(session.convert(form, keep), arguments, console);
}

}  // namespace

Verb convert_verb() {
  return {.name = "convert",
          .summary = "Write a graph with its control flow in the other form",
          .options = graph_writing_options(
              {{"--to", "FORM", "v1 (Switch, Merge and frames) or functional (If, Case and While)"},
               {"--keep", "NAME", "Keep just what NAME needs; by default, all outside control flow",
                Option::repeated}}),
          .examples = {"sluice convert old.pb --to functional --keep scores -o new.pb",
                       "sluice convert saved_model --to v1 -o flat.pbtxt",
                       "sluice convert net.meta --checkpoint net --to functional --out y=Softmax "
                       "--saved-model -o new"},
          .perform = convert};
}

}  // namespace sluice::cli
