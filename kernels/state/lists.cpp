/// The TensorList ops. A list's ValueType::held_shape is what is known of its element_shape(),
/// which writes are checked against but never refine.

#include <algorithm>

#include "core/objects/tensor_list.h"
#include "core/ops/kernel_traits.h"
#include "core/ops/run_context.h"
#include "core/values/tensor_buffer.h"
#include "kernels/math/variants.h"
#include "kernels/state/rows.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// A shape operand is the scalar -1 for an unknown rank, or a vector with -1 for unknown sizes.
PartialShape read_element_shape(const Tensor& operand) {
  Shape sizes = read_integers(operand, "the element shape");
  if (operand.rank() == 0 && sizes[0] == unknown_size) return {};
  if (operand.rank() == 0 ||
      std::ranges::any_of(sizes, [](auto size) { return size < unknown_size; })) {
    throw error("the element shape must be -1, or a vector of sizes and -1s, but is {}",
                to_string(operand));
  }
  return sizes;
}

PartialShape static_element_shape(Value operand) {
  return operand.shape().rank() == 1 ? value_as_shape(operand) : PartialShape();
}

/// The list in input 0, whose elements must be of that type.
const TensorList& list_to_read(const KernelCall& call, DType dtype) {
  const auto& list = object_of<TensorList>(call.input(0));
  if (list.element_dtype() != dtype) throw error("a {} holds no {}", list.describe(), dtype);
  return list;
}

/// What a list and its reader know of the elements' shape.
PartialShape shape_for_reader(const TensorList& list, const Tensor& operand) {
  return refine(list.element_shape(), read_element_shape(operand));
}

/// Likewise, completed if need be from the elements that are set.
PartialShape shape_from_elements(const TensorList& list, const Tensor& operand) {
  PartialShape shape = shape_for_reader(list, operand);
  if (shape.is_complete()) return shape;
  if (const Shape* common = list.common_shape()) return refine(shape, *common);
  // Either no element is set, or this throws at the first whose shape differs.
  list.for_each([&](std::int64_t, const Tensor& item) { shape = refine(shape, item.shape()); });
  return shape;
}

Tensor unset_element(const KernelCall& call, DType dtype, const PartialShape& shape) {
  if (is_object_type(dtype)) return zeros_of_any_type(call, dtype, {});
  return allocate_zeros(call, dtype, shape_of_unwritten(shape));
}

void set_growing(const KernelCall& call, TensorList& list, std::int64_t index, Tensor element,
                 Compact compacts) {
  if (index >= list.size()) list.resize(index + 1, call.context().memory());
  list.set(index, std::move(element), call.context().memory(), compacts);
}

/// Scatters the rows of an input without a copy, if the next input's indices keep them in order.
bool takes_all_rows(const KernelCall& call, TensorList& list, int input) {
  return are_rows_in_order(call.input(input), call.input(input + 1)) &&
         list.take_rows(call.input(input), call.context().memory());
}

// Making lists.

Tensor make_empty_list(KernelCall& call, DType dtype) {
  const std::int64_t capacity = read_integer(call.input(1), "max_num_elements");
  return make_object<TensorList>(call.context().memory(), dtype, read_element_shape(call.input(0)),
                                 capacity < 0 ? TensorList::max_size : capacity);
}

Tensor list_of_unset(const KernelCall& call, DType dtype, const Tensor& element_shape,
                     std::int64_t size) {
  Tensor result =
      make_object<TensorList>(call.context().memory(), dtype, read_element_shape(element_shape));
  TensorList::edit(result).resize(size, nullptr);
  return result;
}

Tensor reserve_list(KernelCall& call, DType dtype) {
  return list_of_unset(call, dtype, call.input(0), read_integer(call.input(1), "num_elements"));
}

Tensor list_from_tensor(KernelCall& call, DType dtype) {
  expect_rank_at_least(call.input(0), 1, "the tensor");
  Tensor source = call.input(0);
  compact(source, call.context().memory());
  const Shape row = subshape(source.shape(), 1);
  Tensor result = list_of_unset(call, dtype, call.input(1), source.shape()[0]);
  TensorList& list = TensorList::edit(result);
  if (!list.element_shape().is_compatible_with(row)) {
    throw error("the rows of {} do not have the shape {}", describe(source), list.element_shape());
  }
  if (list.take_rows(source, call.context().memory())) return result;
  for (std::int64_t i = 0; i < list.size(); ++i) {
    list.set(i, row_of(source, i), call.context().memory(), Compact::no);
  }
  return result;
}

/// The list has the length num_elements, or without it the length that the indices need.
Tensor scatter_to_new_list(KernelCall& call, DType dtype) {
  const std::int64_t size =
      call.input_count() > 3 ? read_integer(call.input(3), "num_elements") : -1;
  Tensor result = list_of_unset(call, dtype, call.input(2), size == -1 ? 0 : size);
  TensorList& list = TensorList::edit(result);
  if ((size == -1 || size >= call.input(1).size()) && takes_all_rows(call, list, 0)) return result;
  scatter_rows(call, call.input(0), call.input(1), [&](std::int64_t index, Tensor row) {
    if (size == -1) return set_growing(call, list, index, std::move(row), Compact::no);
    list.set(index, std::move(row), call.context().memory(), Compact::no);
  });
  return result;
}

Tensor split_to_list(KernelCall& call, DType dtype) {
  Tensor result = list_of_unset(call, dtype, call.input(1), 0);
  split_rows(call, call.input(0), call.input(2), [&](std::int64_t, Tensor part) {
    TensorList::edit(result).push(std::move(part), call.context().memory(), Compact::no);
  });
  return result;
}

/// An op that makes a list, with the element shape that its input element_shape gives.
template <auto make>
OpDef list_maker(const char* name, const std::vector<std::string>& inputs,
                 const char* output = "output_handle: variant") {
  const auto shape_input = std::ranges::find(inputs, "element_shape: shape_type") - inputs.begin();
  const auto list_type = [shape_input](const Node& node, std::span<ValueType> outputs) {
    outputs[0].shape = Shape{};
    outputs[0].held_dtype = node.attr<DType>("element_dtype");
    outputs[0].held_shape = static_element_shape(node.input(static_cast<int>(shape_input)));
  };
  return {.name = name,
          .inputs = inputs,
          .outputs = {output},
          .shape = list_type,
          .kernel = with_attrs<make>("element_dtype")};
}

// Changing them.

Tensor push_on_list(KernelCall& call) {
  Tensor result = call.take(0);
  TensorList::edit(result).push(call.take(1), call.context().memory());
  return result;
}

void pop_from_list(KernelCall& call, DType dtype) {
  list_to_read(call, dtype);
  Tensor rest = call.take(0);
  TensorList& list = TensorList::edit(rest);
  Tensor element = list.pop(call.context().memory());
  if (!element.has_value())
    element = unset_element(call, dtype, shape_for_reader(list, call.input(1)));
  call.set_output(0, std::move(rest));
  call.set_output(1, std::move(element));
}

Tensor set_list_item(KernelCall& call, bool grows) {
  const std::int64_t index = read_integer(call.input(1), "the index");
  Tensor result = call.take(0);
  if (grows) {
    set_growing(call, TensorList::edit(result), index, call.take(2), Compact::yes);
  } else {
    TensorList::edit(result).set(index, call.take(2), call.context().memory());
  }
  return result;
}

Tensor scatter_into_list(KernelCall& call) {
  Tensor result = call.take(0);
  TensorList& list = TensorList::edit(result);
  if (takes_all_rows(call, list, 1)) return result;
  scatter_rows(call, call.input(1), call.input(2), [&](std::int64_t index, Tensor row) {
    set_growing(call, list, index, std::move(row), Compact::no);
  });
  return result;
}

Tensor resize_list(KernelCall& call) {
  Tensor result = call.take(0);
  TensorList::edit(result).resize(read_integer(call.input(1), "the size"), call.context().memory());
  return result;
}

/// The list comes first, and then the element that was popped, if any.
void changed_list_type(const Node& node, std::span<ValueType> outputs) {
  const ValueType& list = node.input(0).type();
  outputs[0].shape = Shape{};
  outputs[0].held_dtype = list.held_dtype;
  outputs[0].held_shape = list.held_shape;
  if (outputs.size() > 1) outputs[1].shape = list.held_shape;
}

// Reading them.

Tensor list_length(KernelCall& call) {
  return static_cast<std::int32_t>(object_of<TensorList>(call.input(0)).size());
}

void element_shape_type(const Node& node, std::span<ValueType> outputs) {
  const PartialShape& held = node.input(0).type().held_shape;
  if (!held.has_rank()) return;
  outputs[0].shape = {held.rank()};
  outputs[0].held_shape = held;
}

Tensor list_element_shape(KernelCall& call, DType dtype) {
  const PartialShape& shape = object_of<TensorList>(call.input(0)).element_shape();
  if (shape.has_rank()) return integer_vector(call, dtype, shape.sizes());
  return with_shape(integer_vector(call, dtype, Shape{unknown_size}), {});
}

Tensor get_list_item(KernelCall& call, DType dtype) {
  const TensorList& list = list_to_read(call, dtype);
  if (Tensor item = list.at(read_integer(call.input(1), "the index")); item.has_value())
    return item;
  return unset_element(call, dtype, shape_from_elements(list, call.input(2)));
}

/// What is known of the elements that an op with a shape operand stacks.
PartialShape static_row_shape(const Node& node, int shape_input) {
  return refine(held_element_shape(node), static_element_shape(node.input(shape_input)));
}

PartialShape stacked_list_shape(const Node& node) {
  return stacked_shape(std::max(node.attr<std::int64_t>("num_elements"), unknown_size),
                       static_row_shape(node, 1));
}

Tensor stack_list(KernelCall& call, DType dtype, std::int64_t expected) {
  const TensorList& list = list_to_read(call, dtype);
  if (expected != -1 && expected != list.size()) {
    throw error("the attr 'num_elements' is {}, but this is a {}", expected, list.describe());
  }
  const PartialShape row = shape_from_elements(list, call.input(1));
  if (std::optional<Tensor> rows = list.stacked(); rows && list.size() > 0) return *std::move(rows);
  RowStacker stacker(call, dtype, list.size(), shape_of_unwritten(row));
  list.for_each([&](std::int64_t index, const Tensor& item) { stacker.put(index, item); });
  return std::move(stacker).finish();
}

PartialShape gathered_list_shape(const Node& node) {
  return stacked_shape(node.input(1).shape()[0], static_row_shape(node, 2));
}

Tensor gather_list_items(KernelCall& call, DType dtype) {
  const TensorList& list = list_to_read(call, dtype);
  const auto indices = read_row_indices(call.input(1));
  PartialShape row = shape_for_reader(list, call.input(2));
  for (std::size_t i = 0; i < indices.size() && !row.is_complete(); ++i) {
    if (const Tensor item = list.at(indices[i]); item.has_value()) row = refine(row, item.shape());
  }
  if (!indices.empty() && std::ssize(indices) == list.size()) {
    std::optional<Tensor> rows = list.stacked();
    if (rows && is_count(call.input(1)) && row == row_shape(rows->shape())) return *std::move(rows);
  }
  RowStacker stacker(call, dtype, std::ssize(indices), shape_of_unwritten(row));
  for (std::int64_t i = 0; i < std::ssize(indices); ++i) {
    if (Tensor item = list.at(indices[i]); item.has_value()) stacker.put(i, std::move(item));
  }
  return std::move(stacker).finish();
}

/// An unset element has the length that the list's shape gives, or else its entry in `lengths`, or
/// else the length that all the set elements share.
void concat_list(KernelCall& call, DType dtype, const PartialShape& element_shape,
                 std::span<const std::int64_t> lengths) {
  const TensorList& list = list_to_read(call, dtype);
  PartialShape row = refine(row_shape(list.element_shape()), row_shape(element_shape));
  std::optional<std::int64_t> shared_length;
  list.for_each([&](std::int64_t, const Tensor& item) {
    expect_rank_at_least(item, 1, "each element");
    row = refine(row, subshape(item.shape(), 1));
    const std::int64_t length = item.shape()[0];
    shared_length = shared_length.value_or(length) == length ? length : unknown_size;
  });
  concat_rows(call, dtype, list.size(), row, [&](std::int64_t index) {
    if (Tensor item = list.at(index); item.has_value()) return item;
    std::int64_t length = list.element_shape()[0];
    if (length < 0 && index < std::ssize(lengths)) length = lengths[index];
    if (length < 0) length = shared_length.value_or(element_shape[0]);
    return allocate_zeros(call, dtype, shape_of_unwritten(stacked_shape(length, row)));
  });
}

void concat_list_without_lengths(KernelCall& call, DType dtype, const PartialShape& shape) {
  concat_list(call, dtype, shape, {});
}

void concat_list_with_lengths(KernelCall& call, DType dtype) {
  concat_list(call, dtype, read_element_shape(call.input(1)), call.input(2).values<std::int64_t>());
}

// The descriptions of the ops that loops use.

RowsDescriber& described_list(Describer& op) { return op.rows_input(0, SequenceFacts::Kind::list); }

/// The list of an op that reads an element. If that may be unset, its shape must be known.
RowsDescriber& described_source(Describer& op, DType dtype, int shape_input) {
  RowsDescriber& list = described_list(op);
  if (list.facts().element_dtype != dtype) throw Declined();
  if (list.facts().is_full) return list;
  const PartialShape given = read_element_shape(op.known_input(shape_input));
  if (dtype == DType::variant) {
    if (given.rank() > 0) throw Declined();
  } else if (given.is_complete()) {
    list.expect_type({dtype, given.sizes()});
  } else if (!list.knows_shape() || !given.is_compatible_with(list.type().shape)) {
    throw Declined();
  }
  return list;
}

void describe_push(Describer& op) {
  RowsDescriber& list = described_list(op);
  list.write(list.push(), op.wrapped_input(1));
  op.set_output(0, list);
}

void describe_pop(Describer& op, DType dtype) {
  RowsDescriber& list = described_source(op, dtype, 1);
  op.set_output(1, list.read(list.pop()));
  op.set_output(0, list);
}

void describe_set_item(Describer& op, bool grows) {
  RowsDescriber& list = described_list(op);
  const Term index = read_index(op, 1);
  if (grows) throw Declined();
  op.expect(is_index(index, list.size()), {1});
  list.write(index, op.wrapped_input(2));
  op.set_output(0, list);
}

Wrapped describe_get_item(Describer& op, DType dtype) {
  RowsDescriber& list = described_source(op, dtype, 2);
  const Term index = read_index(op, 1);
  op.expect(is_index(index, list.size()), {1});
  return list.read(index);
}

Term describe_length(Describer& op) { return described_list(op).size().to(DType::int32); }

void add_list_making_ops(OpRegistry& ops) {
  const std::string tensor = "tensor: element_dtype";
  const std::string shape = "element_shape: shape_type";
  ops.add(list_maker<make_empty_list>("EmptyTensorList", {shape, "max_num_elements: int32"},
                                      "handle: variant"));
  ops.add(list_maker<reserve_list>("TensorListReserve", {shape, "num_elements: int32"},
                                   "handle: variant"));
  ops.add(list_maker<list_from_tensor>("TensorListFromTensor", {tensor, shape}));
  ops.add(list_maker<split_to_list>("TensorListSplit", {tensor, shape, "lengths: int64"}));
  ops.add(list_maker<scatter_to_new_list>("TensorListScatter", {tensor, "indices: int32", shape}));
  ops.add(list_maker<scatter_to_new_list>(
      "TensorListScatterV2", {tensor, "indices: int32", shape, "num_elements: int32"}));
}

void add_list_changing_ops(OpRegistry& ops) {
  // Each takes the list first, and gives the changed list first.
  const auto add = [&](KernelMaker kernel, OpDef op) {
    op.inputs.insert(op.inputs.begin(), "input_handle: variant");
    op.outputs.insert(op.outputs.begin(), "output_handle: variant");
    op.shape = changed_list_type;
    op.kernel = [kernel = std::move(kernel)](const Node& node) {
      const Kernel made = kernel(node);
      return described_update(made, traits_of(made).describe);
    };
    ops.add(std::move(op));
  };
  add(described(push_on_list, describe_push), {"TensorListPushBack", {"tensor: element_dtype"}});
  add(described_with_attrs<pop_from_list, describe_pop>("element_dtype"),
      {"TensorListPopBack", {"element_shape: int32"}, {"tensor: element_dtype"}});
  add(resize_list, {"TensorListResize", {"size: int32"}});
  add(scatter_into_list,
      {"TensorListScatterIntoExistingList", {"tensor: element_dtype", "indices: int32"}});
  add(described_with_attrs<set_list_item, describe_set_item>("resize_if_index_out_of_bounds"),
      {.name = "TensorListSetItem",
       .inputs = {"index: int32", "item: element_dtype"},
       .defaults = {{"resize_if_index_out_of_bounds", false}}});
}

void add_list_reading_ops(OpRegistry& ops) {
  ops.add({.name = "TensorListLength",
           .inputs = {"input_handle: variant"},
           .outputs = {"length: int32"},
           .shape = scalar_shape,
           .kernel = described(list_length, describe_length)});
  ops.add({.name = "TensorListElementShape",
           .inputs = {"input_handle: variant"},
           .outputs = {"element_shape: shape_type"},
           .shape = element_shape_type,
           .kernel = with_attrs<list_element_shape>("shape_type")});
  ops.add({.name = "TensorListGetItem",
           .inputs = {"input_handle: variant", "index: int32", "element_shape: int32"},
           .outputs = {"item: element_dtype"},
           .shape = held_element_shape,
           .kernel = described_with_attrs<get_list_item, describe_get_item>("element_dtype")});
  ops.add({.name = "TensorListStack",
           .inputs = {"input_handle: variant", "element_shape: int32"},
           .outputs = {"tensor: element_dtype"},
           .defaults = {{"num_elements", -1}},
           .shape = stacked_list_shape,
           .kernel = with_attrs<stack_list>("element_dtype", "num_elements")});
  ops.add({.name = "TensorListGather",
           .inputs = {"input_handle: variant", "indices: int32", "element_shape: int32"},
           .outputs = {"values: element_dtype"},
           .shape = gathered_list_shape,
           .kernel = with_attrs<gather_list_items>("element_dtype")});
  ops.add({.name = "TensorListConcat",
           .inputs = {"input_handle: variant"},
           .outputs = {"tensor: element_dtype", "lengths: int64"},
           .defaults = {{"element_shape", PartialShape()}},
           .shape = concat_rows_types,
           .kernel = with_attrs<concat_list_without_lengths>("element_dtype", "element_shape")});
  ops.add({.name = "TensorListConcatV2",
           .inputs = {"input_handle: variant", "element_shape: shape_type", "leading_dims: int64"},
           .outputs = {"tensor: element_dtype", "lengths: int64"},
           .shape = concat_rows_types,
           .kernel = with_attrs<concat_list_with_lengths>("element_dtype")});
}

}  // namespace

void add_list_ops(OpRegistry& ops) {
  add_list_making_ops(ops);
  add_list_changing_ops(ops);
  add_list_reading_ops(ops);
}

}  // namespace sluice
