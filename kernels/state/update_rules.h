#pragma once

/// The arithmetic of the optimisers. Each rule updates one run of elements of a variable and its
/// slots, and takes its scalars in the order of the op's inputs.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

#include "kernels/simd/simd_for.h"

namespace sluice {

inline constexpr std::size_t max_step_variables = 4;
inline constexpr std::size_t max_step_scalars = 6;

template <class T>
struct TrainingStep {
  /// Calls update(gradient, variable, slots...) on each element.
  template <class F>
  void for_each(F update) const {
    vectorized_for(count, [=, g = gradient, v = variables](std::int64_t i) {
      if constexpr (std::is_invocable_v<F, T, T&>) {
        update(g[i], v[0][i]);
      } else if constexpr (std::is_invocable_v<F, T, T&, T&>) {
        update(g[i], v[0][i], v[1][i]);
      } else if constexpr (std::is_invocable_v<F, T, T&, T&, T&>) {
        update(g[i], v[0][i], v[1][i], v[2][i]);
      } else {
        update(g[i], v[0][i], v[1][i], v[2][i], v[3][i]);
      }
    });
  }

  std::array<T*, max_step_variables> variables;
  const T* gradient;
  std::int64_t count;
  std::array<T, max_step_scalars> scalars;
  /// The op's one bool attr that matters, if it has one.
  bool option;
};

namespace update_rules {

template <class T>
T sign_of(T x) {
  return static_cast<T>(x > 0) - static_cast<T>(x < 0);
}

/// Moves x towards 0 by some amount, but not past it.
template <class T>
T shrunk(T x, T amount) {
  return sign_of(x) * std::max(std::abs(x) - amount, T{0});
}

inline constexpr auto gradient_descent = []<class T>(const TrainingStep<T>& step) {
  step.for_each([rate = step.scalars[0]](T g, T& var) { var -= rate * g; });
};

inline constexpr auto proximal_descent = []<class T>(const TrainingStep<T>& step) {
  step.for_each([rate = step.scalars[0], l1 = step.scalars[1], l2 = step.scalars[2]](T g, T& var) {
    var = shrunk(var - rate * g, rate * l1) / (1 + rate * l2);
  });
};

inline constexpr auto momentum = []<class T>(const TrainingStep<T>& step) {
  step.for_each([rate = step.scalars[0], kept = step.scalars[1], is_nesterov = step.option](
                    T g, T& var, T& velocity) {
    velocity = velocity * kept + g;
    var -= rate * (is_nesterov ? velocity * kept + g : velocity);
  });
};

/// Its velocity includes the rate.
inline constexpr auto keras_momentum = []<class T>(const TrainingStep<T>& step) {
  step.for_each([rate = step.scalars[0], kept = step.scalars[1], is_nesterov = step.option](
                    T g, T& var, T& velocity) {
    velocity = velocity * kept - rate * g;
    var += is_nesterov ? velocity * kept - rate * g : velocity;
  });
};

/// The first version has no epsilon, which is then 0.
inline constexpr auto adagrad = []<class T>(const TrainingStep<T>& step) {
  step.for_each([rate = step.scalars[0], epsilon = step.scalars[1], updates = step.option](
                    T g, T& var, T& squares) {
    squares += updates ? g * g : 0;
    var -= rate * g / (std::sqrt(squares) + epsilon);
  });
};

inline constexpr auto proximal_adagrad = []<class T>(const TrainingStep<T>& step) {
  step.for_each([base = step.scalars[0], l1 = step.scalars[1], l2 = step.scalars[2]](T g, T& var,
                                                                                     T& squares) {
    squares += g * g;
    const T rate = base / std::sqrt(squares);
    var = shrunk(var - rate * g, rate * l1) / (1 + rate * l2);
  });
};

inline constexpr auto dual_averaging = []<class T>(const TrainingStep<T>& step) {
  step.for_each([rate = step.scalars[0], l1 = step.scalars[1], l2 = step.scalars[2],
                 steps = step.scalars[3]](T g, T& var, T& sum, T& squares) {
    sum += g;
    squares += g * g;
    var = -rate * shrunk(sum, l1 * steps) / (l2 * steps * rate + std::sqrt(squares));
  });
};

inline constexpr auto adadelta = []<class T>(const TrainingStep<T>& step) {
  step.for_each([rate = step.scalars[0], kept = step.scalars[1], epsilon = step.scalars[2]](
                    T g, T& var, T& of_gradients, T& of_updates) {
    of_gradients = of_gradients * kept + g * g * (1 - kept);
    const T update = std::sqrt(of_updates + epsilon) / std::sqrt(of_gradients + epsilon) * g;
    of_updates = of_updates * kept + update * update * (1 - kept);
    var -= rate * update;
  });
};

inline constexpr auto rms_prop = []<class T>(const TrainingStep<T>& step) {
  step.for_each([rate = step.scalars[0], decay = step.scalars[1], kept = step.scalars[2],
                 epsilon = step.scalars[3]](T g, T& var, T& mean_square, T& velocity) {
    mean_square += (g * g - mean_square) * (1 - decay);
    velocity = velocity * kept + rate * g / std::sqrt(mean_square + epsilon);
    var -= velocity;
  });
};

inline constexpr auto centered_rms_prop = []<class T>(const TrainingStep<T>& step) {
  step.for_each([rate = step.scalars[0], decay = step.scalars[1], kept = step.scalars[2],
                 epsilon = step.scalars[3]](T g, T& var, T& mean, T& mean_square, T& velocity) {
    mean += (g - mean) * (1 - decay);
    mean_square += (g * g - mean_square) * (1 - decay);
    velocity = velocity * kept + rate * g / std::sqrt(mean_square - mean * mean + epsilon);
    var -= velocity;
  });
};

/// Adam's rate, corrected for the bias of its averages.
template <class T>
T corrected_rate(const TrainingStep<T>& step) {
  return step.scalars[2] * std::sqrt(1 - step.scalars[1]) / (1 - step.scalars[0]);
}

inline constexpr auto adam = []<class T>(const TrainingStep<T>& step) {
  step.for_each([rate = corrected_rate(step), beta1 = step.scalars[3], beta2 = step.scalars[4],
                 epsilon = step.scalars[5],
                 is_nesterov = step.option](T g, T& var, T& mean, T& mean_square) {
    mean += (g - mean) * (1 - beta1);
    mean_square += (g * g - mean_square) * (1 - beta2);
    var -= rate * (is_nesterov ? g * (1 - beta1) + mean * beta1 : mean) /
           (std::sqrt(mean_square) + epsilon);
  });
};

inline constexpr auto amsgrad = []<class T>(const TrainingStep<T>& step) {
  step.for_each([rate = corrected_rate(step), beta1 = step.scalars[3], beta2 = step.scalars[4],
                 epsilon = step.scalars[5]](T g, T& var, T& mean, T& mean_square, T& greatest) {
    mean += (g - mean) * (1 - beta1);
    mean_square += (g * g - mean_square) * (1 - beta2);
    greatest = std::max(greatest, mean_square);
    var -= rate * mean / (std::sqrt(greatest) + epsilon);
  });
};

inline constexpr auto adamax = []<class T>(const TrainingStep<T>& step) {
  step.for_each([rate = step.scalars[1] / (1 - step.scalars[0]), beta1 = step.scalars[2],
                 beta2 = step.scalars[3],
                 epsilon = step.scalars[4]](T g, T& var, T& mean, T& norm) {
    mean += (g - mean) * (1 - beta1);
    norm = std::max(beta2 * norm, std::abs(g));
    var -= rate * (mean / (norm + epsilon));
  });
};

/// AddSign and PowerSign scale the gradient by whether it agrees with its average.
template <bool is_power>
inline constexpr auto by_sign = []<class T>(const TrainingStep<T>& step) {
  step.for_each([rate = step.scalars[0], base = step.scalars[1], decay = step.scalars[2],
                 kept = step.scalars[3]](T g, T& var, T& mean) {
    mean = mean * kept + g * (1 - kept);
    const T agreement = decay * sign_of(g) * sign_of(mean);
    var -= rate * (is_power ? std::exp(base * agreement) : base + agreement) * g;
  });
};

/// The option says that the linear slot holds its value times the rate.
template <bool has_shrinkage>
inline constexpr auto ftrl = []<class T>(const TrainingStep<T>& step) {
  const T rate = step.scalars[0];
  const T scale = step.option ? rate : 1;
  step.for_each([scale, divisor = step.option ? 1 : rate, l1 = step.scalars[1],
                 l2 = step.scalars[2], shrinkage = has_shrinkage ? step.scalars[3] : 0,
                 power = -step.scalars[has_shrinkage ? 4 : 3]](T g, T& var, T& squares, T& linear) {
    const T before = std::pow(squares, power);
    squares += g * g;
    const T after = std::pow(squares, power);
    linear += scale * (g + 2 * shrinkage * var) - (after - before) / divisor * var;
    var = std::abs(linear) > l1 * scale
              ? -shrunk(linear, l1 * scale) / (after / divisor + 2 * l2 * scale)
              : 0;
  });
};

}  // namespace update_rules
}  // namespace sluice
