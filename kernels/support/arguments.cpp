#include "kernels/support/arguments.h"

#include <numeric>
#include <utility>

namespace sluice {

std::int64_t integer_at(const Tensor& tensor, std::int64_t index) {
  const auto element = [&]<class T>() {
    return static_cast<std::int64_t>(static_cast<const T*>(tensor.data())[index]);
  };
  if (Indices::contains(tensor.dtype())) return dispatch<Indices>(tensor.dtype(), element);
  return dispatch<Integers>(tensor.dtype(), element);
}

Positions integers_in(const KernelCall& call, const Tensor& tensor) {
  return dispatch<Integers>(tensor.dtype(), [&]<class T>() {
    return Positions(tensor.values<T>().begin(), tensor.values<T>().end(), call);
  });
}

std::int64_t read_integer(const Tensor& tensor, std::string_view what) {
  if (tensor.rank() != 0 || !is_integer(tensor.dtype())) {
    throw error("{} must be an integer scalar, but is {}", what, describe(tensor));
  }
  return integer_at(tensor, 0);
}

Shape read_integers(const Tensor& tensor, std::string_view what) {
  if (tensor.rank() > 1 || !is_integer(tensor.dtype())) {
    throw error("{} must be an integer vector, but is {}", what, describe(tensor));
  }
  Shape integers;
  for (std::int64_t i = 0, count = tensor.size(); i < count; ++i) {
    integers.push_back(integer_at(tensor, i));
  }
  return integers;
}

int checked_axis(std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) throw error("axis {} is outside [{}, {})", axis, -rank, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::int64_t read_count(const Tensor& tensor, std::string_view what) {
  const std::int64_t count = read_integer(tensor, what);
  if (count < 0) throw error("{} must not be negative, but is {}", what, count);
  return count;
}

Shape read_sizes(const Tensor& tensor, std::string_view what) {
  Shape sizes = read_integers(tensor, what);
  for (const std::int64_t size : sizes) {
    if (size < 0) throw error("{} must not be negative, but is {}", what, sizes);
  }
  return sizes;
}

std::int64_t read_lone_integer(const Tensor& tensor, std::string_view what) {
  if (tensor.size() != 1) throw error("{} must be one integer, but is {}", what, describe(tensor));
  return integer_at(tensor, 0);
}

void expect_rank(const Tensor& tensor, int rank, std::string_view what) {
  if (tensor.rank() == rank) return;
  throw error("{} must have rank {}, but is {}", what, rank, describe(tensor));
}

void expect_rank_at_least(const Tensor& tensor, int rank, std::string_view what) {
  if (tensor.rank() >= rank) return;
  throw error("{} must have rank {} or more, but is {}", what, rank, describe(tensor));
}

void expect_shape(const Tensor& tensor, const Shape& shape, std::string_view what) {
  if (PartialShape(shape).is_compatible_with(tensor.shape())) return;
  throw error("{} must have the shape {}, but is {}", what, PartialShape(shape), describe(tensor));
}

const std::string& read_text(const Tensor& tensor, std::string_view what) {
  expect_rank(tensor, 0, what);
  return tensor.values<std::string>()[0];
}

double read_real(const Tensor& tensor, std::string_view what) {
  expect_rank(tensor, 0, what);
  return tensor.converted(DType::float64).item<double>();
}

std::int64_t checked_index(std::int64_t index, std::int64_t size, std::string_view what) {
  if (index < 0 || index >= size) throw error("{} is {}, outside [0, {})", what, index, size);
  return index;
}

Positions read_row_splits(const KernelCall& call, const Tensor& splits, std::int64_t value_count) {
  expect_rank(splits, 1, "the row splits");
  Positions starts = integers_in(call, splits);
  if (starts.empty() || starts.front() != 0 || starts.back() != value_count ||
      !std::ranges::is_sorted(starts)) {
    throw error("the row splits must rise from 0 to {}, but are {}", value_count,
                to_string(splits, 20));
  }
  return starts;
}

int read_choice(const Node& node, std::string_view attr,
                std::initializer_list<std::string_view> choices) {
  const auto& value = node.attr<std::string>(attr);
  const auto* found = std::ranges::find(choices, value);
  if (found == choices.end()) {
    throw error("the attr '{}' must be one of '{}', but is '{}'", attr, joined(choices, "', '"),
                value);
  }
  return static_cast<int>(found - choices.begin());
}

std::int64_t read_bounded(const Node& node, std::string_view attr, std::int64_t least,
                          std::int64_t most) {
  const auto value = node.attr<std::int64_t>(attr);
  if (value < least || value > most) {
    throw error("the attr '{}' is {}, outside [{}, {}]", attr, value, least, most);
  }
  return value;
}

Tensor integer_vector(const KernelCall& call, DType dtype, std::span<const std::int64_t> integers) {
  Tensor result = call.allocate(dtype, {std::ssize(integers)});
  dispatch<Integers>(dtype, [&]<class T>() {
    T* next = static_cast<T*>(result.mutable_data());
    for (const std::int64_t integer : integers) {
      if (!std::in_range<T>(integer)) {
        throw error("{} does not fit in {}", integer, dtype).with_fix("ask for int64");
      }
      *next++ = static_cast<T>(integer);
    }
  });
  return result;
}

void expect_alike(const Tensor& a, const Tensor& b) {
  if (a.dtype() == b.dtype() && a.shape() == b.shape()) return;
  throw error("the operands must have one type and shape, but are {} and {}", describe(a),
              describe(b));
}

bool is_count(const Tensor& tensor) {
  if (tensor.dtype() != DType::int32 || tensor.rank() != 1) return false;
  const auto* const elements = static_cast<const std::int32_t*>(tensor.data());
  const auto count = static_cast<std::int32_t>(tensor.size());
  std::int32_t differences = 0;
#pragma omp simd reduction(| : differences)
  for (std::int32_t i = 0; i < count; ++i) differences |= elements[i] ^ i;
  return differences == 0 && count == tensor.size();
}

Term read_index(Describer& op, int input) {
  const Term index = op.input(input);
  if (index.rank() != 0 || !Indices::contains(index.dtype())) throw Declined();
  return index.to(DType::int64);
}

Term positions_along(Describer& op, const Shape& shape, int axis) {
  std::vector<std::int32_t> positions(shape[axis]);
  std::iota(positions.begin(), positions.end(), 0);
  StridedRegion region;
  for (int other = 0; other < shape.rank(); ++other)
    region.add_axis(shape[other], other == axis ? 1 : 0);
  return op.constant(Tensor::of(positions)).view(region);
}

Term integer_vector(Describer& op, DType dtype, const Shape& integers) {
  const std::vector<std::int64_t> elements(integers.begin(), integers.end());
  return op.constant(Tensor::of(elements).converted(expect_type<Indices>(dtype)));
}

}  // namespace sluice
