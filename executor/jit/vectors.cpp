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
      return {inst::kIdVandps, inst::kIdVandpd, inst::kIdVandps, inst::kIdVandpd};
    case Primitive::bit_or:
      return {inst::kIdVorps, inst::kIdVorpd, inst::kIdVorps, inst::kIdVorpd};
    case Primitive::bit_xor:
      return {inst::kIdVxorps, inst::kIdVxorpd, inst::kIdVxorps, inst::kIdVxorpd};
    case Primitive::shift_left:
      return {inst::kIdNone, inst::kIdNone, inst::kIdVpsllvd, inst::kIdVpsllvq};
    case Primitive::shift_right:
      return {inst::kIdNone, inst::kIdNone, inst::kIdVpsravd};
    default:
      return {inst::kIdNone, inst::kIdNone, inst::kIdVpsrlvd, inst::kIdVpsrlvq};
  }
}

std::uint64_t sign_bit(DType dtype) { return std::uint64_t{1} << (8 * size_of(dtype) - 1); }

/// For floats, x86's minimum is exactly `a < b ? a : b`, and its maximum `b < a ? a : b`. This
/// tells whether a select is one of those, as in a ReLU.
std::optional<Primitive> extreme_of(const Instruction& select) {
  const Instruction* const test = select.operands[0]->source;
  Value* const a = select.operands[1];
  Value* const b = select.operands[2];
  if (test == nullptr || !test->is(Primitive::less) || !is_floating(a->type.dtype))
    return std::nullopt;
  if (test->operands == Values{a, b}) return Primitive::minimum;
  return test->operands == Values{b, a} ? std::optional(Primitive::maximum) : std::nullopt;
}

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
    apply(bytes_of(type) == wide_bytes ? ByType{inst::kIdVrndscaleps, inst::kIdVrndscalepd}
                                       : ByType{inst::kIdVroundps, inst::kIdVroundpd},
          vector(operands[0]), asmjit::Imm(mode | x86::RoundImm::kSuppress));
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
        cc_.vxorps(zero, zero, zero);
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
      if (const std::optional<Primitive> extreme = extreme_of(primitive)) {
        return apply(instructions_of(*extreme), vector(operands[1]), source(operands[2]));
      }
      return blend(type, out(), mask_of(operands[0], type), source(operands[1]),
                   vector(operands[2]));
    case Primitive::reinterpret:
      return move(vector(primitive.result()),
                  type.lanes > 1 ? vector(operands[0]) : bits_in_vector(operands[0]));
    case Primitive::convert:
      return emit_vector_conversion(primitive);
    default:
      if (is_comparison(primitive.primitive)) {
        return move(vector(primitive.result()),
                    lanes_of(compare_lanes(primitive), operands[0]->type, type));
      }
      if (primitive.is(Primitive::multiply) && type.dtype == DType::int64)
        return emit_long_product(primitive);
      const int first = operands[0]->is_constant() &&
                                (primitive.is(Primitive::add) || primitive.is(Primitive::multiply))
                            ? 1
                            : 0;
      return apply(instructions_of(primitive.primitive), vector(operands[first]),
                   source(operands[1 - first]));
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

x86::Vec Generator::bits_in_vector(const Value* integer) {
  const Instruction* const folded = liveness_.is_folded(integer) ? integer->source : nullptr;
  if (folded != nullptr && folded->is(Primitive::reinterpret)) return vector(folded->operands[0]);
  const x86::Xmm bits = new_vector(16).xmm();
  if (integer->is_constant()) {
    cc_.vmovups(bits, pooled(word_of(integer), sizeof(float), 16));
  } else if (folded == nullptr) {
    cc_.vmovd(bits, general(integer));
  } else {
    cc_.emit(instructions_of(folded->primitive).int32, bits, bits_in_vector(folded->operands[0]),
             bits_in_vector(folded->operands[1]));
  }
  return bits;
}

void Generator::emit_extreme(const Instruction& primitive) {
  const Type& type = primitive.result()->type;
  const x86::Vec a = vector(primitive.operands[0]);
  const x86::Vec b = vector(primitive.operands[1]);
  const x86::Reg out = result_register(primitive, primitive.operands[0]);
  const asmjit::InstId extreme = instructions_of(primitive.primitive)(type);
  if (type.dtype == DType::int32) return void(cc_.emit(extreme, out, a, b));
  if (type.dtype == DType::int64) {
    const bool is_least = primitive.is(Primitive::minimum);
    return blend(type, out,
                 compare_lanes(Primitive::less, type, is_least ? a : b, is_least ? b : a), a, b);
  }
  // The instruction gives b if either is NaN.
  const x86::Reg found = new_register(type);
  cc_.emit(extreme, found, a, b);
  if (bytes_of(type) == wide_bytes) {
    constexpr std::uint64_t take_only_nans = 0x11;  // A digit for each class of number.
    cc_.emit(ByType{inst::kIdVfixupimmps, inst::kIdVfixupimmpd}(type), found, a,
             pooled(take_only_nans, lane_bytes(type.dtype), wide_bytes), asmjit::Imm(0));
    return move(out, found);
  }
  blend(type, out, compare_lanes(Primitive::not_equal, type, a, a), a, found);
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

}  // namespace sluice::ir
