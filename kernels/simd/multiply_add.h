#pragma once

#include <cmath>

#include "core/ir/term.h"

namespace sluice {

/// Whether this build adds a product with one rounding. It does if the processor can.
#if defined(__FMA__) || defined(__aarch64__)
inline constexpr bool fuses_multiply_add = true;
#else
inline constexpr bool fuses_multiply_add = false;
#endif

/// a * b + c, for floats or for Terms. It is what Eigen's pmadd() does in each lane.
template <class A, class B, class C>
auto multiply_add(A a, B b, C c) {
  if constexpr (!fuses_multiply_add) {
    return a * b + c;
  } else if constexpr (std::same_as<A, Term>) {
    return apply(ir::Primitive::multiply_add, {a, a.beside(b), a.beside(c)});
  } else {
    return std::fma(a, b, c);
  }
}

}  // namespace sluice
