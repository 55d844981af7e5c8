#include "options/model_options.h"
#include "running/feeds.h"
#include "verbs/verb.h"

namespace sluice::cli {
namespace {

void extract_part(const Arguments& arguments, Console& console) {
  arguments.require({"--keep", "-o"});
  const Pairs settings = read_pairs(arguments, "--set", "NAME=VALUE");
  const Session session = open_session(arguments);
  const std::vector<std::string>& inputs = arguments.all("--input");
  ExtractOptions options{.inputs = {inputs.begin(), inputs.end()}};
  for (const auto& [name, word] : settings) {
    options.constants.push_back({name, read_feed(session.input(name), word).value});
  }
  const Graph graph = session.extract(arguments.all("--keep"), std::move(options));
  console.deliver("", {graph_to_write(graph, arguments.one("-o"))});
  say_how_to_start(graph);
}

}  // namespace

Verb extract_verb() {
  return {.name = "extract",
          .summary = "Cut out part of a graph, and fold the branches that fixed values decide",
          .options =
              model_options({{"--input", "NAME", "Make NAME a placeholder", Option::repeated},
                             {"--set", "NAME=VALUE",
                              "Make NAME a constant: a .npy file, or a literal", Option::repeated},
                             {"--keep", "NAME", "Keep NAME, and what it needs", Option::repeated},
                             {"-o", "OUT", "The GraphDef to write; text if it ends in .pbtxt"}}),
          .examples = {"sluice extract speech.pb --input Mfcc --keep scores -o back_end.pb",
                       "sluice extract model.pb --set is_training=false --keep scores -o lean.pb"},
          .perform = extract_part};
}

}  // namespace sluice::cli
