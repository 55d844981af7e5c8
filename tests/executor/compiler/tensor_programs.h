#pragma once

/// Seeded random loops on tensors, for holding the compiler to the kernels' bits.
///
/// They mix all the types that compiled code computes on, in shapes on both sides of every vector
/// width. They index, update, join, reduce and multiply; they have branches, inner loops, lists and
/// TensorArrays, in both forms; and some have NaNs, gradients or an index that goes out of range.

#include <sluice/executor.h>

namespace sluice::testing {

struct TensorProgram {
  Graph graph;
  std::vector<Feed> feeds = {};
  std::vector<Name> fetches = {};
};

TensorProgram tensor_program(int seed);

}  // namespace sluice::testing
