#include "kernels/support/broadcast.h"

#include <utility>

#include "core/support/errors.h"

namespace sluice {
namespace {

/// The size of the axis that is `depth` before the last; 1 if there is none.
std::int64_t size_from_end(const Shape& shape, int depth) {
  return depth < shape.rank() ? shape[shape.rank() - 1 - depth] : 1;
}

}  // namespace

std::optional<Shape> try_broadcast(const Shape& a, const Shape& b) {
  Shape result = a.rank() < b.rank() ? b : a;
  for (int depth = 0; depth < result.rank(); ++depth) {
    const std::int64_t x = size_from_end(a, depth);
    const std::int64_t y = size_from_end(b, depth);
    const bool x_decides = y == 1 || (y < 0 && x != 1);
    if (!x_decides && x >= 0 && x != 1 && x != y) return std::nullopt;
    result[result.rank() - 1 - depth] = x_decides ? x : y;
  }
  return result;
}

Shape broadcast(const Shape& a, const Shape& b) {
  if (std::optional<Shape> result = try_broadcast(a, b)) return *std::move(result);
  throw error("the shapes {} and {} cannot be broadcast together", PartialShape(a), PartialShape(b))
      .with_fix("counting from the last axis, make each pair of sizes equal, or one of them 1");
}

PartialShape broadcast_inputs_shape(const Node& node) {
  Shape result;
  for (const Value input : node.inputs()) {
    if (!input.shape().has_rank()) return {};
    result = broadcast(result, input.shape().sizes());
  }
  return result;
}

BroadcastWalk::BroadcastWalk(const Shape& result, std::initializer_list<const Shape*> operands) {
  Positions elements_within = {1, 1, 1};
  const auto add_axis = [&](std::int64_t size, const Positions& strides) {
    sizes_.push_back(size);
    for (int i = 0; i < max_operands; ++i) strides_[i].push_back(strides[i]);
  };
  for (int depth = 0; depth < result.rank(); ++depth) {
    const std::int64_t size = size_from_end(result, depth);
    if (size == 1) continue;
    const int inner = sizes_.rank() - 1;
    Positions strides = {};
    bool merges = inner >= 0;
    for (int i = 0; const Shape* operand : operands) {
      if (size_from_end(*operand, depth) != 1) {
        strides[i] = std::exchange(elements_within[i], elements_within[i] * size);
      }
      merges = merges && (strides[i] == 0) == (strides_[i][inner] == 0);
      ++i;
    }
    if (merges) {
      sizes_[inner] *= size;
    } else {
      add_axis(size, strides);
    }
  }
  while (sizes_.rank() < 2) add_axis(1, {1, 1, 1});
  for (int axis = 1; axis < sizes_.rank(); ++axis) run_count_ *= sizes_[axis];
}

BroadcastWalk::Positions BroadcastWalk::seek(std::int64_t run) const {
  Positions positions = {};
  for (int axis = 1; run != 0; run /= sizes_[axis++]) {
    for (int i = 0; i < max_operands; ++i) positions[i] += run % sizes_[axis] * strides_[i][axis];
  }
  return positions;
}

}  // namespace sluice
