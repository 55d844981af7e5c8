#include <algorithm>

#include "executor/compiler/passes/passes.h"

namespace sluice::ir {
namespace {

/// Goes backwards, so that all the uses of a value have been seen before it.
class DeadCodeRemover {
 public:
  explicit DeadCodeRemover(const Function& function) : is_used_(function.value_count()) {}

  void sweep(Region& region) {
    use(region.yields);
    std::vector<Instruction*> kept;
    for (auto at = region.code.rbegin(); at != region.code.rend(); ++at) {
      if (keeps(**at)) kept.push_back(*at);
    }
    region.code.assign(kept.rbegin(), kept.rend());
  }

 private:
  void use(const Values& values) {
    for (const Value* value : values) is_used_[value->id] = true;
  }

  bool keeps(Instruction& instruction) {
    const bool is_used = std::ranges::any_of(
        instruction.results, [&](const Value* result) { return is_used_[result->id]; });
    if (!is_used && (is_pure(instruction) || instruction.opcode == Opcode::load)) return false;
    if (instruction.opcode == Opcode::if_ || instruction.opcode == Opcode::nest)
      drop_unused_results(instruction);
    for (Region& region : instruction.regions) sweep(region);
    const auto is_empty = [](const Region& region) { return region.code.empty(); };
    if (instruction.opcode == Opcode::if_ && !is_used &&
        std::ranges::all_of(instruction.regions, is_empty)) {
      return false;
    }
    use(instruction.operands);
    return true;
  }

  void drop_unused_results(Instruction& instruction) const {
    for (auto i = std::ssize(instruction.results) - 1; i >= 0; --i) {
      if (is_used_[instruction.results[i]->id]) continue;
      instruction.results.erase(instruction.results.begin() + i);
      for (Region& region : instruction.regions) region.yields.erase(region.yields.begin() + i);
    }
  }

  std::vector<bool> is_used_;
};

}  // namespace

void drop_dead_code(Function& function) { DeadCodeRemover(function).sweep(function.body); }

}  // namespace sluice::ir
