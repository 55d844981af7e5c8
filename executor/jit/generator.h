#pragma once

/// Instruction selection. asmjit's Compiler allocates the registers.
///
/// A scalar integer or bool is in a general register, a bool as 0 or 1. All else is in a vector
/// register, where a bool is a lane of 32 zeros or ones. Lanes past a value's own hold anything.
/// A *wide* vector is one of 64 bytes. Its comparisons give a mask register, which is either used
/// at once or turned into such lanes.

#include <functional>
#include <map>
#include <vector>

#include <asmjit/x86.h>

#include "executor/compiler/activation.h"
#include "executor/compiler/lowering/loop_nest.h"
#include "executor/jit/liveness.h"
#include "executor/jit/registers.h"

namespace sluice::ir {

namespace x86 = asmjit::x86;
namespace inst = x86::Inst;

/// Calls go through stubs that clear the upper halves of the vector registers, once those have been
/// saved. Otherwise code without AVX, such as the C library's, would be slow on many processors.
class Trampolines {
 public:
  asmjit::Label to(std::uint64_t address, x86::Compiler& compiler);
  void emit(x86::Compiler& compiler) const;

 private:
  std::map<std::uint64_t, asmjit::Label> labels_;
};

constexpr int wide_bytes = 64;

class Generator {
 public:
  Generator(x86::Compiler& compiler, const Function& function, Trampolines& trampolines);

  /// Gives the function's entry point.
  asmjit::Label generate(const VectorUnit& unit);

  static bool has_vector_instruction(Primitive primitive, DType operand, DType result);

 private:
  // Control flow and calls: generator.cpp.
  void emit(const Region& region);
  void emit(const Instruction& instruction);
  void emit_branch(const Instruction& branch);
  void emit_loop(const Instruction& loop);
  void emit_counted_loop(const Instruction& loop);
  void emit_check(const Instruction& check);
  void emit_poll(const Instruction& poll);
  /// Puts what rare() emits after the rest of the function. It is reached by `jump`, and comes
  /// back.
  void emit_out_of_line(const std::function<void(const asmjit::Label&)>& jump,
                        std::function<void()> rare);
  void emit_shortcut(const Instruction& shortcut);
  void emit_host(const Instruction& host);
  void emit_function(const Instruction& call);
  void jump_if(const Value* condition, bool wanted, const asmjit::Label& target);
  void jump_on_branch(const Instruction& branch, bool wanted, const asmjit::Label& target);
  void assign(std::span<Value* const> to, std::span<Value* const> from);
  void share_registers(std::span<Value* const> parameters, const Values& results);

  // Operands: operands.cpp.
  static bool is_general(const Type& type) { return type.lanes == 1 && !is_floating(type.dtype); }
  static int lane_bytes(DType dtype) { return std::max(static_cast<int>(size_of(dtype)), 4); }
  static int bytes_of(const Type& type) { return type.lanes * lane_bytes(type.dtype); }
  x86::Reg new_register(const Type& type);
  x86::Gp new_general(int bytes);
  x86::Vec new_vector(int bytes);
  x86::Reg new_mask() { return registers_.take(asmjit::TypeId::kMask16); }
  /// Has the allocator give registers first to what the innermost loops use.
  void favour(const x86::Reg& used);
  /// A value's own register, or for a constant a new one that holds it.
  x86::Reg in_register(const Value* value);
  x86::Gp general(const Value* value) { return in_register(value).as<x86::Gp>(); }
  x86::Vec vector(const Value* value) { return in_register(value).as<x86::Vec>(); }
  /// A copy of a scalar float, for a move to a general register.
  x86::Xmm unspilled(const Value* value);
  /// As in_register(), but a constant may be an immediate, or in memory.
  asmjit::Operand source(const Value* value);
  x86::Mem pooled(std::uint64_t bits, int lane_bytes, int bytes);
  /// The register of an instruction's result. It is that of `operand` if that dies there.
  x86::Reg result_register(const Instruction& instruction, const Value* operand);
  void move(const x86::Reg& to, const Value* from);
  void move(const x86::Reg& to, const x86::Reg& from);
  /// The address of a load's or a store's lane.
  x86::Mem memory_of(const Instruction& access, DType dtype, int lane = 0);

  // Loads, stores and lanes: lanes.cpp.
  void emit_load(const Instruction& load);
  void emit_store(const Instruction& store);
  // These two are for `count` lanes, from lane `first` on.
  x86::Vec gather(const Instruction& load, int first, int count);
  void scatter(const Instruction& store, const x86::Vec& lanes, int first, int count);
  x86::Vec widened_flags(const x86::Vec& flags, const Type& type);
  void store_flags(const x86::Mem& to, const x86::Vec& flags, int count);
  void emit_splat(const Instruction& splat);
  void emit_half(const Instruction& half);
  /// The lower or the upper half of a vector of that many bytes.
  x86::Vec half_of(const x86::Vec& whole, int bytes, bool is_upper);

  // Primitives in general registers: scalars.cpp.
  void emit_integer(const Instruction& primitive);
  void emit_integer_arithmetic(const Instruction& primitive);
  void emit_integer_select(const Instruction& primitive);
  void emit_scalar_conversion(const Instruction& convert);
  /// Sets the flags by a scalar condition, and tells which mean that it holds.
  x86::CondCode set_flags(const Value* condition);
  x86::CondCode compare(const Instruction& comparison);

  // Primitives in vector registers: vectors.cpp.
  void emit_vector(const Instruction& primitive);
  void emit_vector_conversion(const Instruction& convert);
  /// A scalar int32 in a vector register. What is folded is computed there.
  x86::Vec bits_in_vector(const Value* integer);
  void emit_extreme(const Instruction& primitive);
  void emit_long_product(const Instruction& multiply);

  // Comparisons and selections in vector registers: masks.cpp. A *mask* is a mask register, or
  // lanes of zeros and ones that are as wide as those of `type`.
  x86::Reg compare_lanes(Primitive comparison, const Type& type, x86::Vec a,
                         const asmjit::Operand& b);
  x86::Reg compare_lanes(const Instruction& comparison);
  x86::Reg mask_of(const Value* condition, const Type& type);
  /// Turns a mask for one type into lanes for another.
  x86::Vec lanes_of(const x86::Reg& mask, const Type& from, const Type& to);
  void blend(const Type& type, const x86::Reg& out, const x86::Reg& mask,
             const asmjit::Operand& then, const x86::Reg& otherwise);
  void jump_unless_all(const Value* condition, const asmjit::Label& target);
  x86::Vec resized(const x86::Vec& integers, int lanes, int from_bytes, int to_bytes);

  x86::Compiler& cc_;
  const Function& function_;
  Trampolines& trampolines_;
  Liveness liveness_;
  VirtualRegisters registers_;
  /// Where a vector goes to have a function called on its lanes.
  x86::Mem lanes_;
  /// The nanoseconds of work that are left before the next poll.
  x86::Gp fuel_;
  asmjit::Label failed_;
  /// How many loops are around the instruction in hand.
  int depth_ = 0;
  std::vector<std::function<void()>> out_of_line_;
};

}  // namespace sluice::ir
