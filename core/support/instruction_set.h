#pragma once

/// Which vector instructions Sluice uses, and how a plain loop is compiled for each choice.
///
/// The build assumes no more than its compiler flags do. Code that needs more is compiled once for
/// each set, and picked when the program runs. This is in core because the executor's machine code
/// and interpreter must make the same choice as the kernels, to give the same bits.

#include <cstdint>

namespace sluice {

/// `baseline` is any processor. Each x86-64 set includes those before it.
enum class InstructionSet : std::uint8_t { baseline, sse4, avx2, avx512, neon };

/// The best that the processor has and SLUICE_INSTRUCTION_SET allows. It never changes. Throws
/// Error if that variable names no set that this build has.
InstructionSet instruction_set();

/// The set that the compiler's flags already assume.
inline constexpr InstructionSet least_instruction_set =
#ifdef __aarch64__
    InstructionSet::neon;
#elif defined(__AVX512VL__) && defined(__AVX512DQ__) && defined(__AVX512BW__)
    InstructionSet::avx512;
#elif defined(__AVX2__) && defined(__FMA__) && defined(__BMI2__)
    InstructionSet::avx2;
#elif defined(__SSE4_2__)
    InstructionSet::sse4;
#else
    InstructionSet::baseline;
#endif

/// Tells whether a product is added with one rounding.
constexpr bool fuses_multiply_add(InstructionSet set) { return set >= InstructionSet::avx2; }

/// call<function> is that function, and all that it calls, compiled for a set.
template <InstructionSet set>
struct Multiversion {
  template <auto function, class Result, class... Args>
  [[gnu::flatten]] static Result call(Args... args) {
    return function(args...);
  }
};

#ifdef __x86_64__
template <>
struct Multiversion<InstructionSet::avx2> {
  template <auto function, class Result, class... Args>
  [[gnu::flatten, gnu::target("avx2,fma,bmi2")]] static Result call(Args... args) {
    return function(args...);
  }
};

template <>
struct Multiversion<InstructionSet::avx512> {
  template <auto function, class Result, class... Args>
  [[gnu::flatten, gnu::target("avx512vl,avx512dq,avx512bw,fma,bmi2")]] static Result call(
      Args... args) {
    return function(args...);
  }
};
#endif

template <InstructionSet set, auto function>
// NOLINTNEXTLINE(modernize-avoid-c-style-cast): it takes the template's argument for a cast.
inline constexpr decltype(function) compiled_for = &Multiversion<set>::template call<function>;

/// Calls `use.template operator()<set>()` for the set in use. Plain loops gain little from SSE4, so
/// it is given the baseline's.
template <class F>
auto with_instruction_set(F use) {
#ifdef __x86_64__
  using enum InstructionSet;
  if constexpr (least_instruction_set < avx512) {
    if (instruction_set() == avx512) return use.template operator()<avx512>();
  }
  if constexpr (least_instruction_set < avx2) {
    if (instruction_set() == avx2) return use.template operator()<avx2>();
  }
#endif
  return use.template operator()<least_instruction_set>();
}

/// A function, compiled for the set in use. Its result must not depend on the set.
template <auto function>
auto vectorized() {
  return with_instruction_set([]<InstructionSet set>() { return compiled_for<set, function>; });
}

}  // namespace sluice
