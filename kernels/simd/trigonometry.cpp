#include "kernels/simd/trigonometry.h"

#include <algorithm>
#include <array>

#include "core/values/storage.h"
#include "kernels/simd/packets.h"

namespace sluice {
namespace {

using FloatPacket = Packet<float>;

FloatPacket packet_sin(FloatPacket x) { return simd::psin(x); }
FloatPacket packet_cos(FloatPacket x) { return simd::pcos(x); }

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
                                        .scalar = packet_scalar<function>,
                                        .loops = {packet_loop<function>},
                                        .cost = 4};

}  // namespace

ElementFunction simd_sin() { return by_packets<packet_sin>; }
ElementFunction simd_cos() { return by_packets<packet_cos>; }

}  // namespace sluice
