/// Loads, stores, and moves between lanes.

#include "executor/jit/generator.h"

namespace sluice::ir {
namespace {

/// The move of that many bytes between memory and a vector register.
asmjit::InstId move_of(int bytes) {
  return bytes == 4 ? inst::kIdVmovss : bytes == 8 ? inst::kIdVmovsd : inst::kIdVmovups;
}

x86::Mem sized(x86::Mem memory, std::uint32_t bytes) {
  memory.setSize(bytes);
  return memory;
}

}  // namespace

void Generator::emit_load(const Instruction& load) {
  const Type& type = load.result()->type;
  const bool is_bool = type.dtype == DType::boolean;
  if (is_general(type)) {
    const x86::Mem from = memory_of(load, type.dtype);
    is_bool ? cc_.movzx(general(load.result()), sized(from, 1))
            : cc_.mov(general(load.result()), from);
    return;
  }
  const x86::Vec out = vector(load.result());
  const int in_each_half = 16 / lane_bytes(type.dtype);
  if (type.lanes == 1 || (load.number == 1 && (!is_bool || type.lanes >= 4))) {
    cc_.emit(
        is_bool ? asmjit::InstId{inst::kIdVpmovzxbd} : move_of(type.lanes * lane_bytes(type.dtype)),
        out, memory_of(load, type.dtype));
  } else if (type.lanes <= in_each_half) {
    gather(load, out.xmm(), 0, type.lanes);
  } else {
    const std::array halves = {cc_.newYmm(), cc_.newYmm()};
    for (const int half : {0, 1})
      gather(load, halves.at(half).xmm(), half * in_each_half, in_each_half);
    cc_.vinsertf128(out.ymm(), halves[0], halves[1].xmm(), 1);
  }
  if (is_bool) cc_.vpcmpgtd(out, out, pooled(0, 4, 4 * type.lanes));
}

void Generator::gather(const Instruction& load, const x86::Xmm& part, int first, int count) {
  const DType dtype = load.result()->type.dtype;
  if (dtype == DType::boolean) cc_.vpxor(part, part, part);
  for (int lane = 0; lane < count; ++lane) {
    const x86::Mem from = memory_of(load, dtype, first + lane);
    if (dtype == DType::boolean) {
      cc_.vpinsrb(part, part, from, 4 * lane);
    } else if (lane == 0) {
      cc_.emit(move_of(lane_bytes(dtype)), part, from);
    } else {
      lane_bytes(dtype) == 4 ? cc_.vinsertps(part, part, from, lane << 4)
                             : cc_.vmovhps(part, part, from);
    }
  }
}

void Generator::emit_store(const Instruction& store) {
  const Value* const value = store.operands[2];
  const Type& type = value->type;
  const bool is_bool = type.dtype == DType::boolean;
  if (is_general(type)) {
    const asmjit::Operand from =
        is_bool && !value->is_constant() ? general(value).r8() : source(value);
    cc_.emit(inst::kIdMov, sized(memory_of(store, type.dtype), size_of(type.dtype)), from);
    return;
  }
  x86::Vec lanes = vector(value);
  const int bytes = type.lanes * lane_bytes(type.dtype);
  if (!is_bool && (type.lanes == 1 || store.number == 1))
    return void(cc_.emit(move_of(bytes), memory_of(store, type.dtype), lanes));
  if (is_bool) cc_.vpsrld(lanes = new_vector(bytes), vector(value), 31);
  const x86::Xmm upper = bytes > 16 ? cc_.newXmm() : lanes.xmm();
  if (bytes > 16) cc_.vextractf128(upper, lanes.ymm(), 1);
  if (is_bool && store.number == 1 && type.lanes >= 4) {
    const x86::Xmm packed = cc_.newXmm();
    cc_.vpackusdw(packed, lanes.xmm(), upper);
    cc_.vpackuswb(packed, packed, packed);
    cc_.emit(move_of(type.lanes), memory_of(store, type.dtype), packed);
    return;
  }
  const int count = bytes > 16 ? type.lanes / 2 : type.lanes;
  scatter(store, lanes.xmm(), 0, count);
  if (bytes > 16) scatter(store, upper, count, count);
}

void Generator::scatter(const Instruction& store, const x86::Xmm& part, int first, int count) {
  const DType dtype = store.operands[2]->type.dtype;
  for (int lane = 0; lane < count; ++lane) {
    const x86::Mem to = memory_of(store, dtype, first + lane);
    if (dtype == DType::boolean) {
      cc_.vpextrb(to, part, 4 * lane);
    } else if (lane == 0) {
      cc_.emit(move_of(lane_bytes(dtype)), to, part);
    } else {
      lane_bytes(dtype) == 4 ? cc_.vextractps(to, part, lane) : cc_.vmovhps(to, part);
    }
  }
}

void Generator::emit_splat(const Instruction& splat) {
  const Value* const scalar = splat.operands[0];
  const DType dtype = scalar->type.dtype;
  const asmjit::InstId broadcast =
      lane_bytes(dtype) == 4 ? inst::kIdVbroadcastss : inst::kIdVpbroadcastq;
  const x86::Vec out = vector(splat.result());
  if (liveness_.is_folded(scalar))
    return void(cc_.emit(broadcast, out, memory_of(*scalar->source, dtype)));
  if (is_floating(dtype)) return void(cc_.emit(broadcast, out, vector(scalar)));
  const x86::Xmm lane = cc_.newXmm();
  dtype == DType::int64 ? cc_.vmovq(lane, general(scalar)) : cc_.vmovd(lane, general(scalar));
  if (dtype == DType::boolean) cc_.vpcmpgtd(lane, lane, pooled(0, 4, 16));
  cc_.emit(broadcast, out, lane);
}

void Generator::emit_half(const Instruction& half) {
  const Type& type = half.result()->type;
  const int bytes = type.lanes * lane_bytes(type.dtype);
  const x86::Vec whole = vector(half.operands[0]);
  const x86::Xmm out = is_general(type) ? cc_.newXmm() : vector(half.result()).xmm();
  if (half.number == 0) {
    cc_.vmovaps(out, whole.xmm());
  } else if (bytes == 16) {
    cc_.vextractf128(out, whole.ymm(), 1);
  } else {
    bytes == 8 ? cc_.vmovhlps(out, whole.xmm(), whole.xmm()) : cc_.vmovshdup(out, whole.xmm());
  }
  if (!is_general(type)) return;
  const x86::Gp scalar = general(half.result());
  type.dtype == DType::int64 ? cc_.vmovq(scalar, out) : cc_.vmovd(scalar, out);
  if (type.dtype == DType::boolean) cc_.and_(scalar, 1);
}

}  // namespace sluice::ir
