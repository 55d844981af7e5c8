/// The passes that choose among the variants of a routine, as a matrix product has.

#include "executor/compiler/passes/invariance.h"
#include "executor/compiler/passes/passes.h"

namespace sluice::ir {
namespace {

/// Tells whether an array has storage of its own in any case, which an addition could reuse.
bool is_stored(const Value* total) {
  const Instruction* const source = total->source;
  return source == nullptr ? !total->is_constant()
                           : source->opcode != Opcode::view && source->opcode != Opcode::primitive;
}

}  // namespace

void pack_invariant_operands(Function& function) {
  const Invariance invariance(function);
  Builder builder(function);
  rewrite_all(builder, function.body, [&](Instruction& call) {
    if (call.opcode != Opcode::routine || !call.routine->packer ||
        invariance.widest_loop_of(call) != nullptr)
      return true;
    const Values operand = {call.operands[2], call.operands[3]};
    if (!invariance.is_invariant_at(operand[0], call) ||
        !invariance.is_invariant_at(operand[1], call))
      return true;
    const std::shared_ptr<const Routine>& packer = call.routine->packer;
    Value* const packed = builder.add(
        {.opcode = Opcode::routine, .operands = operand, .name = packer->name, .routine = packer},
        call.routine->packed_type);
    call.operands.insert(call.operands.end(), {packed, builder.offset(0)});
    call.routine = std::shared_ptr(call.routine->with_packed);
    return true;
  });
}

void accumulate_in_place(Function& function) {
  const Invariance invariance(function);
  const std::vector<int> uses = count_uses(function);
  Builder builder(function);
  rewrite_all(builder, function.body, [&](Instruction& sum) {
    if (!sum.is(Primitive::add) || invariance.widest_loop_of(sum) != nullptr) return true;
    for (const int side : {1, 0}) {
      const Instruction* const term = source_if(Opcode::routine, sum.operands[side]);
      Value* const total = sum.operands[1 - side];
      if (term == nullptr || !term->routine->adding || uses[term->result()->id] > 1 ||
          uses[total->id] > 1 || !is_stored(total) || invariance.is_invariant_at(total, sum) ||
          invariance.is_invariant_at(term->result(), sum)) {
        continue;
      }
      Values operands = term->operands;
      operands.insert(operands.begin(), {total, builder.offset(0)});
      sum = {.opcode = Opcode::routine,
             .operands = operands,
             .results = sum.results,
             .name = term->name,
             .routine = term->routine->adding,
             .node = term->node,
             .adds = true};
      break;
    }
    return true;
  });
}

}  // namespace sluice::ir
