#include "executor/jit/liveness.h"

#include "executor/compiler/passes/passes.h"

namespace sluice::ir {

Liveness::Liveness(const Function& function) : facts_(function.value_count()) {
  const std::vector<int> uses = count_uses(function);
  for (std::size_t id = 0; id < uses.size(); ++id) facts_[id].uses = uses[id];
  visit(function.body, nullptr);
}

bool Liveness::dies_at(const Value* operand, const Instruction& user) const {
  const Facts& facts = facts_[operand->id];
  return facts.region != nullptr && facts.last_user == &user &&
         facts.loop == facts_[user.result()->id].loop;
}

void Liveness::visit(const Region& region, const Region* loop) {
  for (const Instruction* instruction : region.code) {
    fold_into(*instruction, region);
    for (const Value* operand : instruction->operands) use(operand, instruction);
    for (const Region& inner : instruction->regions) {
      // Only the variables of a loop's body may be overwritten, since it then yields new ones.
      const bool is_body = is_loop(*instruction) && &inner == &instruction->regions.back();
      for (std::size_t i = instruction->opcode == Opcode::for_ ? 1 : 0;
           is_body && i < inner.parameters.size(); ++i) {
        facts_[inner.parameters[i]->id].region = facts_[inner.parameters[i]->id].loop = &inner;
      }
      visit(inner, is_loop(*instruction) ? &inner : loop);
      if (instruction->opcode == Opcode::loop && !is_body)
        fold_condition(inner.yields[0], inner, true);
      for (const Value* yielded : inner.yields) use(yielded, nullptr);
    }
    if (instruction->results.empty() || !instruction->regions.empty()) ++stores_;
    for (const Value* result : instruction->results) {
      Facts& facts = facts_[result->id];
      facts = {facts.uses, false, &region, loop, stores_};
    }
  }
}

void Liveness::fold_into(const Instruction& user, const Region& region) {
  const bool is_jump = user.opcode == Opcode::if_ || user.opcode == Opcode::unless;
  if (is_jump || user.is(Primitive::select)) fold_condition(user.operands[0], region, is_jump);
  if (user.opcode != Opcode::splat || user.result()->type.dtype == DType::boolean) return;
  Facts& scalar = facts_[user.operands[0]->id];
  scalar.is_folded = source_if(Opcode::load, user.operands[0]) != nullptr && scalar.uses == 1 &&
                     scalar.region == &region && scalar.stores == stores_;
}

void Liveness::fold_condition(const Value* condition, const Region& region, bool is_for_jump) {
  Facts& facts = facts_[condition->id];
  const Instruction* const source = source_if(Opcode::primitive, condition);
  if (source == nullptr || facts.uses > 1 || facts.region != &region) return;
  const bool is_logic = source->is(Primitive::bit_and) ||
                        (source->is(Primitive::bit_xor) && is_integer(source->operands[1], 1));
  facts.is_folded = is_comparison(source->primitive) || (is_for_jump && is_logic);
  if (!facts.is_folded || !is_logic) return;
  for (const Value* operand : source->operands) fold_condition(operand, region, true);
}

/// The operands of a folded instruction are used with its user, but must not be overwritten by it.
void Liveness::use(const Value* value, const Instruction* user) {
  facts_[value->id].last_user = user;
  if (!is_folded(value)) return;
  for (const Value* operand : value->source->operands) use(operand, nullptr);
}

}  // namespace sluice::ir
