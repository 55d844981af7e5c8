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
  x86::Vec out = vector(load.result());
  if (type.lanes == 1 || (load.number == 1 && (!is_bool || type.lanes >= 4))) {
    cc_.emit(is_bool ? asmjit::InstId{inst::kIdVpmovzxbd} : move_of(bytes_of(type)), out,
             memory_of(load, type.dtype));
  } else {
    move(out, gather(load, 0, type.lanes));
  }
  if (is_bool) move(out, widened_flags(out, type));
}

/// Turns lanes of 0 or 1 into those of a bool vector.
x86::Vec Generator::widened_flags(const x86::Vec& flags, const Type& type) {
  const x86::Vec negated = new_vector(bytes_of(type));
  cc_.vxorps(negated, negated, negated);
  cc_.vpsubd(negated, negated, flags);
  return negated;
}

x86::Vec Generator::gather(const Instruction& load, int first, int count) {
  const DType dtype = load.result()->type.dtype;
  const int bytes = count * lane_bytes(dtype);
  const x86::Vec part = new_vector(bytes);
  if (bytes > 16) {
    const x86::Vec lower = gather(load, first, count / 2);
    const x86::Vec upper = gather(load, first + count / 2, count / 2);
    move(bytes == wide_bytes ? x86::Vec(part.ymm()) : part.xmm(), lower);
    cc_.emit(bytes == wide_bytes ? inst::kIdVinsertf64x4 : inst::kIdVinsertf128, part, part, upper,
             asmjit::Imm(1));
    return part;
  }
  if (dtype == DType::boolean) cc_.vxorps(part, part, part);
  for (int lane = 0; lane < count; ++lane) {
    const x86::Mem from = memory_of(load, dtype, first + lane);
    if (dtype == DType::boolean) {
      cc_.vpinsrb(part.xmm(), part.xmm(), from, 4 * lane);
    } else if (lane == 0) {
      cc_.emit(move_of(lane_bytes(dtype)), part, from);
    } else {
      lane_bytes(dtype) == 4 ? cc_.vinsertps(part.xmm(), part.xmm(), from, lane << 4)
                             : cc_.vmovhps(part.xmm(), part.xmm(), from);
    }
  }
  return part;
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
  const int bytes = bytes_of(type);
  if (is_bool) cc_.vpsrld(lanes = new_vector(bytes), vector(value), 31);
  if (type.lanes > 1 && (store.number != 1 || (is_bool && type.lanes < 4))) {
    scatter(store, lanes, 0, type.lanes);
  } else if (is_bool) {
    store_flags(memory_of(store, type.dtype), lanes, type.lanes);
  } else {
    cc_.emit(move_of(bytes), memory_of(store, type.dtype), lanes);
  }
}

/// Stores lanes of 0 or 1 as neighbouring bytes.
void Generator::store_flags(const x86::Mem& to, const x86::Vec& flags, int count) {
  const x86::Xmm packed = new_vector(16).xmm();
  if (4 * count == wide_bytes) {
    cc_.vpmovdb(packed, flags);
  } else {
    cc_.vpackusdw(packed, flags.xmm(), (count > 4 ? half_of(flags, 4 * count, true) : flags).xmm());
    cc_.vpackuswb(packed, packed, packed);
  }
  cc_.emit(move_of(count), to, packed);
}

void Generator::scatter(const Instruction& store, const x86::Vec& lanes, int first, int count) {
  const DType dtype = store.operands[2]->type.dtype;
  if (const int bytes = count * lane_bytes(dtype); bytes > 16) {
    scatter(store, half_of(lanes, bytes, false), first, count / 2);
    return scatter(store, half_of(lanes, bytes, true), first + count / 2, count / 2);
  }
  const x86::Xmm part = lanes.xmm();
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
  const x86::Xmm lane = new_vector(16).xmm();
  dtype == DType::int64 ? cc_.vmovq(lane, general(scalar)) : cc_.vmovd(lane, general(scalar));
  cc_.emit(broadcast, out,
           dtype == DType::boolean ? widened_flags(lane, scalar->type).xmm() : lane);
}

void Generator::emit_half(const Instruction& half) {
  const Value* const whole = half.operands[0];
  const Type& type = half.result()->type;
  const x86::Vec part = half_of(vector(whole), bytes_of(whole->type), half.number == 1);
  if (!is_general(type)) return registers_.give(half.result(), part);
  const x86::Gp scalar = general(half.result());
  type.dtype == DType::int64 ? cc_.vmovq(scalar, part.xmm()) : cc_.vmovd(scalar, part.xmm());
  if (type.dtype == DType::boolean) cc_.and_(scalar, 1);
}

x86::Vec Generator::half_of(const x86::Vec& whole, int bytes, bool is_upper) {
  const x86::Vec part = new_vector(bytes / 2);
  if (!is_upper) {
    cc_.vmovaps(part, bytes == wide_bytes ? x86::Vec(whole.ymm()) : whole.xmm());
  } else if (bytes > 16) {
    cc_.emit(bytes == wide_bytes ? inst::kIdVextractf64x4 : inst::kIdVextractf128, part, whole,
             asmjit::Imm(1));
  } else {
    bytes == 16 ? cc_.vmovhlps(part.xmm(), whole.xmm(), whole.xmm()) : cc_.vmovshdup(part, whole);
  }
  return part;
}

}  // namespace sluice::ir
