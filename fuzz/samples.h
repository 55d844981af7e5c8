#pragma once

/// The ops, the memory limit and the feeds with which the fuzzers run graphs.

#include <sluice/error.h>
#include <sluice/registry.h>

namespace sluice::fuzz {

/// A time limit cannot stop a kernel under way, so this must keep every kernel short.
inline constexpr std::size_t max_memory = 1 << 18;

inline const OpRegistry& fuzzed_ops() {
  static const OpRegistry ops = standard_ops();
  return ops;
}

/// Small numbers, in a tensor that fits the value and has 2 for each size that is not known.
inline Tensor sample_for(Value value) {
  Shape shape;
  for (const std::int64_t size : value.shape().sizes()) shape.push_back(size < 0 ? 2 : size);
  if (shape.element_count() > 1000) throw Error("the input is too large");
  Tensor sample = Tensor::zeros(DType::uint8, shape);
  int next = 0;
  for (std::uint8_t& x : sample.mutable_values<std::uint8_t>()) x = ++next % 2;
  return is_plain(value.dtype()) ? sample.converted(value.dtype())
                                 : Tensor::zeros(value.dtype(), shape);
}

}  // namespace sluice::fuzz
