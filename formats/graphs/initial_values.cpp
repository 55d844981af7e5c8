#include "formats/graphs/initial_values.h"

#include <algorithm>
#include <map>

#include <sluice/model.h>

#include "core/edit/copier.h"
#include "core/graph/table_nodes.h"
#include "core/graph/traversal.h"
#include "core/graph/variable_nodes.h"
#include "core/support/errors.h"
#include "formats/tensors/attr_proto.h"

namespace sluice {
namespace {

/// The attr of the nodes that writing adds. TensorFlow ignores it.
constexpr std::string_view added_node_mark = "_sluice_initialiser";

/// What a variable's or a table's node carries, if that is a T: a Tensor in a Graph, and a name in
/// a file.
template <class T>
const T* carried_by(const Node& node, std::string_view attr = initial_value_attr) {
  return is_variable(node) || is_table(node) ? attr_if<T>(node, attr) : nullptr;
}

template <class T>
bool any_node_carries(const Graph& body) {
  return std::ranges::any_of(body.nodes(),
                             [](const Node* node) { return carried_by<T>(*node) != nullptr; });
}

// Writing.

proto::Attr* find_written_attr(proto::Node& node, std::string_view key) {
  for (proto::NamedAttr& attr : *node.mutable_attr()) {
    if (attr.key() == key) return attr.mutable_value();
  }
  return nullptr;
}

proto::Attr& add_written_attr(proto::Node& node, std::string_view key) {
  proto::NamedAttr& attr = *node.add_attr();
  attr.set_key(std::string(key));
  return *attr.mutable_value();
}

class InitialiserWriter {
 public:
  InitialiserWriter(proto::Graph& message, std::string name)
      : message_(message), name_(std::move(name)) {}

  void write() {
    // The nodes that are added meanwhile come after these.
    for (int i = 0, count = message_.node_size(); i < count; ++i) {
      proto::Node& node = *message_.mutable_node(i);
      store(node, node.input().empty());
    }
    is_outside_functions_ = false;
    for (int i = 0; i < message_.library().function_size(); ++i) {
      proto::Function& function = *message_.mutable_library()->mutable_function(i);
      for (proto::Node& node : *function.mutable_node_def()) store(node, false);
    }
    proto::Node& group = add_node(name_, "NoOp");
    for (const std::string& assignment : assignments_) group.add_input("^" + assignment);
  }

 private:
  struct Stored {
    std::string name;
    const proto::Tensor* value = nullptr;
  };

  static bool gives_ref(const proto::Node& variable) { return variable.op() != "VarHandleOp"; }

  static std::string text_attr(proto::Node& node, std::string_view key) {
    const proto::Attr* attr = find_written_attr(node, key);
    return attr != nullptr ? attr->s() : "";
  }

  static std::string shared_name_of(proto::Node& variable) {
    const std::string name = text_attr(variable, "shared_name");
    return name.empty() && gives_ref(variable) ? variable.name() : name;
  }

  /// A variable's node in a function, a loop or a branch cannot be assigned from outside, so a
  /// second node is added for the same variable.
  void store(proto::Node& variable, bool stands_alone) {
    proto::Attr* attr = find_written_attr(variable, initial_value_attr);
    if (attr == nullptr || !attr->has_tensor()) return;
    if (proto::Attr* keys = find_written_attr(variable, initial_keys_attr)) {
      return store_entries(variable, *keys, *attr, stands_alone);
    }
    Stored& stored = stored_[{text_attr(variable, "container"), shared_name_of(variable)}];
    if (stored.value == nullptr ||
        stored.value->SerializeAsString() != attr->tensor().SerializeAsString()) {
      const std::string stem = fmt::format("{}/{}", name_, assignments_.size());
      stored = add_constant(stem + "/value", *attr->mutable_tensor());
      add_assignment(stem + "/assign",
                     stands_alone ? variable : add_twin(stem + "/variable", variable), stored);
    }
    attr->set_s(stored.name);
  }

  /// Likewise for a table. A MutableDenseHashTable's second node would need its inputs, and its
  /// import takes TensorFlow's own layout, so that kind is filled by insertion, and only outside.
  void store_entries(proto::Node& table, proto::Attr& keys, proto::Attr& values,
                     bool stands_alone) {
    const std::string stem = fmt::format("{}/{}", name_, tables_++);
    const Stored stored_keys = add_constant(stem + "_table/keys", *keys.mutable_tensor());
    const Stored stored_values = add_constant(stem + "_table/values", *values.mutable_tensor());
    keys.set_s(stored_keys.name);
    values.set_s(stored_values.name);
    const bool is_dense = table.op().starts_with("MutableDense");
    if (is_dense && !is_outside_functions_) return;
    const proto::Node& handle =
        stands_alone || is_dense ? table : add_table_twin(stem + "_table/handle", table);
    const std::string op =
        table.op().starts_with("Mutable") ? "LookupTableInsert" : "InitializeTable";
    proto::Node& fill = add_node(stem + "_table/fill", table.op().ends_with("V2") ? op + "V2" : op);
    for (const std::string& input : {handle.name(), stored_keys.name, stored_values.name})
      fill.add_input(input);
    add_written_attr(fill, op == "InitializeTable" ? "Tkey" : "Tin")
        .set_type(stored_keys.value->dtype());
    add_written_attr(fill, op == "InitializeTable" ? "Tval" : "Tout")
        .set_type(stored_values.value->dtype());
    assignments_.push_back(fill.name());
  }

  const proto::Node& add_table_twin(const std::string& name, proto::Node& table) {
    if (text_attr(table, "shared_name").empty()) {
      proto::Attr* shared_name = find_written_attr(table, "shared_name");
      (shared_name != nullptr ? *shared_name : add_written_attr(table, "shared_name"))
          .set_s(table.name());
    }
    proto::Node& twin = add_node(name, table.op());
    for (const proto::NamedAttr& attr : table.attr()) {
      if (!attr.key().starts_with('_')) *twin.add_attr() = attr;
    }
    return twin;
  }

  proto::Node& add_node(const std::string& name, const std::string& op) {
    proto::Node& node = *message_.add_node();
    node.set_name(name);
    node.set_op(op);
    add_written_attr(node, added_node_mark).set_b(true);
    return node;
  }

  Stored add_constant(const std::string& name, proto::Tensor& taken) {
    proto::Node& node = add_node(name, "Const");
    add_written_attr(node, "dtype").set_type(taken.dtype());
    proto::Tensor& value = *add_written_attr(node, "value").mutable_tensor();
    value.Swap(&taken);
    return {name, &value};
  }

  const proto::Node& add_twin(const std::string& name, proto::Node& variable) {
    proto::Node& twin = add_node(name, variable.op());
    twin.set_device(variable.device());
    for (const char* key : {"container", "dtype", "shape"}) {
      if (const proto::Attr* attr = find_written_attr(variable, key)) {
        add_written_attr(twin, key) = *attr;
      }
    }
    add_written_attr(twin, "shared_name").set_s(shared_name_of(variable));
    return twin;
  }

  void add_assignment(const std::string& name, const proto::Node& variable, const Stored& stored) {
    proto::Node& node = add_node(name, gives_ref(variable) ? "Assign" : "AssignVariableOp");
    node.set_device(variable.device());
    node.add_input(variable.name());
    node.add_input(stored.name);
    add_written_attr(node, gives_ref(variable) ? "T" : "dtype").set_type(stored.value->dtype());
    if (gives_ref(variable)) add_written_attr(node, "validate_shape").set_b(false);
    assignments_.push_back(name);
  }

  proto::Graph& message_;
  std::string name_;
  std::map<std::pair<std::string, std::string>, Stored> stored_;  // By container and shared name.
  std::vector<std::string> assignments_;
  int tables_ = 0;
  bool is_outside_functions_ = true;
};

// Reading.

/// Replaces the name in an attr by the value of that Const in `file`. Tells whether there is one.
bool attach_constant(Attrs& attrs, std::string_view attr, const std::string& name,
                     const Graph& file) {
  const Node* source = file.find(name);
  const Tensor* value = source != nullptr && role_of(*source) == Role::constant
                            ? constant_value(source->output())
                            : nullptr;
  if (value != nullptr) attrs.set(attr, *value);
  return value != nullptr;
}

/// Gives each variable and table in `body` the values of the Consts in `file` that it names.
void attach_initial_values(Graph& body, const Graph& file) {
  for (const Node* node : body.nodes()) {
    if (carried_by<std::string>(*node) == nullptr) continue;
    Attrs attrs = node->attrs();
    for (const std::string_view attr : {initial_keys_attr, initial_value_attr}) {
      const auto* name = carried_by<std::string>(*node, attr);
      if (name == nullptr || attach_constant(attrs, attr, *name, file)) continue;
      warn(fmt::format("the variable '{}' has no value, since the file lacks the constant '{}'",
                       is_table(*node) ? table_name(*node) : variable_name(*node), *name));
      attrs.erase(initial_keys_attr);
      attrs.erase(initial_value_attr);
      break;
    }
    data_of(body).redefine(*node, {node->inputs().begin(), node->inputs().end()}, std::move(attrs));
  }
}

void attach_initial_values_in_functions(Graph& graph) {
  const Library library = data_of(graph).library();  // A copy, since the loop changes it.
  for (const auto& [name, function] : library) {
    if (!any_node_carries<std::string>(function->body)) continue;
    Function copy(*function, graph);
    attach_initial_values(copy.body, graph);
    data_of(graph).replace_function(std::move(copy));
  }
}

/// An added node stays if the file has since been edited to use it.
Graph without_added_nodes(Graph graph) {
  const auto is_own = [](const Node* node) {
    return node->attrs().find(added_node_mark) == nullptr;
  };
  std::vector<const Node*> own = filter_to_vector(graph.nodes(), is_own);
  if (own.size() == graph.nodes().size()) return graph;
  const std::vector<bool> is_needed = mark_ancestors(graph, std::move(own));
  Graph result = empty_like(graph);
  Copier(graph, result).copy_rest(topological_order(graph, is_needed));
  return result;
}

}  // namespace

std::string tensorflow_initialiser(const Graph& graph) {
  bool has_values = any_node_carries<Tensor>(graph);
  for (const auto& [name, function] : functions_used_by(graph))
    has_values = has_values || any_node_carries<Tensor>(function->body);
  if (!has_values) return "";
  // The names of the other nodes that are added start with this one, so no name may do so yet.
  std::string name = "restore_variables";
  for (const Node* node : graph.nodes()) {
    if (node->name().starts_with(name)) name += node->name()[name.size()] == '_' ? '0' : '_';
  }
  return name;
}

void store_initial_values(const Graph& graph, proto::Graph& message) {
  std::string name = tensorflow_initialiser(graph);
  if (!name.empty()) InitialiserWriter(message, std::move(name)).write();
}

Graph with_initial_values(Graph graph) {
  attach_initial_values(graph, graph);
  attach_initial_values_in_functions(graph);
  return without_added_nodes(std::move(graph));
}

}  // namespace sluice
