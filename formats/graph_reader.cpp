/// Reads a graph's message in three steps: each node alone, then the edges (wiring.h), and then the
/// nodes into a Graph in order (draft.h). Functions follow as they are found to be called.

#include "core/errors.h"
#include "core/shape_inference.h"
#include "formats/files.h"
#include "formats/function_catalogue.h"
#include "formats/graph_proto.h"
#include "formats/wiring.h"

namespace sluice {
namespace {

std::vector<DType> arg_types(const Repeated<proto::Signature::Arg>& args) {
  std::vector<DType> dtypes;
  for (const auto& arg : args) {
    dtypes.push_back(read_dtype(arg.type()));
    if (dtypes.back() == DType::unknown) throw error("the argument '{}' has no type", arg.name());
  }
  return dtypes;
}

void check_calls(const Graph& graph, const Library& library) {
  for (const Node* node : graph.nodes()) {
    if (is_functional(role_of(*node))) check_callees(*node, library);
  }
}

class GraphReader {
 public:
  GraphReader(const proto::Graph& message, const OpRegistry& ops, const LoadOptions& options)
      : message_(message),
        graph_(ops),
        functions_(message.library()),
        budget_(budget_for(options)) {}

  Graph read() && {
    data_of(graph_).set_producer_version(message_.versions().producer());
    Draft draft;
    add_nodes(message_.node(), draft);
    wire_graph(message_.node(), draft);
    build_graph(std::move(draft), graph_);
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
    Draft draft;
    for (const DType dtype : arg_types(signature.input_arg())) {
      const std::string& name = signature.input_arg(draft.arg_count++).name();
      draft.nodes.push_back(with_op({.op = "_Arg", .attrs = {{"T", dtype}}, .name = name}));
    }
    arg_types(signature.output_arg());
    wire_function(message, add_nodes(message.node_def(), draft), draft);
    Function function(signature.name(), graph_);
    build_function(std::move(draft), function);
    data_of(graph_).add_function(std::move(function));
  } catch (const Error& failure) {
    throw in_function(message.signature().name(), failure);
  }

  /// Returns the signatures of the functions that nodes have as their ops, by position.
  std::map<int, const proto::Signature*> add_nodes(const Repeated<proto::Node>& nodes,
                                                   Draft& draft) {
    std::map<int, const proto::Signature*> callees;
    draft.nodes.reserve(draft.nodes.size() + nodes.size());
    for (const proto::Node& message : nodes) {
      try {
        NodeSpec spec = read_spec(message);
        if (functions_.contains(spec.op) && graph_.ops().find(spec.op) == nullptr) {
          const proto::Signature& callee = functions_.require(spec.op, message.attr());
          callees.emplace(draft.nodes.size(), &callee);
          make_call(spec, callee);
        }
        draft.nodes.push_back(with_op(std::move(spec)));
      } catch (const Error& failure) {
        throw failure.at_node(message.name(), message.op());
      }
    }
    return callees;
  }

  DraftNode with_op(NodeSpec spec) const {
    const Op* op = Op::find(graph_.ops(), spec.op).get();
    return {.spec = std::move(spec), .op = op};
  }

  NodeSpec read_spec(const proto::Node& message) {
    if (message.op().empty()) throw Error("it has no op");
    if (message.attr_size() > max_attrs) throw error("it has more than {} attrs", max_attrs);
    NodeSpec spec{.op = message.op(), .name = message.name(), .device = message.device()};
    for (const proto::NamedAttr& attr : message.attr()) {
      spec.attrs.set(attr.key(), read_value(attr.value()));
    }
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
    std::vector<FunctionName> callees;
    for (const proto::Callee& callee : message.list().func()) callees.push_back(require(callee));
    return callees;
  }

  /// A missing function is an error only for the ops that call it, which check_calls() finds.
  FunctionName require(const proto::Callee& callee) {
    if (!functions_.contains(callee.name())) return {callee.name()};
    return {functions_.require(callee.name(), callee.attr()).name()};
  }

  static void make_call(NodeSpec& spec, const proto::Signature& callee) {
    spec.op = callee.is_stateful() ? "StatefulPartitionedCall" : "PartitionedCall";
    spec.attrs = {{"f", FunctionName{callee.name()}},
                  {"Tin", arg_types(callee.input_arg())},
                  {"Tout", arg_types(callee.output_arg())}};
  }

  const proto::Graph& message_;
  Graph graph_;
  FunctionCatalogue functions_;
  MemoryBudget::Owner budget_;
};

}  // namespace

Graph read_graph(const proto::Graph& message, const OpRegistry& ops, const LoadOptions& options) {
  return GraphReader(message, ops, options).read();
}

}  // namespace sluice
