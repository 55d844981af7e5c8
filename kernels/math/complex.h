#pragma once

/// Elementwise functions of complex64, which stays out of the other kernels' lists of types.

#include <string_view>

#include "kernels/support/elementwise.h"

namespace sluice {

/// The function of an elementwise op. Throws Error if it has none for complex numbers.
Elementwise complex_function(std::string_view op);
/// A cast between complex64 and a float, which is the real part. Throws Error for other types.
Elementwise complex_cast(DType from, DType to);

/// The ops that only complex numbers have, defined in complex.cpp and fourier.cpp.
void add_complex_ops(OpRegistry& ops);
void add_fourier_ops(OpRegistry& ops);

}  // namespace sluice
