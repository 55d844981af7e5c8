#include "core/graph/function.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/support/errors.h"

namespace sluice {
namespace {

std::vector<DType> dtypes_of(std::span<const Value> values) {
  return map_to_vector(values, &Value::dtype);
}

void expect_types(const Node& node, const Function& function, const char* verb,
                  std::span<const Value> found, std::span<const Value> wanted) {
  const auto agree = [](Value a, Value b) {
    return a.dtype() == b.dtype() || a.dtype() == DType::unknown || b.dtype() == DType::unknown;
  };
  if (std::equal(found.begin(), found.end(), wanted.begin(), wanted.end(), agree)) return;
  throw error_at(node, "the function '{}' {} ({}), but the node needs ({})", function.name, verb,
                 joined(dtypes_of(found)), joined(dtypes_of(wanted)))
      .with_fix("make the function's signature agree with the node's types");
}

std::vector<FunctionName> functions_named_by(const Node& node) {
  std::vector<FunctionName> names;
  for (const auto& [key, attr] : node.attrs()) {
    if (const auto* one = attr.get_if<FunctionName>()) names.push_back(*one);
    if (const auto* several = attr.get_if<std::vector<FunctionName>>()) {
      names.insert(names.end(), several->begin(), several->end());
    }
  }
  return names;
}

Library reachable_functions(const Graph& graph, std::span<const Node* const> roots,
                            std::vector<FunctionName> (*edges_of)(const Node&)) {
  const Library& library = data_of(graph).library();
  Library reached;
  std::vector<const Node*> nodes(roots.begin(), roots.end());
  for (std::size_t next = 0; next < nodes.size(); ++next) {
    for (const FunctionName& callee : edges_of(*nodes[next])) {
      const auto found = library.find(callee.name);
      if (found == library.end() || !reached.insert(*found).second) continue;
      std::ranges::copy(found->second->body.nodes(), std::back_inserter(nodes));
    }
  }
  return reached;
}

}  // namespace

Function::Function(std::string name, Graph& graph) : name(std::move(name)), body(graph.ops()) {
  data_of(body).open_in(data_of(graph));
}

Function::Function(const Function& original, Graph& graph)
    : name(original.name), body(original.body) {
  data_of(body).open_in(data_of(graph));
  const auto twin = [&](Value value) {
    return Value(*body.nodes()[value.node().id()], value.port());
  };
  args = map_to_vector(original.args, twin);
  results = map_to_vector(original.results, twin);
  for (const Node* effect : original.effects) effects.push_back(body.nodes()[effect->id()]);
}

Value Function::add_arg(ValueType type, std::string arg_name) {
  GraphData& data = data_of(body);
  const Value arg =
      data.append({.op = "_Arg", .attrs = {{"T", type.dtype}}, .name = std::move(arg_name)})
          .output();
  type.is_ref = false;
  data.set_type(arg, std::move(type));
  return args.emplace_back(arg);
}

void Function::add_args_like(std::span<const Value> others) {
  for (const Value other : others) add_arg(other.type(), other.node().name());
}

const Function& find_function(const Library& library, std::string_view name) {
  const auto found = library.find(name);
  if (found == library.end()) throw error("the graph has no function named '{}'", name);
  return *found->second;
}

std::vector<FunctionName> callees_of(const Node& node) {
  const auto named = [&](const char* attr) { return node.attr<FunctionName>(attr); };
  switch (role_of(node)) {
    case Role::if_:
      return {named("else_branch"), named("then_branch")};
    case Role::case_:
      return node.attr<std::vector<FunctionName>>("branches");
    case Role::while_:
      return {named("cond"), named("body")};
    case Role::call:
      return {named("f")};
    default:
      return {};
  }
}

Attrs with_callees(Attrs attrs, Role role, const std::vector<FunctionName>& callees) {
  if (role == Role::case_) {
    attrs.set("branches", callees);
  } else if (role == Role::call) {
    attrs.set("f", callees.at(0));
  } else {
    attrs.set(role == Role::if_ ? "else_branch" : "cond", callees.at(0));
    attrs.set(role == Role::if_ ? "then_branch" : "body", callees.at(1));
  }
  return attrs;
}

std::span<const Value> args_of(const Node& node) {
  const Role role = role_of(node);
  return node.inputs().subspan(role == Role::if_ || role == Role::case_ ? 1 : 0);
}

void check_callees(const Node& node, const Library& library) try {
  const std::vector<FunctionName> callees = callees_of(node);
  if (is_functional(role_of(node)) && callees.empty()) throw Error("it has no branches");
  for (std::size_t i = 0; i < callees.size(); ++i) {
    const Function& function = find_function(library, callees[i].name);
    expect_types(node, function, "takes", function.args, args_of(node));
    if (role_of(node) != Role::while_ || i != 0) {
      expect_types(node, function, "returns", function.results, node.outputs());
    } else if (function.results.size() != 1) {
      throw error("its condition '{}' has {} results, not 1", function.name,
                  function.results.size());
    }
  }
} catch (const Error& failure) {
  throw failure.at_node(node.name(), node.op());
}

bool is_invariant(const Function& body, std::size_t index) {
  // An Identity with a control input orders an effect, so it is more than a copy.
  return body.args[index] == look_through(body.results[index], [](const Node& node) {
           return role_of(node) == Role::identity && node.control_inputs().empty();
         });
}

Library functions_used_by(const Graph& graph) {
  return reachable_functions(graph, graph.nodes(), functions_named_by);
}

Library functions_called_by(const Graph& graph) {
  return reachable_functions(graph, graph.nodes(), callees_of);
}

std::vector<const Node*> with_called_nodes(const Graph& graph, std::span<const Node* const> nodes) {
  std::vector<const Node*> all(nodes.begin(), nodes.end());
  for (const auto& [name, function] : reachable_functions(graph, nodes, callees_of))
    std::ranges::copy(function->body.nodes(), std::back_inserter(all));
  return all;
}

std::vector<const Node*> nodes_containing(const Graph& graph,
                                          const std::function<bool(const Node&)>& passes) {
  std::map<std::string, std::vector<std::string>> callers;
  std::vector<std::string> pending;
  for (const auto& [name, function] : data_of(graph).library()) {
    for (const Node* node : function->body.nodes()) {
      if (passes(*node)) pending.push_back(name);
      for (const FunctionName& callee : callees_of(*node)) callers[callee.name].push_back(name);
    }
  }
  std::set<std::string> functions;
  while (!pending.empty()) {
    const auto [name, is_new] = functions.insert(std::move(pending.back()));
    pending.pop_back();
    if (is_new) pending.insert(pending.end(), callers[*name].begin(), callers[*name].end());
  }
  const auto is_found = [&](const FunctionName& callee) { return functions.contains(callee.name); };
  return filter_to_vector(graph.nodes(), [&](const Node* node) {
    return passes(*node) || std::ranges::any_of(callees_of(*node), is_found);
  });
}

}  // namespace sluice
