/// Common subexpression elimination.

#include <unordered_set>

#include <boost/container_hash/hash.hpp>

#include "executor/compiler/passes/passes.h"

namespace sluice::ir {
namespace {

/// An update is left alone, since sharing it would cost a copy; and a pack, since it may be in the
/// rare path of a check on purpose.
bool can_share(const Instruction& instruction) {
  switch (instruction.opcode) {
    case Opcode::primitive:
    case Opcode::function:
    case Opcode::view:
    case Opcode::splat:
    case Opcode::half:
      return true;
    case Opcode::unless:  // A constant no longer tells what was tested.
      return !instruction.operands[0]->is_constant();
    case Opcode::reduce:
      return instruction.regions.empty();
    case Opcode::routine:
      return !instruction.routine->key.empty();
    default:
      return false;
  }
}

struct SameExpression {
  std::size_t operator()(const Instruction* instruction) const {
    std::size_t hash =
        boost::hash_range(instruction->operands.begin(), instruction->operands.end());
    boost::hash_combine(hash, instruction->primitive);
    boost::hash_combine(hash, instruction->region.start);
    return hash;
  }

  bool operator()(const Instruction* a, const Instruction* b) const {
    return a->opcode == b->opcode && a->operands == b->operands && a->primitive == b->primitive &&
           a->number == b->number && a->region == b->region && a->function == b->function &&
           (a->results.empty() || a->result()->type == b->result()->type) &&
           (!a->routine || a->routine->key == b->routine->key);
  }
};

class ExpressionSharer {
 public:
  explicit ExpressionSharer(Function& function) : builder_(function) {}

  void share_in(Region& region) {
    std::vector<const Instruction*> added;
    rewrite(builder_, region, [&](Instruction& instruction) {
      for (Region& inner : instruction.regions) share_in(inner);
      if (!can_share(instruction)) return true;
      const auto [earlier, is_new] = available_.insert(&instruction);
      if (is_new) added.push_back(&instruction);
      if (!is_new && !instruction.results.empty())
        instruction.result()->replacement = (*earlier)->result();
      return is_new;
    });
    for (const Instruction* instruction : added) available_.erase(instruction);
  }

 private:
  Builder builder_;
  std::unordered_set<const Instruction*, SameExpression, SameExpression> available_;
};

}  // namespace

void share_expressions(Function& function) { ExpressionSharer(function).share_in(function.body); }

}  // namespace sluice::ir
