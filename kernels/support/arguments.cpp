#include "kernels/support/arguments.h"

#include "core/graph/graph_data.h"

namespace sluice {

std::int64_t integer_at(const Tensor& tensor, std::int64_t index) {
  return dispatch<Indices>(tensor.dtype(), [&]<class T>() -> std::int64_t {
    return static_cast<const T*>(tensor.data())[index];
  });
}

std::int64_t read_integer(const Tensor& tensor, std::string_view what) {
  if (tensor.rank() != 0 || !Indices::contains(tensor.dtype())) {
    throw error("{} must be an int32 or int64 scalar, but is {}", what, describe(tensor));
  }
  return integer_at(tensor, 0);
}

Shape read_integers(const Tensor& tensor, std::string_view what) {
  if (tensor.rank() > 1 || !Indices::contains(tensor.dtype())) {
    throw error("{} must be an int32 or int64 vector, but is {}", what, describe(tensor));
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

PartialShape scalar_shape(const Node& /*node*/) { return Shape{}; }

PartialShape first_input_shape(const Node& node) { return node.input(0).shape(); }

std::optional<Shape> constant_integers(const Node& node, int input) {
  const Tensor* value = constant_value(node.input(input));
  if (value == nullptr) return std::nullopt;
  return read_integers(*value, fmt::format("input {}", input));
}

}  // namespace sluice
