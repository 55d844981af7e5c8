/// Random ops whose nodes each have a stream of their own, from a counter-based generator.

#include <array>
#include <atomic>
#include <mutex>

#include <farmhash.h>
#include <unistd.h>

#include "core/ops/kernel_traits.h"
#include "core/ops/run_context.h"
#include "kernels/random/distributions.h"
#include "kernels/support/arguments.h"
#include "kernels/support/families.h"

namespace sluice {
namespace {

/// The sequence of one node, from which each firing takes the next stretch.
class RandomSource {
 public:
  explicit RandomSource(const Node& node)
      : name_hash_(util::Fingerprint64(node.name())),
        seeds_{static_cast<std::uint64_t>(node.attr<std::int64_t>("seed")),
               static_cast<std::uint64_t>(node.attr<std::int64_t>("seed2"))} {
    const bool is_seeded = seeds_[0] != 0 || seeds_[1] != 0;
    if (!is_seeded && getentropy(seeds_.data(), sizeof seeds_) != 0) {
      throw Error("the system gives no random seed").with_fix("set the attr 'seed'");
    }
  }

  Philox reserve(std::int64_t elements, std::optional<RunContext::RandomSeed> own) {
    if (own) {
      const std::scoped_lock lock(mutex_);
      if (std::exchange(seeded_run_, own->run) != own->run) next_seeded_block_ = 0;
      const std::uint64_t first = next_seeded_block_;
      next_seeded_block_ += elements * blocks_per_element;
      return {own->seed, name_hash_, first};
    }
    return {seeds_[0], seeds_[1],
            next_block_.fetch_add(elements * blocks_per_element, std::memory_order_relaxed)};
  }

 private:
  std::uint64_t name_hash_;
  std::array<std::uint64_t, 2> seeds_;
  std::atomic<std::uint64_t> next_block_ = 0;
  /// A run that has a seed of its own starts another sequence.
  std::mutex mutex_;
  std::uint64_t seeded_run_ = 0, next_seeded_block_ = 0;
};

void add_seeded_op(OpRegistry& ops, OpDef op, const Distribution& distribution) {
  op.defaults.set("seed", 0);
  op.defaults.set("seed2", 0);
  op.stateful = true;
  op.shape = distribution.shape_rule;
  op.kernel = [distribution](const Node& node) {
    const auto compute = [distribution, dtype = node.output().dtype(),
                          source = std::make_shared<RandomSource>(node)](KernelCall& call) {
      const std::int64_t count = distribution.shape(call).element_count();
      return distribution(call, source->reserve(count, call.context().random_seed()), dtype);
    };
    return with_traits(compute, {.keeps_state = true});
  };
  ops.add(std::move(op));
}

}  // namespace

void add_random_ops(OpRegistry& ops) {
  add_seeded_op(ops, {"RandomUniform", {"shape: T"}, {"output: dtype"}}, uniform_distribution());
  add_seeded_op(ops, {"RandomStandardNormal", {"shape: T"}, {"output: dtype"}},
                normal_distribution());
  add_seeded_op(ops, {"TruncatedNormal", {"shape: T"}, {"output: dtype"}},
                truncated_normal_distribution());
  add_seeded_op(
      ops, {"RandomUniformInt", {"shape: T", "minval: Tout", "maxval: Tout"}, {"output: Tout"}},
      bounded_distribution());
  add_seeded_op(ops,
                {"Multinomial",
                 {"logits: T", "num_samples: int32"},
                 {"output: output_dtype"},
                 {{"output_dtype", DType::int64}}},
                multinomial_distribution());
  add_seeded_op(ops, {"RandomGamma", {"shape: S", "alpha: T"}, {"output: T"}},
                gamma_distribution(ShapeOf::samples));
  add_seeded_op(ops,
                {"RandomPoissonV2",
                 {"shape: S", "rate: R"},
                 {"output: dtype"},
                 {{"R", DType::float64}, {"dtype", DType::int64}}},
                poisson_distribution(ShapeOf::samples));
  add_seeded_op(ops, {"RandomShuffle", {"value: T"}, {"output: T"}}, permutation_distribution());
}

}  // namespace sluice
