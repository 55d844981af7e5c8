#include "kernels/state/rows.h"

#include <algorithm>

#include "core/objects/optional.h"
#include "core/objects/variant_array.h"
#include "core/ops/ranges.h"
#include "core/ops/run_context.h"
#include "core/support/errors.h"
#include "core/values/tensor_buffer.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/scratch_memory.h"
#include "kernels/support/shapes.h"

namespace sluice {

std::span<const std::int32_t> read_row_indices(const Tensor& indices) {
  expect_rank(indices, 1, "the indices");
  return indices.values<std::int32_t>();
}

Tensor row_of(const Tensor& tensor, std::int64_t row) {
  Shape shape = subshape(tensor.shape(), 1);
  const std::int64_t size = count_in(shape);
  if (tensor.dtype() != DType::variant) return tensor.view(row * size, std::move(shape));
  const auto elements = VariantArray::elements_of(tensor).subspan(row * size, size);
  return VariantArray::of(std::move(shape), {elements.begin(), elements.end()}, nullptr);
}

bool are_rows_in_order(const Tensor& tensor, const Tensor& indices) {
  return tensor.rank() > 0 && tensor.shape()[0] == indices.size() && is_count(indices);
}

void scatter_rows(const KernelCall& call, Tensor tensor, const Tensor& indices,
                  const std::function<void(std::int64_t, Tensor)>& store) {
  const auto places = read_row_indices(indices);
  if (tensor.rank() == 0 || tensor.shape()[0] != std::ssize(places)) {
    throw error("{} does not have a row for each of {} indices", describe(tensor), places.size());
  }
  compact(tensor, call.context().memory());
  for (std::int64_t i = 0; i < std::ssize(places); ++i) store(places[i], row_of(tensor, i));
}

void split_rows(const KernelCall& call, Tensor tensor, const Tensor& lengths,
                const std::function<void(std::int64_t, Tensor)>& store) {
  expect_rank_at_least(tensor, 1, "the value");
  expect_rank(lengths, 1, "the lengths");
  std::int64_t total = 0;
  for (const std::int64_t length : lengths.values<std::int64_t>()) total = add_sizes(total, length);
  if (total != tensor.shape()[0]) {
    throw error("the rows of {} cannot be split into {}", describe(tensor), to_string(lengths, 20));
  }
  compact(tensor, call.context().memory());
  Shape shape = tensor.shape();
  std::int64_t index = 0;
  std::int64_t first = 0;
  for (const std::int64_t length : lengths.values<std::int64_t>()) {
    shape[0] = length;
    store(index++, tensor.view(first, shape));
    first += count_in(shape);
  }
}

RowStacker::RowStacker(const KernelCall& call, DType dtype, std::int64_t count, const Shape& row)
    : call_(call), shape_(with_axis(row, 0, count)), row_size_(count_in(row)) {
  if (dtype != DType::variant) {
    result_ = call.allocate(dtype, shape_);
    return;
  }
  call.context().memory()->check(multiply_sizes(count_in(shape_), sizeof(Tensor)));
  variants_.assign(count_in(shape_), make_object<Optional>(nullptr));
}

void RowStacker::put(std::int64_t row, Tensor element) {
  constexpr std::size_t batch = 256;
  const Shape& shape = shape_;
  if (!std::equal(shape.begin() + 1, shape.end(), element.shape().begin(), element.shape().end())) {
    throw error("an element of the shape {} cannot be stacked with those of the shape {}",
                element.shape(), subshape(shape, 1));
  }
  if (!result_.has_value()) {
    std::ranges::copy(VariantArray::elements_of(element), variants_.begin() + row * row_size_);
    return;
  }
  zero_up_to(row);
  ++next_row_;
  waiting_.emplace_back(row, std::move(element));
  if (waiting_.size() == batch) copy_waiting();
}

Tensor RowStacker::finish() && {
  if (!result_.has_value())
    return VariantArray::of(shape_, std::move(variants_), call_.context().memory());
  zero_up_to(shape_[0]);
  copy_waiting();
  return std::move(result_);
}

void RowStacker::zero_up_to(std::int64_t row) {
  const std::int64_t first = std::exchange(next_row_, row);
  if (first == row) return;
  const std::size_t row_bytes = row_size_ * size_of(result_.dtype());  // Strings start empty.
  std::memset(static_cast<std::byte*>(result_.mutable_data()) + first * row_bytes, 0,
              (row - first) * row_bytes);
}

void RowStacker::copy_waiting() {
  for_each_range(
      call_, std::ssize(waiting_), row_size_, [&](std::int64_t first, std::int64_t last) {
        for (const auto& [row, element] : std::span(waiting_).subspan(first, last - first)) {
          RunCopier(element, result_)(0, row * row_size_, row_size_);
        }
      });
  waiting_.clear();
}

void concat_rows(KernelCall& call, DType dtype, std::int64_t count, PartialShape row,
                 const std::function<Tensor(std::int64_t)>& element) {
  Tensor lengths = call.allocate(DType::int64, {count});
  ScratchVector<Tensor> parts(call);
  parts.reserve(count);
  std::int64_t total = 0;
  for (std::int64_t& length : lengths.mutable_values<std::int64_t>()) {
    const Tensor& part = parts.emplace_back(element(std::ssize(parts)));
    expect_rank_at_least(part, 1, "each element");
    row = refine(row, subshape(part.shape(), 1));
    length = part.shape()[0];
    total = add_sizes(total, length);
  }
  const Shape shape = with_axis(shape_of_unwritten(row), 0, total);
  call.set_output(
      0, parts.empty() ? call.allocate(dtype, shape) : joined_elements(call, parts, shape));
  call.set_output(1, std::move(lengths));
}

PartialShape held_element_shape(const Node& node) { return node.input(0).type().held_shape; }

void concat_rows_types(const Node& node, std::span<ValueType> outputs) {
  outputs[0].shape = stacked_shape(unknown_size, row_shape(held_element_shape(node)));
  outputs[1].shape = {unknown_size};
}

const Shape& shape_of_unwritten(const PartialShape& shape) {
  if (shape.is_complete()) return shape.sizes();
  throw error("no element has been written here, and the elements' shape is only known as {}",
              shape)
      .with_fix("write it first, or give a complete element_shape");
}

}  // namespace sluice
