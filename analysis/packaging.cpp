#include "analysis/packaging.h"

#include <sluice/summary.h>

#include "analysis/freezing.h"
#include "control_flow/raising/raising.h"
#include "control_flow/rewrites/refs.h"
#include "core/graph/table_nodes.h"
#include "core/graph/traversal.h"
#include "core/graph/variable_nodes.h"
#include "core/objects/variable.h"
#include "core/support/errors.h"
#include "formats/models/model_data.h"

namespace sluice {
namespace {

using detail::ModelData;

/// An output that is a reference variable itself would become a handle.
void read_variables_that_are_outputs(Graph& graph, Signatures& signatures) {
  for (auto& [key, signature] : signatures) {
    for (auto& [port, name] : signature.outputs) {
      const Value output = graph.value(name);
      if (output.type().is_ref && is_variable(output.node()))
        name = read_ref(output, output.node().name()).name();
    }
  }
}

/// Leaves each variable with one node, whose shape fits it, and moves any value that it carries to
/// the state.
void gather_variables(Graph& graph, State& state) {
  std::map<std::string, Value> handles;
  for (const Node* node : graph.nodes()) {
    if (!is_variable(*node)) continue;
    const std::string name = variable_name(*node);
    if (const auto [first, is_new] = handles.emplace(name, node->output()); !is_new) {
      data_of(graph).replace(*node, "Identity", {first->second}, {});
      continue;
    }
    const auto* carried = attr_if<Tensor>(*node, initial_value_attr);
    if (carried != nullptr && !state.contains(name))
      VariableTable::of(state).assign(name, *carried);
    if (!state.contains(name)) continue;
    Attrs attrs = node->attrs();
    attrs.erase(initial_value_attr);
    const Shape shape = state.get(name).shape();
    if (!attrs.get<PartialShape>("shape").is_compatible_with(shape)) attrs.set("shape", shape);
    data_of(graph).redefine(*node, {}, std::move(attrs));
  }
}

/// Those of the variables that the graph still has.
void take_values(ModelData& data, const ModelData& former, const State& state) {
  for (const Node* node : with_called_nodes(data.graph, data.graph.nodes())) {
    if (!is_variable(*node)) continue;
    const std::string name = variable_name(*node);
    if (state.contains(name)) VariableTable::of(data.variables).assign(name, state.get(name));
    if (former.withheld.contains(name)) data.withheld[name] = former.withheld.at(name);
  }
}

Trainable trainable_nodes(const Graph& graph, const std::vector<std::string>& variables) {
  std::set<std::string> names;
  for (const Node* node : graph.nodes()) {
    if (is_variable(*node) && std::ranges::binary_search(variables, variable_name(*node)))
      names.insert(node->name());
  }
  return Trainable(std::move(names));
}

/// The immutable tables that a model's own initialiser fills.
std::set<std::string> tables_of_initialiser(const Model& model) {
  if (model.initialiser() == nullptr) return {};
  const Graph& graph = model.graph();
  const std::vector<bool> is_run = mark_ancestors(graph, {model.initialiser()});
  const std::vector<const Node*> run =
      filter_to_vector(graph.nodes(), [&](const Node* node) { return is_run[node->id()]; });
  std::set<std::string> names;
  for (const Node* node : with_called_nodes(graph, run)) {
    if (is_table(*node) && !node->op().starts_with("Mutable")) names.insert(table_name(*node));
  }
  return names;
}

void expect_some_value(const Model& model) {
  if (!model.variables().names().empty() || model.initialiser() != nullptr ||
      summarize(model.graph()).variables.empty())
    return;
  throw Error("no variable has a value to save")
      .with_fix("restore it from a checkpoint, or run its initialiser first");
}

}  // namespace

std::vector<Name> names_to_keep(const Model& model, const Signatures& signatures) {
  std::vector<Name> names;
  for (const auto& [key, signature] : signatures) {
    for (const auto* ports : {&signature.inputs, &signature.outputs}) {
      for (const auto& [port, name] : *ports) names.emplace_back(name);
    }
  }
  if (const Node* initialiser = ModelData::of(model).initialiser.whole)
    names.emplace_back(initialiser->name());
  return names;
}

Model::Signature signature_for(const Graph& graph, const Model::Signature& known) {
  Model::Signature signature{.inputs = {}, .outputs = known.outputs};
  std::vector<Value> fed;
  for (const auto& [key, name] : known.inputs) {
    const Node* node = graph.find(name.substr(0, name.find(':')));
    if (node == nullptr || role_of(*node) == Role::constant) continue;
    signature.inputs.emplace(key, name);
    fed.push_back(graph.value(name));
  }
  const std::vector<Value> outputs =
      map_to_vector(known.outputs, [&](const auto& output) { return graph.value(output.second); });
  for (const Value input : missing_feeds(graph, fed, outputs)) {
    if (role_of(input) == Role::placeholder) signature.inputs.emplace(input.name(), input.name());
  }
  return signature;
}

Model packaged(const Model& original, Graph graph, Signatures signatures, State state) {
  read_variables_that_are_outputs(graph, signatures);
  rewrite_refs_as_resources(graph, Refs::all);
  gather_variables(graph, state);
  Model model(with_values_passed(graph, state));
  ModelData& data = ModelData::of(model);
  const ModelData& former = ModelData::of(original);
  take_values(data, former, state);
  data.signatures = std::move(signatures);
  data.signature_messages = former.signature_messages;
  data.trainable = trainable_nodes(data.graph, original.trainable_variables());
  data.assets = former.assets;
  data.asset_nodes = former.asset_nodes;
  VariableTable::of(data.variables).set_assets(data.assets);
  if (const Node* initialiser = former.initialiser.whole)
    data.initialiser =
        split_initialiser(data.graph, data.graph.node(initialiser->name()), data.assets);
  expect_some_value(model);
  return model;
}

Model with_state(const Model& original, const State& state, OwnInitialiser own) {
  Model model{Graph(original.graph().ops())};
  ModelData& data = ModelData::of(model);
  data = ModelData::of(original);
  if (own == OwnInitialiser::dropped) data.initialiser = {};
  for (const Node** node : {&data.initialiser.whole, &data.initialiser.runnable, &data.restore}) {
    if (*node != nullptr) *node = &data.graph.node((*node)->name());
  }
  data.variables = State();
  take_values(data, ModelData::of(original), state);
  VariableTable& table = VariableTable::of(data.variables);
  const std::set<std::string> filled_later = tables_of_initialiser(model);
  for (const auto& [name, entries] : VariableTable::of(state).tables()) {
    if (!filled_later.contains(name)) table.assign_table(name, entries);
  }
  table.set_assets(data.assets);
  return model;
}

}  // namespace sluice
