#include "executor/jit/liveness.h"

#include "executor/compiler/passes/passes.h"

namespace sluice::ir {

Liveness::Liveness(const Function& function) : facts_(function.value_count()) {
  const std::vector<int> uses = count_uses(function);
  for (std::size_t id = 0; id < uses.size(); ++id) facts_[id].uses = uses[id];
  fold(function.body, nullptr);
  find_last_uses(function.body, nullptr);
  for_each_instruction(function.body, [&](const Instruction& instruction) {
    for (Value* result : instruction.results) {
      const Instruction* const end = facts_[result->id].end;
      ending_[end != nullptr ? end : &instruction].push_back(result);
    }
    for (const Region& region : instruction.regions)
      std::ranges::copy(region.parameters, std::back_inserter(ending_[&instruction]));
  });
}

bool Liveness::dies_at(const Value* operand, const Instruction& user) const {
  const Facts& facts = facts_[operand->id];
  return facts.region != nullptr && facts.last_user == &user &&
         facts.loop == facts_[user.result()->id].loop;
}

void Liveness::fold(const Region& region, const Region* loop) {
  for (const Instruction* instruction : region.code) {
    const bool is_jump =
        instruction->opcode == Opcode::if_ || instruction->opcode == Opcode::unless;
    if (is_jump || instruction->is(Primitive::select) || instruction->is(Primitive::shortcut))
      fold_condition(instruction->operands[0], loop, is_jump);
    if (instruction->opcode == Opcode::splat) fold_load(*instruction, region);
    if (instruction->is(Primitive::reinterpret) &&
        instruction->result()->type == Type::of(DType::float32))
      fold_bits(instruction->operands[0], region);
    for (const Region& inner : instruction->regions) {
      // Only the variables of a loop's body may be overwritten, since it then yields new ones.
      const bool is_body = is_loop(*instruction) && &inner == &instruction->regions.back();
      for (std::size_t i = instruction->opcode == Opcode::for_ ? 1 : 0;
           is_body && i < inner.parameters.size(); ++i) {
        facts_[inner.parameters[i]->id].region = facts_[inner.parameters[i]->id].loop = &inner;
      }
      fold(inner, is_loop(*instruction) ? &inner : loop);
      if (instruction->opcode == Opcode::loop && !is_body) fold_branch(inner);
    }
    if (instruction->results.empty() || !instruction->regions.empty()) ++stores_;
    for (const Value* result : instruction->results) {
      Facts& facts = facts_[result->id];
      facts = {.uses = facts.uses, .region = &region, .loop = loop, .stores = stores_};
    }
  }
}

void Liveness::fold_load(const Instruction& splat, const Region& region) {
  const Value* const loaded = splat.operands[0];
  Facts& facts = facts_[loaded->id];
  facts.is_folded = source_if(Opcode::load, loaded) != nullptr &&
                    loaded->type.dtype != DType::boolean && facts.uses == 1 &&
                    facts.region == &region && facts.stores == stores_;
}

/// Comparing scalars again for each user is quicker than keeping the result.
void Liveness::fold_condition(const Value* condition, const Region* loop, bool is_for_jump) {
  Facts& facts = facts_[condition->id];
  const Instruction* const source = source_if(Opcode::primitive, condition);
  if (source == nullptr || facts.loop != loop || ++facts.tests < facts.uses) return;
  const Values& operands = source->operands;
  if (is_comparison(source->primitive)) {
    facts.is_folded = facts.uses == 1 || condition->type.lanes == 1;
    const Instruction* const bits = operands[0]->source;
    const bool is_equality = source->is(Primitive::equal) || source->is(Primitive::not_equal);
    if (is_equality && is_integer(operands[1], 0) && bits != nullptr &&
        bits->is(Primitive::bit_and) && condition->type.lanes == 1 &&
        facts_[operands[0]->id].uses == 1 && facts_[operands[0]->id].loop == loop) {
      facts_[operands[0]->id].is_folded = true;
    }
  } else if (is_for_jump && facts.uses == 1) {
    facts.is_folded = source->is(Primitive::bit_and) ||
                      (source->is(Primitive::bit_xor) && is_integer(operands[1], 1));
    for (std::size_t i = 0; facts.is_folded && i < operands.size(); ++i)
      fold_condition(operands[i], loop, true);
  }
}

/// Arithmetic on the bits of a float is spared the trip to a general register and back.
void Liveness::fold_bits(const Value* integer, const Region& region) {
  Facts& facts = facts_[integer->id];
  const Instruction* const source = source_if(Opcode::primitive, integer);
  if (source == nullptr || facts.uses > 1 || facts.region != &region) return;
  const bool is_arithmetic = source->is(Primitive::add) || source->is(Primitive::subtract) ||
                             source->is(Primitive::shift_left);
  facts.is_folded = is_arithmetic || source->is(Primitive::reinterpret);
  for (std::size_t i = 0; is_arithmetic && i < source->operands.size(); ++i)
    fold_bits(source->operands[i], region);
}

/// A loop's condition may end with a branch, whose sides then jump for themselves.
void Liveness::fold_branch(const Region& test) {
  const Value* const condition = test.yields[0];
  const Instruction* const branch = source_if(Opcode::if_, condition);
  if (branch == nullptr || test.code.empty() || branch != test.code.back() ||
      branch->results.size() > 1) {
    return fold_condition(condition, &test, true);
  }
  facts_[condition->id].is_folded = true;
  for (const Region& side : branch->regions) fold_condition(side.yields[0], &test, true);
}

void Liveness::find_last_uses(const Region& region, const Instruction* parent) {
  for (const Instruction* instruction : region.code) {
    visiting_[&region] = instruction;
    for (const Value* operand : instruction->operands) use(operand, instruction);
    for (const Region& inner : instruction->regions) find_last_uses(inner, instruction);
  }
  visiting_[&region] = parent;
  for (const Value* yielded : region.yields) use(yielded, nullptr);
}

/// The operands of a folded instruction are used with its user, but must not be overwritten by it.
void Liveness::use(const Value* value, const Instruction* user) {
  Facts& facts = facts_[value->id];
  facts.last_user = user;
  facts.end = visiting_[facts.region];
  if (!is_folded(value)) return;
  for (const Value* operand : value->source->operands) use(operand, nullptr);
}

}  // namespace sluice::ir
