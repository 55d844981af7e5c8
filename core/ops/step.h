#pragma once

/// The threaded-code instruction of the sequential schedule. It is declared here because kernels
/// supply the instructions for scalars.

#include <cstdint>

#include "core/values/storage.h"

namespace sluice {

/// An index into the array of tensors that holds a frame's values.
using Slot = std::uint32_t;

/// What the executor does with a step that is handed back to it.
enum class StepCode : std::uint8_t;

/// One instruction, in an array of them. It is small, so that a loop on scalars stays in a few
/// cache lines.
struct Step {
  /// Does the step's work and goes on with run_next(), or else changes nothing and hands the step
  /// back by returning it. Compilers make that last call a jump, so a chain of steps is threaded
  /// code, which pays for one well predicted jump each.
  using Run = const Step* (*)(const Step* step, Tensor* slots);

  Run run = nullptr;
  StepCode code = {};
  /// The type of the scalar that it reads or writes.
  DType dtype = DType::unknown;
  Slot a = 0, b = 0, out = 0;
  std::uint32_t index = 0;
};

inline const Step* run_next(const Step* step, Tensor* slots) {
  return step[1].run(step + 1, slots);
}

/// A kernel for one or two scalars, each held in the low bytes of a word.
struct ScalarKernel {
  using Compute = std::uint64_t (*)(std::uint64_t, std::uint64_t);

  Compute compute = nullptr;
  /// out = compute(a, b), if those all hold scalars.
  Step::Run step = nullptr;

  explicit operator bool() const { return compute != nullptr; }
};

template <ScalarKernel::Compute compute>
[[gnu::flatten]] const Step* compute_step(const Step* step, Tensor* slots) {
  const Tensor& a = slots[step->a];
  const Tensor& b = slots[step->b];
  Tensor& out = slots[step->out];
  if ((a.rank() | b.rank() | out.rank()) != 0) return step;
  try {
    TensorAccess::set_word(out, step->dtype, compute(TensorAccess::word(a), TensorAccess::word(b)));
  } catch (...) {
    return step;  // The whole kernel fails again, where the executor knows which node to blame.
  }
  return run_next(step, slots);
}

template <ScalarKernel::Compute compute>
inline constexpr ScalarKernel scalar_kernel = {compute, compute_step<compute>};

}  // namespace sluice
