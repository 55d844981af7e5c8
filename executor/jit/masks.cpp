/// Comparisons and selections in vector registers.

#include "executor/jit/generator.h"

namespace sluice::ir {
namespace {

x86::VCmpImm float_test(Primitive comparison) {
  return comparison == Primitive::less         ? x86::VCmpImm::kLT_OQ
         : comparison == Primitive::less_equal ? x86::VCmpImm::kLE_OQ
         : comparison == Primitive::equal      ? x86::VCmpImm::kEQ_OQ
                                               : x86::VCmpImm::kNEQ_UQ;
}

x86::VPCmpImm integer_test(Primitive comparison) {
  return comparison == Primitive::less_equal  ? x86::VPCmpImm::kLE
         : comparison == Primitive::equal     ? x86::VPCmpImm::kEQ
         : comparison == Primitive::not_equal ? x86::VPCmpImm::kNE
                                              : x86::VPCmpImm::kLT;
}

}  // namespace

x86::Reg Generator::compare_lanes(const Instruction& comparison) {
  const Value* const a = comparison.operands[0];
  const Value* const b = comparison.operands[1];
  return compare_lanes(comparison.primitive, a->type, vector(a),
                       is_floating(b->type.dtype) ? source(b) : vector(b));
}

/// Only for floats may `b` be in memory.
x86::Reg Generator::compare_lanes(Primitive comparison, const Type& type, x86::Vec a,
                                  const asmjit::Operand& b) {
  const int width = lane_bytes(type.dtype);
  const int bytes = bytes_of(type);
  const x86::Reg mask = bytes == wide_bytes ? new_mask() : new_vector(bytes);
  const auto compare = [&](asmjit::InstId short_lanes, asmjit::InstId long_lanes,
                           const auto&... operands) {
    cc_.emit(width == 4 ? short_lanes : long_lanes, mask, operands...);
    return mask;
  };
  if (is_floating(type.dtype))
    return compare(inst::kIdVcmpps, inst::kIdVcmppd, a, b, asmjit::Imm(float_test(comparison)));
  if (bytes == wide_bytes) {
    const asmjit::Imm test(integer_test(comparison));
    return comparison == Primitive::below ? compare(inst::kIdVpcmpud, inst::kIdVpcmpuq, a, b, test)
                                          : compare(inst::kIdVpcmpd, inst::kIdVpcmpq, a, b, test);
  }
  // AVX2 has only "equal" and a signed "greater".
  auto other = b.as<x86::Vec>();
  if (comparison == Primitive::below) {
    for (x86::Vec* operand : {&a, &other}) {
      const x86::Vec given = std::exchange(*operand, new_vector(bytes));
      cc_.vxorps(*operand, given, pooled(std::uint64_t{1} << (8 * width - 1), width, bytes));
    }
  }
  if (comparison != Primitive::less_equal) std::swap(a, other);
  const bool is_equality = comparison == Primitive::equal || comparison == Primitive::not_equal;
  is_equality ? compare(inst::kIdVpcmpeqd, inst::kIdVpcmpeqq, a, other)
              : compare(inst::kIdVpcmpgtd, inst::kIdVpcmpgtq, a, other);
  if (comparison == Primitive::not_equal || comparison == Primitive::less_equal) {
    cc_.emit(inst::kIdVxorps, mask, mask, pooled(~std::uint64_t{0}, width, bytes));
  }
  return mask;
}

x86::Reg Generator::mask_of(const Value* condition, const Type& type) {
  const Instruction* const comparison =
      liveness_.is_folded(condition) ? condition->source : nullptr;
  if (comparison != nullptr && !is_general(comparison->operands[0]->type)) {
    const x86::Reg mask = compare_lanes(*comparison);
    return mask.isKReg() ? mask : lanes_of(mask, comparison->operands[0]->type, type);
  }
  if (type.lanes > 1) return lanes_of(vector(condition), condition->type, type);
  const x86::Gp bits = new_general(8);
  const x86::Xmm mask = new_vector(16).xmm();
  cc_.xor_(bits.r32(), bits.r32());
  cc_.set(set_flags(condition), bits.r8());
  cc_.neg(bits);
  cc_.vmovq(mask, bits);
  return mask;
}

x86::Vec Generator::lanes_of(const x86::Reg& mask, const Type& from, const Type& to) {
  if (!mask.isKReg())
    return resized(mask.as<x86::Vec>(), to.lanes, lane_bytes(from.dtype), lane_bytes(to.dtype));
  const x86::Vec lanes = new_vector(bytes_of(to));
  cc_.emit(lane_bytes(to.dtype) == 4 ? inst::kIdVpmovm2d : inst::kIdVpmovm2q, lanes, mask);
  return lanes;
}

void Generator::blend(const Type& type, const x86::Reg& out, const x86::Reg& mask,
                      const asmjit::Operand& then, const x86::Reg& otherwise) {
  const bool is_short = lane_bytes(type.dtype) == 4;
  if (mask.isKReg()) {
    // asmjit thinks that the result is read too. Unless it has been written, it would be live from
    // the function's entry, and be spilled.
    if (out != then) move(out, otherwise);
    cc_.k(mask.as<x86::KReg>())
        .emit(is_short ? inst::kIdVblendmps : inst::kIdVblendmpd, out, otherwise, then);
  } else if (bytes_of(type) == wide_bytes) {
    constexpr int if_second_then_third = 0xB8;  // The truth table of b ? c : a.
    const x86::Reg chosen = new_register(type);
    move(chosen, otherwise);
    cc_.emit(inst::kIdVpternlogd, chosen, mask, then, asmjit::Imm(if_second_then_third));
    move(out, chosen);
  } else {
    cc_.emit(is_short ? inst::kIdVblendvps : inst::kIdVblendvpd, out, otherwise, then, mask);
  }
}

void Generator::jump_unless_all(const Value* condition, const asmjit::Label& target) {
  const Type& type = condition->type;
  if (type.lanes == 1) return jump_if(condition, false, target);
  x86::Reg mask = mask_of(condition, type);
  if (!mask.isKReg() && bytes_of(type) == wide_bytes) {
    const x86::Reg lanes = std::exchange(mask, new_mask());
    cc_.emit(inst::kIdVpmovd2m, mask, lanes);
  }
  const x86::Gp bits = new_general(4);
  cc_.emit(mask.isKReg() ? inst::kIdKmovw : inst::kIdVmovmskps, bits, mask);
  cc_.not_(bits);
  cc_.test(bits, (1 << type.lanes) - 1);
  cc_.jnz(target);
}

/// Extends each lane's sign, or keeps its lower half.
x86::Vec Generator::resized(const x86::Vec& integers, int lanes, int from_bytes, int to_bytes) {
  if (from_bytes == to_bytes) return integers;
  const x86::Vec out = new_vector(lanes * to_bytes);
  if (to_bytes > from_bytes) {
    cc_.vpmovsxdq(out, integers);
  } else if (lanes * from_bytes == wide_bytes) {
    cc_.vpmovqd(out, integers);
  } else {
    const x86::Vec upper = lanes > 2 ? half_of(integers, lanes * from_bytes, true) : integers;
    cc_.vshufps(out.xmm(), integers.xmm(), upper.xmm(), x86::shuffleImm(2, 0, 2, 0));
  }
  return out;
}

}  // namespace sluice::ir
