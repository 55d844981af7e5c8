#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/support/containers.h"
#include "executor/compiler/passes/passes.h"

namespace sluice::ir {
namespace {

bool is_quick(const Instruction* instruction) {
  return can_speculate(*instruction) && instruction->opcode != Opcode::function &&
         !is_slow(instruction->primitive);
}

bool is_worth_converting(const Instruction& branch) {
  // About what a mispredicted jump costs.
  constexpr std::size_t most_instructions = 12;
  std::size_t count = branch.results.size();
  for (const Region& side : branch.regions) {
    if (!std::ranges::all_of(side.code, is_quick)) return false;
    count += side.code.size();
  }
  return count <= most_instructions && std::ranges::all_of(branch.results, &Value::is_machine);
}

/// In cycles, roughly.
int latency_of(const Instruction& instruction) {
  if (instruction.opcode == Opcode::view) return 2;
  if (instruction.opcode != Opcode::primitive) return 24;
  return is_slow(instruction.primitive)                         ? 12
         : is_floating(instruction.operands.back()->type.dtype) ? 3
                                                                : 1;
}

/// Tells whether a branch gives variables of a loop from which its next condition takes far longer
/// to compute than its next results do. A select would wait for that, where a jump is predicted.
bool is_slow_to_decide(const Instruction& branch, const Region& body) {
  constexpr int two_mispredictions = 32;
  std::unordered_map<const Value*, int> ready;
  const auto latest = [&](const Values& values) {
    int time = -1;
    for (const Value* value : values) time = std::max(time, find_or(ready, value, -1));
    return time;
  };
  for (std::size_t i = 0; i < body.yields.size(); ++i) {
    if (body.yields[i]->source == &branch) ready[body.parameters[i]] = 0;
  }
  for_each_instruction(body, [&](const Instruction& instruction) {
    const int start = latest(instruction.operands);
    if (start < 0) return;
    for (const Value* result : instruction.results) ready[result] = start + latency_of(instruction);
  });
  return latest(branch.operands) > two_mispredictions + std::max(latest(branch.regions[0].yields),
                                                                 latest(branch.regions[1].yields));
}

std::unordered_set<const Instruction*> branches_to_predict(const Function& function) {
  std::unordered_set<const Instruction*> branches;
  for_each_instruction(function.body, [&](const Instruction& loop) {
    if (loop.opcode != Opcode::loop) return;
    for (const Value* next : loop.regions[1].yields) {
      const Instruction* const branch = source_if(Opcode::if_, next);
      if (branch != nullptr && is_worth_converting(*branch) &&
          is_slow_to_decide(*branch, loop.regions[1]))
        branches.insert(branch);
    }
  });
  return branches;
}

}  // namespace

void convert_branches(Function& function) {
  const std::unordered_set<const Instruction*> predicted = branches_to_predict(function);
  Builder builder(function);
  rewrite_all(builder, function.body, [&](Instruction& branch) {
    if (branch.opcode != Opcode::if_ || !is_worth_converting(branch) || predicted.contains(&branch))
      return true;
    std::vector<Instruction*>& code = builder.region().code;
    for (const Region& side : branch.regions)
      code.insert(code.end(), side.code.begin(), side.code.end());
    for (std::size_t i = 0; i < branch.results.size(); ++i) {
      branch.results[i]->replacement = builder.apply(
          Primitive::select,
          {branch.operands[0], branch.regions[0].yields[i], branch.regions[1].yields[i]});
    }
    return false;
  });
}

}  // namespace sluice::ir
