#pragma once

#include <cmath>

#include "core/ir/term.h"

namespace sluice {

/// a * b + c, for floats or for Terms, with one rounding or with two. Kernels and their
/// descriptions fuse if the instruction set can: see fuses_multiply_add().
template <bool is_fused>
struct MultiplyAdd {
  template <class A, class B, class C>
  [[gnu::always_inline]] auto operator()(A a, B b, C c) const {
    if constexpr (!is_fused) {
      return a * b + c;
    } else if constexpr (std::same_as<A, Term>) {
      return apply(ir::Primitive::multiply_add, {a, a.beside(b), a.beside(c)});
    } else {
      return std::fma(a, b, c);
    }
  }
};

}  // namespace sluice
