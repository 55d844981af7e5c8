#include "viewer/scene/call_sites.h"

#include <unordered_set>
#include <utility>
#include <vector>

#include "control_flow/analysis/call_graph.h"
#include "control_flow/build/builders.h"
#include "core/edit/copier.h"
#include "core/graph/traversal.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

class CallSiteSplitter {
 public:
  explicit CallSiteSplitter(Graph& graph)
      : graph_(graph), library_(data_of(graph).library()), calls_(graph, library_) {
    calls_.check_limits();
    for (const Node* node : graph.nodes()) names_.insert(node->name());
  }

  void split_calls_in(Graph& body) {
    for (const Node* node : body.nodes()) {
      if (!calls_.can_inline(*node)) continue;
      std::vector<FunctionName> callees = callees_of(*node);
      for (int i = 0; i < std::ssize(callees); ++i) {
        const std::string label = callee_label(*node, i);
        const std::string prefix = node->name() + (label.empty() ? "" : "/" + label) + "/";
        callees[i] = copy_of(find_function(library_, callees[i].name), prefix);
      }
      data_of(body).redefine(*node, {node->inputs().begin(), node->inputs().end()},
                             with_callees(*node, callees));
    }
  }

 private:
  FunctionName copy_of(const Function& original, const std::string& prefix) {
    Function copy(original.name, graph_);
    GraphData& data = data_of(copy.body);
    Copier copier(original.body, copy.body);
    for (const Value arg : original.args)
      copier.map(arg.node(), copy.add_arg(arg.type(), fresh(prefix + arg.node().name())).node());
    // As in a run, a node that neither a result nor an effect needs is left out.
    std::vector<const Node*> needed = sources_of(original.results);
    needed.insert(needed.end(), original.effects.begin(), original.effects.end());
    for (const Node* node :
         topological_order(original.body, mark_ancestors(original.body, needed))) {
      if (role_of(*node) == Role::argument) continue;
      const Node& twin = copier.copy(*node, fresh(prefix + node->name()));
      if (role_of(twin) == Role::enter)
        data.set_attr(twin, "frame_name", prefix + twin.attr<std::string>("frame_name"));
    }
    copier.close_back_edges();
    for (const Value result : original.results) {
      const std::string name = fresh(fmt::format("{}return_{}", prefix, copy.results.size()));
      copy.results.push_back(data.append({"Identity", {copier(result)}, {}, name}).output());
    }
    copy.effects = copier(original.effects);
    split_calls_in(copy.body);
    return data_of(graph_).add_function(std::move(copy));
  }

  /// A name that no node has, in the graph or in any copy.
  std::string fresh(std::string name) {
    while (!names_.insert(name).second) name += "_";
    expect_fits_page(names_.size());
    return name;
  }

  Graph& graph_;
  const Library library_;
  const CallGraph calls_;
  std::unordered_set<std::string> names_;
};

}  // namespace

Graph with_a_function_per_call(const Graph& graph) {
  Graph result = graph;
  CallSiteSplitter(result).split_calls_in(result);
  return result;
}

std::string callee_label(const Node& caller, int index) {
  const Role role = role_of(caller);
  if (role == Role::call) return "";
  if (role == Role::while_) return index == 0 ? "cond" : "body";
  return side_name(role == Role::if_ ? DType::boolean : DType::int32, index);
}

void expect_fits_page(std::size_t node_count) {
  constexpr std::size_t max_nodes = 20'000;  // A browser would take minutes over many more.
  if (node_count <= max_nodes) return;
  throw error("there are at least {} nodes to show, past the limit of {} for a page", node_count,
              max_nodes)
      .with_fix("fetch or extract something that needs fewer, or feed a value on the way");
}

}  // namespace sluice
