#pragma once

/// Convolution of float32 by Winograd's F(2 x 2, 3 x 3); see simd/winograd_transforms.h.

#include "kernels/nn/convolution.h"

namespace sluice {

/// Tells whether the method applies, and pays. It rounds differently, so only shapes decide this.
bool suits_winograd(const Convolution& convolution);

/// The result has even numbers of rows and columns, and so may have a spare one of each.
Tensor convolve_by_winograd(const KernelCall& call, const Convolution& convolution,
                            const Tensor& input, Filter filter);

}  // namespace sluice
