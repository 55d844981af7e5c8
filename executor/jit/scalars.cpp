/// The primitives whose result is a scalar integer or bool.

#include <bit>

#include "executor/jit/generator.h"

namespace sluice::ir {
namespace {

using x86::CondCode;

asmjit::InstId integer_instruction(Primitive primitive, bool has_constant_count) {
  switch (primitive) {
    case Primitive::add:
      return inst::kIdAdd;
    case Primitive::subtract:
      return inst::kIdSub;
    case Primitive::multiply:
      return inst::kIdImul;
    case Primitive::bit_and:
      return inst::kIdAnd;
    case Primitive::bit_or:
      return inst::kIdOr;
    case Primitive::bit_xor:
      return inst::kIdXor;
    case Primitive::shift_left:
      return has_constant_count ? inst::kIdShl : inst::kIdShlx;
    case Primitive::shift_right:
      return has_constant_count ? inst::kIdSar : inst::kIdSarx;
    default:
      return has_constant_count ? inst::kIdShr : inst::kIdShrx;
  }
}

}  // namespace

void Generator::emit_integer(const Instruction& primitive) {
  const Value* const a = primitive.operands[0];
  if (is_comparison(primitive.primitive)) {
    const x86::Gp out = general(primitive.result());
    cc_.xor_(out, out);
    cc_.set(compare(primitive), out.r8());
  } else if (primitive.is(Primitive::convert)) {
    emit_scalar_conversion(primitive);
  } else if (primitive.is(Primitive::select) || primitive.is(Primitive::minimum) ||
             primitive.is(Primitive::maximum)) {
    emit_integer_select(primitive);
  } else if (primitive.is(Primitive::reinterpret)) {
    cc_.vmovd(general(primitive.result()), unspilled(a));
  } else if (primitive.is(Primitive::negate)) {
    move(result_register(primitive, a), a);
    cc_.neg(general(primitive.result()));
  } else if (primitive.is(Primitive::divide)) {
    const x86::Gp out = general(primitive.result());
    const auto high = new_register(a->type).as<x86::Gp>();
    move(out, a);
    a->type.dtype == DType::int64 ? cc_.cqo(high, out) : cc_.cdq(high, out);
    cc_.idiv(high, out, general(primitive.operands[1]));
  } else {
    emit_integer_arithmetic(primitive);
  }
}

void Generator::emit_integer_arithmetic(const Instruction& primitive) {
  const Value* a = primitive.operands[0];
  const Value* b = primitive.operands[1];
  const bool is_shift = primitive.primitive >= Primitive::shift_left;
  const bool commutes = !is_shift && !primitive.is(Primitive::subtract);
  if (commutes &&
      (a->is_constant() || (!liveness_.dies_at(a, primitive) && liveness_.dies_at(b, primitive))))
    std::swap(a, b);
  const auto out = result_register(primitive, a).as<x86::Gp>();
  const asmjit::InstId instruction = integer_instruction(primitive.primitive, b->is_constant());
  const std::uint64_t factor =
      primitive.is(Primitive::multiply) && b->is_constant() ? word_of(b) : 0;
  if (is_shift && !b->is_constant()) {
    cc_.emit(instruction, out, general(a), general(b));
  } else if (factor == 3 || factor == 5 || factor == 9) {
    cc_.lea(out, x86::ptr(general(a).r64(), general(a).r64(), std::countr_zero(factor - 1)));
  } else if (primitive.is(Primitive::add) && !a->is_constant() &&
             !liveness_.dies_at(a, primitive)) {
    const asmjit::Operand term = source(b);
    cc_.lea(out, term.isImm()
                     ? x86::ptr(general(a).r64(), term.as<asmjit::Imm>().valueAs<std::int32_t>())
                     : x86::ptr(general(a).r64(), term.as<x86::Gp>().r64()));
  } else {
    move(out, a);
    std::has_single_bit(factor) ? cc_.shl(out, std::countr_zero(factor))
                                : cc_.emit(instruction, out, source(b));
  }
}

/// Its last operand is replaced by the one before, if a condition holds.
void Generator::emit_integer_select(const Instruction& primitive) {
  const Value* const otherwise = primitive.operands.back();
  const x86::Gp then = general(primitive.operands.end()[-2]);
  CondCode holds = primitive.is(Primitive::minimum) ? CondCode::kSignedLT : CondCode::kSignedGT;
  if (primitive.is(Primitive::select)) {
    holds = set_flags(primitive.operands[0]);
  } else {
    cc_.emit(inst::kIdCmp, then, source(otherwise));
  }
  const auto out = result_register(primitive, otherwise).as<x86::Gp>();
  move(out, otherwise);
  cc_.cmov(holds, out, then);
}

void Generator::emit_scalar_conversion(const Instruction& convert) {
  const Value* const from = convert.operands[0];
  const x86::Gp out = general(convert.result());
  if (is_floating(from->type.dtype)) {
    cc_.emit(from->type.dtype == DType::float32 ? inst::kIdVcvttss2si : inst::kIdVcvttsd2si, out,
             vector(from));
  } else {
    from->type.dtype == DType::int32 ? cc_.movsxd(out, general(from))
                                     : cc_.mov(out, general(from).r32());
  }
}

CondCode Generator::set_flags(const Value* condition) {
  if (liveness_.is_folded(condition)) return compare(*condition->source);
  const x86::Gp flag = general(condition);
  cc_.test(flag, flag);
  return CondCode::kNotZero;
}

CondCode Generator::compare(const Instruction& comparison) {
  const Value* const a = comparison.operands[0];
  const Value* const b = comparison.operands[1];
  const bool is_order = comparison.is(Primitive::less) || comparison.is(Primitive::less_equal);
  if (is_floating(a->type.dtype) && is_order) {  // NaN counts as "below", so b is compared with a.
    cc_.emit(a->type.dtype == DType::float32 ? inst::kIdVucomiss : inst::kIdVucomisd, vector(b),
             source(a));
    return comparison.is(Primitive::less) ? CondCode::kUnsignedGT : CondCode::kUnsignedGE;
  }
  if (is_floating(a->type.dtype)) {
    const x86::Gp mask = new_general(4);
    cc_.vmovd(mask, compare_lanes(comparison).as<x86::Xmm>());
    cc_.test(mask, mask);
    return CondCode::kNotZero;
  }
  const CondCode holds = comparison.is(Primitive::less)         ? CondCode::kSignedLT
                         : comparison.is(Primitive::less_equal) ? CondCode::kSignedLE
                         : comparison.is(Primitive::equal)      ? CondCode::kEqual
                         : comparison.is(Primitive::not_equal)  ? CondCode::kNotEqual
                                                                : CondCode::kUnsignedLT;
  if (liveness_.is_folded(a)) {  // Some bits are compared with 0.
    cc_.emit(inst::kIdTest, general(a->source->operands[0]), source(a->source->operands[1]));
    return holds;
  }
  cc_.emit(inst::kIdCmp, general(a->is_constant() ? b : a), source(a->is_constant() ? a : b));
  return a->is_constant() ? x86::reverseCond(holds) : holds;
}

}  // namespace sluice::ir
