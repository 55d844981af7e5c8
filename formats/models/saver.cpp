#include "formats/models/saver.h"

#include <algorithm>
#include <set>

#include "core/graph/function.h"
#include "core/graph/table_nodes.h"
#include "core/graph/traversal.h"
#include "core/graph/variable_nodes.h"
#include "core/support/containers.h"
#include "core/support/errors.h"
#include "sluice_model.pb.h"

namespace sluice {
namespace {

/// An element of a constant vector of strings, or null.
const std::string* constant_string(Value value, int index) {
  const Tensor* tensor = constant_value(value);
  if (tensor == nullptr || tensor->dtype() != DType::string || index >= tensor->size()) {
    return nullptr;
  }
  return &tensor->values<std::string>()[index];
}

/// The place from which a RestoreV2 reads a value, if one does.
std::optional<SavedPlace> place_read_by(Value value) {
  value = through_identities(value);
  const Node& node = value.node();
  if (node.op() != "RestoreV2" || node.inputs().size() != 3) return std::nullopt;
  const std::string* key = constant_string(node.input(1), value.port());
  const std::string* box = constant_string(node.input(2), value.port());
  if (key == nullptr || box == nullptr) return std::nullopt;
  return SavedPlace{*key, box->empty() ? std::nullopt : std::optional(Box::parse(*box))};
}

/// Follows each RestoreV2 to the variables that it is assigned to. TensorFlow 1 does that in the
/// graph itself, and TensorFlow 2 in a function, to which it passes the variables.
class RestoreTracer {
 public:
  RestoreTracer(const Graph& graph, const Node* restore) : library_(data_of(graph).library()) {
    const std::vector<bool> is_needed = restore != nullptr
                                            ? mark_ancestors(graph, {restore})
                                            : std::vector<bool>(graph.nodes().size(), true);
    for (const Node* node : graph.nodes()) {
      if (is_needed[node->id()]) visit(*node, {});
    }
    while (!pending_.empty()) {
      const Call call = std::move(pending_.back());
      pending_.pop_back();
      for (const Node* node : call.function->body.nodes()) visit(*node, call.variables);
    }
  }

  std::vector<SavedPlace> places_of(const std::string& variable) { return places_[variable]; }
  std::optional<SavedTable> table_of(const Node& node) const {
    return find_or(tables_, table_name(node), std::nullopt);
  }
  bool is_traced(const std::string& key) const { return keys_.contains(key); }

 private:
  /// The variable that each argument of a function stands for.
  using Passed = std::map<const Node*, const Node*>;
  struct Call {
    const Function* function;
    Passed variables;
  };

  static const Node* variable_behind(Value value, const Passed& passed) {
    const Node& source = through_identities(value).node();
    if (is_variable(source) || is_table(source)) return &source;
    return find_or(passed, &source, nullptr);
  }

  void visit(const Node& node, const Passed& passed) {
    if (role_of(node) == Role::call) {
      const Function& function = find_function(library_, callees_of(node)[0].name);
      if (!called_.insert(&function).second) return;
      Call& call = pending_.emplace_back(Call{&function, {}});
      for (int i = 0; i < std::ssize(function.args); ++i) {
        call.variables[&function.args[i].node()] = variable_behind(node.input(i), passed);
      }
    } else if ((node.op() == "Assign" || node.op() == "AssignVariableOp") &&
               node.inputs().size() == 2) {
      const Node* variable = variable_behind(node.input(0), passed);
      std::optional<SavedPlace> place = place_read_by(node.input(1));
      if (variable == nullptr || !place || is_table(*variable)) return;
      keys_.insert(place->key);
      places_[variable_name(*variable)].push_back(std::move(*place));
    } else if (node.op().starts_with("LookupTableImport") && node.inputs().size() == 3) {
      const Node* table = variable_behind(node.input(0), passed);
      const std::optional<SavedPlace> keys = place_read_by(node.input(1));
      const std::optional<SavedPlace> values = place_read_by(node.input(2));
      if (table == nullptr || !is_table(*table) || !keys || !values) return;
      tables_[table_name(*table)] = {table, keys->key, values->key, true};
    }
  }

  const Library& library_;
  std::set<const Function*> called_;
  std::vector<Call> pending_;
  std::map<std::string, std::vector<SavedPlace>> places_;
  std::map<std::string, std::optional<SavedTable>> tables_;
  std::set<std::string> keys_;
};

SavedVariable saved_variable(const Node& node, RestoreTracer& tracer, bool has_saver,
                             const std::map<std::string, std::string>& keys_by_name) {
  SavedVariable variable{&node, variable_name(node), tracer.places_of(variable_name(node))};
  std::vector<SavedPlace>& places = variable.places;
  variable.is_traced = !places.empty();
  // Without a saver to go by, a traced key may be one from which training was warm-started.
  if (!has_saver && places.size() > 1) {
    const auto is_own = [&](const SavedPlace& place) { return place.key == node.name(); };
    if (!tracer.is_traced(node.name()) || std::ranges::any_of(places, is_own)) {
      places.insert(places.begin(), {node.name()});
    }
  }
  std::vector<std::string> keys = {node.name(), variable.name};
  if (const auto key = keys_by_name.find(node.name()); key != keys_by_name.end()) {
    keys.push_back(key->second);
  }
  for (const std::string& key : keys) {
    if (!tracer.is_traced(key)) places.push_back({key});
  }
  return variable;
}

}  // namespace

std::vector<SavedVariable> find_saved_variables(
    const Graph& graph, const Node* restore,
    const std::map<std::string, std::string>& keys_by_name) {
  RestoreTracer tracer(graph, restore);
  std::vector<SavedVariable> variables;
  std::set<std::string> seen;
  const auto add_those_in = [&](const Graph& body) {
    for (const Node* node : body.nodes()) {
      if (!is_variable(*node) || !seen.insert(variable_name(*node)).second) continue;
      variables.push_back(saved_variable(*node, tracer, restore != nullptr, keys_by_name));
    }
  };
  add_those_in(graph);
  for (const auto& [name, function] : data_of(graph).library()) add_those_in(function->body);
  return variables;
}

std::vector<SavedTable> find_saved_tables(const Graph& graph, const Node* restore) {
  const std::vector<const Node*> nodes = filter_to_vector(
      with_called_nodes(graph, graph.nodes()), [](const Node* node) { return is_table(*node); });
  if (nodes.empty()) return {};
  const RestoreTracer tracer(graph, restore);
  std::vector<SavedTable> tables;
  std::set<std::string> names;
  for (const Node* node : nodes) {
    if (!names.insert(table_name(*node)).second) continue;
    if (const std::optional<SavedTable> traced = tracer.table_of(*node)) {
      tables.push_back(*traced);
    } else if (node->op().starts_with("Mutable")) {
      const std::string key = &node->graph() == &graph ? node->name() : table_name(*node);
      tables.push_back({node, key + "-keys", key + "-values"});
    }
  }
  return tables;
}

std::vector<std::vector<SavedAttribute>> saved_objects(const Checkpoint& checkpoint) {
  const auto found = checkpoint.find("_CHECKPOINTABLE_OBJECT_GRAPH");
  proto::ObjectGraph objects;
  if (found == checkpoint.end() || found->second.dtype() != DType::string ||
      !objects.ParseFromString(found->second.item<std::string>())) {
    return {};
  }
  return map_to_vector(objects.objects(), [](const auto& object) {
    return map_to_vector(object.attributes(), [](const auto& attribute) {
      return SavedAttribute{attribute.variable_name(), attribute.key()};
    });
  });
}

void update_keras_copies(Checkpoint& checkpoint, const Checkpoint& former) {
  std::vector<SavedAttribute> used;
  std::map<std::string, std::vector<std::string>> others;
  for (const std::vector<SavedAttribute>& object : saved_objects(checkpoint)) {
    for (const auto& [name, key] : object) {
      if (!former.contains(key) || !checkpoint.contains(key)) continue;
      if (key.starts_with("_all_variables/")) {
        used.push_back({name, key});
      } else {
        others[name].push_back(key);
      }
    }
  }
  for (const SavedAttribute& own : used) {
    if (identical(checkpoint.at(own.key), former.at(own.key))) continue;
    const std::vector<std::string> copies = filter_to_vector(
        others[own.variable_name],
        [&](const std::string& key) { return identical(former.at(key), former.at(own.key)); });
    if (copies.size() == 1) checkpoint[copies[0]] = checkpoint.at(own.key);
    if (copies.size() > 1) {
      warn(
          fmt::format("several weights are named '{}', so tf.saved_model.load will not see that "
                      "one has changed. Convert the model with this checkpoint.",
                      own.variable_name));
    }
  }
}

std::map<std::string, std::string> keys_by_variable_name(const Checkpoint& checkpoint) {
  std::map<std::string, std::string> keys;
  std::set<std::string> repeated;
  for (const std::vector<SavedAttribute>& object : saved_objects(checkpoint)) {
    for (const auto& [name, key] : object) {
      if (!keys.emplace(name, key).second) repeated.insert(name);
    }
  }
  for (const std::string& name : repeated) keys.erase(name);
  return keys;
}

}  // namespace sluice
