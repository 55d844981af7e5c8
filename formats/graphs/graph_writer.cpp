/// Writes a graph's message, in the form that TensorFlow accepts.

#include <algorithm>
#include <cctype>
#include <unordered_map>
#include <unordered_set>

#include "core/graph/declared_gradient.h"
#include "core/graph/function.h"
#include "core/support/errors.h"
#include "formats/graphs/graph_proto.h"
#include "formats/graphs/handle_types.h"
#include "formats/graphs/hints.h"
#include "formats/graphs/initial_values.h"
#include "formats/graphs/output_names.h"
#include "formats/io/files.h"

namespace sluice {
namespace {

bool is_alphanumeric(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }

/// The nearest name of the form [A-Za-z0-9.][A-Za-z0-9_./>-]*.
std::string as_node_name(std::string name) {
  for (char& letter : name) {
    if (!is_alphanumeric(letter) && std::string_view("./>-").find(letter) == std::string::npos) {
      letter = '_';
    }
  }
  return is_alphanumeric(name[0]) || name[0] == '.' ? name : "n" + name;
}

/// The nearest name of the form [a-z][a-z0-9_]*.
std::string as_arg_name(std::string name) {
  for (char& letter : name) {
    letter = is_alphanumeric(letter) ? static_cast<char>(std::tolower(letter)) : '_';
  }
  return std::isalpha(name[0]) != 0 ? name : "arg" + name;
}

/// The names under which the nodes of one graph or function are written.
class WrittenNames {
 public:
  explicit WrittenNames(const Graph& graph) : graph_(graph) {
    for (const Node* node : graph.nodes()) {
      const bool is_arg = role_of(*node) == Role::argument;
      std::string name = is_arg ? as_arg_name(node->name()) : as_node_name(node->name());
      if (name != node->name()) renamed_.emplace(node, fresh(name));
    }
  }

  std::string of(const Node& node) const { return find_or(renamed_, &node, node.name()); }

  /// `stem`, with a suffix if anything has that name already.
  std::string fresh(const std::string& stem) {
    std::string name = stem;
    while (graph_.find(name) != nullptr || !added_.insert(name).second) {
      name = fmt::format("{}_{}", stem, ++last_suffix_[stem]);
    }
    return name;
  }

 private:
  const Graph& graph_;
  std::unordered_map<const Node*, std::string> renamed_;
  std::unordered_set<std::string> added_;
  std::unordered_map<std::string, int> last_suffix_;
};

/// TensorFlow refuses an attr that is newer than itself, and fills in those that are missing. So a
/// default is written only if the graph's own file had it.
bool is_needless_default(const Node& node, const Attrs::Entry& attr, const Provenance& provenance) {
  return is_default(op_of(node), attr) &&
         !provenance.spelled_defaults.contains({node.op(), attr.name});
}

void add_attr(const Attrs::Entry& attr, proto::Node& message) {
  proto::NamedAttr& entry = *message.add_attr();
  entry.set_key(attr.name);
  write_attr(attr.value, *entry.mutable_value());
}

template <class EdgeName>
void write_node(const Node& node, const WrittenNames& names, EdgeName edge_name,
                const Provenance& provenance, proto::Node& message) try {
  message.set_name(names.of(node));
  message.set_op(node.op());
  message.set_device(node.device());
  for (const Value input : node.inputs()) message.add_input(edge_name(input));
  for (const Node* control : node.control_inputs()) message.add_input("^" + names.of(*control));
  for (const Attrs::Entry& attr : node.attrs()) {
    if (is_stale_hint(node, attr) || is_needless_default(node, attr, provenance)) continue;
    add_attr(attr, message);
  }
} catch (const Error& failure) {
  throw failure.at_node(node.name(), node.op());
}

/// TensorFlow's number for each output of an unknown op that was read from a function, where
/// outputs have only names. Empty for any other node, whose ports are already TensorFlow's numbers.
std::vector<int> port_numbers(const Node& node) {
  if (role_of(node) != Role::unknown) return {};
  const std::vector<std::string> ports = op_of(node).port_names(node.attrs());
  if (ports.empty()) return {};
  std::unordered_map<std::string, int> numbers_by_name;
  for (std::string& name : tensorflow_port_names(node)) {
    numbers_by_name.emplace(std::move(name), numbers_by_name.size());
  }
  std::vector<int> numbers;
  for (const std::string& port : ports) {
    const auto found = numbers_by_name.find(port);
    if (found == numbers_by_name.end()) {
      throw error_at(node, "the op is unknown, so there is no telling which of its outputs is '{}'",
                     port)
          .with_fix("add the op to the OpRegistry, or keep the node in its function");
    }
    numbers.push_back(found->second);
  }
  return numbers;
}

class FunctionWriter {
 public:
  FunctionWriter(const Function& function, const Provenance& provenance, proto::Function& message)
      : function_(function),
        provenance_(provenance),
        message_(message),
        signature_(*message.mutable_signature()),
        names_(function.body),
        port_names_(function.body.nodes().size()) {}

  /// `passed` has the types of the arguments as a caller knows them, if any does.
  void write(const std::vector<ValueType>& passed) {
    signature_.set_name(function_.name);
    for (const Value arg : function_.args) {
      declare(*signature_.add_input_arg(), names_.of(arg.node()), arg);
    }
    for (int i = 0; i < std::ssize(passed); ++i)
      declare_held(*signature_.mutable_input_arg(i), passed[i]);
    for (const Node* node : function_.body.nodes()) {
      if (role_of(*node) == Role::argument) continue;
      if (op_of(*node).def().stateful) signature_.set_is_stateful(true);
      write_node(
          *node, names_, [&](Value input) { return edge_name(input); }, provenance_,
          *message_.add_node_def());
    }
    for (const Value result : function_.results) {
      const std::string name = names_.fresh("result");
      declare(*signature_.add_output_arg(), name, result);
      bind(*message_.add_ret(), name, edge_name(result));
    }
    write_effects();
  }

 private:
  static void declare(proto::Signature::Arg& arg, const std::string& name, Value value) {
    if (value.dtype() == DType::unknown) {
      throw error_at(value.node(), "the type of '{}' is not known", value.name());
    }
    arg.set_name(name);
    arg.set_type(type_number(value.dtype()));
  }

  static void declare_held(proto::Signature::Arg& arg, const ValueType& type) {
    if (type.dtype != DType::resource || type.held_dtype == DType::unknown) return;
    proto::Signature::Arg::Held& held = *arg.add_handle_data();
    held.set_dtype(type_number(type.held_dtype));
    // Another caller may pass a variable of another shape.
    held.mutable_shape()->set_unknown_rank(true);
  }

  static void bind(proto::Function::Binding& binding, const std::string& key, std::string value) {
    binding.set_key(key);
    binding.set_value(std::move(value));
  }

  void write_effects() {
    std::unordered_set<const Node*> written;
    for (const Node* effect : function_.effects) {
      if (role_of(*effect) == Role::argument || !written.insert(effect).second) continue;
      const std::string& name = names_.of(*effect);
      signature_.set_is_stateful(true);
      signature_.add_control_output(name);
      bind(*message_.add_control_ret(), name, name);
    }
  }

  std::string edge_name(Value value) {
    const Node& source = value.node();
    if (role_of(source) == Role::argument) return names_.of(source);
    std::vector<std::string>& ports = port_names_[source.id()];
    if (ports.empty()) ports = op_of(source).port_names(source.attrs());
    if (ports.empty()) ports = tensorflow_port_names(source);
    if (value.port() >= std::ssize(ports)) {
      throw error_at(source, "a function names outputs, and those of an unknown op are not known")
          .with_fix("add the op to the OpRegistry, or keep the node outside functions");
    }
    return fmt::format("{}:{}", names_.of(source), ports[value.port()]);
  }

  const Function& function_;
  const Provenance& provenance_;
  proto::Function& message_;
  proto::Signature& signature_;
  WrittenNames names_;
  std::vector<std::vector<std::string>> port_names_;  // By node; empty until needed.
};

/// Notes the pullback of each call, by its callee, which is how TensorFlow looks for it.
void find_library_gradients(const Graph& body, std::map<std::string, std::string>& gradients) {
  for (const Node* node : body.nodes()) {
    if (role_of(*node) != Role::call || !has_pullback(*node)) continue;
    gradients.emplace(callees_of(*node)[0].name, pullback_name_of(*node).name);
  }
}

void write_library(const Graph& graph, proto::Graph& message) {
  std::map<std::string, std::string> gradients;
  find_library_gradients(graph, gradients);
  const auto passed = types_passed_to_functions(graph);
  for (const auto& [name, function] : functions_used_by(graph)) {
    try {
      FunctionWriter(*function, *data_of(graph).provenance(),
                     *message.mutable_library()->add_function())
          .write(find_or(passed, name, {}));
      find_library_gradients(function->body, gradients);
    } catch (const Error& failure) {
      throw in_function(name, failure);
    }
  }
  for (const auto& [callee, gradient] : gradients) {
    proto::Library::Gradient& entry = *message.mutable_library()->add_gradient();
    entry.set_function_name(callee);
    entry.set_gradient_func(gradient);
  }
}

}  // namespace

void write_graph(const Graph& graph, proto::Graph& message) {
  const Provenance& provenance = *data_of(graph).provenance();
  const WrittenNames names(graph);
  const std::vector<std::vector<int>> numbers =
      map_to_vector(graph.nodes(), [&](const Node* node) { return port_numbers(*node); });
  const auto edge_name = [&](Value value) {
    const std::string& name = names.of(value.node());
    const std::vector<int>& renumbered = numbers[value.node().id()];
    const int port = renumbered.empty() ? value.port() : renumbered.at(value.port());
    return port == 0 ? name : fmt::format("{}:{}", name, port);
  };
  for (const Node* node : graph.nodes()) {
    write_node(*node, names, edge_name, provenance, *message.add_node());
  }
  write_library(graph, message);

  // TensorFlow refuses an op that was retired before the file's version, so an early one is safest.
  const int producer = provenance.producer_version;
  message.mutable_versions()->set_producer(producer > 0 ? producer
                                                        : version_with_scalar_placeholders);
  store_initial_values(graph, message);
}

std::string add_node_message(proto::Graph& message, const std::string& name, const std::string& op,
                             const std::vector<std::string>& inputs, const Attrs& attrs) {
  proto::Node& node = *message.add_node();
  node.set_name(name);
  node.set_op(op);
  for (const std::string& input : inputs) node.add_input(input);
  for (const Attrs::Entry& attr : attrs) add_attr(attr, node);
  return name;
}

}  // namespace sluice
