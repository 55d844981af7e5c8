#include "kernels/random/distributions.h"

#include <algorithm>
#include <numeric>

#include "kernels/arrays/indexing.h"
#include "kernels/math/cast.h"
#include "kernels/support/arguments.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

Shape shape_to_draw(const KernelCall& call) { return read_sizes(call.input(0), "the shape"); }

template <class T>
T random_bits(Philox& random) {
  return static_cast<T>(sizeof(T) > 4 ? random.next_long_word() : random.next_word());
}

Tensor draw_uniform(const KernelCall& call, Philox random, DType dtype, Shape shape) {
  Tensor result = call.allocate(dtype, std::move(shape));
  dispatch<Union<Floats, Halves, Indices, Types<std::uint32_t, std::uint64_t>>>(
      dtype, [&]<class T>() {
        for (T& value : result.mutable_values<T>()) {
          if constexpr (std::is_integral_v<T>) {
            value = random_bits<T>(random);
          } else if constexpr (std::is_floating_point_v<T>) {
            value = random.uniform<T>();
          } else {
            constexpr std::uint32_t levels = std::is_same_v<T, Float16> ? 1 << 10 : 1 << 7;
            value = T(static_cast<float>(random.next_word() % levels) / levels);
          }
        }
      });
  return result;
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

/// If it is truncated, each block's worth of elements starts afresh, so that a rejection moves none
/// of the later ones.
template <bool is_truncated>
Tensor draw_normal(const KernelCall& call, Philox random, DType dtype, Shape shape) {
  Tensor result = call.allocate(Halves::contains(dtype) ? DType::float32 : dtype, std::move(shape));
  dispatch<Floats>(result.dtype(), [&]<class T>() {
    constexpr std::size_t group = 16 / sizeof(T);
    const std::span<T> values = result.mutable_values<T>();
    if (!is_truncated) return fill_normal<T>(values, random, INFINITY);
    for (std::size_t first = 0; first < values.size(); first += group) {
      fill_normal<T>(values.subspan(first, std::min(group, values.size() - first)),
                     random.skipping(first * blocks_per_element / 4), 2);
    }
  });
  return cast_tensor(call, std::move(result), dtype);
}

Tensor draw_bounded(const KernelCall& call, Philox random, DType dtype, Shape shape) {
  const std::int64_t low = read_integer(call.input(call.input_count() - 2), "minval");
  const std::int64_t high = read_integer(call.input(call.input_count() - 1), "maxval");
  Tensor result = call.allocate(dtype, std::move(shape));
  if (result.size() == 0) return result;
  if (low >= high) throw error("minval {} must be below maxval {}", low, high);
  const auto start = static_cast<std::uint64_t>(low);
  const std::uint64_t range = static_cast<std::uint64_t>(high) - start;
  dispatch<Indices>(dtype, [&]<class T>() {
    for (T& value : result.mutable_values<T>())
      value = static_cast<T>(start + random_bits<std::make_unsigned_t<T>>(random) % range);
  });
  return result;
}

Shape multinomial_sizes(const KernelCall& call) {
  expect_rank(call.input(0), 2, "the logits");
  if (call.input(0).shape()[1] == 0) throw Error("there are no classes to draw from");
  return {call.input(0).shape()[0], read_count(call.input(1), "the number of samples")};
}

/// A class whose logit is not finite is never drawn.
Tensor draw_classes(const KernelCall& call, Philox random, DType dtype, Shape shape) {
  const Tensor logits = cast_tensor(call, call.input(0), DType::float64);
  const std::int64_t classes = logits.shape()[1];
  Tensor drawn = call.allocate(DType::int64, shape);
  ScratchVector<double> totals(call);
  for (std::int64_t row = 0; row < shape[0]; ++row) {
    const auto own = logits.values<double>().subspan(row * classes, classes);
    totals.assign(own.begin(), own.end());
    std::ranges::replace_if(
        totals, [](double x) { return !std::isfinite(x); }, -INFINITY);
    const double greatest = std::ranges::max(totals);
    if (std::isinf(greatest)) throw error("row {} has no finite logit", row);
    for (double sum = 0; double& total : totals) total = sum += std::exp(total - greatest);
    for (std::int64_t& found :
         drawn.mutable_values<std::int64_t>().subspan(row * shape[1], shape[1])) {
      found = std::ranges::upper_bound(totals, random.uniform<double>() * totals.back()) -
              totals.begin();
    }
  }
  return cast_tensor(call, std::move(drawn), expect_type<Indices>(dtype));
}

/// Fisher and Yates's method.
Tensor shuffle_rows(const KernelCall& call, Philox random, DType /*dtype*/, Shape shape) {
  if (call.input(0).size() <= 1) return call.input(0);
  Positions rows(shape[0], call);
  std::iota(rows.begin(), rows.end(), 0);
  for (std::size_t i = 0; i + 1 < rows.size(); ++i)
    std::swap(rows[i], rows[i + random.next_word() % (rows.size() - i)]);
  return take_rows(call, call.input(0), rows);
}

}  // namespace

Distribution uniform_distribution() { return {shape_to_draw, draw_uniform, shape_given_by<0>}; }
Distribution normal_distribution() {
  return {shape_to_draw, draw_normal<false>, shape_given_by<0>};
}
Distribution truncated_normal_distribution() {
  return {shape_to_draw, draw_normal<true>, shape_given_by<0>};
}
Distribution bounded_distribution() { return {shape_to_draw, draw_bounded, shape_given_by<0>}; }

Distribution multinomial_distribution() {
  return {multinomial_sizes, draw_classes, [](const Node& node) {
            return PartialShape{node.input(0).shape()[0], value_as_shape(node.input(1))[0]};
          }};
}

Distribution permutation_distribution() {
  return {[](const KernelCall& call) { return call.input(0).shape(); }, shuffle_rows,
          same_shape_as<0>};
}

}  // namespace sluice
