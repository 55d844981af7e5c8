#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <span>
#include <string_view>
#include <vector>

#include <sluice/registry.h>

#include "core/graph/op.h"
#include "core/ops/kernel_traits.h"
#include "core/values/storage.h"

namespace sluice {

/// The last measured time of an operation. All the runs of a plan share it, so it is atomic.
class Cost {
 public:
  using Time = std::chrono::nanoseconds;

  /// From this time on, an operation may be worth moving to another core, in a batch.
  static constexpr Time medium{500};
  /// From this one on, after its moving_time(), it pays for a TBB task by itself.
  static constexpr Time costly{10'000};

  Time get(Time if_unmeasured = {}) const {
    const Time time = time_.load(std::memory_order_relaxed);
    return time < Time::zero() ? if_unmeasured : time;
  }
  void set(Time time) { time_.store(time, std::memory_order_relaxed); }
  /// Like set(), for inputs of that many elements, but slow to believe in a moderate rise. That is
  /// mostly the cost of having moved to another core, and must not count as a reason to move again.
  void update(Time time, std::int64_t elements) {
    const Time former = get();
    const bool is_moderate = time < 8 * former && !is_outgrown_by(elements);
    set(is_moderate ? std::min(time, former + former / 8) : time);
    elements_.store(elements, std::memory_order_relaxed);
  }
  /// The time to move such inputs to another core's cache, and results like them back. Only what
  /// fits in a cache has to move.
  Time moving_time() const {
    constexpr std::int64_t cached_elements = 1 << 18;
    return Time(std::min(elements_.load(std::memory_order_relaxed), cached_elements));
  }
  /// How many threads shared its work when it was last timed by itself.
  int threads() const { return threads_.load(std::memory_order_relaxed); }
  void set_threads(int threads) { threads_.store(threads, std::memory_order_relaxed); }
  bool is_outgrown_by(std::int64_t elements) const {
    return elements / 2 > elements_.load(std::memory_order_relaxed);
  }

 private:
  std::atomic<Time> time_ = Time(-1);
  std::atomic<std::int64_t> elements_ = 0;
  std::atomic<int> threads_ = 1;
};

/// The unit of work in both schedules: a node, a LoopBlock, or a whole loop.
///
/// It is also the only way in which a schedule calls back up into plan/. An inner loop and a strict
/// function call are Operations whose kernels plan/ supplies, and are run like any other.
struct Operation {
  /// The node that errors name; null for a block or a loop.
  const Node* node = nullptr;
  /// Role::ordinary whenever there is a kernel to call, except for constants.
  Role role = Role::ordinary;
  /// Set for a Send, a Recv, an asynchronous kernel, and a frame that holds any of these at any
  /// depth. Only the dataflow schedule can run them.
  bool is_asynchronous = false;
  Kernel kernel;
  /// The type that each output must have at run time; empty for a loop.
  std::vector<DType> output_dtypes;
  /// What a profile calls it; empty for a loop.
  std::string_view name;
  mutable Cost cost;

  const KernelTraits& traits() const { return traits_of(kernel); }
  /// What it computes if its inputs turn out to be scalars; null if they cannot be.
  ir::ScalarFunction scalar_function() const;

  /// Tells whether the graph alone shows that it takes no time to speak of.
  bool is_always_cheap() const {
    if (role != Role::ordinary || node == nullptr) return node != nullptr;
    return is_asynchronous || (traits().scalar != nullptr && node->output().shape().rank() == 0);
  }

  /// Calls the kernel, and makes sure that it gave the outputs that it should.
  void run(KernelCall& call, std::span<const Tensor> outputs) const {
    kernel(call);
    check_types(outputs);
  }
  void check_types(std::span<const Tensor> outputs) const {
    for (std::size_t port = 0; port < output_dtypes.size(); ++port) {
      if (outputs[port].dtype() != output_dtypes[port]) reject_output(port, outputs[port]);
    }
  }

 private:
  [[noreturn]] void reject_output(std::size_t port, const Tensor& found) const;
};

/// Tells whether a node's outputs follow from its inputs alone.
bool is_pure(const Node& node);

[[noreturn]] void reject_predicate(const Tensor& predicate);

/// The branch that a predicate selects: 0 for false and 1 for true, or the int32 index, where one
/// out of range selects the last. Throws Error if the predicate is not a scalar.
inline int side_taken(const Tensor& predicate, int sides) {
  if (predicate.rank() != 0) reject_predicate(predicate);
  const std::uint64_t word = TensorAccess::word(predicate);
  if (predicate.dtype() == DType::boolean) return from_word<std::uint8_t>(word) != 0 ? 1 : 0;
  const auto index = from_word<std::int32_t>(word);
  return index >= 0 && index < sides ? index : sides - 1;
}

/// The inputs of a KernelCall that lie in slots 0 to count - 1, and may be moved from.
std::vector<detail::InputSlot> consecutive_slots(std::size_t count);

}  // namespace sluice
