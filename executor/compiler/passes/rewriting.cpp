#include "executor/compiler/passes/passes.h"

namespace sluice::ir {
namespace {

bool is_known_to_be_in_range(const Instruction& view) {
  const Type& base = view.operands[0]->type;
  if (!view.operands[1]->is_constant() || base.form == Form::memory) return false;
  const auto offset = view.operands[1]->constant.item<std::int64_t>();
  return offset >= -view.region.start && offset < base.size() - view.region.start;
}

}  // namespace

void apply_replacements(Values& values) {
  for (Value*& value : values) {
    while (value->replacement != nullptr) value = value->replacement;
  }
}

void rewrite(Builder& builder, Region& region, const std::function<bool(Instruction&)>& visit) {
  const std::vector<Instruction*> old = std::exchange(region.code, {});
  builder.in(region, [&] {
    for (Instruction* instruction : old) {
      apply_replacements(instruction->operands);
      builder.blame(instruction->node);
      if (visit(*instruction)) region.code.push_back(instruction);
    }
  });
  apply_replacements(region.yields);
}

void rewrite_all(Builder& builder, Region& region, const std::function<bool(Instruction&)>& visit) {
  rewrite(builder, region, [&](Instruction& instruction) {
    for (Region& inner : instruction.regions) rewrite_all(builder, inner, visit);
    return visit(instruction);
  });
}

std::vector<int> count_uses(const Function& function) {
  std::vector<int> uses(function.value_count());
  const auto count = [&](const Value* value) { ++uses[value->id]; };
  for (const Instruction* instruction : function.body.code) for_each_use(*instruction, count);
  for (const Value* yielded : function.body.yields) count(yielded);
  return uses;
}

bool can_speculate(const Instruction& instruction) {
  if (instruction.results.size() != 1 || !instruction.result()->is_machine()) return false;
  switch (instruction.opcode) {
    case Opcode::primitive:
      return !instruction.is(Primitive::divide) || is_floating(instruction.result()->type.dtype);
    case Opcode::view:
      return instruction.is_in_bounds || is_known_to_be_in_range(instruction);
    default:
      return instruction.opcode == Opcode::function || instruction.opcode == Opcode::splat;
  }
}

}  // namespace sluice::ir
