/// Takes the place of this folder's other files in a build without asmjit.

#include "executor/jit/machine_code.h"

#ifndef SLUICE_HAS_ASMJIT
namespace sluice::ir {

std::optional<VectorUnit> machine_vectors(bool /*may_be_wide*/) { return std::nullopt; }

std::unique_ptr<Code> machine_code(const LoweredFrame& /*frame*/, const VectorUnit& /*unit*/) {
  return nullptr;
}

}  // namespace sluice::ir
#endif
