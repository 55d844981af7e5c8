#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

#include "kernels/math/cast.h"
#include "kernels/support/arguments.h"

namespace sluice {

inline constexpr double log_of_zero = -std::numeric_limits<double>::infinity();

/// The log of the sum of two numbers, from their logs.
inline double log_of_sum(double a, double b) {
  if (a < b) std::swap(a, b);
  return b == log_of_zero ? a : a + std::log1p(std::exp(b - a));
}

/// What the CTC ops take: logits [step, example, class], and how many steps each example has.
class LogitSequences {
 public:
  /// Throws Error if they do not fit each other.
  LogitSequences(const KernelCall& call, const Tensor& logits, const Tensor& lengths)
      : logits_(cast_tensor(call, logits, DType::float64)), lengths_(integers_in(call, lengths)) {
    expect_type<Floats>(logits.dtype());
    expect_rank(logits, 3, "the logits");
    expect_shape(lengths, {batch()}, "the lengths");
    if (classes() == 0) throw Error("there must be a class for the blank");
    for (const std::int64_t length : lengths_)
      checked_index(length, logits.shape()[0] + 1, "a length");
  }

  std::int64_t batch() const { return logits_.shape()[1]; }
  std::int64_t classes() const { return logits_.shape()[2]; }
  std::int64_t length(std::int64_t example) const { return lengths_[example]; }
  std::span<const double> at(std::int64_t step, std::int64_t example) const {
    return logits_.values<double>().subspan((step * batch() + example) * classes(), classes());
  }

  /// The log softmax of an example's steps, [step, class].
  ScratchVector<double> log_probabilities(std::int64_t example) const {
    ScratchVector<double> result(lengths_.get_allocator());
    for (std::int64_t step = 0; step < length(example); ++step) {
      const double greatest = std::ranges::max(at(step, example));
      double sum = 0;
      for (const double logit : at(step, example)) sum += std::exp(logit - greatest);
      const double log_total = greatest + std::log(sum);
      for (const double logit : at(step, example)) result.push_back(logit - log_total);
    }
    return result;
  }

 private:
  Tensor logits_;
  Positions lengths_;
};

}  // namespace sluice
