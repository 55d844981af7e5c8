#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/values/storage.h"

namespace sluice {

/// A ragged tensor as one value, which a list or a loop can carry. It never changes.
class RaggedValue final : public Object, public Budgeted {
 public:
  static constexpr DType dtype = DType::variant;
  static constexpr const char* kind = "a ragged tensor";

  /// `splits` has the int64 row splits of each ragged axis, outermost first. There may be none.
  RaggedValue(MemoryBudget* budget, std::vector<Tensor> splits, const Tensor& values)
      : charge_(budget, splits.size() * sizeof(Tensor)),
        splits_(std::move(splits)),
        values_(values.owned()) {}

  const std::vector<Tensor>& splits() const { return splits_; }
  const Tensor& values() const { return values_; }
  std::string describe() const override { return "ragged tensor of " + sluice::describe(values_); }

 private:
  Charge charge_;
  std::vector<Tensor> splits_;
  Tensor values_;
};

}  // namespace sluice
