#include <algorithm>

#include "executor/compiler/passes/passes.h"

namespace sluice::ir {
namespace {

bool is_quick(const Instruction* instruction) {
  return can_speculate(*instruction) && instruction->opcode != Opcode::function &&
         !instruction->is(Primitive::divide) && !instruction->is(Primitive::sqrt);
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

}  // namespace

void convert_branches(Function& function) {
  Builder builder(function);
  rewrite_all(builder, function.body, [&](Instruction& branch) {
    if (branch.opcode != Opcode::if_ || !is_worth_converting(branch)) return true;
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
