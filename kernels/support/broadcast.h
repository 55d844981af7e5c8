#pragma once

/// Broadcasting: shapes are aligned at their last axes, and an axis of size 1 is repeated.

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>

#include <sluice/graph.h>

namespace sluice {

/// The shape to which both broadcast, if there is one. Sizes may be unknown.
std::optional<Shape> try_broadcast(const Shape& a, const Shape& b);
/// Likewise, but throws Error if there is none.
Shape broadcast(const Shape& a, const Shape& b);
/// The shape rule of an op that broadcasts all its inputs.
PartialShape broadcast_inputs_shape(const Node& node);

/// Walks through a result in row order, and through the operands that were broadcast to it, in runs
/// that are as long as possible. Along a run, each operand either advances or repeats one element.
class BroadcastWalk {
 public:
  static constexpr int max_operands = 3;
  /// An element of each operand, by its index in row order.
  using Positions = std::array<std::int64_t, max_operands>;

  /// Each operand's shape must broadcast to the result's, which must not be empty.
  BroadcastWalk(const Shape& result, std::initializer_list<const Shape*> operands);

  bool advances(int operand) const { return strides_[operand][0] != 0; }
  std::int64_t run_length() const { return sizes_[0]; }
  std::int64_t run_count() const { return run_count_; }

  /// Calls visit(position in the result, positions in the operands) where each run in
  /// [first, last) starts.
  template <class F>
  void for_each_run(std::int64_t first, std::int64_t last, F visit) const {
    const std::int64_t length = run_length();
    const Positions step = {strides_[0][1], strides_[1][1], strides_[2][1]};
    for (std::int64_t run = first; run < last;) {
      Positions positions = seek(run);
      for (const auto end = std::min(last, run - run % sizes_[1] + sizes_[1]); run < end; ++run) {
        visit(run * length, positions);
        positions = {positions[0] + step[0], positions[1] + step[1], positions[2] + step[2]};
      }
    }
  }

 private:
  Positions seek(std::int64_t run) const;

  // At least two axes, innermost first, with neighbours merged where every operand treats them
  // alike.
  Shape sizes_;
  std::array<Shape, max_operands> strides_;
  std::int64_t run_count_ = 1;
};

}  // namespace sluice
