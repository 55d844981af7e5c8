/// These use Eigen's packets and not its public arrays, for two measured reasons (Eigen 3.4.0, -O2,
/// GCC and Clang). Array::select() is not vectorised, which made each function that chooses by lane
/// take 2 to 8 times as long. And with AVX-512, Array::exp() gives infinity for 88.5, not 2.7e38.

#include "kernels/simd/transcendental.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>

#include "kernels/simd/packets.h"

namespace sluice {
namespace {

using FloatPacket = Packet<float>;
using FloatLimits = std::numeric_limits<float>;

FloatPacket splat(double value) { return simd::pset1<FloatPacket>(static_cast<float>(value)); }

/// Gives `then` in the lanes where a < b, and `otherwise` in the rest, those with a NaN included.
FloatPacket if_less(FloatPacket a, FloatPacket b, FloatPacket then, FloatPacket otherwise) {
  return simd::pselect(simd::pcmp_lt(a, b), then, otherwise);
}

FloatPacket packet_exp(FloatPacket x) {
  // Eigen clamps its argument, and so would never reach 0.
  constexpr double log_of_least_normal = -87.33654;
  return if_less(x, splat(log_of_least_normal), splat(0), simd::pexp_float(x));
}

FloatPacket packet_log(FloatPacket x) {
  // Eigen takes subnormal numbers for the least normal one, so they are scaled up first.
  const FloatPacket least = splat(FloatLimits::min());
  const FloatPacket scale = if_less(x, least, splat(1 << 24), splat(1));
  const FloatPacket log_of_scale = if_less(x, least, splat(24 * std::numbers::ln2), splat(0));
  return simd::psub(simd::plog_float(simd::pmul(x, scale)), log_of_scale);
}

FloatPacket packet_sin(FloatPacket x) { return simd::psin(x); }
FloatPacket packet_cos(FloatPacket x) { return simd::pcos(x); }
FloatPacket packet_tanh(FloatPacket x) { return simd::ptanh(x); }

FloatPacket packet_sigmoid(FloatPacket x) {
  return simd::pdiv(splat(1), simd::padd(splat(1), packet_exp(simd::pnegate(x))));
}

FloatPacket packet_softplus(FloatPacket x) {
  const FloatPacket bend = simd::plog1p(packet_exp(simd::pnegate(simd::pabs(x))));
  return simd::padd(if_less(x, splat(0), splat(0), x), bend);
}

FloatPacket packet_elu(FloatPacket x) {
  return if_less(x, splat(0), simd::psub(packet_exp(x), splat(1)), x);
}

FloatPacket packet_selu(FloatPacket x) {
  return simd::pmul(if_less(x, splat(0), splat(selu_depth), splat(selu_scale)), packet_elu(x));
}

template <FloatPacket (*function)(FloatPacket)>
[[gnu::flatten]] std::uint64_t packet_scalar(std::uint64_t x, std::uint64_t /*unused*/) {
  return to_word(simd::pfirst(function(simd::pset1<FloatPacket>(from_word<float>(x)))));
}

template <FloatPacket (*function)(FloatPacket)>
[[gnu::flatten]] void packet_loop(const void* x, const void* /*unused*/, void* out,
                                  std::int64_t count) {
  constexpr std::int64_t lanes = lanes_of<float>;
  const auto* from = static_cast<const float*>(x);
  auto* to = static_cast<float*>(out);
  for (; count >= lanes; count -= lanes, from += lanes, to += lanes) {
    simd::pstoreu(to, function(simd::ploadu<FloatPacket>(from)));
  }
  if (count == 0) return;
  std::array<float, lanes> padded = {};
  std::copy_n(from, count, padded.data());
  simd::pstoreu(padded.data(), function(simd::ploadu<FloatPacket>(padded.data())));
  std::copy_n(padded.data(), count, to);
}

template <FloatPacket (*function)(FloatPacket)>
constexpr ElementFunction by_packets = {.operand_type = DType::float32,
                                        .result_type = DType::float32,
                                        .scalar = scalar_kernel<packet_scalar<function>>,
                                        .loops = {packet_loop<function>},
                                        .cost = 4};

}  // namespace

ElementFunction simd_exp() { return by_packets<packet_exp>; }
ElementFunction simd_log() { return by_packets<packet_log>; }
ElementFunction simd_sin() { return by_packets<packet_sin>; }
ElementFunction simd_cos() { return by_packets<packet_cos>; }
ElementFunction simd_tanh() { return by_packets<packet_tanh>; }
ElementFunction simd_sigmoid() { return by_packets<packet_sigmoid>; }
ElementFunction simd_softplus() { return by_packets<packet_softplus>; }
ElementFunction simd_elu() { return by_packets<packet_elu>; }
ElementFunction simd_selu() { return by_packets<packet_selu>; }

}  // namespace sluice
