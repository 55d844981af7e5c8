#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/container.h"

namespace sluice {

/// A tuple of tensors, or nothing. It never changes.
class Optional final : public Container {
 public:
  static constexpr DType dtype = DType::variant;
  static constexpr const char* kind = "an optional";

  /// Nothing.
  Optional() : charge_(nullptr, 0) {}
  Optional(std::vector<Tensor> components, MemoryBudget* budget);

  bool has_value() const { return has_value_; }
  std::span<const Tensor> components() const { return components_; }
  std::string describe() const override;

 private:
  Charge charge_;
  std::vector<Tensor> components_;
  bool has_value_ = false;
};

}  // namespace sluice
