#pragma once

#include <optional>

#include "executor/compiler/lowering/arena.h"
#include "executor/compiler/lowering/strips.h"

namespace sluice::ir {

/// What the code is for.
struct Target {
  VectorUnit vectors;
  int threads = 1;
  bool mines_strips = true;
};

/// Where a value is after lowering.
struct Place {
  /// A machine value, the address of some memory, or that of a Cell. Null for an array.
  Value* value = nullptr;
  /// For an array in the arena, its offset in bytes.
  std::int64_t offset = -1;

  friend bool operator==(const Place&, const Place&) = default;
};

/// Emits the lowered code for single steps: calls of host functions, storage, and loop nests.
class Emitter {
 public:
  Emitter(LoweredFrame& frame, const Target& target, int header_words);

  Builder& builder() { return builder_; }
  ArenaAllocator& arena() { return allocator_; }
  /// The rough time of all that has been emitted, in nanoseconds.
  std::int64_t& cost() { return cost_; }

  Value* load_word(std::int64_t word, const Type& type = Type::of(DType::int64));
  void store_word(Value* value, std::int64_t word);

  /// The loops that are open, whose iterations an error names.
  void enter_loop(std::string_view frame, Value* iteration) {
    loops_.emplace_back(frame, iteration);
  }
  void leave_loop() { loops_.pop_back(); }
  /// Gives a word of each type. `blamed` is null if the function cannot fail.
  Values call_host(HostFunction function, const Values& arguments, std::span<const Type> results,
                   const Instruction* blamed);
  Value* new_cell(HostFunction function, const Values& arguments, const Instruction* blamed);

  /// Storage for the result of an instruction.
  Place allocate(const Type& type, const Instruction& instruction);
  /// The first element of what is at a place, or of a constant array.
  LoopNest::Access elements_of(const Place& place, const Type& type);
  LoopNest::Access elements_of(const Tensor& constant);
  /// The address of the element that is `offset` after that.
  Value* address_of(const LoopNest::Access& access, DType dtype, Value* offset = nullptr);

  /// Shares it among threads if it is large. See emit_nest().
  Value* emit(LoopNest nest, const Instruction& blamed);
  void copy(const Type& type, LoopNest::Access from, LoopNest::Access to,
            const Instruction& blamed);

  StripLoop strip_loop(Strips strips, StripLoop::Scratch scratch = {}) {
    return {frame_, target_.vectors, strips, scratch};
  }
  void emit(const StripLoop& loop, const Instruction& blamed);

 private:
  LoweredFrame& frame_;
  const Target& target_;
  Builder builder_;
  Value* base_;
  ArenaAllocator allocator_;
  std::vector<std::pair<std::string_view, Value*>> loops_;
  std::int64_t cost_ = 0;
};

}  // namespace sluice::ir
