/// Takes the place of this folder's other files in a build without asmjit.

#include "executor/jit/machine_code.h"

#ifndef SLUICE_HAS_ASMJIT
namespace sluice::ir {

std::optional<VectorUnit> machine_vectors() { return std::nullopt; }

std::unique_ptr<Code> machine_code(const LoweredFrame& /*frame*/) { return nullptr; }

}  // namespace sluice::ir
#endif
