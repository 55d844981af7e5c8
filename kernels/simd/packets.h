#pragma once

/// Eigen's "packets": the target's widest SIMD vectors, and the operations on them. This header is
/// slow to compile, so include it only where plain loops will not do.
///
/// Packets are in Eigen::internal, which no other file names. Eigen's public API does not
/// promise an element the same bits at every address, and gemm.cpp gives a measurement against it.

#include <cstdint>

// GCC 12 reports the deliberately undefined vectors in its own AVX-512 headers.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <Eigen/Core>
#pragma GCC diagnostic pop

namespace sluice {

namespace simd = Eigen::internal;

template <class T>
using Packet = typename simd::packet_traits<T>::type;
template <class T>
inline constexpr std::int64_t lanes_of = simd::packet_traits<T>::size;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wignored-attributes"
/// As many packets as each has lanes.
template <class T>
struct PacketSquare : simd::PacketBlock<Packet<T>, lanes_of<T>> {};
#pragma GCC diagnostic pop

/// Stops the compiler from loading a packet again for each use, which GCC does when it has no
/// register to spare.
template <class P>
void keep_in_register([[maybe_unused]] P& packet) {
#ifdef __AVX__
  asm("" : "+v"(packet));
#endif
}

inline constexpr int vector_registers = EIGEN_ARCH_DEFAULT_NUMBER_OF_REGISTERS;

}  // namespace sluice
