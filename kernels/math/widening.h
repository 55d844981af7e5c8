#pragma once

#include <sluice/registry.h>

namespace sluice {

/// Lets an op take float16 and bfloat16 with the kernel that it has for float32. The inputs are
/// widened, and each result is rounded once. The op must take no handles, refs or lists.
KernelMaker with_halves_widened(KernelMaker make);

}  // namespace sluice
