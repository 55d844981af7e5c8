#include "output/graph_output.h"

#include <fmt/core.h>

#include "options/model_options.h"

namespace sluice::cli {

std::vector<Option> graph_writing_options(std::vector<Option> own) {
  own.insert(
      own.end(),
      {{"-o", "OUT", "The GraphDef to write, as text if it ends in .pbtxt; or the SavedModel"},
       {"--saved-model", "", "Write a folder with signatures, variables and assets"},
       {"--init", "NODE", "Run NODE first, to give the variables their values", Option::repeated},
       {"--in", "KEY=NAME", "Make NAME an input of the default signature", Option::repeated},
       {"--out", "KEY=NAME", "Make NAME an output of it", Option::repeated}});
  return model_options(own);
}

void deliver(const Graph& graph, const Arguments& arguments, Console& console,
             const std::string& text) {
  console.deliver(text, {graph_to_write(graph, arguments.one("-o"))});
  const std::string node = tensorflow_initialiser(graph);
  if (node.empty()) return;
  say(
      fmt::format("some variables stay variables, and carry their saved values. Sluice starts from "
                  "those; in TensorFlow, run the node '{}' first.",
                  node));
}

void deliver(const Model& model, const Arguments& arguments, Console& console,
             const std::string& text) {
  console.deliver_by(
      text, [&](const std::stop_token& stop) { save_model(model, arguments.one("-o"), stop); });
}

}  // namespace sluice::cli
