#pragma once

/// Strict calls: the kernels of If, Case, While and function calls that have not been lowered to
/// v1. Each waits for all its inputs, and computes all its results.

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "executor/plan/plan.h"
#include "executor/runtime/run.h"

namespace sluice {

/// A function that is planned when it is first called, since it may be recursive.
class Callee {
 public:
  explicit Callee(std::function<std::unique_ptr<const Plan>()> make_plan)
      : make_plan_(std::move(make_plan)) {}

  /// Runs the function, one level deeper than `caller`. Throws Error if a result is dead.
  std::vector<Tensor> operator()(const Run& caller, std::vector<Tensor> args);

 private:
  const Plan& plan();

  std::function<std::unique_ptr<const Plan>()> make_plan_;
  std::mutex mutex_;
  std::unique_ptr<const Plan> plan_;
};

/// The kernel of a functional op, given its functions in the order of callees_of().
Kernel strict_kernel(const Node& caller, std::vector<Callee*> callees);

}  // namespace sluice
