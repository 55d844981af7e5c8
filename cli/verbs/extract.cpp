#include "options/model_options.h"
#include "output/graph_output.h"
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
    options.constants.push_back({name, read_feed(session.input(name), name, word).value});
  }
  const std::vector<std::string>& keep = arguments.all("--keep");
  if (arguments.has("--saved-model"))
    return deliver(session.extracted_model(keep, options), arguments, console);
  deliver(session.extract(keep, options), arguments, console);
}

}  // namespace

Verb extract_verb() {
  return {.name = "extract",
          .summary = "Cut out part of a graph, and fold the branches that fixed values decide",
          .options = graph_writing_options(
              {{"--input", "NAME", "Make NAME a placeholder", Option::repeated},
               {"--set", "NAME=VALUE", "Make NAME a constant: a .npy file, or a literal",
                Option::repeated},
               {"--keep", "NAME", "Keep NAME, and what it needs", Option::repeated}}),
          .examples = {"sluice extract speech.pb --input Mfcc --keep scores -o back_end.pb",
                       "sluice extract model.pb --set is_training=false --keep scores -o lean.pb"},
          .perform = extract_part};
}

}  // namespace sluice::cli
