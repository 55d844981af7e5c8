#include "executor/compiler/passes/counters.h"

#include <unordered_set>
#include <utility>

#include "executor/compiler/passes/passes.h"

namespace sluice::ir {

std::optional<std::int64_t> step_of(const Instruction& loop, std::size_t variable) {
  const Value* const now = loop.regions[1].parameters[variable];
  const Instruction* const next = loop.regions[1].yields[variable]->source;
  if (!now->is_machine() || !is_integer(now->type.dtype) || next == nullptr ||
      !(next->is(Primitive::add) || next->is(Primitive::subtract)) || next->operands[0] != now ||
      !next->operands[1]->is_constant() ||
      !std::in_range<std::int32_t>(integer_of(next->operands[1]))) {
    return std::nullopt;
  }
  return (next->is(Primitive::add) ? 1 : -1) * integer_of(next->operands[1]);
}

Values conditions_of(const Instruction& loop) {
  Values conditions;
  std::unordered_set<const Value*> seen;
  for (Values waiting = loop.regions[0].yields; !waiting.empty();) {
    Value* const condition = waiting.back();
    waiting.pop_back();
    if (!seen.insert(condition).second) continue;
    const Instruction* const source = condition->source;
    const bool is_branch = source_if(Opcode::if_, condition) != nullptr &&
                           source->results.size() == 1 &&
                           is_integer(source->regions[1].yields[0], 0);
    if (is_branch || (source != nullptr && source->is(Primitive::bit_and))) {
      waiting.push_back(source->operands[0]);
      waiting.push_back(is_branch ? source->regions[0].yields[0] : source->operands[1]);
    } else {
      conditions.push_back(condition);
    }
  }
  return conditions;
}

void delay_steps(Function& function) {
  const std::vector<int> uses = count_uses(function);
  for_each_instruction(function.body, [&](Instruction& loop) {
    for (std::size_t i = 0; loop.opcode == Opcode::loop && i < loop.results.size(); ++i) {
      Region& body = loop.regions[1];
      const Value* const next = body.yields[i];
      if (step_of(loop, i) && uses[next->id] == 1 && std::erase(body.code, next->source) > 0)
        body.code.push_back(next->source);
    }
  });
}

}  // namespace sluice::ir
