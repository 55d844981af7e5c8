/// ArgMax, ArgMin, and the ops that find the k greatest. Ties go to the first position.

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "core/ir/element_functions.h"
#include "kernels/math/cast.h"
#include "kernels/math/reductions.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/scratch_memory.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// Throws Error unless the type can hold every position along an axis of that length.
void check_position_type(DType dtype, std::int64_t length) {
  dispatch<Integers>(dtype, [&]<class T>() {
    if (length > 0 && !std::in_range<T>(length - 1)) {
      throw error("{} cannot hold the positions along an axis of size {}", dtype, length)
          .with_fix("ask for int64");
    }
  });
}

/// NaN is passed over, unless there is nothing else.
template <class T>
std::int64_t position_of_extreme(const T* line, const AxisView& view, bool greatest) {
  std::int64_t position = 0;
  T best = line[0];
  for (std::int64_t i = 1; i < view.length; ++i) {
    const T x = line[i * view.inner];
    if ((greatest ? x > best : x < best) || (is_nan(best) && !is_nan(x))) {
      best = x;
      position = i;
    }
  }
  return position;
}

Tensor find_extremes(const KernelCall& call, bool greatest, DType position_type) {
  const Tensor& input = call.input(0);
  const int axis = checked_axis(read_integer(call.input(1), "the axis"), input.rank());
  const AxisView view = AxisView::of(input.shape(), axis, axis + 1);
  if (view.length == 0) throw error("axis {} of {} is empty", axis, describe(input));
  check_position_type(position_type, view.length);
  Tensor result = call.allocate(DType::int64, without_axis(input.shape(), axis));
  const std::span<std::int64_t> positions = result.mutable_values<std::int64_t>();
  dispatch<PlainTypes>(input.dtype(), [&]<class T>() {
    const T* elements = input.values<T>().data();
    for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
      const T* line = elements + i / view.inner * view.length * view.inner + i % view.inner;
      positions[i] = position_of_extreme(line, view, greatest);
    }
  });
  return cast_tensor(call, std::move(result), position_type);
}

/// Finds the extreme of the numbers, and then the first position that holds it.
Term describe_extremes(Describer& op, bool greatest, DType position_type) {
  const Term input = op.input(0);
  const int axis = checked_axis(read_integer(op.known_input(1), "the axis"), input.rank());
  const std::int64_t length = input.shape()[axis];
  constexpr std::int64_t longest = 1 << 16;
  if (input.size() == 0 || length > longest || input.dtype() == DType::boolean) throw Declined();
  Term numbers = input;
  if (is_floating(input.dtype())) {
    const double worst = (greatest ? -1 : 1) * std::numeric_limits<double>::infinity();
    numbers = choose(isnan(input), op.constant(worst).to(input.dtype()), input);
  }
  Shape kept = input.shape();
  kept[axis] = 1;
  const auto extreme = greatest ? ir::Primitive::maximum : ir::Primitive::minimum;
  const Term is_best = input == reduce_axis(numbers, axis, extreme).reshaped(kept);
  const Term first = reduce_axis(choose(is_best, positions_along(op, input.shape(), axis), length),
                                 axis, ir::Primitive::minimum);
  return choose(first == length, 0, first).to(expect_type<Indices>(position_type));
}

PartialShape extremes_shape(const Node& node) {
  const PartialShape& input = node.input(0).shape();
  if (input.rank() < 1) return {};
  const std::optional<std::int64_t> axis = constant_integer(node, 1);
  if (!axis) return PartialShape::of_rank(input.rank() - 1);
  return without_axis(input.sizes(), checked_axis(*axis, input.rank()));
}

OpDef extremes_op(const char* name, bool greatest) {
  return {.name = name,
          .inputs = {"input: T", "dimension: Tidx"},
          .outputs = {"output: output_type"},
          .defaults = {{"Tidx", DType::int32}, {"output_type", DType::int64}},
          .shape = extremes_shape,
          .kernel = [greatest](const Node& node) {
            const DType position_type = expect_type<Integers>(node.attr<DType>("output_type"));
            return described(
                [=](KernelCall& call) { return find_extremes(call, greatest, position_type); },
                [=](Describer& op) { return describe_extremes(op, greatest, position_type); });
          }};
}

/// An integer that orders as the number does, with NaN above all, so that one sort serves all
/// types.
template <class T>
std::int64_t sort_key(T x) {
  constexpr std::int64_t highest = std::numeric_limits<std::int64_t>::max();
  if constexpr (std::is_floating_point_v<T>) {
    const auto magnitude = std::bit_cast<std::int64_t>(std::abs(static_cast<double>(x)));
    if (is_nan(x)) return highest;
    return x < 0 ? -magnitude : magnitude;
  } else if constexpr (std::is_same_v<T, std::uint64_t>) {
    return static_cast<std::int64_t>(x - highest - 1);
  } else {
    return x;
  }
}

/// Finds the k greatest of n keys in O(n + k log k) time on average, with O(k) memory. Candidates
/// collect in a buffer of about 2k, which is cut back to the best k whenever it is full.
class TopSelector {
 public:
  struct Candidate {
    std::int64_t key, position;
  };

  /// k must be in [1, n].
  TopSelector(const KernelCall& call, std::int64_t k, std::int64_t n)
      : k_(k), capacity_(std::min(n, 2 * k + least_spare)), candidates_(call) {
    candidates_.reserve(capacity_);
  }

  /// The best k of a row, greatest first. They are good until the next call.
  template <class T>
  std::span<const Candidate> select(std::span<const T> row) {
    candidates_.clear();
    for (std::int64_t i = 0; i < capacity_; ++i) candidates_.push_back({sort_key(row[i]), i});
    std::int64_t threshold = keep_best();
    for (std::int64_t i = capacity_; i < std::ssize(row); ++i) {
      const std::int64_t key = sort_key(row[i]);
      if (key <= threshold) continue;
      candidates_.push_back({key, i});
      if (std::ssize(candidates_) == capacity_) threshold = keep_best();
    }
    return sorted_best();
  }

 private:
  /// So that a small k does not cut the buffer back every few keys.
  static constexpr std::int64_t least_spare = 32;
  static constexpr auto is_better = [](const Candidate& a, const Candidate& b) {
    return a.key != b.key ? a.key > b.key : a.position < b.position;
  };

  /// Returns the least key that is kept.
  std::int64_t keep_best() {
    std::nth_element(candidates_.begin(), candidates_.begin() + (k_ - 1), candidates_.end(),
                     is_better);
    candidates_.resize(k_);
    return candidates_.back().key;
  }

  std::span<const Candidate> sorted_best() {
    if (std::ssize(candidates_) > k_) keep_best();
    std::sort(candidates_.begin(), candidates_.end(), is_better);
    return candidates_;
  }

  std::int64_t k_, capacity_;
  ScratchVector<Candidate> candidates_;
};

void find_top(const KernelCall& call, const Tensor& input, Tensor& values, Tensor& positions) {
  const std::int64_t length = input.shape()[input.rank() - 1];
  TopSelector selector(call, values.shape()[input.rank() - 1], length);
  std::int64_t* next_position = positions.mutable_values<std::int64_t>().data();
  dispatch<Reals>(input.dtype(), [&]<class T>() {
    T* next_value = values.mutable_values<T>().data();
    for (std::span<const T> rest = input.values<T>(); !rest.empty(); rest = rest.subspan(length)) {
      for (const TopSelector::Candidate& best : selector.select(rest.first(length))) {
        *next_value++ = rest[best.position];
        *next_position++ = best.position;
      }
    }
  });
}

struct TopElements {
  Tensor values, positions;
};

/// The results are sorted even if the attr `sorted` does not ask for it.
TopElements top_elements(const KernelCall& call, std::int64_t k, DType position_type) {
  const Tensor& input = call.input(0);
  expect_rank_at_least(input, 1, "the input");
  Shape shape = input.shape();
  const std::int64_t length = std::exchange(shape[shape.rank() - 1], k);
  if (k < 0 || k > length) throw error("k is {}, outside [0, {}]", k, length);
  check_position_type(position_type, length);
  Tensor values = call.allocate(input.dtype(), shape);
  Tensor positions = call.allocate(DType::int64, shape);
  if (values.size() > 0) find_top(call, input, values, positions);
  return {std::move(values), cast_tensor(call, std::move(positions), position_type)};
}

Kernel top_k_kernel(const Node& node) {
  const bool is_k_fed = node.inputs().size() > 1;
  return [position_type = expect_type<Integers>(node.output(1).dtype()),
          given = is_k_fed ? 0 : read_bounded(node, "k", 0), is_k_fed](KernelCall& call) {
    auto [values, positions] =
        top_elements(call, is_k_fed ? read_integer(call.input(1), "k") : given, position_type);
    call.set_output(0, std::move(values));
    call.set_output(1, std::move(positions));
  };
}

/// The element of each row that has n before it in rising order, or in falling order.
Tensor nth_elements(KernelCall& call, bool is_falling) {
  const Shape& shape = call.input(0).shape();
  expect_rank_at_least(call.input(0), 1, "the input");
  const int last = shape.rank() - 1;
  const std::int64_t n = checked_index(read_integer(call.input(1), "n"), shape[last], "n");
  const std::int64_t k = is_falling ? n + 1 : shape[last] - n;
  const Tensor top = top_elements(call, k, DType::int64).values;
  return read_region(call, top, {{top.size() / k}, {k}, k - 1}, without_axis(shape, last));
}

/// A target counts if fewer than k predictions exceed its own, and all of them are finite.
[[gnu::flatten]] bool is_in_top(const float* row, std::int64_t length, float value,
                                std::int64_t k) {
  std::int64_t greater = 0;
  std::int64_t faults = 0;
#pragma omp simd reduction(+ : greater, faults)
  for (std::int64_t i = 0; i < length; ++i) {
    greater += row[i] > value ? 1 : 0;
    faults += std::isfinite(row[i]) ? 0 : 1;
  }
  return faults == 0 && greater < k;
}

Tensor are_in_top(KernelCall& call, std::int64_t k) {
  expect_rank(call.input(0), 2, "the predictions");
  const Shape& shape = call.input(0).shape();
  expect_shape(call.input(1), {shape[0]}, "the targets");
  Tensor result = call.allocate(DType::boolean, {shape[0]});
  for (std::int64_t i = 0; i < shape[0]; ++i) {
    const auto row = call.input(0).values<float>().subspan(i * shape[1], shape[1]);
    const std::int64_t target = integer_at(call.input(1), i);
    result.mutable_values<bool>()[i] =
        target >= 0 && target < shape[1] &&
        vectorized<&is_in_top>()(row.data(), shape[1], row[target], k);
  }
  return result;
}

PartialShape top_k_shape(const Node& node) {
  if (node.input(0).shape().rank() < 1) return {};
  Shape sizes = node.input(0).shape().sizes();
  const std::optional<std::int64_t> k =
      node.inputs().size() > 1 ? constant_integer(node, 1) : node.attr<std::int64_t>("k");
  sizes[sizes.rank() - 1] = k && *k >= 0 ? *k : unknown_size;
  return sizes;
}

}  // namespace

void add_ranking_ops(OpRegistry& ops) {
  ops.add(extremes_op("ArgMax", true));
  ops.add(extremes_op("ArgMin", false));
  ops.add({.name = "TopKV2",
           .inputs = {"input: T", "k: Tk"},
           .outputs = {"values: T", "indices: index_type"},
           .defaults = {{"sorted", true}, {"Tk", DType::int32}, {"index_type", DType::int32}},
           .shape = top_k_shape,
           .kernel = top_k_kernel});
  ops.add({.name = "TopK",
           .inputs = {"input: T"},
           .outputs = {"values: T", "indices: int32"},
           .defaults = {{"sorted", true}},
           .shape = top_k_shape,
           .kernel = top_k_kernel});
  ops.add({.name = "NthElement",
           .inputs = {"input: T", "n: int32"},
           .outputs = {"values: T"},
           .defaults = {{"reverse", false}},
           .kernel = with_attrs<nth_elements>("reverse")});
  OpDef in_top = {.name = "InTopK",
                  .inputs = {"predictions: float32", "targets: T"},
                  .outputs = {"precision: bool"},
                  .defaults = {{"T", DType::int32}},
                  .shape = same_shape_as<1>,
                  .kernel = with_attrs<are_in_top>("k")};
  ops.add(in_top);
  in_top.kernel = [](KernelCall& call) {
    return are_in_top(call, read_integer(call.input(2), "k"));
  };
  ops.add(with_extra_input(in_top, "InTopKV2", "k: T"));
}

}  // namespace sluice
