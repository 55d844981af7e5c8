#include "executor/runtime/operation.h"

#include "core/graph/graph_data.h"
#include "core/support/errors.h"

namespace sluice {

ir::ScalarFunction Operation::scalar_function() const {
  const auto is_number = [](Value value) {
    return fits_word(value.dtype()) && !value.type().is_ref;
  };
  const bool fits = traits().scalar != nullptr && node->output_count() == 1 &&
                    (node->inputs().size() == 1 || node->inputs().size() == 2) &&
                    is_number(node->output()) && node->output().shape().rank() <= 0 &&
                    std::ranges::all_of(node->inputs(), is_number);
  return fits ? traits().scalar : nullptr;
}

void Operation::reject_output(std::size_t port, const Tensor& found) const {
  throw error("output {} should be {}, but the kernel gave {}", port, output_dtypes[port],
              describe(found));
}

bool is_pure(const Node& node) {
  const auto can_change = [](Value value) {
    return value.type().is_ref || value.dtype() == DType::resource;
  };
  return role_of(node) == Role::ordinary && !op_of(node).def().stateful &&
         std::ranges::none_of(node.inputs(), can_change);
}

void reject_predicate(const Tensor& predicate) {
  throw error("what a branch depends on must be a scalar, but is {}", describe(predicate))
      .with_fix("reduce or reshape it first");
}

std::vector<detail::InputSlot> consecutive_slots(std::size_t count) {
  std::vector<detail::InputSlot> slots(count);
  for (std::uint32_t index = 0; index < count; ++index) slots[index] = {index, true};
  return slots;
}

}  // namespace sluice
