/// Ops that draw random numbers. Each node has its own stream from a counter-based generator.

#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <numbers>

#include <unistd.h>

#include "core/ops/kernel_traits.h"
#include "kernels/support/arguments.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// The Philox 4x32-10 generator: each block of four words is a function of a key and a counter.
class Philox {
 public:
  Philox(std::uint64_t key, std::uint64_t sequence, std::uint64_t block)
      : key_(key), sequence_(sequence), block_(block) {}

  /// A generator that starts so many blocks further on.
  Philox skipping(std::uint64_t blocks) const { return {key_, sequence_, block_ + blocks}; }

  std::uint32_t next_word() {
    if (used_ == words_.size()) refill();
    return words_[used_++];
  }

  /// In [0, 1), and a multiple of the type's epsilon, so that 1 more is exact and below 2.
  template <class T>
  T uniform() {
    if constexpr (std::is_same_v<T, float>) {
      return std::bit_cast<float>(0x3f800000U | (next_word() & 0x7fffffU)) - 1;
    } else {
      const std::uint64_t high = 0x3ff00000U | (next_word() & 0xfffffU);
      return std::bit_cast<double>(high << 32 | next_word()) - 1;
    }
  }

  /// Two independent standard normal numbers, by the Box-Muller transform.
  template <class T>
  std::array<T, 2> normal_pair() {
    const T radius = std::sqrt(-2 * std::log(std::max(uniform<T>(), static_cast<T>(1e-7))));
    const auto angle = static_cast<T>(2 * std::numbers::pi * uniform<T>());
    return {radius * std::sin(angle), radius * std::cos(angle)};
  }

 private:
  static std::uint32_t low(std::uint64_t bits) { return static_cast<std::uint32_t>(bits); }
  static std::uint32_t high(std::uint64_t bits) { return low(bits >> 32); }

  void refill() {
    words_ = {low(block_), high(block_), low(sequence_), high(sequence_)};
    for (std::uint32_t round = 0; round < 10; ++round) {
      const std::uint64_t a = std::uint64_t{0xD2511F53} * words_[0];
      const std::uint64_t b = std::uint64_t{0xCD9E8D57} * words_[2];
      words_ = {high(b) ^ words_[1] ^ (low(key_) + round * 0x9E3779B9U), low(b),
                high(a) ^ words_[3] ^ (high(key_) + round * 0xBB67AE85U), low(a)};
    }
    ++block_;
    used_ = 0;
  }

  std::uint64_t key_, sequence_, block_;
  std::array<std::uint32_t, 4> words_{};
  std::size_t used_ = 4;
};

/// The blocks set aside for each element. Few are used, but rejection has no firm bound.
constexpr std::uint64_t blocks_per_element = 256;

/// The sequence of one node, from which each firing takes the next stretch.
class RandomSource {
 public:
  explicit RandomSource(const Node& node)
      : seeds_{static_cast<std::uint64_t>(node.attr<std::int64_t>("seed")),
               static_cast<std::uint64_t>(node.attr<std::int64_t>("seed2"))} {
    const bool is_seeded = seeds_[0] != 0 || seeds_[1] != 0;
    if (!is_seeded && getentropy(seeds_.data(), sizeof seeds_) != 0) {
      throw Error("the system gives no random seed").with_fix("set the attr 'seed'");
    }
  }

  Philox reserve(std::int64_t elements) {
    return {seeds_[0], seeds_[1],
            next_block_.fetch_add(elements * blocks_per_element, std::memory_order_relaxed)};
  }

 private:
  std::array<std::uint64_t, 2> seeds_;
  std::atomic<std::uint64_t> next_block_ = 0;
};

using Distribution = void (*)(const KernelCall& call, Philox random, Tensor& result);

void draw_uniform(const KernelCall& /*call*/, Philox random, Tensor& result) {
  dispatch<Floats>(result.dtype(), [&]<class T>() {
    for (T& value : result.mutable_values<T>()) value = random.uniform<T>();
  });
}

/// Fills `values` with the normal numbers that lie within `bound` of 0.
template <class T>
void fill_normal(std::span<T> values, Philox random, T bound) {
  for (std::size_t filled = 0; filled < values.size();) {
    for (const T value : random.normal_pair<T>()) {
      if (filled < values.size() && std::abs(value) < bound) values[filled++] = value;
    }
  }
}

void draw_normal(const KernelCall& /*call*/, Philox random, Tensor& result) {
  dispatch<Floats>(result.dtype(), [&]<class T>() {
    fill_normal<T>(result.mutable_values<T>(), random, INFINITY);
  });
}

/// Each block's worth of elements starts afresh, so a rejection moves none of the later ones.
void draw_truncated_normal(const KernelCall& /*call*/, Philox random, Tensor& result) {
  dispatch<Floats>(result.dtype(), [&]<class T>() {
    constexpr std::size_t group = 16 / sizeof(T);
    const std::span<T> values = result.mutable_values<T>();
    for (std::size_t first = 0; first < values.size(); first += group) {
      fill_normal<T>(values.subspan(first, std::min(group, values.size() - first)),
                     random.skipping(first * blocks_per_element / 4), 2);
    }
  });
}

void draw_integers(const KernelCall& call, Philox random, Tensor& result) {
  const std::int64_t low = read_integer(call.input(1), "minval");
  const std::int64_t high = read_integer(call.input(2), "maxval");
  if (result.size() == 0) return;
  if (low >= high) throw error("minval {} must be below maxval {}", low, high);
  const auto start = static_cast<std::uint64_t>(low);
  const std::uint64_t range = static_cast<std::uint64_t>(high) - start;
  dispatch<Indices>(result.dtype(), [&]<class T>() {
    for (T& value : result.mutable_values<T>()) {
      std::uint64_t bits = random.next_word();
      if (sizeof(T) > 4) bits |= std::uint64_t{random.next_word()} << 32;
      value = static_cast<T>(start + bits % range);
    }
  });
}

OpDef random_op(const char* name, Distribution draw) {
  return {.name = name,
          .inputs = {"shape: T"},
          .outputs = {"output: dtype"},
          .defaults = {{"seed", 0}, {"seed2", 0}},
          .stateful = true,
          .shape = shape_given_by<0>,
          .kernel = [draw](const Node& node) -> Kernel {
            const auto compute = [draw, dtype = node.output().dtype(),
                                  source = std::make_shared<RandomSource>(node)](KernelCall& call) {
              Tensor result = call.allocate(dtype, read_sizes(call.input(0), "the shape"));
              draw(call, source->reserve(result.size()), result);
              return result;
            };
            return with_traits(compute, {.keeps_state = true});
          }};
}

}  // namespace

void add_random_ops(OpRegistry& ops) {
  ops.add(random_op("RandomUniform", draw_uniform));
  ops.add(random_op("RandomStandardNormal", draw_normal));
  ops.add(random_op("TruncatedNormal", draw_truncated_normal));
  OpDef integers = random_op("RandomUniformInt", draw_integers);
  integers.inputs = {"shape: T", "minval: Tout", "maxval: Tout"};
  integers.outputs = {"output: Tout"};
  ops.add(std::move(integers));
}

}  // namespace sluice
