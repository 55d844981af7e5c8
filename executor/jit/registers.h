#pragma once

#include <deque>
#include <map>
#include <unordered_map>
#include <vector>

#include <asmjit/x86.h>

#include "core/ir/ir.h"

namespace sluice::ir {

/// The virtual registers of a function. For each instruction, asmjit's allocator takes time in
/// proportion to how many there are, so a long function uses the same ones again.
class VirtualRegisters {
 public:
  VirtualRegisters(asmjit::x86::Compiler& compiler, int value_count)
      : cc_(compiler), of_values_(value_count) {}

  /// One that lasts until end_instruction(), unless it is given to a value.
  asmjit::x86::Reg take(asmjit::TypeId type);
  void end_instruction();

  /// It is not valid if the value has none yet.
  const asmjit::x86::Reg& of(const Value* value) const { return of_values_[value->id]; }
  /// Several values may have one register.
  void give(const Value* value, const asmjit::x86::Reg& reg);
  /// Says that no later instruction uses a value. Code out of line may still ask for its register.
  void retire(const Value* value);
  /// For code that will run in the midst of what has been emitted, where any of them may be in use.
  void start_afresh() { idle_.clear(); }

 private:
  void let_go(const asmjit::x86::Reg& reg);

  asmjit::x86::Compiler& cc_;
  std::vector<asmjit::x86::Reg> of_values_, temporaries_;
  /// By the id of each register, how many values and instructions hold it.
  std::unordered_map<std::uint32_t, int> holders_;
  std::map<asmjit::TypeId, std::deque<asmjit::x86::Reg>> idle_;
};

}  // namespace sluice::ir
