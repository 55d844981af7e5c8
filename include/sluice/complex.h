#pragma once

/// Lets a tensor's elements be std::complex<float> or std::complex<double>. It stands apart from
/// dtype.h because <complex> is slow to compile, and few files need it.

#include <complex>

#include <sluice/dtype.h>

namespace sluice {

template <class T>
inline constexpr DType dtype_of<std::complex<T>> = dtype_of<detail::ComplexOf<T>>;

}  // namespace sluice
