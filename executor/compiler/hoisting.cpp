#include "executor/compiler/passes.h"

namespace sluice {

void hoist_invariants(Listing& listing) {
  // Neighbours with one guard are skipped together, as a stretch. What only its own stretch reads
  // can be freed as usual, and the rest must last until the loop ends.
  constexpr int none = 0;
  std::vector<int> written_in(listing.slots.size(), none);
  int stretches = 0;
  const Instruction* previous = nullptr;
  for (Instruction& instruction : listing.instructions) {
    instruction.is_once = listing.is_invariant(instruction);
    if (previous == nullptr || !previous->is_once || previous->guard != instruction.guard) {
      ++stretches;
    }
    const int stretch = instruction.is_once ? stretches : none;
    for (const Slot slot : instruction.reads) {
      listing.slots[slot].is_pinned |= written_in[slot] != none && written_in[slot] != stretch;
    }
    for (const Slot slot : instruction.writes) written_in[slot] = stretch;
    previous = &instruction;
  }
}

}  // namespace sluice
