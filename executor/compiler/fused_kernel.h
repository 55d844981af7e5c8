#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "executor/runtime/operation.h"

namespace sluice {

/// A kernel that applies several elementwise functions to one block of elements after another, so
/// that intermediate results are never allocated, and never leave the first-level cache.
///
/// It has numbered places: its inputs, then its outputs, and then registers that each hold a block.
/// If the inputs' shapes turn out not to be as planned, it calls its members' own kernels instead.
struct FusedKernel {
  static constexpr std::size_t most_members = 64;

  /// How an input is expected to relate to the shape that all the results share.
  enum class Extent : std::uint8_t {
    whole,  ///< It has that shape.
    row,    ///< It has the last axes of it, and is repeated along the others.
    scalar,
  };

  struct Input {
    Extent extent = Extent::whole;
    std::size_t element_bytes = 0;
    /// For a row, the register in which it is repeated.
    int register_index = -1;
  };
  struct Output {
    DType dtype = DType::unknown;
    /// An input whose buffer it may reuse, being dead by the time this is written; or -1.
    int donor = -1;
  };
  struct Member {
    ElementFunction::Loop loop = nullptr;
    std::uint32_t x = 0, y = 0, out = 0;
    const Operation* operation = nullptr;
  };

  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::vector<Member> members;
  int register_count = 0;
  /// The first input that is whole, which gives the results' shape.
  int shape_input = 0;
  /// The largest size of an element, and the cost of all the members for one.
  std::size_t widest = 1;
  std::int64_t cost = 0;

  void operator()(KernelCall& call) const;
};

}  // namespace sluice
