#pragma once

#include <span>
#include <string>

#include <boost/container/small_vector.hpp>

#include "core/objects/container.h"

namespace sluice {

/// A tuple of tensors, or nothing. It never changes.
class Optional final : public Container, public Budgeted {
 public:
  static constexpr DType dtype = DType::variant;
  static constexpr const char* kind = "an optional";

  /// A gradient makes an optional of one tensor for each value that a branch saves.
  using Components = boost::container::small_vector<Tensor, 1>;

  /// An empty optional.
  explicit Optional(MemoryBudget* budget) : charge_(budget, 0) {}
  Optional(MemoryBudget* budget, Components&& components);

  bool has_value() const { return has_value_; }
  std::span<const Tensor> components() const { return {components_.data(), components_.size()}; }
  std::string describe() const override;

 private:
  Charge charge_;  // For the components that do not lie within it.
  Components components_;
  bool has_value_ = false;
};

inline bool is_empty_optional(const Tensor& tensor) {
  const Optional* optional = object_if<Optional>(tensor);
  return optional != nullptr && !optional->has_value();
}

}  // namespace sluice
