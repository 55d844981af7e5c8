#include <algorithm>
#include <cmath>
#include <set>
#include <thread>

#include "kernels/run_op.h"

namespace sluice::testing {
namespace {

Tensor seeded_draw(const char* op, DType dtype, int count) {
  return run_op(op, {Tensor::of({count})}, {{"dtype", dtype}, {"seed", 1}, {"seed2", 2}});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(random_numbers)

BOOST_AUTO_TEST_CASE(each_distribution_has_its_range_mean_and_variance) {
  struct Moments {
    const char* op;
    double low, high, mean, variance;
  };
  for (const Moments& expected : {Moments{"RandomUniform", 0, 1 - 0x1p-53, 0.5, 1.0 / 12},
                                  Moments{"RandomStandardNormal", -6, 6, 0, 1},
                                  Moments{"TruncatedNormal", -2, 2, 0, 0.7737}}) {
    for (const DType dtype : {DType::float32, DType::float64}) {
      constexpr int count = 40001;
      const Tensor drawn = seeded_draw(expected.op, dtype, count).converted(DType::float64);
      const auto values = drawn.values<double>();
      double mean = 0;
      double variance = 0;
      for (const double x : values) {
        mean += x / count;
        variance += (x - expected.mean) * (x - expected.mean) / count;
      }
      BOOST_TEST_CONTEXT(expected.op << ' ' << dtype) {
        BOOST_TEST(*std::min_element(values.begin(), values.end()) >= expected.low);
        BOOST_TEST(*std::max_element(values.begin(), values.end()) <= expected.high);
        BOOST_TEST(std::abs(mean - expected.mean) < 0.02);
        BOOST_TEST(std::abs(variance / expected.variance - 1) < 0.03);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(one_more_than_a_uniform_float_is_exact_and_so_below_two) {
  const Tensor drawn = seeded_draw("RandomUniform", DType::float32, 10000);
  const auto values = drawn.values<float>();
  BOOST_TEST(std::all_of(values.begin(), values.end(), [](float u) { return (1 + u) - 1 == u; }));
}

BOOST_AUTO_TEST_CASE(integers_cover_their_range_and_no_more) {
  const Tensor drawn = run_op("RandomUniformInt", {ints("[100]"), -1, 2}, {{"seed", 3}});
  const auto values = drawn.values<std::int32_t>();
  BOOST_TEST((std::set(values.begin(), values.end()) == std::set{-1, 0, 1}));
}

BOOST_AUTO_TEST_CASE(only_a_seed_makes_a_sequence_repeat) {
  BOOST_TEST(same(seeded_draw("RandomUniform", DType::float64, 4),
                  seeded_draw("RandomUniform", DType::float64, 4)));
  const auto unseeded = [] {
    return run_op("RandomUniform", {ints("[4]")}, {{"dtype", DType::float64}});
  };
  BOOST_TEST(!identical(unseeded(), unseeded()));
}

BOOST_AUTO_TEST_CASE(no_two_firings_draw_the_same_numbers_even_on_several_threads) {
  Graph graph = new_graph();
  const Value draw = apply_op("RandomUniform", {graph.constant(ints("[1]"))},
                              {{"dtype", DType::float64}, {"seed", 1}});
  const PreparedRun run = Executor(graph).prepare({}, {draw});
  std::vector<double> drawn(400);
  const auto draw_from = [&](int first) {
    for (int i = first; i < first + 200; ++i) drawn[i] = run({})[0].item<double>();
  };
  std::thread other(draw_from, 200);
  draw_from(0);
  other.join();
  BOOST_TEST(std::set(drawn.begin(), drawn.end()).size() == drawn.size());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
