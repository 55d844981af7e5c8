/// Random ops that are functions of a seed, or of a key and a counter.

#include "core/objects/variable.h"
#include "kernels/random/distributions.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

constexpr int philox_algorithm = 1;

void expect_philox(const Tensor& algorithm) {
  constexpr int any_algorithm = 3;
  const std::int64_t number = read_integer(algorithm, "the algorithm");
  if (number != philox_algorithm && number != any_algorithm) {
    throw error("the random algorithm {} is not supported", number)
        .with_fix("use Philox, which is 1");
  }
}

/// A seed is scrambled by one block of the generator, so that nearby seeds give unrelated streams.
struct ScrambledSeed {
  explicit ScrambledSeed(const Tensor& seed) {
    expect_shape(seed, {2}, "the seed");
    Philox scrambler(0x02461e29'3ec8f720, integer_at(seed, 1), integer_at(seed, 0));
    key = scrambler.next_long_word();
    sequence = scrambler.next_long_word();
  }

  std::uint64_t key, sequence;
};

Philox generator_from_seed(const KernelCall& call, int input) {
  const ScrambledSeed seed(call.input(input));
  return {seed.key, seed.sequence, 0};
}

/// From that input and the next two: a key, a counter and an algorithm.
Philox generator_from_counter(const KernelCall& call, int input) {
  expect_shape(call.input(input), {1}, "the key");
  expect_philox(call.input(input + 2));
  const auto counter = call.input(input + 1).values<std::uint64_t>();
  if (counter.size() < 2)
    throw error("the counter must have two words, but is {}", describe(call.input(input + 1)));
  return {call.input(input).item<std::uint64_t>(), counter[1], counter[0]};
}

void key_and_counter(KernelCall& call) {
  const ScrambledSeed seed(call.input(0));
  call.set_output(0, Tensor::of({seed.key}));
  call.set_output(1, Tensor::of({std::uint64_t{0}, seed.sequence}));
  if (call.output_count() > 2) call.set_output(2, philox_algorithm);
}

/// The variable of a tf.random.Generator holds two words of counter, and a key. This gives them,
/// and moves the counter past so many elements.
Tensor read_and_skip(KernelCall& call) {
  expect_philox(call.input(1));
  const std::uint64_t blocks = call.input(2).item<std::uint64_t>() * blocks_per_element;
  auto& variable = object_of<VariableCell>(call.input(0));
  Tensor former;
  variable.update([&](Tensor& held) {
    variable.expect_initialised(held, DType::int64);
    expect_shape(held, {3}, "the generator's state");
    former = held;
    make_writable(call, held);
    auto* const words = static_cast<std::uint64_t*>(held.mutable_data());
    words[0] += blocks;
    words[1] += words[0] < blocks ? 1 : 0;
  });
  return former;
}

/// The generator is made from the inputs that start at `seed_input`.
void add_stateless_op(OpRegistry& ops, OpDef op, const Distribution& distribution,
                      Philox (*generator)(const KernelCall&, int), int seed_input = 1) {
  op.shape = distribution.shape_rule;
  op.kernel = [=](const Node& node) {
    return [=, dtype = node.output().dtype()](KernelCall& call) {
      return distribution(call, generator(call, seed_input), dtype);
    };
  };
  ops.add(std::move(op));
}

/// The first version takes a seed, and the second what StatelessRandomGetKeyCounter makes of one.
void add_stateless_versions(OpRegistry& ops, const std::string& name,
                            const Distribution& distribution, std::optional<DType> dtype) {
  OpDef first = {name,
                 {"shape: T", "seed: Tseed"},
                 {"output: dtype"},
                 {{"T", DType::int32}, {"Tseed", DType::int64}}};
  OpDef second = {name + "V2",
                  {"shape: Tshape", "key: uint64", "counter: uint64", "alg: int32"},
                  {"output: dtype"},
                  {{"Tshape", DType::int32}}};
  for (OpDef* op : {&first, &second}) {
    if (dtype) {
      op->defaults.set("dtype", *dtype);
    } else {
      op->inputs.insert(op->inputs.end(), {"minval: dtype", "maxval: dtype"});
      op->defaults.erase("T");
    }
  }
  add_stateless_op(ops, std::move(first), distribution, generator_from_seed);
  add_stateless_op(ops, std::move(second), distribution, generator_from_counter);
}

void add_ops_with_parameters(OpRegistry& ops) {
  const Attrs seeded = {{"Tseed", DType::int64}};
  const Distribution gamma = gamma_distribution(ShapeOf::result);
  add_stateless_op(ops,
                   {"StatelessRandomGammaV2",
                    {"shape: T", "seed: Tseed", "alpha: dtype"},
                    {"output: dtype"},
                    seeded},
                   gamma, generator_from_seed);
  add_stateless_op(
      ops,
      {"StatelessRandomGammaV3",
       {"shape: shape_dtype", "key: uint64", "counter: uint64", "alg: int32", "alpha: dtype"},
       {"output: dtype"},
       {{"shape_dtype", DType::int32}}},
      gamma, generator_from_counter);
  add_stateless_op(ops,
                   {"StatelessRandomPoisson",
                    {"shape: T", "seed: Tseed", "lam: Rtype"},
                    {"output: dtype"},
                    seeded},
                   poisson_distribution(ShapeOf::result), generator_from_seed);
}

}  // namespace

void add_stateless_random_ops(OpRegistry& ops) {
  add_ops_with_parameters(ops);
  add_stateless_versions(ops, "StatelessRandomUniform", uniform_distribution(), DType::float32);
  add_stateless_versions(ops, "StatelessRandomUniformFullInt", uniform_distribution(),
                         DType::uint64);
  add_stateless_versions(ops, "StatelessRandomUniformInt", bounded_distribution(), std::nullopt);
  add_stateless_versions(ops, "StatelessRandomNormal", normal_distribution(), DType::float32);
  add_stateless_versions(ops, "StatelessTruncatedNormal", truncated_normal_distribution(),
                         DType::float32);
  add_stateless_op(ops,
                   {"StatelessMultinomial",
                    {"logits: T", "num_samples: int32", "seed: Tseed"},
                    {"output: output_dtype"},
                    {{"Tseed", DType::int64}, {"output_dtype", DType::int64}}},
                   multinomial_distribution(), generator_from_seed, 2);
  add_stateless_op(ops,
                   {"StatelessShuffle",
                    {"value: T", "key: uint64", "counter: uint64", "alg: int32"},
                    {"output: T"}},
                   permutation_distribution(), generator_from_counter);

  const OpDef from_seed = {.name = "StatelessRandomGetKeyCounter",
                           .inputs = {"seed: Tseed"},
                           .outputs = {"key: uint64", "counter: uint64"},
                           .defaults = {{"Tseed", DType::int64}},
                           .shape = shapes_by(fixed_shape<1>, fixed_shape<2>, scalar_shape),
                           .kernel = key_and_counter};
  ops.add(from_seed);
  ops.add(with_extra_output(from_seed, "StatelessRandomGetKeyCounterAlg", "alg: int32"));
  ops.add({.name = "StatelessRandomGetAlg",
           .outputs = {"alg: int32"},
           .shape = scalar_shape,
           .kernel = [](KernelCall& /*call*/) { return philox_algorithm; }});
  ops.add({.name = "RngReadAndSkip",
           .inputs = {"resource: resource", "alg: int32", "delta: uint64"},
           .outputs = {"value: int64"},
           .stateful = true,
           .shape = fixed_shape<3>,
           .kernel = read_and_skip});
}

}  // namespace sluice
