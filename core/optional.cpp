#include "core/optional.h"

#include "core/errors.h"

namespace sluice {

Optional::Optional(std::vector<Tensor> components, MemoryBudget* budget)
    : charge_(budget, sizeof(Optional) + components.size() * sizeof(Tensor)),
      components_(std::move(components)),
      has_value_(true) {
  for (Tensor& component : components_) component = admit(std::move(component));
}

std::string Optional::describe() const {
  if (!has_value_) return "empty optional";
  std::vector<std::string> types;
  types.reserve(components_.size());
  for (const Tensor& component : components_) types.push_back(sluice::describe(component));
  return fmt::format("optional of ({})", joined(types));
}

}  // namespace sluice
