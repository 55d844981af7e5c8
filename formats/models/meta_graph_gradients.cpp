#include "formats/models/meta_graph_gradients.h"

#include <algorithm>
#include <map>

#include "core/graph/declared_gradient.h"
#include "core/graph/function.h"
#include "core/graph/traversal.h"
#include "core/support/errors.h"
#include "formats/io/scanner.h"

namespace sluice {
namespace {

/// The value named "node:port", or an empty one.
Value find_value(const Graph& graph, std::string_view name) {
  const std::size_t colon = name.rfind(':');
  const Node* node = graph.find(name.substr(0, colon));
  const int port = number_in<int>(name.substr(colon + 1)).value_or(-1);
  return node != nullptr && port >= 0 && port < node->output_count() ? node->output(port) : Value();
}

// Loops without back-propagation.

void stop_gradient_at(Value exit) {
  if (exit && role_of(exit) == Role::exit && !exit.type().is_ref) {
    interpose(exit.node(), "StopGradient");
  }
}

template <class Context>
void stop_loops_in(const Context& context, Graph& graph) {
  if constexpr (std::is_same_v<Context, proto::WhileContext>) {
    for (const std::string& exit : context.loop_exit_names()) {
      if (!context.back_prop()) stop_gradient_at(find_value(graph, exit));
    }
  }
  for (const proto::NestedContext& nested : context.nested_contexts()) {
    if (nested.has_cond_ctxt()) stop_loops_in(nested.cond_ctxt(), graph);
    if (nested.has_while_ctxt()) stop_loops_in(nested.while_ctxt(), graph);
  }
}

template <class Context>
void stop_loops_in_collection(const proto::MetaGraph::NamedCollection& collection, Graph& graph) {
  for (const std::string& bytes : collection.value().bytes_list().value()) {
    Context context;
    if (!context.ParseFromString(bytes)) {
      throw error("its collection '{}' is damaged", collection.key())
          .with_fix("copy or export the model again");
    }
    stop_loops_in(context, graph);
  }
}

// Custom gradients.

/// A saved gradient function takes the gradient of each output of its IdentityN, and then what it
/// captured. It gives the gradients of those inputs for which Python did not return None.
class SavedGradients {
 public:
  SavedGradients(const proto::MetaGraph& message, Graph& graph)
      : objects_(message.object_graph_def().nodes()), graph_(graph) {
    for (const auto& entry : message.graph_def().library().registered_gradients()) {
      function_names_[entry.registered_op_type()] = entry.gradient_func();
    }
    for (const auto& entry : message.object_graph_def().concrete_functions()) {
      saved_[entry.key()] = &entry.value();
    }
    for (const auto& [name, function] : library_) {
      for (const Node* node : function->body.nodes()) {
        for (const FunctionName& callee : callees_of(*node)) {
          callers_.emplace(callee.name, Caller{function.get(), node});
        }
      }
    }
  }

  void attach() {
    for (const auto& [name, original] : library_) {
      std::optional<Function> edited;
      for (const Node* node : original->body.nodes()) {
        const std::string* rule = declared_rule(*node);
        if (rule == nullptr || node->op() != "IdentityN" || !function_names_.contains(*rule)) {
          continue;
        }
        if (!edited) edited.emplace(*original, graph_);
        attach_to(*node, function_names_.at(*rule), *original, edited->body);
      }
      if (edited) data_of(graph_).replace_function(std::move(*edited));
    }
  }

 private:
  using SavedFunction = proto::SavedObjects::ConcreteFunction;
  struct Caller {
    const Function* function;
    const Node* node;
  };

  /// Gives the pullback to the node's twin in `copy`, which is a copy of its function's body.
  void attach_to(const Node& node, const std::string& name, const Function& around, Graph& copy) {
    if (!saved_.contains(name)) return;
    const SavedFunction& saved = *saved_.at(name);
    const Node& twin = *copy.nodes()[node.id()];
    std::vector<Value> inputs(twin.inputs().begin(), twin.inputs().end());
    for (const int object : saved.bound_inputs()) {
      const Value found = find_capture(object, around, 0);
      if (!found || depends_on(found.node(), node)) return;
      inputs.push_back(copy.nodes()[found.node().id()]->output(found.port()));
    }
    const int count = node.output_count();
    PullbackCall pullback{{name}};
    pullback.add_args(PullbackCall::Arg::Kind::output_gradient, 0, count);
    pullback.add_args(PullbackCall::Arg::Kind::input, count, saved.bound_inputs_size());
    const auto& returned = saved.output_signature().list_value().values();
    for (int input = 0; input < returned.size(); ++input) {
      if (!returned[input].has_none_value()) pullback.results.push_back(input);
    }
    Attrs attrs = twin.attrs();
    attrs.erase("T");
    set_pullback(attrs, pullback);
    data_of(copy).redefine(twin, std::move(inputs), std::move(attrs));
  }

  static bool depends_on(const Node& later, const Node& earlier) {
    // A function that has just been read has its nodes in topological order.
    return later.id() >= earlier.id() && mark_ancestors(later.graph(), {&later})[earlier.id()];
  }

  /// The value that stands for a saved object in a function: one of its own, or an argument.
  Value find_capture(int object, const Function& function, int depth) const {
    if (object < 0 || object >= objects_.size() || depth > max_nesting) return {};
    const auto& tensor = objects_[object].captured_tensor();
    if (tensor.concrete_function() == function.name) {
      const Value value = find_value(function.body, tensor.name());
      // The outputs of an unknown op are not numbered as TensorFlow numbers them.
      const bool is_ambiguous =
          value && role_of(value) == Role::unknown && value.node().output_count() > 1;
      return is_ambiguous ? Value() : value;
    }
    if (const Value bound = bound_argument(object, function)) return bound;
    const auto caller = callers_.find(function.name);
    if (caller == callers_.end()) return {};
    const auto [outer, call] = caller->second;
    return argument_for(find_capture(object, *outer, depth + 1), *call, function);
  }

  Value bound_argument(int object, const Function& function) const {
    const auto saved = saved_.find(function.name);
    if (saved == saved_.end()) return {};
    const auto& bound = saved->second->bound_inputs();
    const auto from_end = bound.end() - std::ranges::find(bound, object);
    const bool is_bound = from_end > 0 && from_end <= std::ssize(function.args);
    return is_bound ? *(function.args.end() - from_end) : Value();
  }

  /// The argument of a function that always holds a value of its caller, if there is one.
  static Value argument_for(Value outer, const Node& call, const Function& function) {
    const std::span<const Value> passed = args_of(call);
    for (std::size_t i = 0; i < passed.size(); ++i) {
      const bool stays = role_of(call) != Role::while_ ||
                         (function.results.size() == passed.size() && is_invariant(function, i));
      if (passed[i] == outer && stays) return function.args[i];
    }
    return {};
  }

  const google::protobuf::RepeatedPtrField<proto::SavedObjects::Object>& objects_;
  Graph& graph_;
  /// The functions as they were read, which stay alive while the graph's are replaced.
  const Library library_ = data_of(graph_).library();
  std::map<std::string, std::string> function_names_;  // By the name of the rule.
  std::map<std::string, const SavedFunction*> saved_;
  std::map<std::string, Caller> callers_;
};

}  // namespace

void apply_declared_gradients(const proto::MetaGraph& message, Graph& graph) {
  for (const auto& collection : message.collection_def()) {
    if (collection.key() == "while_context") {
      stop_loops_in_collection<proto::WhileContext>(collection, graph);
    } else if (collection.key() == "cond_context") {
      stop_loops_in_collection<proto::CondContext>(collection, graph);
    }
  }
  if (!message.graph_def().library().registered_gradients().empty()) {
    SavedGradients(message, graph).attach();
  }
}

}  // namespace sluice
