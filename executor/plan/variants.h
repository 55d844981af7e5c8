#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "executor/compiler/compiler.h"

namespace sluice {

/// A frame that has been compiled for inputs of one signature.
struct Variant {
  ir::CompiledFrame compiled;
  std::unique_ptr<ir::Code> code;

  const ir::Signature& signature() const { return compiled.translated.signature; }
};

/// The compiled variants of one frame, which all the runs of a plan share.
///
/// A frame is compiled once it is *hot*: when it has spent as long without compiled code as
/// compiling would take. So no run is more than doubled by it, and a short one pays nothing.
class Variants {
 public:
  using List = std::vector<std::shared_ptr<const Variant>>;

  Variants(ir::Source source, Optimizations optimizations);

  /// Whether it may ever be worth compiling, and so worth timing.
  bool is_wanted() const { return is_wanted_.load(std::memory_order_relaxed); }
  /// Whether it is to be compiled without having proved hot.
  bool is_eager() const {
    return !optimizations_.has(Optimization::tiering) && count() < most_kept;
  }
  bool is_hot() const;
  void add_heat(Cost::Time time) { heat_.fetch_add(time.count(), std::memory_order_relaxed); }
  std::size_t step_count() const { return source_.list.node_steps; }

  /// How many have ever been compiled. A copy of list() is good until this changes.
  int count() const { return count_.load(std::memory_order_acquire); }
  List list() const;
  /// Adds one for these inputs, unless another thread is doing so or they cannot be observed yet.
  void compile(ir::Entry& entry, Run& run);

  /// Each one's IR after the passes and after lowering, and its instructions.
  std::string listing(std::string_view title) const;

 private:
  static constexpr int most_kept = 8;

  std::vector<bool> inputs_to_note(ir::Entry& entry);
  std::shared_ptr<const Variant> compile(ir::Signature observed, Run& run) const;

  const ir::Source source_;
  const Optimizations optimizations_;
  std::atomic<bool> is_wanted_;
  std::atomic<Cost::Time::rep> heat_ = 0;
  std::atomic<int> count_ = 0;

  std::mutex compiling_;  // Guards the next two.
  /// The inputs whose values have changed while all types stayed the same.
  std::vector<bool> is_varying_;
  bool has_waited_ = false;
  mutable std::mutex listing_;  // Guards the next.
  List list_;
};

}  // namespace sluice
