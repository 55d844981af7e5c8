#pragma once

#include <cstdint>

#include <sluice/registry.h>

namespace sluice {

/// RFFT along the last axis, which is cut or padded with zeros to that length.
Tensor real_spectrum(const KernelCall& call, const Tensor& signals, std::int64_t length);

}  // namespace sluice
