#include <array>
#include <cstring>
#include <utility>

#include "executor/jit/generator.h"

namespace sluice::ir {

x86::Gp Generator::new_general(int bytes) {
  return registers_.take(bytes == 8 ? asmjit::TypeId::kInt64 : asmjit::TypeId::kInt32)
      .as<x86::Gp>();
}

x86::Vec Generator::new_vector(int bytes) {
  using asmjit::TypeId;
  return registers_
      .take(bytes == wide_bytes ? TypeId::kInt32x16
            : bytes > 16        ? TypeId::kInt32x8
                                : TypeId::kInt32x4)
      .as<x86::Vec>();
}

x86::Reg Generator::new_register(const Type& type) {
  if (!is_general(type)) return new_vector(bytes_of(type));
  return new_general(lane_bytes(type.dtype));
}

x86::Reg Generator::in_register(const Value* value) {
  if (value->is_constant()) {
    const x86::Reg temporary = new_register(value->type);
    favour(temporary);
    move(temporary, value);
    return temporary;
  }
  if (!registers_.of(value).isValid()) registers_.give(value, new_register(value->type));
  favour(registers_.of(value));
  return registers_.of(value);
}

void Generator::favour(const x86::Reg& used) {
  // asmjit adds a hundredth of the weight to a priority that is mostly below 1.
  constexpr int for_each_loop = 60;
  asmjit::VirtReg& virtual_register = *cc_.virtRegByReg(used);
  virtual_register.setWeight(
      std::max<std::uint32_t>(virtual_register.weight(), std::min(depth_, 4) * for_each_loop));
}

/// asmjit 1.9 wrongly encodes a move to a general register from a vector one that it has spilled.
x86::Xmm Generator::unspilled(const Value* value) {
  const x86::Xmm copy = new_vector(16).xmm();
  move(copy, value);
  return copy;
}

asmjit::Operand Generator::source(const Value* value) {
  if (!value->is_constant()) return in_register(value);
  const Type& type = value->type;
  if (is_general(type)) {
    const std::int64_t number = integer_of(value);
    return std::in_range<std::int32_t>(number) ? asmjit::Operand(asmjit::Imm(number))
                                               : in_register(value);
  }
  const std::uint64_t bits = type.dtype == DType::boolean ? 0 - word_of(value) : word_of(value);
  return pooled(bits, lane_bytes(type.dtype), bytes_of(type));
}

/// It fills a whole register, and has no size of its own, so that any instruction can take it.
x86::Mem Generator::pooled(std::uint64_t bits, int lane_bytes, int bytes) {
  std::array<std::byte, wide_bytes> lanes = {};
  for (std::size_t at = 0; at < lanes.size(); at += lane_bytes)
    std::memcpy(&lanes.at(at), &bits, lane_bytes);
  x86::Mem constant =
      cc_.newConst(asmjit::ConstPoolScope::kLocal, lanes.data(), std::max(bytes, 16));
  constant.setSize(0);
  return constant;
}

x86::Reg Generator::result_register(const Instruction& instruction, const Value* operand) {
  const Value* const result = instruction.result();
  if (operand->type == result->type && liveness_.dies_at(operand, instruction)) {
    registers_.give(result, in_register(operand));
  }
  return in_register(result);
}

void Generator::move(const x86::Reg& to, const x86::Reg& from) {
  if (to.id() != from.id()) cc_.emit(to.isGp() ? inst::kIdMov : inst::kIdVmovaps, to, from);
}

/// It leaves the flags as they are.
void Generator::move(const x86::Reg& to, const Value* from) {
  if (!from->is_constant()) return move(to, in_register(from));
  if (to.isGp()) {
    cc_.mov(to.as<x86::Gp>(), integer_of(from));
  } else if (word_of(from) == 0) {
    cc_.emit(inst::kIdVxorps, to, to, to);
  } else {
    cc_.emit(inst::kIdVmovups, to, source(from));
  }
}

x86::Mem Generator::memory_of(const Instruction& access, DType dtype, int lane) {
  const auto bytes = static_cast<std::uint32_t>(size_of(dtype));
  const Value* const offset = access.operands[1];
  // Unsigned, since an offset in code that never runs may be anything.
  const std::uint64_t elements =
      access.region.start + lane * access.number + (offset->is_constant() ? word_of(offset) : 0);
  auto displacement = static_cast<std::int64_t>(elements * bytes);
  x86::Gp base = general(access.operands[0]);
  if (!std::in_range<std::int32_t>(displacement)) {
    const x86::Gp far = new_general(8);
    cc_.mov(far, std::exchange(displacement, 0));
    cc_.add(far, std::exchange(base, far));
  }
  if (offset->is_constant()) return x86::ptr(base, static_cast<std::int32_t>(displacement));
  return x86::ptr(base, general(offset), std::countr_zero(bytes),
                  static_cast<std::int32_t>(displacement));
}

}  // namespace sluice::ir
