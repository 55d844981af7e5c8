/// Freezing copies a graph with a Const for each variable. Wherever the variable's ref or handle
/// travelled, through Switches, loops and functions, its value now travels instead. Each op that
/// read the variable becomes the matching op on values: ResourceGather becomes GatherV2.

#include "analysis/freezing.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include <sluice/model.h>

#include "core/edit/copier.h"
#include "core/graph/aliases.h"
#include "core/graph/specs.h"
#include "core/graph/table_nodes.h"
#include "core/graph/traversal.h"
#include "core/graph/variable_nodes.h"
#include "core/objects/variable.h"
#include "core/ops/shape_inference.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

/// What an edge of the copy carries: its type, and the frozen variable, if any, that it once
/// referred to.
struct Carried {
  DType dtype = DType::unknown;
  const std::string* variable = nullptr;

  friend bool operator==(const Carried& a, const Carried& b) {
    return a.dtype == b.dtype && (a.variable == nullptr) == (b.variable == nullptr);
  }
};

struct FrozenFunction {
  FunctionName name;
  std::vector<Carried> results;
};

/// The state shared while freezing a graph and its functions.
struct Freezing {
  const Library& library;
  const State& variables;
  /// The variables that stay variables, with their values as initial values.
  const std::set<std::string>& unfrozen;
  Graph& result;
  /// Whether a variable's value is read from it, rather than being a constant.
  bool reads = false;
  /// By the original's name and the types of its arguments.
  std::map<std::pair<std::string, std::vector<DType>>, FrozenFunction> functions = {};
  std::set<std::string> variable_names = {}, function_names = {};
  int depth = 0;
};

const FrozenFunction& frozen_function(Freezing& freezing, const std::string& name,
                                      const std::vector<Carried>& args);

Error mixed_variables(const Node& node) {
  return error_at(node, "it chooses between a restored variable and one that is not like it")
      .with_fix("give all of them values of one type, or read them before choosing");
}

/// Freezes one graph, or one function's body.
class BodyFreezer {
 public:
  BodyFreezer(Freezing& freezing, const Graph& from, Graph& to)
      : freezing_(freezing), from_(from), to_(data_of(to)), copier_(from, to) {}

  const Copier& copier() const { return copier_; }
  Carried carried(Value value) const { return {copier_(value).dtype(), variable_in(value)}; }

  void set_argument(Value from, Value to, const std::string* variable) {
    copier_.map(from.node(), to.node());
    if (variable != nullptr) variables_[from] = variable;
  }

  void freeze_ancestors_of(std::vector<const Node*> roots) {
    const std::vector<bool> is_needed = mark_ancestors(from_, std::move(roots));
    std::vector<const Node*> merges;
    for (const Node* node : topological_order(from_)) {
      if (!is_needed[node->id()] || role_of(*node) == Role::argument) continue;
      freeze(*node);
      if (role_of(*node) == Role::merge && is_handle(node->output())) merges.push_back(node);
    }
    for (const Node* merge : merges) {
      for (int i = 0; i < std::ssize(merge->inputs()); ++i) {
        if (carried(merge->input(i)) != carried(merge->output())) throw mixed_variables(*merge);
        to_.set_input(copier_(*merge), i, copier_(merge->input(i)));
      }
    }
    copier_.close_back_edges();
  }

 private:
  const std::string* variable_in(Value value) const { return find_or(variables_, value, nullptr); }

  /// The first input that was a frozen variable's handle, or its ref where a ref is wanted.
  Value first_frozen_input(const Node& node) const {
    const auto inputs = node.inputs();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (variable_in(inputs[i]) != nullptr && takes_handle(node, i)) return inputs[i];
    }
    return {};
  }

  void freeze(const Node& node) {
    if (is_variable(node) && freezing_.variables.contains(variable_name(node))) {
      give_value(node);
    } else if (is_table(node)) {
      give_entries(node);
    } else if (is_functional(role_of(node))) {
      freeze_call(node);
    } else if (const Value frozen = first_frozen_input(node); !frozen) {
      copier_.copy(node, node.name());
    } else if (only_passes_on(node)) {
      pass_value_on(node, frozen);
    } else {
      read_value(node, *variable_in(frozen));
    }
  }

  void give_value(const Node& variable) {
    const std::string& name = *freezing_.variable_names.insert(variable_name(variable)).first;
    const Tensor value = freezing_.variables.get(name);
    if (freezing_.unfrozen.contains(name)) {
      Attrs attrs = variable.attrs();
      attrs.set(initial_value_attr, value);
      to_.redefine(copier_.copy(variable, variable.name()), {}, std::move(attrs));
      return;
    }
    if (freezing_.reads) {
      const Value handle = copier_.copy(variable, variable.name()).output();
      const Node& read =
          add_helper(variable, {"ReadVariableOp", {handle}, {{"dtype", value.dtype()}}});
      copier_.map(variable.output(), read.output());
    } else {
      replace_by_constant(variable, value);
    }
    variables_[variable.output()] = &name;
  }

  /// A table stays a table, and carries its entries.
  void give_entries(const Node& node) {
    const Node& twin = copier_.copy(node, node.name());
    const Tensor held =
        find_or(VariableTable::of(freezing_.variables).tables(), table_name(node), Tensor());
    const LookupTable* table = object_if<LookupTable>(held);
    if (table == nullptr || !table->is_filled) return;
    const auto [keys, values] = table->entries(nullptr);
    to_.set_attr(twin, initial_keys_attr, keys);
    to_.set_attr(twin, initial_value_attr, values);
  }

  const Node& replace(const Node& node, std::string op, std::vector<Value> inputs, Attrs attrs) {
    const Node& twin = to_.append(
        {std::move(op), std::move(inputs), std::move(attrs), node.name(), {}, node.device()},
        GraphData::Shapes::leave_unknown);
    to_.set_control_inputs(twin, copier_(node.control_inputs()));
    copier_.map(node, twin);
    return twin;
  }

  const Node& replace_by_constant(const Node& node, const Tensor& value) {
    return replace(node, "Const", {}, {{"dtype", value.dtype()}, {"value", value}});
  }

  /// Adds an extra node for the replacement of `node`, under a name that the original graph lacks.
  const Node& add_helper(const Node& node, NodeSpec spec) {
    spec.name = name_unused_in(from_, node.name() + "/frozen");
    return to_.append(std::move(spec));
  }

  /// A node that is live just when this one's first input is, for a constant to wait for.
  const Node& pivot_for(const Node& node) {
    return add_helper(node, pivot_spec(copier_(node.input(0)), {}));
  }

  void pass_value_on(const Node& node, Value frozen) {
    const bool is_merge = role_of(node) == Role::merge;
    Attrs attrs = node.attrs();
    attrs.erase("T");
    // A Merge gets its other inputs once they have all been made.
    const Node& twin = replace(
        node, node.op().substr(node.op().starts_with("Ref") ? 3 : 0),
        is_merge ? std::vector(node.inputs().size(), copier_(frozen)) : copier_(node.inputs()),
        std::move(attrs));
    for (int port = 0; port < (is_merge ? 1 : twin.output_count()); ++port) {
      const Value source = node.op() == "IdentityN" ? node.input(port) : frozen;
      if (variable_in(source) != nullptr) variables_[node.output(port)] = variable_in(source);
    }
  }

  void read_value(const Node& node, const std::string& variable) {
    const std::string op = role_of(node) == Role::ordinary ? node.op() : std::string();
    std::vector<Value> inputs = copier_(node.inputs());
    if (op == "ReadVariableOp") {
      replace(node, "Identity", inputs, {{"T", node.output().dtype()}});
    } else if (op == "VariableShape") {
      replace(node, "Shape", inputs, {{"out_type", node.output().dtype()}});
    } else if (op == "VarIsInitializedOp" || op == "IsVariableInitialized") {
      const Node& pivot = pivot_for(node);
      to_.add_control_input(replace_by_constant(node, true), pivot);
    } else if (op == "ResourceGatherNd") {
      replace(node, "GatherNd", inputs, {{"Tparams", node.output().dtype()}});
    } else if (op == "ResourceGather") {
      const auto axes = node.attr<std::int64_t>("batch_dims");
      const Attrs axis = {{"dtype", DType::int64}, {"value", Tensor(axes)}};
      inputs.push_back(
          add_helper(node, {.op = "Const", .attrs = axis, .after = {pivot_for(node)}}).output());
      replace(node, "GatherV2", inputs, {{"Tparams", node.output().dtype()}, {"batch_dims", axes}});
    } else {
      throw error_at(node, "it {} the variable '{}', which therefore cannot be frozen",
                     op.empty() || !op_of(node).def().stateful ? "may write" : "writes", variable)
          .with_fix("keep only results that do not need this node, or use Session::freeze()");
    }
  }

  void freeze_call(const Node& node) {
    const std::vector<Carried> args = map_to_vector(args_of(node), [&](Value arg) {
      return arg.type().is_ref ? Carried{arg.dtype()} : carried(arg);
    });
    std::vector<FunctionName> callees = callees_of(node);
    const bool is_loop = role_of(node) == Role::while_;
    std::optional<std::vector<Carried>> results;
    if (is_loop) results = args;
    for (std::size_t i = 0; i < callees.size(); ++i) {
      const FrozenFunction& function = frozen_function(freezing_, callees[i].name, args);
      callees[i] = function.name;
      if (!results) results = function.results;
      if ((!is_loop || i > 0) && function.results != *results) throw mixed_variables(node);
    }

    Attrs attrs = with_callees(node, callees);
    for (const char* name : {"T", "Tin", "_read_only_resource_inputs"}) attrs.erase(name);
    const auto* declared = attr_if<std::vector<PartialShape>>(node, "output_shapes");
    std::vector<PartialShape> shapes =
        declared != nullptr ? *declared : std::vector<PartialShape>();
    std::vector<DType> dtypes;
    for (const Carried& result : *results) {
      if (result.variable != nullptr) {
        variables_[node.output(static_cast<int>(dtypes.size()))] = result.variable;
        if (dtypes.size() < shapes.size()) shapes[dtypes.size()] = {};  // It was a handle's.
      }
      dtypes.push_back(result.dtype);
    }
    if (declared != nullptr) attrs.set("output_shapes", std::move(shapes));
    if (!is_loop) attrs.set("Tout", dtypes);
    replace(node, node.op(), copier_(node.inputs()), std::move(attrs));
  }

  Freezing& freezing_;
  const Graph& from_;
  GraphData& to_;
  Copier copier_;
  std::unordered_map<Value, const std::string*> variables_;  // By the original's value.
};

/// The original's name stays in use, since an op that is not registered may refer to it.
std::string frozen_name(Freezing& freezing, const std::string& original) {
  std::string name = original + "_frozen";
  for (std::size_t number = freezing.functions.size();
       freezing.library.contains(name) || !freezing.function_names.insert(name).second; ++number) {
    name = fmt::format("{}_frozen_{}", original, number);
  }
  return name;
}

const FrozenFunction& frozen_function(Freezing& freezing, const std::string& name,
                                      const std::vector<Carried>& args) {
  const std::vector<DType> dtypes = map_to_vector(args, &Carried::dtype);
  const auto [entry, is_new] = freezing.functions.try_emplace({name, dtypes});
  FrozenFunction& frozen = entry->second;
  if (!is_new) return frozen;
  if (++freezing.depth > max_nesting) throw too_deeply_nested();

  // A recursive call finds this much, and so is taken to return no frozen handle.
  const Function& original = find_function(freezing.library, name);
  frozen.name = {frozen_name(freezing, name)};
  for (const Value result : original.results) frozen.results.push_back({result.dtype()});

  Function function(frozen.name.name, freezing.result);
  BodyFreezer freezer(freezing, original.body, function.body);
  for (std::size_t i = 0; i < args.size(); ++i) {
    const Value arg = original.args[i];
    const ValueType type = args[i].variable != nullptr ? ValueType{args[i].dtype} : arg.type();
    freezer.set_argument(arg, function.add_arg(type, arg.node().name()), args[i].variable);
  }
  std::vector<const Node*> roots = original.effects;
  for (const Value result : original.results) roots.push_back(&result.node());
  freezer.freeze_ancestors_of(std::move(roots));
  function.results = freezer.copier()(original.results);
  function.effects = freezer.copier()(original.effects);
  for (std::size_t i = 0; i < frozen.results.size(); ++i) {
    const Value result = original.results[i];
    if (!result.type().is_ref) frozen.results[i] = freezer.carried(result);
  }
  data_of(freezing.result).add_function(std::move(function));
  --freezing.depth;
  return frozen;
}

/// Values can take the place of handles that are only read, if there is one of the same type for
/// every variable that a handle may stand for.
bool can_freeze(const AliasClass& aliases, const State& variables) {
  std::set<DType> dtypes;
  for (const Node* variable : aliases.variables) {
    if (!variables.contains(variable_name(*variable))) return false;
    dtypes.insert(variables.get(variable_name(*variable)).dtype());
  }
  return !aliases.escapes && dtypes.size() == 1;
}

Graph freeze_all_but(const std::set<std::string>& unfrozen, const Graph& graph,
                     const State& variables, std::vector<const Node*> roots, bool reads = false) {
  Graph result = empty_like(graph);
  Freezing freezing{data_of(graph).library(), variables, unfrozen, result, reads};
  BodyFreezer(freezing, graph, result).freeze_ancestors_of(std::move(roots));
  infer_shapes(result);
  return result;
}

}  // namespace

Graph freeze(const Graph& graph, const State& variables, const Dependencies& keep) {
  std::vector<const Node*> roots = map_to_vector(keep, [&](const Dependency& kept) {
    if (&kept.node().graph() != &graph) throw error_at(kept.node(), "it is of another graph");
    return &kept.node();
  });
  return freeze_all_but({}, graph, variables, std::move(roots));
}

Graph freeze_unwritten(const Graph& graph, const State& variables, std::vector<const Node*> roots) {
  std::set<std::string> unfrozen;
  for (const AliasClass& aliases : find_alias_classes(graph, mark_ancestors(graph, roots))) {
    if (can_freeze(aliases, variables)) continue;
    for (const Node* variable : aliases.variables) unfrozen.insert(variable_name(*variable));
  }
  return freeze_all_but(unfrozen, graph, variables, std::move(roots));
}

Graph with_values_passed(const Graph& graph, const State& variables) {
  std::set<const Node*> passed_nodes;
  for (const Node* node : graph.nodes()) {
    if (!is_functional(role_of(*node))) continue;
    for (const Value input : node->inputs()) passed_nodes.insert(&through_identities(input).node());
  }
  State passed;
  VariableTable& table = VariableTable::of(passed);
  for (const auto& [name, entries] : VariableTable::of(variables).tables())
    table.assign_table(name, entries);
  for (const AliasClass& aliases :
       find_alias_classes(graph, std::vector(graph.nodes().size(), true))) {
    const auto is_passed = [&](const Node* node) { return passed_nodes.contains(node); };
    if (!can_freeze(aliases, variables) || std::ranges::none_of(aliases.variables, is_passed))
      continue;
    for (const Node* node : aliases.variables)
      table.assign(variable_name(*node), variables.get(variable_name(*node)));
  }
  if (table.is_empty()) return graph;
  return freeze_all_but({}, graph, passed, {graph.nodes().begin(), graph.nodes().end()}, true);
}

}  // namespace sluice
