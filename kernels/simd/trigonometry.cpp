#include "kernels/simd/trigonometry.h"

#include <algorithm>
#include <array>

#include "core/values/storage.h"
#include "kernels/simd/simd_for.h"
#include "kernels/simd/transcendental.h"

namespace sluice {
namespace {

/// The formula holds below this magnitude. Its range reduction needs exact products.
template <bool is_fused>
constexpr float largest_angle = is_fused ? 1 << 16 : std::numbers::pi_v<float> / 4;

float beside(float /*other*/, float number) { return number; }
Term beside(Term other, float number) { return other.beside(number); }

/// The sine of x, turned further by some quarters. With x = n π/2 + r, that is ± sin r or ± cos r.
/// Both are b + b r² P(r²), so only b and the coefficients are chosen, while r is being computed.
template <int quarters, bool is_fused, class T>
T turned_sine(T x) {
  constexpr MultiplyAdd<is_fused> multiply_add;
  using std::abs, std::floor;
  constexpr std::array half_pi = {0x1.921fb4p+0F, 0x1.4442dp-24F, 0x1.846988p-48F};
  constexpr std::array of_sine = {-0.166666538F, 0.00833206344F, -0.000195021348F, 0.0F};
  constexpr std::array of_cosine = {-0.5F, 0.0416666418F, -0.00138871849F, 2.44181283e-05F};
  const T n = multiply_add(x, 2 * std::numbers::inv_pi_v<float>, single_precision::rounder) -
              single_precision::rounder;
  const T r =
      multiply_add(n, -half_pi[2], multiply_add(n, -half_pi[1], multiply_add(n, -half_pi[0], x)));
  const T turns = multiply_add(n, 0.25F, quarters / 4.0F);
  const T past_half = turns - floor(turns) - 0.5F;
  const auto is_cosine = abs(past_half) == 0.25F;
  const auto coefficient = [&](int i) {
    return choose(is_cosine, beside(x, of_cosine.at(i)), of_sine.at(i));
  };
  const T z = r * r;
  const T polynomial = multiply_add(z * z, multiply_add(z, coefficient(3), coefficient(2)),
                                    multiply_add(z, coefficient(1), coefficient(0)));
  const T unsigned_base = choose(is_cosine, 1.0F, r);
  const T base = choose(past_half < 0, unsigned_base, -unsigned_base);
  return multiply_add(multiply_add(base, z, 0.0F), polynomial, base);  // Adding 0 keeps a -0.
}

template <int quarters, bool is_fused>
std::uint64_t sine_of_word(std::uint64_t word, std::uint64_t /*unused*/) {
  const auto x = from_word<float>(word);
  if (std::abs(x) < largest_angle<is_fused>) return to_word(turned_sine<quarters, is_fused>(x));
  return to_word(static_cast<float>(quarters == 0 ? std::sin(double{x}) : std::cos(double{x})));
}

template <int quarters, bool is_fused>
[[gnu::flatten]] void sine_loop(const void* x, const void* /*unused*/, void* out,
                                std::int64_t count) {
  const auto* angles = static_cast<const float*>(x);
  auto* results = static_cast<float*>(out);
  int has_large = 0;
#pragma omp simd reduction(| : has_large)
  for (std::int64_t i = 0; i < count; ++i)
    has_large |= std::abs(angles[i]) < largest_angle<is_fused> ? 0 : 1;
  if (has_large == 0) {
    return simd_for(
        count, [=](std::int64_t i) { results[i] = turned_sine<quarters, is_fused>(angles[i]); });
  }
  std::transform(angles, angles + count, results, [](float angle) {
    return from_word<float>(sine_of_word<quarters, is_fused>(to_word(angle), 0));
  });
}

template <int quarters, bool is_fused>
Term sine_formula(Term x, Term /*unused*/) {
  return with_shortcut(sine_of_word<quarters, is_fused>, x, abs(x) < largest_angle<is_fused>,
                       turned_sine<quarters, is_fused>(x));
}

template <int quarters>
ElementFunction sine_function() {
  return with_instruction_set([]<InstructionSet set>() {
    constexpr bool is_fused = fuses_multiply_add(set);
    return ElementFunction{.operand_type = DType::float32,
                           .result_type = DType::float32,
                           .scalar = compiled_for<set, &sine_of_word<quarters, is_fused>>,
                           .loops = {compiled_for<set, &sine_loop<quarters, is_fused>>},
                           .cost = 4,
                           .formula = sine_formula<quarters, is_fused>};
  });
}

}  // namespace

ElementFunction simd_sin() { return sine_function<0>(); }
ElementFunction simd_cos() { return sine_function<1>(); }

}  // namespace sluice
