#include "executor/compiler/translation/while_loop.h"

#include <algorithm>

namespace sluice::ir {
namespace {

/// The slots that the steps from `body` on read, test or pass to the next iteration.
std::vector<bool> needed_by_body(const CallList& list, const Guards& guards, std::size_t body) {
  std::vector<bool> is_needed(list.slots.size());
  for (const CallList::Variable& variable : list.variables) is_needed[variable.next] = true;
  for (const Step& step : std::span(list.steps).subspan(body, list.node_steps - body)) {
    for (const Slot slot : step.reads) is_needed[slot] = true;
    for (Guard guard = step.guard; guards.depth(guard) > 1; guard = guards.parent(guard)) {
      is_needed[list.predicates.at(guards.last(guard).predicate)] = true;
    }
  }
  return is_needed;
}

}  // namespace

std::optional<WhileLoop> WhileLoop::of(const CallList& list, const Guards& guards) {
  const int predicate = guards.last(list.goes_on).predicate;
  WhileLoop loop;
  while (loop.body < list.node_steps && !guards.side_of(list.steps[loop.body].guard, predicate))
    ++loop.body;
  const auto is_in_body = [&](const Step& step) {
    return guards.implies(step.guard, list.goes_on);
  };
  if (!std::ranges::all_of(std::span(list.steps).subspan(loop.body, list.node_steps - loop.body),
                           is_in_body) ||
      !std::ranges::all_of(list.exits, [&](Slot slot) { return slot < list.input_count; })) {
    return std::nullopt;
  }
  std::vector<bool> is_needed = needed_by_body(list, guards, loop.body);
  for (std::size_t index = loop.body; index-- > 0;) {
    const Step& step = list.steps[index];
    if (std::ranges::none_of(step.writes, [&](Slot slot) { return is_needed[slot]; })) continue;
    const bool is_node = step.kind == Step::Kind::call && step.frame < 0;
    if (!is_node || step.guard != Guard::always || !sluice::is_pure(*step.operation->node))
      return std::nullopt;
    for (const Slot slot : step.reads) is_needed[slot] = true;
    loop.repeated.push_back(index);
  }
  std::ranges::reverse(loop.repeated);
  return loop;
}

}  // namespace sluice::ir
