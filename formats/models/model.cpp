/// A model's signatures, and its variables to and from checkpoints.

#include "core/graph/table_nodes.h"
#include "core/graph/variable_nodes.h"
#include "core/objects/variable.h"
#include "core/support/errors.h"
#include "formats/checkpoints/whole_checkpoint.h"
#include "formats/io/files.h"
#include "formats/models/model_data.h"

namespace sluice {
namespace {

using Ports = std::map<std::string, std::string>;

template <class Map>
std::string quoted_keys(const Map& map) {
  constexpr std::size_t most = 8;
  std::vector<std::string> keys;
  for (auto entry = map.begin(); entry != map.end() && keys.size() <= most; ++entry) {
    keys.push_back(keys.size() < most ? "'" + entry->first + "'" : "...");
  }
  return keys.empty() ? "none" : joined(keys);
}

Value value_named(const Graph& graph, std::string_view name, const Ports& first,
                  const Ports& second) {
  NearestName nearest(name);
  for (const Ports* ports : {&first, &second}) {
    for (const auto& [key, value] : *ports) {
      if (key == name) return graph.value(value);
      nearest.consider(key);
    }
  }
  try {
    return graph.value(name);
  } catch (const Error& failure) {
    throw failure.with_fix(nearest.suggestion(failure.fix()));
  }
}

Tensor value_for(const Node& variable, const SavedPlace& place, const Tensor& saved) try {
  const Tensor value = place.box ? cut_part(saved, *place.box) : saved;
  const DType dtype = variable.attr<DType>("dtype");
  const Attr* attr = variable.attrs().find("shape");
  PartialShape shape = attr != nullptr ? variable.attr<PartialShape>("shape") : PartialShape();
  if (variable.op() == "Variable" && shape.rank() == 0) shape = {};  // It then meant any shape.
  if (value.dtype() != dtype || !shape.is_compatible_with(value.shape())) {
    throw error("it holds {}{}, but the checkpoint's '{}' is {}", dtype, shape, place.key,
                describe(value))
        .with_fix("use the checkpoint that was saved with this graph");
  }
  return value;
} catch (const Error& failure) {
  throw failure.at_node(variable.name(), variable.op());
}

/// The first of a variable's places that a checkpoint has, or null.
const SavedPlace* place_in(const Checkpoint& checkpoint, const SavedVariable& variable) {
  for (const SavedPlace& place : variable.places) {
    if (checkpoint.contains(place.key)) return &place;
  }
  return nullptr;
}

Error holds_no_variable(const Checkpoint& checkpoint, const SavedVariable& example) {
  return error("the checkpoint holds none of the graph's variables, such as '{}'",
               example.places.empty() ? example.name : example.places[0].key)
      .with_fix("use the one that was saved with this graph; this has " + quoted_keys(checkpoint));
}

/// Tells whether the checkpoint holds any of them.
bool restore_tables(const std::vector<SavedTable>& tables, const Checkpoint& checkpoint,
                    State& state) {
  bool has_any = false;
  for (const SavedTable& table : tables) {
    try {
      if (!checkpoint.contains(table.of_keys) || !checkpoint.contains(table.of_values)) continue;
      VariableTable::of(state).assign_table(
          table_name(*table.node), filled_table(*table.node, {checkpoint.at(table.of_keys),
                                                              checkpoint.at(table.of_values)}));
      has_any = true;
    } catch (const Error& failure) {
      throw failure.at_node(table.node->name(), table.node->op());
    }
  }
  return has_any;
}

/// A table that is as it was restored keeps the tensors that it was restored from.
void save_tables(const std::vector<SavedTable>& tables, const State& state, const State& restored,
                 Checkpoint& checkpoint) {
  const std::map<std::string, Tensor> held = VariableTable::of(state).tables();
  const std::map<std::string, Tensor> originals = VariableTable::of(restored).tables();
  for (const SavedTable& saved : tables) {
    const std::string name = table_name(*saved.node);
    const auto* table = object_if<LookupTable>(find_or(held, name, Tensor()));
    const auto* original = object_if<LookupTable>(find_or(originals, name, Tensor()));
    if (table == nullptr || !table->is_filled) continue;
    if (original != nullptr && table->has_entries_of(*original) &&
        checkpoint.contains(saved.of_keys))
      continue;
    if (saved.is_traced && !table->reserved_keys.empty()) {
      throw error_at(*saved.node,
                     "it cannot be saved in the layout from which TensorFlow restores it")
          .with_fix("use a MutableHashTable");
    }
    auto [keys, values] = table->entries(nullptr);
    checkpoint[saved.of_keys] = std::move(keys);
    checkpoint[saved.of_values] = std::move(values);
  }
}

}  // namespace

Model::Model(Graph graph) : data_(std::make_unique<detail::ModelData>(std::move(graph))) {}
Model::Model(Model&& other) noexcept = default;
Model& Model::operator=(Model&& other) noexcept = default;
Model::~Model() = default;

Graph& Model::graph() { return data_->graph; }
const Graph& Model::graph() const { return data_->graph; }
const std::map<std::string, Model::Signature>& Model::signatures() const {
  return data_->signatures;
}
const Node* Model::initialiser() const { return data_->initialiser.runnable; }
const State& Model::variables() const { return data_->variables; }

const Model::Signature& Model::signature(std::string_view key) const {
  static const Signature none;
  const auto found = signatures().find(key.empty() ? "serving_default" : std::string(key));
  if (found != signatures().end()) return found->second;
  if (key.empty()) return signatures().size() == 1 ? signatures().begin()->second : none;
  throw error("the model has no signature '{}'", key)
      .with_fix("it has " + quoted_keys(signatures()));
}

void Model::set_signature(const std::string& key, Signature signature) {
  for (const Ports* ports : {&signature.inputs, &signature.outputs}) {
    for (const auto& [port, name] : *ports) graph().value(name);
  }
  data_->signatures[key] = std::move(signature);
}

std::vector<std::string> Model::trainable_variables() const {
  std::set<std::string> names;
  for (const Node* node : graph().nodes()) {
    if (!is_variable(*node)) continue;
    const std::string name = variable_name(*node);
    const std::string key = find_or(data_->restored_from, name, {}).key;
    if (data_->trainable.includes(*node, key).value_or(is_floating(node->attr<DType>("dtype"))))
      names.insert(name);
  }
  return {names.begin(), names.end()};
}

Value Model::input(std::string_view name, std::string_view signature_key) const {
  const Signature& ports = signature(signature_key);
  return value_named(graph(), name, ports.inputs, ports.outputs);
}

Value Model::output(std::string_view name, std::string_view signature_key) const {
  const Signature& ports = signature(signature_key);
  return value_named(graph(), name, ports.outputs, ports.inputs);
}

void Model::restore(const Checkpoint& checkpoint) {
  const std::vector<SavedVariable> variables =
      find_saved_variables(graph(), data_->restore, keys_by_variable_name(checkpoint));
  State values;
  std::map<std::string, Tensor> withheld;
  std::map<std::string, SavedPlace> restored_from;
  Checkpoint leftovers = checkpoint;
  for (const SavedVariable& variable : variables) {
    const SavedPlace* place = place_in(checkpoint, variable);
    if (place == nullptr) continue;
    restored_from[variable.name] = *place;
    const Tensor& saved = checkpoint.at(place->key);
    if (is_opaque_entry(saved)) continue;
    leftovers.erase(place->key);
    const Tensor value = value_for(*variable.node, *place, saved);
    if (data_->initialiser.unset_variables.contains(variable.name)) {
      withheld[variable.name] = value.owned();
    } else {
      VariableTable::of(values).assign(variable.name, value);
    }
  }
  const bool has_tables =
      restore_tables(find_saved_tables(graph(), data_->restore), checkpoint, values);
  VariableTable::of(values).set_assets(data_->assets);
  if (restored_from.empty() && !variables.empty() && !has_tables)
    throw holds_no_variable(checkpoint, variables[0]);
  if (!withheld.empty()) {
    warn(
        "a part of the model's initialiser needs a feed or an op that Sluice lacks, so the "
        "variables that it would set have no value: " +
        quoted_keys(withheld));
  }
  data_->trainable.match(checkpoint);
  data_->variables = std::move(values);
  data_->withheld = std::move(withheld);
  data_->restored_from = std::move(restored_from);
  data_->leftovers = std::move(leftovers);
}

Checkpoint Model::checkpoint(const State& state) const {
  std::map<std::string, Tensor> values = data_->withheld;
  for (const std::string& name : state.names()) values[name] = state.get(name);
  std::map<std::string, SavedPlace> places = data_->restored_from;
  for (const SavedVariable& variable : find_saved_variables(graph(), data_->restore)) {
    if (!variable.places.empty()) places.emplace(variable.name, variable.places[0]);
    // TensorFlow does not restore this one, and its name is another variable's key.
    if (!places.contains(variable.name)) values.erase(variable.name);
  }
  Checkpoint checkpoint = data_->leftovers;
  save_tables(find_saved_tables(graph(), data_->restore), state, variables(), checkpoint);
  std::map<std::string, std::vector<TensorPart>> partitioned;
  for (const auto& [name, value] : values) {
    const SavedPlace& place = places.try_emplace(name, SavedPlace{name}).first->second;
    if (place.box) {
      partitioned[place.key].push_back({*place.box, value});
    } else {
      checkpoint[place.key] = value;
    }
  }
  for (const auto& [key, parts] : partitioned) {
    try {
      checkpoint[key] = join_parts(parts, nullptr);
    } catch (const Error& failure) {
      throw in_context(fmt::format("cannot save '{}'", key), failure);
    }
  }
  Checkpoint former;
  for (const auto& [name, place] : data_->restored_from) {
    if (!place.box && variables().contains(name)) former[place.key] = variables().get(name);
  }
  update_keras_copies(checkpoint, former);
  return checkpoint;
}

}  // namespace sluice
