#pragma once

#include <vector>

#include "core/ir/ir.h"

namespace sluice::ir {

/// What instruction selection needs to know of a lowered function's values.
class Liveness {
 public:
  explicit Liveness(const Function& function);

  /// Tells whether an instruction is folded into its only user, as a comparison is into a jump.
  bool is_folded(const Value* result) const { return facts_[result->id].is_folded; }
  /// Tells whether an instruction may overwrite the register of an operand.
  bool dies_at(const Value* operand, const Instruction& user) const;

 private:
  struct Facts {
    int uses = 0;
    bool is_folded = false;
    /// Where it is made: in which region and loop, and after how many stores.
    const Region* region = nullptr;
    const Region* loop = nullptr;
    int stores = 0;
    const Instruction* last_user = nullptr;
  };

  void visit(const Region& region, const Region* loop);
  void fold_into(const Instruction& user, const Region& region);
  void fold_condition(const Value* condition, const Region& region, bool is_for_jump);
  void use(const Value* value, const Instruction* user);

  std::vector<Facts> facts_;
  int stores_ = 0;
};

}  // namespace sluice::ir
