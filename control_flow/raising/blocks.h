#pragma once

/// The second step in turning v1 branches into Ifs and Cases: groups RegionOps into *blocks*, each
/// of which will be one If or Case, and orders them. A fork of the RegionTree may need several
/// blocks, so these form a tree of their own.

#include <vector>

#include "control_flow/raising/region_ops.h"

namespace sluice {

/// What will be one function: the outermost one, or one side of a block.
struct Body {
  static constexpr int outermost = 0;

  int block = -1;
  int side = 0;
  int depth = 0;
  /// Each after those that it needs. An op is listed as its index, and a block as
  /// BlockLayout::item().
  std::vector<int> items = {};
};

/// One future If or Case. A fork has several if the results of one are needed to start another.
struct Block {
  int fork = -1;
  /// The body that holds it, and that of its side 0, which those of the other sides follow.
  int body = Body::outermost;
  int first_side = -1;
  int sides = 0;
  std::vector<int> joins = {};
  /// The first of the ops in it.
  int first_op = -1;
};

struct BlockLayout {
  std::vector<Body> bodies;
  std::vector<Block> blocks;
  /// For each op that is needed, the body that holds it, and the item that it is part of there:
  /// itself, or for a join, its block.
  std::vector<int> body_of, item_of;

  int item(int block) const { return static_cast<int>(body_of.size()) + block; }
  /// The block that an item is, or else -1.
  int block_of(int item) const { return item < this->item(0) ? -1 : item - this->item(0); }
};

/// Lays out the ops that the results and effects need.
///
/// Ops of one fork share a block if they are joined by edges, or if their Merges are named in one
/// scope. Unrelated branches on one predicate thus stay apart, and one can run without the other.
BlockLayout layout_of(const RegionOps& ops);

}  // namespace sluice
