#pragma once

#include <unordered_map>
#include <vector>

#include "core/ir/ir.h"

namespace sluice::ir {

/// What instruction selection needs to know of a lowered function's values.
class Liveness {
 public:
  explicit Liveness(const Function& function);

  /// Tells whether an instruction is folded into each of its users, as a comparison is into a jump.
  bool is_folded(const Value* result) const { return facts_[result->id].is_folded; }
  /// Tells whether an instruction may overwrite the register of an operand.
  bool dies_at(const Value* operand, const Instruction& user) const;
  /// The values of an instruction's region, and of those within it, that nothing after it uses.
  const Values& last_used_in(const Instruction& instruction) { return ending_[&instruction]; }

 private:
  struct Facts {
    /// All its uses, and those as a condition in the loop in which it is made.
    int uses = 0, tests = 0;
    bool is_folded = false;
    /// Where it is made: in which region and loop, and after how many stores.
    const Region* region = nullptr;
    const Region* loop = nullptr;
    int stores = 0;
    const Instruction* last_user = nullptr;
    /// The instruction of `region` that holds that one; or the one around it, if it is yielded.
    const Instruction* end = nullptr;
  };

  void fold(const Region& region, const Region* loop);
  void fold_load(const Instruction& splat, const Region& region);
  void fold_condition(const Value* condition, const Region* loop, bool is_for_jump);
  void fold_bits(const Value* integer, const Region& region);
  void fold_branch(const Region& test);
  void find_last_uses(const Region& region, const Instruction* parent);
  void use(const Value* value, const Instruction* user);

  std::vector<Facts> facts_;
  int stores_ = 0;
  /// For each region that is being visited, the instruction in hand.
  std::unordered_map<const Region*, const Instruction*> visiting_;
  std::unordered_map<const Instruction*, Values> ending_;
};

}  // namespace sluice::ir
