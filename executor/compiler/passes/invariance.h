#pragma once

#include <unordered_map>
#include <vector>

#include "core/ir/ir.h"

namespace sluice::ir {

/// Finds the loops in which each value stays the same.
class Invariance {
 public:
  explicit Invariance(const Function& function);

  /// The outermost loop around an instruction in which its results do not change; or null.
  const Instruction* widest_loop_of(const Instruction& instruction) const;
  /// Tells whether there is a loop around `user`, and a value stays the same in the innermost.
  bool is_invariant_at(const Value* value, const Instruction& user) const;
  /// How many loops are around it.
  int depth_of(const Instruction& instruction) const { return places_.at(&instruction).depth; }

 private:
  struct Place {
    int depth = 0;
    const Instruction* widest_loop = nullptr;
  };

  void visit(const Region& region);
  int level_of(const Values& values) const;

  /// For each value, how many loops are around the innermost thing on which it depends.
  std::vector<int> levels_;
  std::unordered_map<const Instruction*, Place> places_;
  std::vector<const Instruction*> loops_;
};

}  // namespace sluice::ir
