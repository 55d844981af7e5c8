#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include <sluice/state.h>

#include "core/values/budget_allocator.h"

namespace sluice {
namespace detail {

/// What the kernels of one run share. The executor provides it.
class RunContext {
 public:
  RunContext(State& state, MemoryBudget* memory) : state_(&state), memory_(memory) {}
  RunContext(const RunContext&) = delete;
  RunContext& operator=(const RunContext&) = delete;
  virtual ~RunContext() = default;

  State& state() const { return *state_; }
  MemoryBudget* memory() const { return memory_; }

  /// See KernelCall::parallel_for.
  virtual void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& piece) = 0;
  /// Tells whether to share a job that is so short that threads may not make it quicker.
  virtual bool shares_short_job(std::int64_t pieces, std::int64_t cost) = 0;

  /// RunOptions::random_seed, and a number that no other run of the executor has.
  struct RandomSeed {
    std::uint64_t seed, run;
  };
  virtual std::optional<RandomSeed> random_seed() const { return std::nullopt; }

 private:
  State* state_;
  MemoryBudget* memory_;
};

}  // namespace detail

using detail::RunContext;

}  // namespace sluice
