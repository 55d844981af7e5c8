#pragma once

#include "kernels/simd/gemm.h"

namespace sluice {

/// Computes a Gemm of floats or doubles on this thread.
template <class Product>
void multiply_in_tiles(const Product& product);

}  // namespace sluice
