#pragma once

/// The first step in turning v1 branches into Ifs and Cases: a function without frames, as a list
/// of ops that each know their region. Switches and pivots are gone, so an op takes its inputs
/// straight from the ops that compute them, in whichever region those are.

#include <compare>
#include <vector>

#include "control_flow/raising/raising.h"
#include "control_flow/raising/region_tree.h"

namespace sluice {

/// One output of an op.
struct RegionValue {
  int op = -1;
  int port = 0;

  friend auto operator<=>(const RegionValue&, const RegionValue&) = default;
};

struct RegionOp {
  enum class Kind {
    node,  ///< A copy of the node.
    fork,  ///< The test of a predicate, which is its input. The node is a Switch on it.
    join,  ///< The node is a Merge, and the op has an input for each side of its fork.
    name,  ///< Passes on its input, if it has one, under the name of the node.
    wait,  ///< Stands for all that it waits for.
  };

  Kind kind = Kind::node;
  const Node* node = nullptr;
  int region = BranchRegion::outside;
  std::vector<RegionValue> inputs = {};
  /// The ops that must be over first. They may be in any region, and need not run.
  std::vector<int> waits = {};
  int joined_fork = -1;
};

struct RegionOps {
  /// Each comes after those that it needs.
  std::vector<RegionOp> all;
  std::vector<BranchRegion> regions;
  std::vector<RegionValue> results;
  /// What the function must wait for.
  std::vector<int> effects;

  /// Calls visit(int) for each op that must come before `op`.
  template <class F>
  void for_each_need(const RegionOp& op, F visit) const {
    for (const RegionValue input : op.inputs) visit(input.op);
    for (const int wait : op.waits) visit(wait);
    if (op.region != BranchRegion::outside) visit(regions[op.region].fork);
    if (op.kind == RegionOp::Kind::join) visit(op.joined_fork);
  }
};

/// See without_branches().
RegionOps region_ops_of(const Function& function, const IsNamed& is_named);

}  // namespace sluice
