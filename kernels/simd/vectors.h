/// Vectors, from Highway, for kernels that a compiler would not vectorise well from plain loops.
///
/// A file that uses them names itself as HWY_TARGET_INCLUDE and includes <hwy/foreach_target.h>,
/// which compiles it again for each instruction set, each time into another HWY_NAMESPACE. It then
/// picks among those with SLUICE_DISPATCH. Highway's own dispatch is not used: it needs a shared
/// library, and has a setting that the whole process shares.

#ifndef SLUICE_DISPATCH

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "core/support/instruction_set.h"

/// The version of a function of HWY_NAMESPACE for the instruction set in use.
#define SLUICE_DISPATCH(function)     \
  version_in_use(                     \
      &HWY_STATIC_DISPATCH(function), \
      {HWY_CHOOSE_SSE4(function), HWY_CHOOSE_AVX2(function), HWY_CHOOSE_AVX3(function)})

namespace sluice {

template <class Function>
Function version_in_use(Function least, std::type_identity_t<std::array<Function, 3>> of_x86) {
  const InstructionSet set = instruction_set();
  return set == least_instruction_set ? least : of_x86[static_cast<int>(set) - 1];
}

}  // namespace sluice

#endif

// Highway flips HWY_TARGET_TOGGLE between instruction sets, so this part is read once for each.
#if defined(SLUICE_VECTORS_TOGGLE) == defined(HWY_TARGET_TOGGLE)
#ifdef SLUICE_VECTORS_TOGGLE
#undef SLUICE_VECTORS_TOGGLE
#else
#define SLUICE_VECTORS_TOGGLE
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sluice::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The first argument of most of Highway's functions, for its widest vectors of T.
template <class T>
inline constexpr hn::ScalableTag<T> widest;
template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;
template <class T>
inline constexpr std::int64_t lanes_of = hn::MaxLanes(widest<T>);

inline constexpr int vector_registers = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 32 : 16;

template <class T>
HWY_INLINE Vector<T> load(const T* from) {
  return hn::LoadU(widest<T>, from);
}

template <class T>
HWY_INLINE void store(Vector<T> vector, T* to) {
  hn::StoreU(vector, widest<T>, to);
}

/// These touch only `count` elements. The other lanes are loaded as zeros.
template <class T>
HWY_INLINE Vector<T> load_first(const T* from, std::int64_t count) {
  if constexpr (HWY_MEM_OPS_MIGHT_FAULT) {
    std::array<T, lanes_of<T>> lanes = {};
    for (std::int64_t i = 0; i < count; ++i) lanes[i] = from[i];
    return load(lanes.data());
  } else {
    return hn::MaskedLoad(hn::FirstN(widest<T>, count), widest<T>, from);
  }
}

template <class T>
HWY_INLINE void store_first(Vector<T> vector, T* to, std::int64_t count) {
  if constexpr (HWY_MEM_OPS_MIGHT_FAULT) {
    std::array<T, lanes_of<T>> lanes;
    store(vector, lanes.data());
    for (std::int64_t i = 0; i < count; ++i) to[i] = lanes[i];
  } else {
    hn::BlendedStore(vector, hn::FirstN(widest<T>, count), widest<T>, to);
  }
}

/// Stops the compiler from loading a vector again for each use, which GCC does when it has no
/// register to spare.
template <class V>
HWY_INLINE void keep_in_register([[maybe_unused]] V& vector) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  asm("" : "+v"(vector.raw));
#endif
}

/// The starts of `count` rows of a view, each in a register. Left to itself, GCC computes the
/// address of every element afresh.
template <int count, class View>
HWY_INLINE auto row_starts(const View& view, std::int64_t first) {
  std::array<decltype(view.row_start(0)), count> starts;
#pragma GCC unroll 8
  for (int i = 0; i < count; ++i) {
    starts[i] = view.row_start(first + i);
    asm("" : "+r"(starts[i]));
  }
  return starts;
}

/// Transposes a square of one vector's side. The strides are those of its rows.
template <class T>
HWY_INLINE void transpose_square(const T* from, std::int64_t from_stride, T* to,
                                 std::int64_t to_stride) {
  constexpr int side = lanes_of<T>;
  std::array<Vector<T>, side> rows;
#pragma GCC unroll 16
  for (int i = 0; i < side; ++i) rows[i] = load(from + i * from_stride);
#if HWY_TARGET != HWY_SCALAR
  // Each round rotates the bits of every element's index by one.
  constexpr int rounds = std::countr_zero(unsigned{side});
#pragma GCC unroll 4
  for (int round = 0; round < rounds; ++round) {
    std::array<Vector<T>, side> dealt;
#pragma GCC unroll 8
    for (int i = 0; i < side / 2; ++i) {
      dealt[i] = hn::ConcatEven(widest<T>, rows[2 * i + 1], rows[2 * i]);
      dealt[i + side / 2] = hn::ConcatOdd(widest<T>, rows[2 * i + 1], rows[2 * i]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < side; ++i) rows[i] = dealt[i];
  }
#endif
#pragma GCC unroll 16
  for (int i = 0; i < side; ++i) store(rows[i], to + i * to_stride);
}

}  // namespace sluice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
