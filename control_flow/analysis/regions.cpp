#include "control_flow/analysis/regions.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "control_flow/analysis/structure.h"
#include "core/graph/function.h"
#include "core/support/digraph.h"

namespace sluice {
namespace {

/// Regions by number, each after its parent. Number 0 is the graph itself.
class RegionOutline {
 public:
  int add(int parent, Region::Kind kind, std::string name, std::string op) {
    const int depth = parent == 0 ? 0 : entries_[parent].region.depth + 1;
    entries_.push_back({{kind, std::move(name), std::move(op), depth}, parent});
    return static_cast<int>(entries_.size()) - 1;
  }
  void count_nodes(int region, std::size_t count) { entries_[region].region.node_count += count; }

  /// Each region before those inside it, without the calls that hold no loop or branch.
  std::vector<Region> flattened() && {
    Needs edges;  // From parent to child, last child first.
    std::vector<bool> has_children(entries_.size());
    for (int i = static_cast<int>(entries_.size()) - 1; i > 0; --i) {
      if (entries_[i].region.kind == Region::Kind::call && !has_children[i]) continue;
      edges.emplace_back(entries_[i].parent, i);
      has_children[entries_[i].parent] = true;
    }
    // Read backwards from the root, this postorder is the preorder with first children first.
    const std::vector<int> order = order_by_needs(static_cast<int>(entries_.size()), edges).order;
    std::vector<Region> regions;
    for (auto next = std::ranges::find(order, 0); next != order.begin();) {
      regions.push_back(std::move(entries_[*--next].region));
    }
    return regions;
  }

 private:
  struct Entry {
    Region region;
    int parent = 0;
  };
  std::vector<Entry> entries_ = std::vector<Entry>(1);
};

/// Adds the v1 regions of one graph or function to a tree, as its nodes are placed.
class V1Regions {
 public:
  V1Regions(const Structure& structure, int outer, RegionOutline& tree)
      : structure_(structure), tree_(tree), of_frame_(structure.frames().size(), -1) {
    of_frame_[Frame::root] = outer;
  }

  /// Nodes must come in the order of Frames::order().
  int place(const Node& node) {
    const int frame = structure_.frames().frame_of(node);
    if (of_frame_[frame] < 0) add_loop(frame);
    return region_of(frame, structure_.firing_guard(node));
  }

 private:
  void add_loop(int index) {
    const Frame& frame = structure_.frames()[index];
    const Guard guard = structure_.entry_guard(index);
    of_frame_[index] =
        tree_.add(region_of(frame.parent, guard), Region::Kind::loop, frame.name, "Enter");
  }

  int region_of(int frame, Guard guard) {
    if (guard == Guard::always || guard == Guard::never) return of_frame_[frame];
    const auto [known, is_new] = of_guard_.try_emplace({frame, guard}, of_frame_[frame]);
    if (!is_new) return known->second;
    const std::optional<Loop>& loop = structure_.loop(frame);
    for (const Condition condition : structure_.guards().conditions(guard)) {
      const Predicate& predicate = structure_.guards().predicate(condition.predicate);
      if (predicate.is_opaque() || (loop && loop->goes_on.predicate == condition.predicate))
        continue;
      int& branch = branches_[{known->second, condition.predicate}];
      if (branch == 0) {
        branch = tree_.add(known->second, Region::Kind::branch, predicate.value.name(), "Switch");
      }
      known->second = branch;
    }
    return known->second;
  }

  const Structure& structure_;
  RegionOutline& tree_;
  std::vector<int> of_frame_;
  std::map<std::pair<int, Guard>, int> of_guard_;
  std::map<std::pair<int, int>, int> branches_;  // By outer region and predicate.
};

class RegionFinder {
 public:
  explicit RegionFinder(const Graph& graph) : graph_(graph) {}

  Regions find() && {
    result_.is_outermost.assign(graph_.nodes().size(), true);
    for (pending_.emplace_back(&graph_, 0); !pending_.empty(); pending_.pop_front()) {
      visit(*pending_.front().first, pending_.front().second);
    }
    result_.tree = std::move(tree_).flattened();
    return std::move(result_);
  }

 private:
  void visit(const Graph& graph, int outer) {
    std::optional<Structure> structure;
    try {
      structure.emplace(graph);
    } catch (const Error& failure) {
      if (!result_.fault) result_.fault = failure;
      for (const Node* node : graph.nodes()) add_node(*node, outer);
      return;
    }
    V1Regions v1(*structure, outer, tree_);
    for (const Node* node : structure->frames().order()) {
      add_node(*node, v1.place(*node));
      if (&graph != &graph_) continue;
      const Frames& frames = structure->frames();
      // Nothing is known of what a miswired loop gives, but it is no branch.
      const bool leaves_odd_loop =
          role_of(*node) == Role::exit && !structure->loop(frames.frame_of(*node));
      result_.is_outermost[node->id()] =
          frames.output_frame_of(*node) == Frame::root &&
          (structure->guard_of(*node) == Guard::always || leaves_odd_loop);
    }
  }

  void add_node(const Node& node, int region) {
    const Role role = role_of(node);
    if (role != Role::argument) tree_.count_nodes(region, 1);
    if (!is_functional(role)) return;
    Region::Kind kind = role == Role::while_ ? Region::Kind::loop : Region::Kind::branch;
    if (role == Role::call) kind = Region::Kind::call;
    const int inner = tree_.add(region, kind, node.name(), node.op());
    for (const FunctionName& callee : callees_of(node)) {
      const Function& function = find_function(data_of(graph_).library(), callee.name);
      if (visited_.insert(&function).second) {
        pending_.emplace_back(&function.body, inner);
      } else {
        tree_.count_nodes(inner, function.body.nodes().size() - function.args.size());
      }
    }
  }

  const Graph& graph_;
  RegionOutline tree_;
  std::deque<std::pair<const Graph*, int>> pending_;  // Each with the region that holds it.
  std::set<const Function*> visited_;
  Regions result_;
};

}  // namespace

std::string to_string(Region::Kind kind) {
  if (kind == Region::Kind::call) return "call";
  return kind == Region::Kind::loop ? "loop" : "branch";
}

Regions find_regions(const Graph& graph) { return RegionFinder(graph).find(); }

}  // namespace sluice
