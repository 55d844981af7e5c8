#include "core/objects/variant_array.h"

#include "core/support/errors.h"

namespace sluice {

Tensor VariantArray::of(Shape shape, std::vector<Tensor> elements, MemoryBudget* budget) {
  if (shape.rank() == 0) return std::move(elements.at(0));
  Tensor array = make_object<VariantArray>(std::move(elements), budget);
  TensorAccess::set_shape(array, std::move(shape));
  return array;
}

std::span<const Tensor> VariantArray::elements_of(const Tensor& tensor) {
  if (tensor.rank() == 0) return {&tensor, 1};
  return object_of<VariantArray>(tensor).elements_;
}

VariantArray::VariantArray(std::vector<Tensor> elements, MemoryBudget* budget)
    : charge_(budget, elements.size() * sizeof(Tensor)), elements_(std::move(elements)) {
  for (const Tensor& element : elements_) admit(element);
}

std::string VariantArray::describe() const {
  return fmt::format("array of {} variants", elements_.size());
}

}  // namespace sluice
