#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <sluice/error.h>

#include "control_flow/analysis/call_graph.h"
#include "viewer/scene/scene.h"

namespace sluice {

/// Whether a page has the nodes of functions. If it does, each call must have its own; see
/// with_a_function_per_call().
enum class FunctionBodies : std::uint8_t { hidden, shown };

/// A graph as a page has it: one list of nodes, and one of nested boxes. The graph's own nodes come
/// first, under their ids. It keeps no reference to the graph.
class PageGraph {
 public:
  /// Throws Error as expect_fits_page() does.
  PageGraph(const Graph& graph, std::span<const Value> fetches, FunctionBodies bodies);

  /// The members `boxes`, `nodes` and `fetches` of the page's data; see page/model/data.js.
  const std::string& json() const { return json_; }
  /// The position of a node, or of the box of a frame or a While; -1 if there is none.
  int node_named(const std::string& name) const;
  int frame_named(const std::string& name) const;
  /// In alphabetical order.
  std::vector<std::string> frame_names() const;

  /// Where on the page a part of a run is.
  struct Whereabouts {
    /// Its iteration of each loop that is drawn.
    Tag tag;
    /// The call that it is in, if that is drawn without its functions; or else -1.
    int hidden_in = -1;
  };
  /// Takes a tag as an Observer is given it, which lists strict calls too.
  Whereabouts locate(const Tag& observed) const;

 private:
  /// The graph itself, or the body of a function.
  struct Body {
    const Graph& graph;
    std::span<const Value> results;
    int box = 0;
    int caller = -1;
  };

  struct Functions {
    const Library& library;
    CallGraph calls;
  };

  /// `shown` is null if functions are hidden.
  void add_body(const Body& body, const Functions* shown);
  std::vector<int> add_boxes(const Scene& scene, int outermost);
  int add_box(std::string_view kind, const std::string& label, int parent,
              const std::string& op = "");
  void add_callees(const Node& caller, const Functions& shown);

  std::vector<std::string> boxes_, nodes_;
  std::string json_;
  std::unordered_map<std::string, int> ids_, frames_;
  /// The box of each op whose functions are drawn.
  std::unordered_map<std::string, int> calls_;
};

}  // namespace sluice
