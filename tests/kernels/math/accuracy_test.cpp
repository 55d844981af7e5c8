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
    if (std::isnan(y) != std::isnan(found.values<float>()[i])) return HUGE_VAL;
    worst = std::fmax(worst, error);
  }
  return worst;
}

/// NaNs, infinities and signs must be the same, and numbers close.
void check_against_float64(const std::string& op, std::vector<Tensor> operands) {
  const Tensor found = run_op(op, operands);
  for (Tensor& operand : operands) operand = operand.converted(DType::float64);
  const Tensor exact = run_op(op, operands).converted(DType::float32);
  for (std::int64_t i = 0; i < found.size(); ++i) {
    const float a = found.values<float>()[i];
    const float b = exact.values<float>()[i];
    const bool is_close = a == b || std::abs(a - b) < 1e-6F * std::abs(b) + 1e-44F;
    BOOST_TEST((std::isnan(b) ? std::isnan(a) : is_close && std::signbit(a) == std::signbit(b)),
               op << " gives " << a << " for " << b << ", at " << i);
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(accuracy)

BOOST_AUTO_TEST_CASE(float32_functions_are_within_a_few_units_in_the_last_place) {
  BOOST_TEST(worst_error("Log", 1, 1e30f) < 2);
  BOOST_TEST(worst_error("Exp", -87, 88) < 2);
  for (const float largest : {100.0F, 7e4F, 1e30F}) {
    BOOST_TEST(worst_error("Sin", -largest, largest) < 2);
    BOOST_TEST(worst_error("Cos", -largest, largest) < 2);
  }
  BOOST_TEST(worst_error("Sigmoid", -80, 80) < 4);
  BOOST_TEST(worst_error("Tanh", -20, 20) < 6);
  BOOST_TEST(worst_error("Erf", -5, 5) < 2);
  BOOST_TEST(worst_error("Erfc", -5, 9) < 7);
  for (const char* op : {"Expm1", "Sinh", "Cosh"}) BOOST_TEST(worst_error(op, -88, 88) < 4, op);
  for (const char* op : {"Log1p", "Asin", "Acos", "Atanh"})
    BOOST_TEST(worst_error(op, -1, 1) < 4, op);
  for (const float largest : {3.0F, 1e4F, 1e38F}) {
    for (const char* op : {"Log1p", "Atan", "Asinh", "Acosh"})
      BOOST_TEST(worst_error(op, 0, largest) < 4, op);
  }
}

BOOST_AUTO_TEST_CASE(float32_functions_have_the_special_cases_of_float64) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  std::vector<float> edges = {std::nanf("")};
  for (const float x : {0.0F, 1e-40F, 0.5F, 1.0F, 2.0F, 89.0F, 200.0F, 3e38F, infinity})
    edges.insert(edges.end(), {x, -x});
  const Tensor row = Tensor::of(edges);
  for (const char* op : {"Log1p", "Expm1", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh", "Asin",
                         "Acos", "Atan", "Erf", "Erfc"})
    check_against_float64(op, {row});
  for (const char* op : {"Atan2", "Xlogy", "Xlog1py"})
    check_against_float64(op, {row, row.reshaped({row.size(), 1})});
}

BOOST_AUTO_TEST_CASE(sine_and_cosine_are_exact_at_zero) {
  const Tensor zeros = Tensor::of({0.0F, -0.0F});
  BOOST_TEST(identical(run_op("Sin", {zeros}), zeros));
  BOOST_TEST(identical(run_op("Cos", {zeros}), Tensor::of({1.0F, 1.0F})));
}

BOOST_AUTO_TEST_CASE(small_powers_are_close_to_the_c_librarys_and_have_its_special_cases) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  for (int halves = -9; halves <= 9; ++halves) {
    for (const double x :
         {0.0, -0.0, 1.0, -1.0, 0.3, -2.7, 1e30, infinity, -infinity, std::nan("")}) {
      const double exact = std::pow(x, halves / 2.0);
      const auto found = run_op("Pow", {x, halves / 2.0}).item<double>();
      BOOST_TEST_CONTEXT(x << " to the power " << halves / 2.0) {
        BOOST_TEST_REQUIRE(std::isnan(found) == std::isnan(exact));
        if (std::isnan(exact)) continue;
        BOOST_TEST(std::signbit(found) == std::signbit(exact));
        BOOST_TEST((found == exact || std::abs(found / exact - 1) < 5e-16));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_remainder_of_floats_is_exact) {
  const Tensor xs = arguments_between(-1e9F, 1e9F);
  for (const float y : {0.1F, -6.2831F, 3.0F, 1e-40F, std::numeric_limits<float>::infinity()}) {
    Tensor exact = xs;
    for (float& x : exact.mutable_values<float>()) x = std::fmod(x, y);
    BOOST_TEST(identical(run_op("TruncateMod", {xs, y}), exact));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
