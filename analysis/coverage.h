#pragma once

#include <map>
#include <string>
#include <vector>

#include <sluice/observer.h>

namespace sluice {

/// Notes which sides of its branches and which bodies of its loops some runs of a graph enter.
class Coverage : public Observer {
 public:
  /// Predicates whose names start with `ignored` do not count.
  explicit Coverage(std::string ignored) : ignored_(std::move(ignored)) {}

  void run_began(const Graph& graph, std::span<const Value> fetches) override;
  void node_fired(const Firing& firing) override;

  /// As "the body of the loop 'while'" and "the false side of 'Less'".
  std::vector<std::string> never_entered() const;

 private:
  /// Empty for a port that leads to no branch or body.
  std::string side_of(const Node& switch_node, int port) const;

  std::string ignored_;
  std::map<std::string, bool> is_entered_;
  /// For each port of each Switch of the run under way, its entry in that map, or null.
  std::map<const Node*, std::vector<bool*>> entries_;
};

}  // namespace sluice
