/// The primitives whose result is a vector, or a scalar float.

#include "executor/jit/generator.h"

namespace sluice::ir {
namespace {

/// An instruction for each type.
struct ByType {
  asmjit::InstId float32, float64, int32 = inst::kIdNone, int64 = inst::kIdNone;
  /// For scalar floats, where the lanes past the first could be slow.
  asmjit::InstId one_float32 = float32, one_float64 = float64;

  asmjit::InstId operator()(const Type& type) const {
    if (type.dtype == DType::float32) return type.lanes == 1 ? one_float32 : float32;
    if (type.dtype == DType::float64) return type.lanes == 1 ? one_float64 : float64;
    return type.dtype == DType::int64 ? int64 : int32;
  }
};

/// For the primitives that are one instruction with two operands.
ByType instructions_of(Primitive primitive) {
  switch (primitive) {
    case Primitive::add:
      return {inst::kIdVaddps, inst::kIdVaddpd, inst::kIdVpaddd,
              inst::kIdVpaddq, inst::kIdVaddss, inst::kIdVaddsd};
    case Primitive::subtract:
      return {inst::kIdVsubps, inst::kIdVsubpd, inst::kIdVpsubd,
              inst::kIdVpsubq, inst::kIdVsubss, inst::kIdVsubsd};
    case Primitive::multiply:
      return {inst::kIdVmulps, inst::kIdVmulpd, inst::kIdVpmulld,
              inst::kIdNone,   inst::kIdVmulss, inst::kIdVmulsd};
    case Primitive::divide:
      return {inst::kIdVdivps, inst::kIdVdivpd, inst::kIdNone,
              inst::kIdNone,   inst::kIdVdivss, inst::kIdVdivsd};
    case Primitive::minimum:
      return {inst::kIdVminps, inst::kIdVminpd, inst::kIdVpminsd};
    case Primitive::maximum:
      return {inst::kIdVmaxps, inst::kIdVmaxpd, inst::kIdVpmaxsd};
    case Primitive::bit_and:
      return {inst::kIdVandps, inst::kIdVandpd, inst::kIdVpand, inst::kIdVpand};
    case Primitive::bit_or:
      return {inst::kIdVorps, inst::kIdVorpd, inst::kIdVpor, inst::kIdVpor};
    case Primitive::bit_xor:
      return {inst::kIdVxorps, inst::kIdVxorpd, inst::kIdVpxor, inst::kIdVpxor};
    case Primitive::shift_left:
      return {inst::kIdNone, inst::kIdNone, inst::kIdVpsllvd, inst::kIdVpsllvq};
    case Primitive::shift_right:
      return {inst::kIdNone, inst::kIdNone, inst::kIdVpsravd};
    default:
      return {inst::kIdNone, inst::kIdNone, inst::kIdVpsrlvd, inst::kIdVpsrlvq};
  }
}

constexpr ByType blend = {inst::kIdVblendvps, inst::kIdVblendvpd, inst::kIdVblendvps,
                          inst::kIdVblendvpd};
constexpr ByType compare_floats = {inst::kIdVcmpps, inst::kIdVcmppd};

std::uint64_t sign_bit(DType dtype) { return std::uint64_t{1} << (8 * size_of(dtype) - 1); }

}  // namespace

bool Generator::has_vector_instruction(Primitive primitive, DType operand, DType result) {
  if (primitive == Primitive::divide) return is_floating(operand);
  if (primitive == Primitive::shift_right) return operand != DType::int64;
  return primitive != Primitive::convert || (operand != DType::int64 && result != DType::int64) ||
         operand == DType::int32 || result == DType::int32;
}

void Generator::emit_vector(const Instruction& primitive) {
  const Values& operands = primitive.operands;
  const Type& type = primitive.result()->type;
  const int width = lane_bytes(type.dtype);
  const auto out = [&] {
    return result_register(
        primitive, operands[liveness_.dies_at(operands[0], primitive) ? 0 : operands.size() - 1]);
  };
  const auto apply = [&](const ByType& instruction, const auto&... rest) {
    cc_.emit(instruction(type), out(), rest...);
  };
  const auto round = [&](x86::RoundImm mode) {
    apply({inst::kIdVroundps, inst::kIdVroundpd}, vector(operands[0]),
          asmjit::Imm(mode | x86::RoundImm::kSuppress));
  };
  switch (primitive.primitive) {
    case Primitive::multiply_add:
      move(result_register(primitive, operands[2]), operands[2]);
      cc_.emit(ByType{inst::kIdVfmadd231ps, inst::kIdVfmadd231pd, inst::kIdNone, inst::kIdNone,
                      inst::kIdVfmadd231ss, inst::kIdVfmadd231sd}(type),
               vector(primitive.result()), vector(operands[0]), source(operands[1]));
      return;
    case Primitive::minimum:
    case Primitive::maximum:
      return emit_extreme(primitive);
    case Primitive::negate:
      if (!is_floating(type.dtype)) {
        const x86::Vec zero = new_vector(type.lanes * width);
        cc_.vpxor(zero, zero, zero);
        return apply(instructions_of(Primitive::subtract), zero, vector(operands[0]));
      }
      return apply(instructions_of(Primitive::bit_xor), vector(operands[0]),
                   pooled(sign_bit(type.dtype), width, type.lanes * width));
    case Primitive::abs:
      return apply(instructions_of(Primitive::bit_and), vector(operands[0]),
                   pooled(~sign_bit(type.dtype), width, type.lanes * width));
    case Primitive::sqrt:
      return apply({inst::kIdVsqrtps, inst::kIdVsqrtpd}, vector(operands[0]));
    case Primitive::floor:
      return round(x86::RoundImm::kDown);
    case Primitive::ceil:
      return round(x86::RoundImm::kUp);
    case Primitive::round:
      return round(x86::RoundImm::kCurrent);
    case Primitive::select:
      return apply(blend, vector(operands[2]), source(operands[1]), mask_of(operands[0], width));
    case Primitive::reinterpret:
      if (type.lanes > 1) return move(vector(primitive.result()), operands[0]);
      return void(cc_.vmovd(vector(primitive.result()).xmm(), general(operands[0])));
    case Primitive::convert:
      return emit_vector_conversion(primitive);
    default:
      if (is_comparison(primitive.primitive)) {
        return move(vector(primitive.result()),
                    resized(compare_lanes(primitive), type.lanes,
                            lane_bytes(operands[0]->type.dtype), width));
      }
      if (primitive.is(Primitive::multiply) && type.dtype == DType::int64)
        return emit_long_product(primitive);
      return apply(instructions_of(primitive.primitive), vector(operands[0]), source(operands[1]));
  }
}

void Generator::emit_vector_conversion(const Instruction& convert) {
  const Value* const operand = convert.operands[0];
  const DType from = operand->type.dtype;
  const DType to = convert.result()->type.dtype;
  const x86::Vec out = vector(convert.result());
  if (is_general(operand->type)) {
    cc_.vxorps(out, out, out);
    cc_.emit(to == DType::float32 ? inst::kIdVcvtsi2ss : inst::kIdVcvtsi2sd, out, out,
             general(operand));
  } else if (!is_floating(from) && !is_floating(to)) {
    move(out, resized(vector(operand), operand->type.lanes, lane_bytes(from), lane_bytes(to)));
  } else {
    const ByType to_float32 = {inst::kIdNone, inst::kIdVcvtpd2ps, inst::kIdVcvtdq2ps};
    const ByType to_float64 = {inst::kIdVcvtps2pd, inst::kIdNone, inst::kIdVcvtdq2pd};
    const ByType to_int32 = {inst::kIdVcvttps2dq, inst::kIdVcvttpd2dq};
    cc_.emit((to == DType::float32   ? to_float32
              : to == DType::float64 ? to_float64
                                     : to_int32)(operand->type),
             out, vector(operand));
  }
}

void Generator::emit_extreme(const Instruction& primitive) {
  const Type& type = primitive.result()->type;
  const x86::Vec a = vector(primitive.operands[0]);
  const x86::Vec b = vector(primitive.operands[1]);
  const x86::Reg out = result_register(primitive, primitive.operands[0]);
  const asmjit::InstId extreme = instructions_of(primitive.primitive)(type);
  if (type.dtype == DType::int32) return void(cc_.emit(extreme, out, a, b));
  const auto takes_a = new_register(type).as<x86::Vec>();
  x86::Reg otherwise = b;
  if (type.dtype == DType::int64) {
    primitive.is(Primitive::maximum) ? cc_.vpcmpgtq(takes_a, a, b) : cc_.vpcmpgtq(takes_a, b, a);
  } else {  // The instruction gives b if either is NaN.
    cc_.emit(compare_floats(type), takes_a, a, a, asmjit::Imm(x86::VCmpImm::kUNORD_Q));
    cc_.emit(extreme, otherwise = new_register(type), a, b);
  }
  cc_.emit(blend(type), out, otherwise, a, takes_a);
}

/// From the products of the halves, since AVX2 has no other.
void Generator::emit_long_product(const Instruction& multiply) {
  const x86::Vec a = vector(multiply.operands[0]);
  const x86::Vec b = vector(multiply.operands[1]);
  const x86::Vec out = vector(multiply.result());
  const auto cross = new_register(multiply.result()->type).as<x86::Vec>();
  cc_.vpsrlq(out, a, 32);
  cc_.vpmuludq(out, out, b);
  cc_.vpsrlq(cross, b, 32);
  cc_.vpmuludq(cross, cross, a);
  cc_.vpaddq(cross, cross, out);
  cc_.vpsllq(cross, cross, 32);
  cc_.vpmuludq(out, a, b);
  cc_.vpaddq(out, out, cross);
}

x86::Vec Generator::compare_lanes(const Instruction& comparison) {
  const Type& type = comparison.operands[0]->type;
  const int width = lane_bytes(type.dtype);
  const int bytes = type.lanes * width;
  const x86::Vec mask = new_vector(bytes);
  x86::Vec a = vector(comparison.operands[0]);
  if (is_floating(type.dtype)) {
    const x86::VCmpImm test = comparison.is(Primitive::less)         ? x86::VCmpImm::kLT_OQ
                              : comparison.is(Primitive::less_equal) ? x86::VCmpImm::kLE_OQ
                              : comparison.is(Primitive::equal)      ? x86::VCmpImm::kEQ_OQ
                                                                     : x86::VCmpImm::kNEQ_UQ;
    cc_.emit(compare_floats(type), mask, a, source(comparison.operands[1]), asmjit::Imm(test));
    return mask;
  }
  x86::Vec b = vector(comparison.operands[1]);
  if (comparison.is(Primitive::below)) {
    for (x86::Vec* operand : {&a, &b}) {
      const x86::Vec given = std::exchange(*operand, new_vector(bytes));
      cc_.vpxor(*operand, given, pooled(sign_bit(type.dtype), width, bytes));
    }
  }
  if (comparison.is(Primitive::equal) || comparison.is(Primitive::not_equal)) {
    cc_.emit(width == 4 ? inst::kIdVpcmpeqd : inst::kIdVpcmpeqq, mask, a, b);
  } else {
    if (!comparison.is(Primitive::less_equal)) std::swap(a, b);
    cc_.emit(width == 4 ? inst::kIdVpcmpgtd : inst::kIdVpcmpgtq, mask, a, b);
  }
  if (comparison.is(Primitive::not_equal) || comparison.is(Primitive::less_equal)) {
    cc_.vpxor(mask, mask, pooled(~std::uint64_t{0}, width, bytes));
  }
  return mask;
}

x86::Vec Generator::mask_of(const Value* condition, int lane_bytes) {
  const int lanes = condition->type.lanes;
  const Instruction* const comparison =
      liveness_.is_folded(condition) ? condition->source : nullptr;
  if (comparison != nullptr && !is_general(comparison->operands[0]->type)) {
    return resized(compare_lanes(*comparison), lanes,
                   Generator::lane_bytes(comparison->operands[0]->type.dtype), lane_bytes);
  }
  if (lanes > 1) return resized(vector(condition), lanes, 4, lane_bytes);
  const x86::Gp bits = cc_.newInt64();
  const x86::Xmm mask = cc_.newXmm();
  cc_.xor_(bits.r32(), bits.r32());
  cc_.set(set_flags(condition), bits.r8());
  cc_.neg(bits);
  cc_.vmovq(mask, bits);
  return mask;
}

/// Extends each lane's sign, or keeps its lower half.
x86::Vec Generator::resized(const x86::Vec& mask, int lanes, int from_bytes, int to_bytes) {
  if (from_bytes == to_bytes) return mask;
  const x86::Vec out = new_vector(lanes * to_bytes);
  if (to_bytes > from_bytes) {
    cc_.vpmovsxdq(out, mask.xmm());
    return out;
  }
  if (lanes > 2) cc_.vextractf128(out.xmm(), mask.ymm(), 1);
  cc_.vshufps(out.xmm(), mask.xmm(), lanes > 2 ? out.xmm() : mask.xmm(),
              x86::shuffleImm(2, 0, 2, 0));
  return out;
}

}  // namespace sluice::ir
