#include "executor/compiler/passes/invariance.h"

#include <algorithm>

#include "core/support/containers.h"

namespace sluice::ir {

Invariance::Invariance(const Function& function) : levels_(function.value_count()) {
  visit(function.body);
}

const Instruction* Invariance::widest_loop_of(const Instruction& instruction) const {
  return find_or(places_, &instruction, {}).widest_loop;
}

bool Invariance::is_invariant_at(const Value* value, const Instruction& user) const {
  return value->id < std::ssize(levels_) && levels_[value->id] < places_.at(&user).depth;
}

void Invariance::visit(const Region& region) {
  const auto depth = static_cast<int>(loops_.size());
  for (const Value* parameter : region.parameters) levels_[parameter->id] = depth;
  for (const Instruction* instruction : region.code) {
    if (instruction->opcode == Opcode::loop) loops_.push_back(instruction);
    for (const Region& inner : instruction->regions) visit(inner);
    loops_.resize(depth);
    const bool follows_operands =
        is_pure(*instruction) || instruction->is_pure || instruction->opcode == Opcode::unless;
    int level = follows_operands ? level_of(instruction->operands) : depth;
    if (is_pure(*instruction) && !instruction->regions.empty())
      level = std::max(level, level_of(instruction->regions[0].yields));
    for (const Value* result : instruction->results) levels_[result->id] = level;
    places_[instruction] = {depth, level < depth ? loops_[level] : nullptr};
  }
}

int Invariance::level_of(const Values& values) const {
  int level = 0;
  for (const Value* value : values) level = std::max(level, levels_[value->id]);
  return level;
}

}  // namespace sluice::ir
