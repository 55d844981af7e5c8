#include <sluice/convert.h>

#include "feeds.h"
#include "source.h"
#include "words.h"

namespace sluice::cli {
namespace {

void extract_part(const Arguments& arguments, Console& console) {
  arguments.require({"--keep", "-o"});
  const std::vector<GivenValue> settings = read_given_values(arguments, "--set");
  const Source source(arguments);
  ExtractOptions options{.constants = feeds_of(settings, source)};
  for (const std::string& name : arguments.all("--input")) {
    options.inputs.emplace_back(source.input(name));
  }
  std::vector<Name> keep;
  for (const std::string& name : arguments.all("--keep"))
    keep.emplace_back(source.graph_name(name));

  // The cut comes first, since it may remove the writes that would keep a variable from being
  // frozen.
  Graph graph = extract(source.graph(), keep, options);
  if (const State variables = source.starting_variables(); !variables.names().empty()) {
    Dependencies ends;
    for (const Node* node : graph.nodes()) {
      if (node->op() == "Placeholder") ends.emplace_back(*node);
    }
    for (const std::string& name : arguments.all("--keep")) {
      if (const Node* node = graph.find(source.node(name).name())) ends.emplace_back(*node);
    }
    graph = freeze_unwritten(graph, variables, ends);
  }
  console.deliver("", {graph_to_write(graph, arguments.one("-o"))});
  say_how_to_start(graph);
}

}  // namespace

Verb extract_verb() {
  return {.name = "extract",
          .summary = "Cut out part of a graph, and fold the branches that fixed values decide",
          .options =
              source_options({{"--input", "NAME", "Make NAME a placeholder", Option::repeated},
                              {"--set", "NAME=VALUE",
                               "Make NAME a constant: a .npy file, or a literal", Option::repeated},
                              {"--keep", "NAME", "Keep NAME, and what it needs", Option::repeated},
                              {"-o", "OUT", "The GraphDef to write; text if it ends in .pbtxt"}}),
          .examples = {"sluice extract speech.pb --input Mfcc --keep scores -o back_end.pb",
                       "sluice extract model.pb --set is_training=false --keep scores -o lean.pb"},
          .perform = extract_part};
}

}  // namespace sluice::cli
