/// Reads a graph's message in three steps: each node alone, then the edges (name_resolver.h), and
/// then the nodes into a Graph in order (parsed_graph.h). Functions follow as they are found to be
/// called.

#include "core/graph/declared_gradient.h"
#include "core/graph/traversal.h"
#include "core/ops/shape_inference.h"
#include "core/support/errors.h"
#include "formats/graphs/function_catalogue.h"
#include "formats/graphs/graph_proto.h"
#include "formats/graphs/hints.h"
#include "formats/graphs/initial_values.h"
#include "formats/graphs/name_resolver.h"
#include "formats/io/files.h"

namespace sluice {
namespace {

std::vector<DType> arg_types(const Repeated<proto::Signature::Arg>& args) {
  return map_to_vector(args, [](const auto& arg) {
    const DType dtype = read_dtype(arg.type());
    if (dtype == DType::unknown) throw error("the argument '{}' has no type", arg.name());
    return dtype;
  });
}

void check_calls(const Graph& graph, const Library& library) {
  for (const Node* node : graph.nodes()) {
    if (is_functional(role_of(*node))) check_callees(*node, library);
  }
}

/// Makes every stateful node of a function an effect. One inside a loop is waited for through the
/// Exits that depend on it. The nodes must be in topological order.
void run_all_stateful_nodes(Function& function) {
  const std::span<const Node* const> nodes = function.body.nodes();
  std::vector<int> depths(nodes.size());  // How many frames are around each node's outputs.
  std::vector<const Node*> in_loops;
  for (const Node* node : nodes) {
    int& depth = depths[node->id()];
    for_each_source(*node, [&](const Node& from) { depth = std::max(depth, depths[from.id()]); });
    if (role_of(*node) == Role::enter) ++depth;
    if (role_of(*node) == Role::exit) --depth;
    if (op_of(*node).def().stateful) (depth > 0 ? in_loops : function.effects).push_back(node);
  }
  const std::vector<bool> follows = mark_descendants(function.body, std::move(in_loops));
  for (const Node* node : nodes) {
    if (role_of(*node) == Role::exit && depths[node->id()] == 0 && follows[node->id()]) {
      function.effects.push_back(node);
    }
  }
}

class GraphReader {
 public:
  GraphReader(const proto::Graph& message, const OpRegistry& ops, const LoadOptions& options)
      : message_(message),
        graph_(ops),
        functions_(message.library()),
        budget_(budget_for(options)),
        provenance_(std::make_shared<Provenance>(
            Provenance{.is_from_file = true, .producer_version = message.versions().producer()})) {}

  Graph read() && {
    data_of(graph_).set_provenance(provenance_);
    ParsedGraph parsed;
    add_nodes(message_.node(), parsed);
    wire_graph(message_.node(), parsed);
    build_graph(std::move(parsed), graph_);
    while (const proto::Function* function = functions_.next_to_read()) read_function(*function);

    const Library& library = data_of(graph_).library();
    check_calls(graph_, library);
    for (const auto& [name, function] : library) {
      try {
        check_calls(function->body, library);
      } catch (const Error& failure) {
        throw in_function(name, failure);
      }
    }
    infer_shapes(graph_);
    return std::move(graph_);
  }

 private:
  void read_function(const proto::Function& message) try {
    const proto::Signature& signature = message.signature();
    if (graph_.ops().find(signature.name()) != nullptr) {
      throw Error("an op has the same name").with_fix("rename the function");
    }
    ParsedGraph parsed;
    for (const DType dtype : arg_types(signature.input_arg())) {
      const std::string& name = signature.input_arg(parsed.arg_count++).name();
      parsed.nodes.push_back(with_op({.op = "_Arg", .attrs = {{"T", dtype}}, .name = name}));
    }
    arg_types(signature.output_arg());
    wire_function(message, add_nodes(message.node_def(), parsed), parsed);
    Function function(signature.name(), graph_);
    build_function(std::move(parsed), function);
    if (functions_.runs_all_effects(message)) run_all_stateful_nodes(function);
    data_of(graph_).add_function(std::move(function));
  } catch (const Error& failure) {
    throw in_function(message.signature().name(), failure);
  }

  /// Returns the signatures of the functions that nodes have as their ops, by position.
  std::map<int, const proto::Signature*> add_nodes(const Repeated<proto::Node>& nodes,
                                                   ParsedGraph& parsed) {
    std::map<int, const proto::Signature*> callees;
    parsed.nodes.reserve(parsed.nodes.size() + nodes.size());
    for (const proto::Node& message : nodes) {
      try {
        NodeSpec spec = read_spec(message);
        if (functions_.contains(spec.op) && graph_.ops().find(spec.op) == nullptr) {
          const proto::Signature& callee =
              functions_.require_directly(spec.op, message.attr(), graph_.ops());
          callees.emplace(parsed.nodes.size(), &callee);
          make_call(spec, callee);
          add_library_gradient(spec, message.op(), message.attr());
        }
        note_spelled_defaults(parsed.nodes.emplace_back(with_op(std::move(spec))));
      } catch (const Error& failure) {
        throw failure.at_node(message.name(), message.op());
      }
    }
    return callees;
  }

  ParsedNode with_op(NodeSpec spec) const {
    const Op* op = Op::find(graph_.ops(), spec.op).get();
    return {.spec = std::move(spec), .op = op};
  }

  NodeSpec read_spec(const proto::Node& message) {
    if (message.op().empty()) throw Error("it has no op");
    if (message.attr_size() > max_attrs) throw error("it has more than {} attrs", max_attrs);
    NodeSpec spec{.op = message.op(), .name = message.name(), .device = message.device()};
    for (const proto::NamedAttr& attr : message.attr()) {
      spec.attrs.set(attr.key(), read_value(attr.value()));
      if (attr.key() == declared_rule_attr) require_registered_gradient(attr.value().s());
      if (attr.key() == "f" && spec.op.ends_with("PartitionedCall")) {
        add_library_gradient(spec, attr.value().func().name(), attr.value().func().attr());
      }
    }
    if (spec.op == "SymbolicGradient") call_library_gradient(spec, message);
    if (spec.op == "Placeholder" &&
        message_.versions().producer() < version_with_scalar_placeholders) {
      const Attr* attr = spec.attrs.find("shape");
      const auto* shape = attr != nullptr ? attr->get_if<PartialShape>() : nullptr;
      if (shape != nullptr && shape->rank() == 0) spec.attrs.erase("shape");
    }
    return spec;
  }

  Attr read_value(const proto::Attr& message) {
    if (message.has_func()) return require(message.func());
    if (message.list().func().empty()) return read_attr(message, *budget_);
    return map_to_vector(message.list().func(),
                         [&](const proto::Callee& callee) { return require(callee); });
  }

  /// A missing function is an error only for the ops that call it, which check_calls() finds.
  FunctionName require(const proto::Callee& callee) {
    if (!functions_.contains(callee.name())) return {callee.name()};
    return {functions_.require(callee.name(), callee.attr()).name()};
  }

  static void make_call(NodeSpec& spec, const proto::Signature& callee) {
    Attrs attrs = {{"f", FunctionName{callee.name()}},
                   {"Tin", arg_types(callee.input_arg())},
                   {"Tout", arg_types(callee.output_arg())}};
    if (const Attr* rule = spec.attrs.find(declared_rule_attr))
      attrs.set(declared_rule_attr, *rule);
    spec.op = callee.is_stateful() ? "StatefulPartitionedCall" : "PartitionedCall";
    spec.attrs = std::move(attrs);
  }

  /// The function that the library pairs with a callee takes the call's inputs and the gradients of
  /// its outputs, and gives the gradients of the inputs.
  void add_library_gradient(NodeSpec& call, const std::string& callee,
                            const Repeated<proto::NamedAttr>& attrs) {
    const std::string* name = functions_.gradient_of(callee);
    if (name == nullptr || !functions_.contains(callee)) return;
    const proto::Signature& forward = functions_.signature_of(callee);
    PullbackCall pullback{
        {functions_.contains(*name) ? functions_.require(*name, attrs).name() : *name}};
    pullback.add_args(PullbackCall::Arg::Kind::input, 0, forward.input_arg_size());
    pullback.add_args(PullbackCall::Arg::Kind::output_gradient, 0, forward.output_arg_size());
    pullback.add_results(0, forward.input_arg_size());
    set_pullback(call.attrs, pullback);
  }

  /// If the library pairs no gradient with the function, the node is left for a Session to expand.
  void call_library_gradient(NodeSpec& spec, const proto::Node& message) {
    for (const proto::NamedAttr& attr : message.attr()) {
      const proto::Callee& callee = attr.value().func();
      const std::string* name = attr.key() == "f" ? functions_.gradient_of(callee.name()) : nullptr;
      if (name != nullptr && functions_.contains(*name))
        make_call(spec, functions_.require(*name, callee.attr()));
    }
  }

  /// Only a SavedModel says how to call the function; see apply_declared_gradients().
  void require_registered_gradient(const std::string& rule) {
    const std::string* name = functions_.registered_for(rule);
    if (name != nullptr && functions_.contains(*name)) functions_.require(*name, {});
  }

  void note_spelled_defaults(const ParsedNode& node) {
    if (node.op == nullptr) return;
    for (const Attrs::Entry& attr : node.spec.attrs) {
      if (is_default(*node.op, attr))
        provenance_->spelled_defaults.emplace(node.spec.op, attr.name);
    }
  }

  const proto::Graph& message_;
  Graph graph_;
  FunctionCatalogue functions_;
  MemoryBudget::Owner budget_;
  std::shared_ptr<Provenance> provenance_;
};

}  // namespace

Graph read_graph(const proto::Graph& message, const OpRegistry& ops, const LoadOptions& options) {
  return with_initial_values(GraphReader(message, ops, options).read());
}

}  // namespace sluice
