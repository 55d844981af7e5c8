#include "executor/jit/registers.h"

namespace sluice::ir {

asmjit::x86::Reg VirtualRegisters::take(asmjit::TypeId type) {
  // The allocator gives each one home, so it does better if few serve twice in one loop.
  constexpr std::size_t least_idle = 64;
  asmjit::x86::Reg reg;
  if (std::deque<asmjit::x86::Reg>& idle = idle_[type]; idle.size() > least_idle) {
    reg = idle.front();
    idle.pop_front();
  } else {
    reg = cc_.newReg(type);
  }
  holders_[reg.id()] = 1;
  return temporaries_.emplace_back(reg);
}

void VirtualRegisters::end_instruction() {
  for (const asmjit::x86::Reg& reg : temporaries_) let_go(reg);
  temporaries_.clear();
}

void VirtualRegisters::give(const Value* value, const asmjit::x86::Reg& reg) {
  of_values_[value->id] = reg;
  ++holders_[reg.id()];
}

void VirtualRegisters::retire(const Value* value) {
  if (of(value).isValid()) let_go(of(value));
}

void VirtualRegisters::let_go(const asmjit::x86::Reg& reg) {
  if (--holders_[reg.id()] == 0) idle_[cc_.virtRegByReg(reg)->typeId()].push_back(reg);
}

}  // namespace sluice::ir
