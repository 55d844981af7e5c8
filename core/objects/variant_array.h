#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/objects/container.h"

namespace sluice {

/// What a tensor of variants holds if it is not a scalar: a scalar for each element. Such tensors
/// carry the rows of a ragged tensor into and out of a list. It never changes.
class VariantArray final : public Container {
 public:
  static constexpr DType dtype = DType::variant;
  static constexpr const char* kind = "an array of variants";

  /// A tensor of that shape, for which there must be as many elements. A scalar is its element.
  static Tensor of(Shape shape, std::vector<Tensor> elements, MemoryBudget* budget);
  /// The elements of any tensor of variants, which must outlive them.
  static std::span<const Tensor> elements_of(const Tensor& tensor);

  VariantArray(std::vector<Tensor> elements, MemoryBudget* budget);
  std::string describe() const override;

 private:
  Charge charge_;
  std::vector<Tensor> elements_;
};

}  // namespace sluice
