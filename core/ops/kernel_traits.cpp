#include "core/ops/kernel_traits.h"

#include <memory>
#include <utility>

namespace sluice {

const KernelTraits& KernelTraits::in(const Kernel& kernel) {
  static const KernelTraits none;
  return kernel.traits_ ? *kernel.traits_ : none;
}

Kernel KernelTraits::attach(Kernel kernel, KernelTraits traits) {
  kernel.traits_ = std::make_shared<const KernelTraits>(std::move(traits));
  return kernel;
}

}  // namespace sluice
