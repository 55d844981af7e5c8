#include "formats/graphs/initial_values.h"

#include <algorithm>
#include <map>

#include <sluice/model.h>

#include "core/edit/copier.h"
#include "core/graph/traversal.h"
#include "core/graph/variable_nodes.h"
#include "core/support/errors.h"
#include "formats/tensors/attr_proto.h"

namespace sluice {
namespace {

/// The attr of the nodes that writing adds. TensorFlow ignores it.
constexpr std::string_view added_node_mark = "_sluice_initialiser";

/// What a variable's node carries, if that is a T: a Tensor in a Graph, and a name in a file.
template <class T>
const T* carried_by(const Node& node) {
  const Attr* attr = is_variable(node) ? node.attrs().find(initial_value_attr) : nullptr;
  return attr != nullptr ? attr->get_if<T>() : nullptr;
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
};

// Reading.

/// Gives each variable in `body` the value of the Const in `file` that it names.
void attach_initial_values(Graph& body, const Graph& file) {
  for (const Node* node : body.nodes()) {
    const auto* name = carried_by<std::string>(*node);
    if (name == nullptr) continue;
    const Node* source = file.find(*name);
    const bool is_constant = source != nullptr && role_of(*source) == Role::constant;
    Attrs attrs = node->attrs();
    if (const Tensor* value = is_constant ? constant_value(source->output()) : nullptr) {
      attrs.set(initial_value_attr, *value);
    } else {
      warn(fmt::format("the variable '{}' has no value, since the file lacks the constant '{}'",
                       variable_name(*node), *name));
      attrs.erase(initial_value_attr);
    }
    data_of(body).redefine(*node, {}, std::move(attrs));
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
