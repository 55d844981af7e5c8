#pragma once

/// Sine and cosine of float32. Each is a formula, as in transcendental.h, but for large arguments,
/// which are rare and go to the C library.

#include "kernels/simd/element_function.h"

namespace sluice {

ElementFunction simd_sin();
ElementFunction simd_cos();

}  // namespace sluice
