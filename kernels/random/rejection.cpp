/// The gamma and Poisson distributions, which are drawn by rejection. Each element has a stretch of
/// the generator to itself.

#include <algorithm>

#include "kernels/math/cast.h"
#include "kernels/random/distributions.h"
#include "kernels/support/arguments.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// Uniform and normal numbers, each made a block at a time and used from the block's end.
template <class T>
class BlockDraws {
 public:
  explicit BlockDraws(Philox random) : random_(random) {}

  T uniform() {
    if (uniforms_left_ == 0) {
      for (T& number : uniforms_) number = random_.uniform<T>();
      uniforms_left_ = uniforms_.size();
    }
    return uniforms_[--uniforms_left_];
  }

  T normal() {
    if (normals_left_ == 0) {
      normals_ = random_.normal_pair<T>();
      normals_left_ = normals_.size();
    }
    return normals_[--normals_left_];
  }

 private:
  Philox random_;
  std::array<T, 16 / sizeof(T)> uniforms_{};
  std::array<T, 2> normals_{};
  std::size_t uniforms_left_ = 0, normals_left_ = 0;
};

/// Marsaglia and Tsang (2000).
double gamma_variate(double alpha, Philox random) {
  if (!std::isfinite(alpha) || alpha <= 0) throw error("alpha must be positive, but is {}", alpha);
  BlockDraws<double> draws(random);
  if (alpha == 1) return -std::log(1 - draws.uniform());
  const double d = alpha < 1 ? alpha + 2.0 / 3 : alpha - 1.0 / 3;
  for (;;) {
    const double x = draws.normal();
    const double v = std::pow(1 + x / 3 / std::sqrt(d), 3);
    if (v <= 0) continue;
    const double u = draws.uniform();
    const bool is_accepted =
        u < 1 - 0.0331 * std::pow(x, 4) || std::log(u) < x * x / 2 + d * (1 - v + std::log(v));
    if (is_accepted) return alpha < 1 ? d * v * std::pow(draws.uniform(), 1 / alpha) : d * v;
  }
}

/// Hörmann's transformed rejection (1993), for a rate of 10 or more.
template <class T>
double large_poisson_variate(double rate, BlockDraws<T>& draws) {
  const double b = 0.931 + 2.53 * std::sqrt(rate);
  const double a = -0.059 + 0.02483 * b;
  for (;;) {
    const double u = draws.uniform() - 0.5;
    const double v = draws.uniform();
    const double margin = 0.5 - std::abs(u);
    const double k = std::floor((2 * a / margin + b) * u + rate + 0.43);
    if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return k;
    if (k < 0 || (margin < 0.013 && v > margin)) continue;
    const double hat = (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
    int sign = 0;
    if (std::log(v * hat) <= k * std::log(rate) - rate - lgamma_r(k + 1, &sign)) return k;
  }
}

template <class T>
double poisson_variate(double rate, Philox random) {
  if (std::isnan(rate) || rate < 0 || rate > 0x1p53) throw error("the rate cannot be {}", rate);
  BlockDraws<T> draws(random);
  if (rate >= 10) return large_poisson_variate(rate, draws);
  int count = 0;
  for (double product = draws.uniform(); product > std::exp(-rate); ++count)
    product *= draws.uniform();
  return count;
}

const Tensor& parameters_of(const KernelCall& call) { return call.input(call.input_count() - 1); }

/// The shape must end with that of the parameters.
Tensor draw_variates(const KernelCall& call, Philox random, DType dtype, Shape shape,
                     double (*variate)(double, Philox)) {
  const Tensor parameters = cast_tensor(call, parameters_of(call), DType::float64);
  expect_shape(parameters, subshape(shape, std::max(shape.rank() - parameters.rank(), 0)),
               "the parameters");
  Tensor result = call.allocate(DType::float64, std::move(shape));
  for (std::int64_t i = 0, count = parameters.size();
       double& value : result.mutable_values<double>()) {
    const std::int64_t stretch = i % count * (result.size() / count) + i / count;
    value = variate(parameters.values<double>()[i++ % count],
                    random.skipping(stretch * blocks_per_element));
  }
  return cast_tensor(call, std::move(result), dtype);
}

Tensor draw_gamma(const KernelCall& call, Philox random, DType dtype, Shape shape) {
  return draw_variates(call, random, dtype, std::move(shape), gamma_variate);
}

Tensor draw_poisson(const KernelCall& call, Philox random, DType dtype, Shape shape) {
  const bool is_narrow = parameters_of(call).dtype() == DType::float16;
  return draw_variates(call, random, dtype, std::move(shape),
                       is_narrow ? poisson_variate<float> : poisson_variate<double>);
}

Distribution with_parameters(decltype(Distribution::draw) draw, ShapeOf given) {
  if (given == ShapeOf::result) return {uniform_distribution().shape, draw, shape_given_by<0>};
  const auto shape = [](const KernelCall& call) {
    return join_shapes(read_sizes(call.input(0), "the shape"), parameters_of(call).shape());
  };
  return {shape, draw, any_shape};
}

}  // namespace

Distribution gamma_distribution(ShapeOf given) { return with_parameters(draw_gamma, given); }
Distribution poisson_distribution(ShapeOf given) { return with_parameters(draw_poisson, given); }

}  // namespace sluice
