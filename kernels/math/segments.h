#pragma once

#include <cstdint>

#include <sluice/registry.h>

namespace sluice {

struct Reduction;

/// Combines the rows of `data` that have the same id, into `count` rows. The ids have the shape of
/// its first axes, and a row whose id is negative is left out. Throws Error for one that is too
/// high.
Tensor reduce_segments(const KernelCall& call, const Reduction& reduction, const Tensor& data,
                       const Tensor& ids, std::int64_t count);
Tensor sum_segments(const KernelCall& call, const Tensor& data, const Tensor& ids,
                    std::int64_t count);

}  // namespace sluice
