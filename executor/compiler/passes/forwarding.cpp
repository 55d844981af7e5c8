/// Store-to-load forwarding, on lowered code. A small array passes from one nest to the next in
/// registers, and so does not wait for memory.

#include <algorithm>
#include <deque>

#include "executor/compiler/passes/passes.h"

namespace sluice::ir {
namespace {

/// The bytes of a vector at a fixed place in the arena: [first, last).
struct Extent {
  std::int64_t first, last;

  static Extent of(const Instruction& access, const Type& type) {
    const std::int64_t bytes = bytes_of(type.dtype);
    return {access.region.start * bytes, (access.region.start + type.lanes) * bytes};
  }
};

class Forwarder {
 public:
  explicit Forwarder(Function& function)
      : builder_(function), arena_(function.body.parameters[0]) {}

  void visit(Region& region) {
    std::deque<const Instruction*> stores;
    rewrite(builder_, region, [&](Instruction& instruction) {
      for (Region& inner : instruction.regions) visit(inner);
      if (instruction.opcode == Opcode::load) return !forward(instruction, stores);
      if (instruction.opcode == Opcode::store) note(instruction, stores);
      // What is rare writes to no array that is in use.
      const bool is_nested = !instruction.regions.empty() && instruction.opcode != Opcode::unless;
      if (is_nested || instruction.opcode == Opcode::host) stores.clear();
      return true;
    });
  }

 private:
  bool has_fixed_extent(const Instruction& access, const Type& type) const {
    return access.operands[0] == arena_ && is_integer(access.operands[1], 0) &&
           (access.number == 1 || type.lanes == 1);
  }

  /// An address is a pointer with some numbers added to it.
  bool is_in_arena(const Value* address) const {
    while (address->source != nullptr && address->source->is(Primitive::add))
      address = address->source->operands[0];
    return address == arena_;
  }

  void note(const Instruction& store, std::deque<const Instruction*>& stores) const {
    constexpr std::size_t most_held = 8;  // Each holds a register.
    const Type& type = store.operands[2]->type;
    if (!is_in_arena(store.operands[0])) return;
    if (!has_fixed_extent(store, type)) return stores.clear();
    const Extent written = Extent::of(store, type);
    std::erase_if(stores, [&](const Instruction* earlier) {
      const Extent other = Extent::of(*earlier, earlier->operands[2]->type);
      return other.first < written.last && written.first < other.last;
    });
    if (type.lanes > 1) stores.push_back(&store);
    if (stores.size() > most_held) stores.pop_front();
  }

  bool forward(const Instruction& load, const std::deque<const Instruction*>& stores) const {
    Value* const loaded = load.result();
    const auto found = std::ranges::find_if(stores, [&](const Instruction* store) {
      return store->operands[2]->type == loaded->type && store->region.start == load.region.start;
    });
    if (found != stores.end() && has_fixed_extent(load, loaded->type))
      loaded->replacement = (*found)->operands[2];
    return loaded->replacement != nullptr;
  }

  Builder builder_;
  const Value* arena_;
};

}  // namespace

void forward_stores(Function& function) { Forwarder(function).visit(function.body); }

}  // namespace sluice::ir
