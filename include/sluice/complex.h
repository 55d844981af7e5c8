#pragma once

/// Lets a tensor's elements be std::complex<float>. It stands apart from dtype.h because <complex>
/// is slow to compile, and few files need it.

#include <complex>

#include <sluice/dtype.h>

namespace sluice {

template <>
inline constexpr DType dtype_of<std::complex<float>> = DType::complex64;

}  // namespace sluice
