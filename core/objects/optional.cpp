#include "core/objects/optional.h"

#include "core/support/errors.h"
#include "core/values/tensor_buffer.h"

namespace sluice {

Optional::Optional(MemoryBudget* budget, Components&& components)
    : charge_(budget, components.size() > 1 ? components.size() * sizeof(Tensor) : 0),
      components_(std::move(components)),
      has_value_(true) {
  for (Tensor& component : components_) {
    admit(component);
    compact(component, budget);
  }
}

std::string Optional::describe() const {
  if (!has_value_) return "empty optional";
  const std::vector<std::string> types = map_to_vector(
      components_, [](const Tensor& component) { return sluice::describe(component); });
  return fmt::format("optional of ({})", joined(types));
}

}  // namespace sluice
