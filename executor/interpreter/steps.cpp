#include "executor/interpreter/steps.h"

#include <algorithm>

namespace sluice {
namespace {

const Step* return_to_interpreter(const Step* step, Tensor* /*slots*/) { return step; }

const Step* copy_tensor(const Step* step, Tensor* slots) {
  slots[step->out] = slots[step->a];
  return run_next(step, slots);
}

const Step* move_tensor(const Step* step, Tensor* slots) {
  slots[step->out] = std::move(slots[step->a]);
  return run_next(step, slots);
}

/// Copies only the word of a scalar, which is quicker than assigning the whole Tensor.
template <Step::Run otherwise>
const Step* move_scalar(const Step* step, Tensor* slots) {
  const Tensor& from = slots[step->a];
  Tensor& to = slots[step->out];
  if ((from.rank() | to.rank()) != 0) return otherwise(step, slots);
  TensorAccess::copy_scalar(from, to);
  return run_next(step, slots);
}

const Step* skip(const Step* step, Tensor* slots) {
  return run_next(step + step->index - 1, slots);
}

const Step* skip_unless_bool(const Step* step, Tensor* slots) {
  const auto side = static_cast<std::uint8_t>(TensorAccess::word(slots[step->a]));
  return side == step->b ? run_next(step, slots) : skip(step, slots);
}

const Step* skip_unless_index(const Step* step, Tensor* slots) {
  const auto index = static_cast<std::uint32_t>(TensorAccess::word(slots[step->a]));
  return std::min(index, step->out - 1) == step->b ? run_next(step, slots) : skip(step, slots);
}

const Step* expect_scalar(const Step* step, Tensor* slots) {
  return slots[step->a].rank() == 0 ? run_next(step, slots) : step;
}

}  // namespace

Step interpreter_step(StepCode code) { return {return_to_interpreter, code}; }

Step move_step(Slot from, Slot to, DType dtype, bool is_last_read) {
  Step::Run run = is_last_read ? move_tensor : copy_tensor;
  if (is_plain(dtype)) run = is_last_read ? move_scalar<move_tensor> : move_scalar<copy_tensor>;
  return {.run = run, .a = from, .out = to};
}

Step skip_unless_step(Slot predicate, DType dtype, int side, int sides) {
  return {.run = dtype == DType::boolean ? skip_unless_bool : skip_unless_index,
          .a = predicate,
          .b = static_cast<Slot>(side),
          .out = static_cast<Slot>(sides)};
}

Step check_scalar_step(Slot predicate) {
  return {.run = expect_scalar, .code = StepCode::check_scalar, .a = predicate};
}

}  // namespace sluice
