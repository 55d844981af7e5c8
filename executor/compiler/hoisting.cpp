#include "executor/compiler/compiler.h"

namespace sluice {

void hoist_invariants(FrameIR& ir) {
  // Consecutive hoisted calls with one guard form a stretch, which later iterations skip as one. A
  // value that is read outside its stretch is pinned until the loop ends.
  constexpr int none = 0;
  std::vector<int> written_in(ir.slots.size(), none);
  int stretches = 0;
  const Instruction* previous = nullptr;
  for (Instruction& instruction : ir.instructions) {
    instruction.is_once = ir.is_invariant(instruction);
    if (previous == nullptr || !previous->is_once || previous->guard != instruction.guard) {
      ++stretches;
    }
    const int stretch = instruction.is_once ? stretches : none;
    for (const Slot slot : instruction.reads) {
      ir.slots[slot].is_pinned |= written_in[slot] != none && written_in[slot] != stretch;
    }
    for (const Slot slot : instruction.writes) written_in[slot] = stretch;
    previous = &instruction;
  }
}

}  // namespace sluice
