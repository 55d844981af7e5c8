#include "executor/baseline/call_list.h"

namespace sluice {

void run_invariants_once(CallList& list) {
  // Consecutive hoisted calls with one guard form a stretch, which later iterations skip as one. A
  // value that is read outside its stretch is pinned until the loop ends.
  constexpr int none = 0;
  std::vector<int> written_in(list.slots.size(), none);
  int stretches = 0;
  const Step* previous = nullptr;
  for (Step& step : list.steps) {
    step.is_once = step.kind == Step::Kind::call && !step.writes.empty() &&
                   list.slots[step.writes[0]].is_invariant;
    if (previous == nullptr || !previous->is_once || previous->guard != step.guard) {
      ++stretches;
    }
    const int stretch = step.is_once ? stretches : none;
    for (const Slot slot : step.reads) {
      list.slots[slot].is_pinned |= written_in[slot] != none && written_in[slot] != stretch;
    }
    for (const Slot slot : step.writes) written_in[slot] = stretch;
    previous = &step;
  }
}

}  // namespace sluice
