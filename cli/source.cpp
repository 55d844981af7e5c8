#include "source.h"

#include <fmt/core.h>

#include <sluice/error.h>
#include <sluice/executor.h>
#include <sluice/registry.h>
#include <sluice/summary.h>

#include "console.h"
#include "placing.h"
#include "words.h"

namespace sluice::cli {
namespace {

Model load_source(const Arguments& arguments, ModelOptions options, const std::string& positional) {
  if (arguments.has("--checkpoint")) {
    options.checkpoint = arguments.one("--checkpoint");
    if (options.checkpoint.empty()) throw UsageError("--checkpoint names no file");
  }
  const std::vector<PlaceRule> rules = read_place_rules(arguments);
  Model model = load_model(arguments.one(positional), standard_ops(), options);
  if (!rules.empty()) place_by_rules(model.graph(), rules);
  return model;
}

/// Warns of the training ops that a graph's outputs did not need.
void warn_of_dropped_training(const Graph& original, const Graph& frozen) {
  constexpr int most_named = 5;
  std::string names;
  int count = 0;
  for (const Node* node : training_ops(original)) {
    if (frozen.find(node->name()) != nullptr || ++count > most_named) continue;
    names += fmt::format("{}'{}'", count > 1 ? ", " : "", node->name());
  }
  if (count == 0) return;
  if (count > most_named) names += fmt::format(" and {} more", count - most_named);
  say(
      printable(fmt::format("warning: the outputs need no training op, so these are dropped: {}. "
                            "To keep one, name it and the outputs with --keep.",
                            names)));
}

}  // namespace

std::vector<Option> source_options(const std::vector<Option>& more) {
  std::vector<Option> options = {
      {"GRAPH", "FILE", "A GraphDef, a MetaGraph, a SavedModel's folder, or a listing"},
      {"--checkpoint", "PREFIX", "Restore the variables from this checkpoint"},
      {"--signature", "KEY", "Take names from this signature; by default, serving_default"},
      {"--place", "GLOB=TASK", "Put the nodes whose names match on a task: 'layer1/*=1'",
       Option::repeated}};
  options.insert(options.end(), more.begin(), more.end());
  return options;
}

Source::Source(const Arguments& arguments, ModelOptions options, const std::string& positional)
    : model_(load_source(arguments, std::move(options), positional)),
      signature_key_(arguments.has("--signature") ? arguments.one("--signature") : "") {
  signature();  // A key that the model lacks is an error, even if no name needs it.
}

const Node& Source::node(const std::string& name) const {
  const Node* found = graph().find(name);
  const bool is_port = signature().inputs.contains(name) || signature().outputs.contains(name);
  return found != nullptr && !is_port ? *found : output(name).node();
}

std::string Source::graph_name(const std::string& name) const {
  if (node(name).name() == name) return name;
  const Value value = output(name);
  return value.node().name() + ":" + std::to_string(value.port());
}

std::vector<NamedValue> Source::outputs() const {
  std::vector<NamedValue> outputs;
  for (const auto& [key, name] : signature().outputs) outputs.push_back({key, graph().value(name)});
  if (!outputs.empty()) return outputs;
  if (signature_key_.empty() && model_.signatures().size() > 1) {
    throw Error("the model has several signatures, and none is the default")
        .with_fix("choose one with --signature; `sluice inspect` lists them");
  }
  for (const Value sink : summarize(graph()).outputs) outputs.push_back({sink.name(), sink});
  if (outputs.empty()) throw Error("the graph has no outputs").with_fix("name what you want of it");
  return outputs;
}

State Source::starting_variables() const {
  State state = model_.variables();
  if (const Node* initialiser = model_.initialiser()) {
    Executor(graph()).run({}, {}, {*initialiser}, {.state = &state});
  }
  return state;
}

Graph Source::frozen(const Dependencies& keep) const {
  const State variables = starting_variables();
  if (variables.names().empty()) return graph();
  if (!keep.empty()) return freeze_unwritten(graph(), variables, keep);
  Dependencies kept;
  for (const NamedValue& output : outputs()) kept.emplace_back(output.value);
  Graph result = freeze_unwritten(graph(), variables, kept);
  if (signature().outputs.empty()) warn_of_dropped_training(graph(), result);
  return result;
}

Graph Source::standalone(const Dependencies& keep) const {
  Dependencies kept = keep;
  for (const auto& [key, name] : signature().inputs) {
    const Value input = graph().value(name);
    if (!keep.empty() && input.node().op() == "Placeholder") kept.emplace_back(input);
  }
  Graph result = frozen(kept);
  say_how_to_start(result);
  return result;
}

void say_how_to_start(const Graph& graph) {
  const std::string node = tensorflow_initialiser(graph);
  if (node.empty()) return;
  say(
      fmt::format("some variables stay variables, and carry their saved values. Sluice starts from "
                  "those; in TensorFlow, run the node '{}' first.",
                  node));
}

}  // namespace sluice::cli
