#pragma once

/// The state of a dataflow run: frame instances, their iterations, and the tokens waiting in them.
/// firing_rules.h explains the model.
///
/// Workers share an iteration without a lock. Each input has a slot that only its sender writes,
/// and each vertex has an atomic count; whoever brings the last token may read all the slots. An
/// instance has a lock, but only for opening and retiring iterations.

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <oneapi/tbb/spin_mutex.h>

#include <sluice/error.h>

#include "core/values/storage.h"
#include "executor/dataflow/dataflow_graph.h"

namespace sluice {

class Counter {
 public:
  /// Returns the new count. A worker that `is_alone` in the run needs no locked instruction.
  std::int64_t add(std::int64_t amount, bool is_alone) {
    if (!is_alone) return count_.fetch_add(amount, std::memory_order_acq_rel) + amount;
    const std::int64_t sum = get() + amount;
    set(sum);
    return sum;
  }
  /// Likewise, but first calls check(the count), which may throw, and so leave it as it was.
  template <class F>
  std::int64_t add_checked(std::int64_t amount, bool is_alone, F check) {
    std::int64_t count = get();
    check(count);
    if (is_alone) return add(amount, true);
    while (!count_.compare_exchange_weak(count, count + amount, std::memory_order_acq_rel)) {
      check(count);
    }
    return count + amount;
  }
  std::int64_t get() const { return count_.load(std::memory_order_relaxed); }
  void set(std::int64_t count) { count_.store(count, std::memory_order_relaxed); }

 private:
  std::atomic<std::int64_t> count_ = 0;
};

/// The tokens that have reached a vertex, as fields of a Counter, so that one addition updates all.
struct Arrivals {
  static constexpr std::int64_t dead_token = std::int64_t{1} << 32;
  std::int64_t word;

  /// What one token adds.
  static std::int64_t of(bool is_dead) { return is_dead ? dead_token + 1 : 1; }
  int count() const { return static_cast<int>(word); }
  bool is_any_dead() const { return word >= dead_token; }
};

/// Likewise for a Merge.
struct MergeArrivals {
  static constexpr int bits = Vertex::merge_count_bits;
  std::int64_t word;

  static std::int64_t of(int input, bool is_dead) {
    if (input == Edge::control) return 1;
    return is_dead ? std::int64_t{1} << bits : std::int64_t{input + 1} << 2 * bits;
  }
  std::int64_t controls() const { return word & ((1 << bits) - 1); }
  /// How many of its data inputs are dead.
  std::int64_t dead() const { return word >> bits & ((1 << bits) - 1); }
  /// Task::dead if there is none.
  int live_input() const { return static_cast<int>(word >> 2 * bits) - 1; }
};

// A token is a Tensor, and a dead one has no value. Scalars are copied as one word, which is
// several times as quick as assigning a whole Tensor. The slot must be empty.

inline void copy_token(const Tensor& token, Tensor& slot) {
  if (TensorAccess::is_word(token)) return TensorAccess::copy_scalar(token, slot);
  slot = token;
}

/// The token is still to be discarded.
inline void move_token(Tensor& token, Tensor& slot) {
  if (TensorAccess::is_word(token)) return TensorAccess::copy_scalar(token, slot);
  slot = std::move(token);
}

inline void discard_tokens(std::span<Tensor> tokens) {
  for (Tensor& token : tokens) TensorAccess::clear(token);
}

/// A token for an iteration that has not been opened yet.
struct HeldToken {
  const Vertex* sender;
  Tensor value;
};

class FrameInstance;

/// One iteration of one instance of a frame. A token's tag is the Iteration that holds it. When it
/// ends, its storage serves a later iteration, so a steady loop allocates nothing.
struct Iteration {
  explicit Iteration(FrameInstance& owner);

  FrameInstance& instance;
  std::int64_t number = 0;
  /// The token on each data input of each vertex, and the count of those that have arrived.
  std::vector<Tensor> inputs;
  std::vector<Counter> arrivals;
  /// An instance for each of the frame's inner loops.
  std::vector<std::unique_ptr<FrameInstance>> children;
  /// Null until the next iteration has been opened.
  std::atomic<Iteration*> next = nullptr;

  /// The tokens that were waiting when it was opened, for its opener to send: loop constants, and
  /// NextIteration tokens that had been deferred.
  std::span<HeldToken> constants;
  std::vector<HeldToken> variables;

  /// What keeps it from ending: its tasks that are ready or running, its inner loops that have not
  /// ended, and the iteration before it, or for the first, each Enter that has not fired.
  alignas(64) Counter holds;
};

/// The loops around an iteration, and its number in each.
Tag tag_of(const Iteration& iteration);

/// One execution of a frame, from its first Enter to the end of its last iteration. It is
/// thread-safe. After reset() it can serve for another.
class FrameInstance {
 public:
  /// Where a token goes, and whether this call has opened that iteration.
  struct Destination {
    Iteration* iteration = nullptr;
    bool is_new = false;
  };
  /// The iteration that follows a retired one, and the one that was opened in its place, if any.
  struct Succession {
    Iteration *next = nullptr, *opened = nullptr;
  };

  /// `parent` is the iteration that enters it; null for the outermost.
  FrameInstance(const FrameLayout& layout, Iteration* parent, std::int64_t first_iteration = 0);

  const FrameLayout& layout() const { return layout_; }
  Iteration* parent() const { return parent_; }
  /// How many times an Exit has been live.
  Counter& live_count(const Vertex& exit) { return live_exits_[exit.position]; }

  /// The first iteration, which cannot end until every Enter has fired.
  Destination first_iteration();
  /// Keeps a loop constant for the iterations yet to open, and returns the newest of the others.
  Iteration& add_constant(const Vertex& enter, const Tensor& token);
  /// The iteration after `from`. If parallel_iterations does not yet allow it, this defers the
  /// token and gives none.
  Destination next_iteration(const Iteration& from, const Vertex& sender, Tensor& token) {
    Iteration* const next = from.next.load(std::memory_order_acquire);
    return next != nullptr ? Destination{next} : open_or_defer(from, sender, token);
  }
  /// Recycles the oldest iteration, which nothing holds. So no two calls of this overlap.
  Succession retire(Iteration& oldest);
  /// Only when the last iteration has been retired.
  void reset();

  /// Has retire() ask `should_pause`, until that says yes. Then no more iterations open.
  void pause_when(std::function<bool()> should_pause) { should_pause_ = std::move(should_pause); }
  /// For a Loop with no iteration open: if it has paused rather than ended, gives `inputs` the
  /// tokens with which its Enters could start the next iteration, and returns that one's number.
  std::optional<std::int64_t> hand_back(std::span<Tensor> inputs);

 private:
  Destination open_or_defer(const Iteration& from, const Vertex& sender, Tensor& token);
  Iteration& open(std::int64_t holds);

  const FrameLayout& layout_;
  Iteration* const parent_;
  std::vector<Counter> live_exits_;
  std::function<bool()> should_pause_;

  /// Guards all that follows, while any iteration is open. Only retire() changes most_open_.
  tbb::spin_mutex mutex_;
  Iteration *first_ = nullptr, *newest_ = nullptr;
  std::int64_t next_number_;
  int open_count_ = 0, most_open_;
  std::vector<HeldToken> constants_, deferred_;
  std::vector<std::unique_ptr<Iteration>> storage_;
  std::vector<Iteration*> spare_;
};

/// A vertex that is ready to fire in one iteration.
struct Task {
  static constexpr int dead = -1;

  Iteration* iteration = nullptr;
  const Vertex* vertex = nullptr;
  /// `dead`, or else which input is live; only a Merge has a choice. It fills a whole word, since a
  /// processor stalls on reading as one what was just written in parts.
  std::int64_t live_input = 0;

  bool is_dead() const { return live_input == dead; }
  std::span<Tensor> inputs() const {
    return {iteration->inputs.data() + vertex->first_input,
            static_cast<std::size_t>(vertex->input_count)};
  }
};

}  // namespace sluice
