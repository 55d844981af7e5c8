#pragma once

/// Partitioned variables. The graph has several variables, and the checkpoint one tensor, of which
/// each variable holds a rectangular slice: a Box.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/tensor.h>

#include "core/values/memory.h"

namespace sluice {

/// A box in a tensor: where it starts on each axis, and its size there, or -1 for the whole axis.
struct Box {
  Shape whole, starts, sizes;

  /// Reads the form that a RestoreV2 takes: "4 3 0,2:-" is the first two rows of a [4, 3].
  static Box parse(std::string_view text);
  /// The shape of what it holds. Throws Error if the box does not lie inside the whole.
  Shape shape() const;
  /// The key under which an index holds this part of the tensor with the given key.
  std::string key_of_part(std::string_view key) const;
};

struct TensorPart {
  Box box;
  Tensor value;
};

/// Throws Error if the tensor's shape is not the box's whole.
Tensor cut_part(const Tensor& tensor, const Box& box);
/// Throws Error unless there are parts, they agree, and they hold each element just once.
Tensor join_parts(const std::vector<TensorPart>& parts, MemoryBudget* budget);

}  // namespace sluice
