#include "core/edit/copier.h"

#include <unordered_set>

#include "core/graph/traversal.h"
#include "core/support/errors.h"

namespace sluice {

Value Copier::operator()(Value from) const {
  const Value replacement = find_or(replaced_, from, {});
  return replacement ? replacement : (*this)(from.node()).output(from.port());
}

const Node& Copier::operator()(const Node& from) const {
  const Node* twin = twins_[from.id()];
  if (twin == nullptr) throw error_at(from, "it is needed, but has not been copied");
  return *twin;
}

std::vector<Value> Copier::operator()(std::span<const Value> from) const {
  return map_to_vector(from, [&](Value value) { return (*this)(value); });
}

std::vector<const Node*> Copier::operator()(std::span<const Node* const> from) const {
  return map_to_vector(from, [&](const Node* node) { return &(*this)(*node); });
}

const Node& Copier::copy(const Node& node, std::string name, const Node* after) {
  std::vector<Value> inputs = map_to_vector(node.inputs(), [&](Value input) {
    return is_back_edge(input.node(), node) ? Value() : (*this)(input);
  });
  std::vector<const Node*> controls = (*this)(node.control_inputs());
  if (after != nullptr) controls.push_back(after);
  const Node& twin =
      to_->append_copy(node, std::move(name), std::move(inputs), std::move(controls));
  if (is_header_merge(node)) open_headers_.emplace_back(&node, &twin);
  map(node, twin);
  return twin;
}

void Copier::close_back_edges() {
  for (const auto& [header, twin] : std::exchange(open_headers_, {})) {
    for (int i = 0; i < std::ssize(header->inputs()); ++i) {
      if (!twin->input(i)) to_->set_input(*twin, i, (*this)(header->input(i)));
    }
  }
}

void Copier::copy_rest(std::span<const Node* const> nodes, const Renaming& renamed) {
  for (const Node* node : nodes) {
    if (twins_[node->id()] == nullptr) copy(*node, find_or(renamed, node, node->name()));
  }
  close_back_edges();
}

void Copier::copy_args(const Function& from, Function& to) {
  for (const Value arg : from.args)
    map(arg.node(), to.add_arg(arg.type(), arg.node().name()).node());
}

std::string name_unused_in(const Graph& source, std::string name) {
  while (source.find(name) != nullptr) name += '_';
  return name;
}

Graph empty_like(const Graph& graph) {
  Graph empty(graph.ops());
  data_of(empty).set_library(data_of(graph).library());
  data_of(empty).set_provenance(data_of(graph).provenance());
  return empty;
}

Function extract_function(const Graph& graph, std::span<const Value> args,
                          std::span<const Value> results, std::span<const Node* const> effects,
                          Graph& owner) {
  const std::unordered_set<Value> cut(args.begin(), args.end());
  const auto is_cut = [&](Value value) { return cut.contains(value); };
  std::vector<const Node*> roots(effects.begin(), effects.end());
  for (const Value result : results) {
    if (!is_cut(result)) roots.push_back(&result.node());
  }
  std::vector<bool> needed = mark_ancestors(graph, std::move(roots), is_cut);

  Function function("part", owner);
  Copier copier(graph, function.body);
  for (const Value arg : args) {
    const Node& node = arg.node();
    const bool replaces_node =
        role_of(node) == Role::placeholder || role_of(node) == Role::argument;
    if (replaces_node) needed[node.id()] = false;
    // An argument keeps its node's name unless that is still needed.
    const bool keeps_name = !needed[node.id()] && arg.port() == 0;
    const std::string name =
        keeps_name ? node.name() : fmt::format("{}/fed_{}", node.name(), arg.port());
    copier.map(arg, function.add_arg(arg.type(), name));
    if (replaces_node) copier.map(node, function.args.back().node());
  }
  copier.copy_rest(topological_order(graph, needed));
  function.results = copier(results);
  function.effects = copier(effects);
  return function;
}

Function pruned(const Function& function, Graph& owner) {
  Function result =
      extract_function(function.body, function.args, function.results, function.effects, owner);
  result.name = function.name;
  return result;
}

void fill_with_body(Graph& graph, const Function& function, const Renaming& renamed) {
  Copier(function.body, graph).copy_rest(topological_order(function.body), renamed);
  data_of(graph).set_library(functions_used_by(graph));
}

}  // namespace sluice
