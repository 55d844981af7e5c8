#include "gradients/rules/algebra.h"

#include <sluice/ops.h>

#include "core/support/errors.h"

namespace sluice {
namespace {

/// Larger zeros are filled in when they are needed, so that a graph stays small in memory.
constexpr std::int64_t largest_zero_constant = 4096;

Value filled_with_zeros(Value sizes, DType dtype) {
  return apply_op("Fill", {sizes, sizes.graph().constant(Tensor::zeros(dtype, {}))});
}

Value zeros_of_variable(Value handle) {
  const DType dtype = handle.type().held_dtype;
  if (dtype == DType::unknown) {
    throw error("the type of the variable behind '{}' is not known", handle.name())
        .with_fix("differentiate with respect to a VarHandleOp, or to what is read from it");
  }
  return filled_with_zeros(apply_op("VariableShape", {handle}), dtype);
}

}  // namespace

bool is_differentiable(DType dtype) {
  return !is_integer(dtype) && dtype != DType::boolean && dtype != DType::string;
}

ValueType gradient_type(const ValueType& type) {
  if (type.dtype == DType::resource) return {.dtype = type.held_dtype};
  return {.dtype = type.dtype, .shape = type.shape, .held_dtype = type.held_dtype};
}

Value sizes_of(Value x) {
  return x.shape().is_complete() ? x.graph().constant(shape_operand(x.shape())) : shape_of(x);
}

Value zero_list(Value list, DType element_dtype) {
  // An unset element can stand for zeros, but not for a list of them.
  if (!is_plain(element_dtype)) return zeros_like(list);
  const Value element_shape = list.graph().constant(shape_operand(list.type().held_shape));
  return apply_op("TensorListReserve", {element_shape, apply_op("TensorListLength", {list})},
                  {{"element_dtype", element_dtype}});
}

Value zero_gradient(Value x) {
  if (x.dtype() == DType::resource) return zeros_of_variable(x);
  if (x.dtype() == DType::variant) return zero_list(x, x.type().held_dtype);
  if (!is_floating(x.dtype())) return zeros_like(x);
  if (x.shape().is_complete() && x.shape().sizes().element_count() <= largest_zero_constant) {
    return x.graph().constant(Tensor::zeros(x.dtype(), x.shape().sizes()));
  }
  return filled_with_zeros(sizes_of(x), x.dtype());
}

Value add_gradients(const Gradients& terms) {
  const DType dtype = terms[0].dtype();
  if (is_floating(dtype) && terms.size() > 2) return apply_op("AddN", terms);
  // TensorFlow cannot import an AddN of more than two lists unless it knows the last one's type.
  Value sum = terms[0];
  for (const Value term : std::span(terms).subspan(1)) {
    sum = apply_op(dtype == DType::variant ? "AddN" : "AddV2", {sum, term});
  }
  return sum;
}

}  // namespace sluice
