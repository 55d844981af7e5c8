/// The float32 approximations, held to the errors that docs/performance.md gives.

#include <random>

#include "kernels/run_op.h"

namespace sluice::testing {
namespace {

/// Random arguments in a range, half of them spread by magnitude.
Tensor arguments_between(float low, float high) {
  std::mt19937 random(0);
  std::uniform_real_distribution<float> anywhere(low, high);
  std::uniform_real_distribution<float> exponent(-120, 0);
  Tensor arguments = Tensor::zeros(DType::float32, {100'000});
  for (float& x : arguments.mutable_values<float>())
    x = anywhere(random) * (random() % 2 == 0 ? 1 : std::exp2(exponent(random)));
  return arguments;
}

/// The largest error against float64, in units in the last place.
double worst_error(const std::string& op, float low, float high) {
  const Tensor x = arguments_between(low, high);
  const Tensor found = run_op(op, {x});
  const Tensor exact = run_op(op, {x.converted(DType::float64)});
  double worst = 0;
  for (std::int64_t i = 0; i < x.size(); ++i) {
    const double y = exact.values<double>()[i];
    const double unit = std::ldexp(1.0, std::max(std::ilogb(y), -126) - 23);
    const double error = std::abs(found.values<float>()[i] - y) / unit;
    if (!(error <= worst)) worst = error;
  }
  return worst;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(accuracy)

BOOST_AUTO_TEST_CASE(float32_functions_are_within_a_few_units_in_the_last_place) {
  BOOST_TEST(worst_error("Log", 1, 1e30f) < 2);
  BOOST_TEST(worst_error("Exp", -87, 88) < 2);
  BOOST_TEST(worst_error("Sin", -100, 100) < 2);
  BOOST_TEST(worst_error("Sigmoid", -80, 80) < 4);
  BOOST_TEST(worst_error("Tanh", -20, 20) < 6);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
