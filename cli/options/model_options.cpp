#include "options/model_options.h"

#include <climits>

#include <fnmatch.h>

#include <sluice/distributed.h>
#include <sluice/error.h>
#include <sluice/registry.h>

namespace sluice::cli {
namespace {

struct PlaceRule {
  /// As in a shell, but `*` matches slashes too.
  std::string glob;
  int task = 0;
};

std::vector<PlaceRule> read_place_rules(const Arguments& arguments) {
  std::vector<PlaceRule> rules;
  for (const auto& [glob, task] : read_pairs(arguments, "--place", "GLOB=TASK")) {
    rules.push_back(
        {glob, static_cast<int>(read_integer("the task in --place", task, 0, INT_MAX))});
  }
  return rules;
}

/// Places each node by the last rule that matches it. Throws Error for a rule that matches none.
void place_by_rules(Graph& graph, const std::vector<PlaceRule>& rules) {
  std::vector<bool> has_matched(rules.size());
  place(graph, [&](std::string_view view) {
    const std::string name(view);
    std::optional<int> task;
    for (std::size_t i = 0; i < rules.size(); ++i) {
      if (fnmatch(rules[i].glob.c_str(), name.c_str(), 0) != 0) continue;
      has_matched[i] = true;
      task = rules[i].task;
    }
    return task;
  });
  for (std::size_t i = 0; i < rules.size(); ++i) {
    if (has_matched[i]) continue;
    throw Error("there is no node like '" + rules[i].glob + "' to place")
        .with_fix("list the nodes with `sluice inspect --nodes`");
  }
}

/// --in and --out replace the inputs and the outputs of the chosen signature, or make one.
void name_signature(Model& model, const Arguments& arguments) {
  if (!arguments.has("--in") && !arguments.has("--out")) return;
  const std::string key = arguments.one_or("--signature", "serving_default");
  Model::Signature signature =
      model.signatures().contains(key) ? model.signature(key) : Model::Signature();
  for (const auto& [option, ports] :
       {std::pair("--in", &signature.inputs), std::pair("--out", &signature.outputs)}) {
    if (arguments.has(option)) ports->clear();
    for (const auto& [port, name] : read_pairs(arguments, option, "KEY=NAME")) {
      if (!ports->emplace(port, name).second)
        throw UsageError(option + (" names '" + port + "' twice"));
    }
  }
  model.set_signature(key, std::move(signature));
}

}  // namespace

std::vector<Option> model_options(const std::vector<Option>& more) {
  std::vector<Option> options = {
      {"GRAPH", "FILE", "A GraphDef, a MetaGraph, a SavedModel's folder, or a listing"},
      {"--checkpoint", "PREFIX", "Restore the variables from this checkpoint"},
      {"--signature", "KEY", "Take names from this signature; by default, serving_default"},
      {"--place", "GLOB=TASK", "Put the nodes whose names match on a task: 'layer1/*=1'",
       Option::repeated}};
  options.insert(options.end(), more.begin(), more.end());
  return options;
}

Session open_session(const Arguments& arguments, ModelOptions options,
                     const std::string& positional) {
  if (arguments.has("--checkpoint")) {
    options.checkpoint = arguments.one("--checkpoint");
    if (options.checkpoint.empty()) throw UsageError("--checkpoint names no file");
  }
  const std::vector<PlaceRule> rules = read_place_rules(arguments);
  // The ops are never destroyed, which would add a twentieth to the time of a small run.
  static const OpRegistry& ops = *new OpRegistry(standard_ops());
  Model model = load_model(arguments.one(positional), ops, options);
  name_signature(model, arguments);
  if (!rules.empty()) place_by_rules(model.graph(), rules);
  std::vector<std::string> initialisers = arguments.all("--init");
  // A second model may have been converted, and have values in place of the nodes that gave them.
  if (positional != "GRAPH" && !model.variables().names().empty())
    std::erase_if(initialisers, [&](const std::string& name) { return !model.graph().find(name); });
  return Session(std::move(model), {arguments.one_or("--signature", ""), std::move(initialisers)});
}

}  // namespace sluice::cli
