#include "core/support/digraph.h"

#include <algorithm>

#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/depth_first_search.hpp>
#include <boost/graph/strong_components.hpp>

namespace sluice {
namespace {

using Digraph = boost::compressed_sparse_row_graph<boost::directedS>;

Digraph make_digraph(int vertex_count, const Needs& needs) {
  return {boost::edges_are_unsorted_multi_pass, needs.begin(), needs.end(),
          static_cast<std::size_t>(vertex_count)};
}

class OrderingVisitor : public boost::default_dfs_visitor {
 public:
  OrderingVisitor(Ordering& result, std::vector<int>& path) : result_(&result), path_(&path) {}

  void discover_vertex(std::size_t vertex, const Digraph& /*graph*/) const {
    path_->push_back(static_cast<int>(vertex));
  }
  void finish_vertex(std::size_t /*vertex*/, const Digraph& /*graph*/) const {
    result_->order.push_back(path_->back());
    path_->pop_back();
  }
  void back_edge(Digraph::edge_descriptor edge, const Digraph& graph) const {
    if (!result_->cycle.empty()) return;
    const auto start = static_cast<int>(boost::target(edge, graph));
    result_->cycle.assign(std::find(path_->begin(), path_->end(), start), path_->end());
  }

 private:
  Ordering* result_;
  std::vector<int>* path_;
};

}  // namespace

Ordering order_by_needs(int vertex_count, const Needs& needs) {
  Ordering result;
  std::vector<int> path;
  std::vector<boost::default_color_type> colors(vertex_count);
  boost::depth_first_search(make_digraph(vertex_count, needs), OrderingVisitor(result, path),
                            colors.data());
  return result;
}

std::vector<int> strong_components(int vertex_count, const Needs& needs) {
  const Digraph graph = make_digraph(vertex_count, needs);
  std::vector<int> components(vertex_count);
  boost::strong_components(graph, boost::make_iterator_property_map(
                                      components.begin(), get(boost::vertex_index, graph)));
  return components;
}

}  // namespace sluice
