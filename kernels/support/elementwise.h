#pragma once

/// Ops that apply a function to each element. The function is written once, for one element, and
/// all that is instantiated for it is a scalar kernel and, for the common types, its vector loops.
/// If it is traced(), calling it on Terms also gives its description.

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/ops/kernel_traits.h"
#include "core/ops/ranges.h"
#include "core/values/storage.h"
#include "kernels/simd/element_function.h"
#include "kernels/simd/multiply_add.h"
#include "kernels/simd/simd_for.h"
#include "kernels/support/arguments.h"

namespace sluice {

/// A function of one or two elements of one type, ready to apply to tensors.
struct Elementwise : ElementFunction {
  /// Runs the Loop, or the scalar kernel on each element if there is none. A unary function is
  /// given its operand as both `x` and `y`.
  void run(const void* x, const void* y, void* out, std::int64_t count,
           Repeated repeated = neither) const {
    if (loops[repeated] == nullptr) return run_one_by_one(x, y, out, count, repeated);
    loops[repeated](x, y, out, count);
  }

  /// Applies the function to tensors of the operand type, which are broadcast together. An operand
  /// that is_writable() may become the result.
  Tensor apply(const KernelCall& call, Tensor x) const;
  Tensor apply(const KernelCall& call, Tensor x, Tensor y) const;

  /// Describes that. A unary function is given its operand twice.
  Term apply(Describer& op, Term x, Term y) const;

 private:
  void run_one_by_one(const void* x, const void* y, void* out, std::int64_t count,
                      Repeated repeated) const;
};

/// Gives a function for a type of operand. Throws Error if it is not defined for that type.
using ElementwiseFamily = Elementwise (*)(DType);

/// The types for which vector loops are worth their time to compile.
using CommonTypes = Types<float, double, std::int32_t, std::int64_t, bool>;

/// The cost of a call through a pointer to a function that is not vectorised.
inline constexpr int scalar_call_cost = 32;

/// A function F of elements, with the function G of Terms that describes it.
template <class F, class G>
struct WithFormula : F {
  static Term formula(Term x, [[maybe_unused]] Term y) {
    if constexpr (std::is_invocable_v<G, Term>) {
      return G{}(x);
    } else {
      return G{}(x, y);
    }
  }
};

template <class F, class G>
constexpr WithFormula<F, G> with_formula(F /*function*/, G /*formula*/) {
  return {};
}

/// A function F of real numbers, with the function G that takes its place for complex ones.
template <class F, class G>
struct WithComplex : F {
  using ForComplex = G;
};

template <class F, class G>
constexpr WithComplex<F, G> with_complex(F /*for_real*/, G /*for_complex*/) {
  return {};
}

/// Marks a generic lambda as its own formula. It must use choose() in place of `?:`.
template <class F>
constexpr WithFormula<F, F> traced(F /*function*/) {
  return {};
}

// These find the functions of <cmath> for numbers, and those of the IR for Terms.
using std::abs;
using std::ceil;
using std::floor;
using std::isnan;
using std::sqrt;

/// Instantiates the scalar kernel and the loops of a stateless function F of one or two Ts.
template <class F, class T>
struct ElementwiseInstance {
  static constexpr bool is_unary = std::is_invocable_v<F, T>;

  static auto compute(T x, [[maybe_unused]] T y) {
    if constexpr (is_unary) {
      return F{}(x);
    } else {
      return F{}(x, y);
    }
  }
  using Result = decltype(compute(T{}, T{}));

  static std::uint64_t scalar(std::uint64_t x, std::uint64_t y) {
    return to_word(compute(from_word<T>(x), from_word<T>(is_unary ? x : y)));
  }

  template <Elementwise::Repeated repeated>
  [[gnu::flatten]] static void loop(const void* x, const void* y, void* out, std::int64_t count) {
    const T* xs = static_cast<const T*>(x);
    const T* ys = static_cast<const T*>(y);
    auto* results = static_cast<Result*>(out);
    if constexpr (repeated == Elementwise::first) {
      simd_for(count, [=, one = *xs](std::int64_t i) { results[i] = compute(one, ys[i]); });
    } else if constexpr (repeated == Elementwise::second) {
      simd_for(count, [=, one = *ys](std::int64_t i) { results[i] = compute(xs[i], one); });
    } else {
      simd_for(count, [=](std::int64_t i) { results[i] = compute(xs[i], ys[i]); });
    }
  }

  template <bool repeats_x, bool repeats_y>
  static void wide_loop(const void* x, const void* y, void* out, std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) {
      static_cast<Result*>(out)[i] = compute(static_cast<const T*>(x)[repeats_x ? 0 : i],
                                             static_cast<const T*>(y)[repeats_y ? 0 : i]);
    }
  }

  /// With only the scalar kernel; or only loops, if an element is too wide for that.
  static Elementwise plain() {
    Elementwise function{{dtype_of<T>, dtype_of<Result>, nullptr, {}, scalar_call_cost}};
    if constexpr (FitsWord<T> && FitsWord<Result>) {
      function.scalar = scalar;
    } else {
      function.loops = {wide_loop<false, false>, wide_loop<true, false>, wide_loop<false, true>};
    }
    if constexpr (requires { F::formula; }) function.formula = F::formula;
    return function;
  }

  template <InstructionSet set>
  static Elementwise with_loops() {
    Elementwise function{{dtype_of<T>, dtype_of<Result>, compiled_for<set, &scalar>}};
    if constexpr (requires { F::formula; }) function.formula = F::formula;
    function.loops[Elementwise::neither] = compiled_for<set, &loop<Elementwise::neither>>;
    if constexpr (!is_unary) {
      function.loops[Elementwise::first] = compiled_for<set, &loop<Elementwise::first>>;
      function.loops[Elementwise::second] = compiled_for<set, &loop<Elementwise::second>>;
    }
    return function;
  }
};

/// The function that stands for F on complex numbers: the one from with_complex(), or else F.
template <class F>
struct ComplexVersion {
  using Type = F;
};
template <class F>
requires requires { typename F::ForComplex; }
struct ComplexVersion<F> {
  using Type = typename F::ForComplex;
};

/// The family of `[]<class T>(T x) {...}` or `[]<class T>(T x, T y) {...}` for the types in a list.
/// It must not throw for the types that are Vectorized.
template <class TypeList, class Vectorized = CommonTypes, class F>
constexpr ElementwiseFamily elementwise(F /*function*/) {
  return [](DType dtype) {
    return dispatch<TypeList>(dtype, []<class T>() {
      if constexpr (ComplexNumber<T>) {
        return ElementwiseInstance<typename ComplexVersion<F>::Type, T>::plain();
      } else if constexpr (Vectorized::contains(dtype_of<T>)) {
        return with_instruction_set([]<InstructionSet set>() {
          return ElementwiseInstance<F, T>::template with_loops<set>();
        });
      } else {
        return ElementwiseInstance<F, T>::plain();
      }
    });
  };
}

/// A formula of simd/transcendental.h, given its MultiplyAdd.
template <auto approximation, bool is_fused>
struct Rounded {
  template <class... T>
  auto operator()(T... x) const -> decltype(approximation(x..., MultiplyAdd<is_fused>{})) {
    return approximation(x..., MultiplyAdd<is_fused>{});
  }
};

/// As elementwise(), for a function of the C library that has a quicker version for float32: a
/// generic lambda of simd/transcendental.h, or a function that gives an ElementFunction.
template <class TypeList, auto for_float32, class F>
constexpr ElementwiseFamily transcendental(F /*function*/) {
  return [](DType dtype) {
    if (dtype != DType::float32) return elementwise<TypeList, NoTypes>(F{})(dtype);
    if constexpr (std::is_invocable_v<decltype(for_float32)>) {
      return Elementwise{for_float32()};
    } else {
      Elementwise function = with_instruction_set([]<InstructionSet set>() {
        using G = Rounded<for_float32, fuses_multiply_add(set)>;
        return ElementwiseInstance<WithFormula<G, G>, float>::template with_loops<set>();
      });
      function.cost = 4;
      return function;
    }
  };
}

/// The kernel that applies a function to a node's one or two inputs.
Kernel elementwise_kernel(const Elementwise& function);
/// For a description: declines unless two Terms have one shape.
void expect_alike(Term a, Term b);

/// The names and types of an elementwise op's arguments, as in OpDef.
struct Signature {
  std::vector<std::string> inputs;
  std::string output;
};

/// An op that applies a function to its one input, or to two that are broadcast together.
OpDef elementwise_op(std::string_view name, const Signature& signature, ElementwiseFamily family);
/// Likewise, but the inputs must have one shape.
OpDef same_shape_op(std::string_view name, const Signature& signature, ElementwiseFamily family);
/// The usual signatures: (x) -> y, and (x, y) -> z.
OpDef unary_op(std::string_view name, ElementwiseFamily family);
OpDef binary_op(std::string_view name, ElementwiseFamily family);

}  // namespace sluice
