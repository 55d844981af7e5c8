/// Loop-invariant code motion.

#include <algorithm>

#include "executor/compiler/passes/invariance.h"
#include "executor/compiler/passes/passes.h"

namespace sluice::ir {
namespace {

/// Moves what it can from the top level of a loop's regions to the end of `outside`.
void hoist_from(Instruction& loop, Region& outside, std::vector<const Instruction*>& made_in) {
  const auto is_outside = [&](const Value* value) { return made_in[value->id] != &loop; };
  const auto hoist = [&](Instruction* instruction) {
    // A vector would hold a register throughout a whole frame, to save one instruction in a nest.
    const bool moves = can_speculate(*instruction) &&
                       std::ranges::all_of(instruction->operands, is_outside) &&
                       (loop.opcode == Opcode::for_ || instruction->result()->type.lanes == 1);
    if (moves) outside.code.push_back(instruction);
    for (const Value* result : instruction->results) made_in[result->id] = moves ? nullptr : &loop;
    return moves;
  };
  for (Region& region : loop.regions) {
    for (const Value* parameter : region.parameters) made_in[parameter->id] = &loop;
    std::vector<Instruction*> kept;
    for (Instruction* instruction : region.code) {
      if (!hoist(instruction)) kept.push_back(instruction);
    }
    region.code = std::move(kept);
  }
}

bool is_costly(const Instruction& instruction) {
  return instruction.opcode == Opcode::call || instruction.opcode == Opcode::reduce ||
         (!instruction.result()->is_machine() && instruction.opcode != Opcode::pack);
}

/// What an update consumes must be as fresh as the update, or it would have to be copied.
void keep_with_update(const Instruction& update, const std::vector<int>& uses,
                      const Invariance& invariance) {
  Instruction* base = update.operands[0]->source;
  if (base == nullptr || uses[base->result()->id] > 1) return;
  // What is made before the loop has no place among the work that the loop does once.
  if (update.once_in != nullptr &&
      invariance.depth_of(*base) <= invariance.depth_of(*update.once_in))
    return;
  const bool is_fill = base->opcode == Opcode::view && base->operands[0]->is_machine();
  if (base->opcode == Opcode::undefined || base->opcode == Opcode::update || is_fill) {
    base->once_in = update.once_in;
  }
}

}  // namespace

void hoist_scalars(Function& function) {
  std::vector<const Instruction*> made_in(function.value_count());
  Builder builder(function);
  rewrite_all(builder, function.body, [&](Instruction& instruction) {
    if (is_loop(instruction)) hoist_from(instruction, builder.region(), made_in);
    return true;
  });
}

void hoist_arrays(Function& function) {
  const Invariance invariance(function);
  std::vector<const Instruction*> updates;
  for_each_instruction(function.body, [&](Instruction& instruction) {
    if (instruction.results.empty()) return;
    if (is_costly(instruction)) instruction.once_in = invariance.widest_loop_of(instruction);
    if (instruction.opcode == Opcode::update) updates.push_back(&instruction);
  });
  const std::vector<int> uses = count_uses(function);
  for (auto update = updates.rbegin(); update != updates.rend(); ++update)
    keep_with_update(**update, uses, invariance);
}

}  // namespace sluice::ir
