#include <algorithm>
#include <unordered_map>

#include "executor/compiler/passes/passes.h"

namespace sluice::ir {
namespace {

/// Where the elements go if the longest axis is made the last; nothing if that gains nothing.
std::optional<StridedRegion> longest_axis_last(const Shape& shape) {
  constexpr std::int64_t one_vector = 8;
  int last = shape.rank() - 1;
  while (last > 0 && shape[last] == 1) --last;
  const auto longest = static_cast<int>(std::ranges::max_element(shape) - shape.begin());
  if (last <= 0 || shape[last] >= one_vector || shape[longest] < 2 * one_vector)
    return std::nullopt;
  StridedRegion layout{shape, shape};
  std::int64_t stride = shape[longest];
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    layout.strides[axis] = axis == longest ? 1 : std::exchange(stride, stride * shape[axis]);
  }
  return layout;
}

}  // namespace

void choose_layouts(Function& function) {
  std::unordered_map<const Value*, std::vector<Instruction*>> reads;
  std::vector<Instruction*> nests;
  for_each_instruction(function.body, [&](Instruction& instruction) {
    if (instruction.opcode == Opcode::nest || instruction.opcode == Opcode::reduce)
      nests.push_back(&instruction);
    if (instruction.opcode == Opcode::view && is_integer(instruction.operands[1], 0)) {
      reads[instruction.operands[0]].push_back(&instruction);
    }
  });
  const std::vector<int> uses = count_uses(function);
  for (Instruction* nest : nests) {
    const std::optional<StridedRegion> layout = longest_axis_last(nest->result()->type.shape);
    const std::vector<Instruction*>& views = reads[nest->result()];
    const auto can_follow = [&](const Instruction* view) {
      return compose(view->region, *layout).has_value();
    };
    if (!layout || std::ssize(views) != uses[nest->result()->id] ||
        !std::ranges::all_of(views, can_follow))
      continue;
    for (Instruction* view : views) view->region = compose(view->region, *layout).value();
    nest->region = *layout;
  }
}

}  // namespace sluice::ir
