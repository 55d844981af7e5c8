#include "kernels/math/variants.h"

#include "core/objects/optional.h"
#include "core/objects/ragged_value.h"
#include "core/objects/tensor_list.h"
#include "core/objects/variable.h"
#include "core/objects/variant_array.h"
#include "core/ops/run_context.h"
#include "core/support/errors.h"
#include "kernels/math/arithmetic.h"
#include "kernels/support/copying.h"

namespace sluice {
namespace {

/// An optional may carry bools and handles beside its numbers. For each, zeros_like() adds nothing.
Tensor add_held_values(KernelCall& call, Tensor a, Tensor b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) {
    throw error("{} cannot be added to {}", describe(b), describe(a));
  }
  if (a.dtype() == DType::variant) return add_variants(call, std::move(a), std::move(b));
  if (a.dtype() == DType::resource && identical(a, b)) return a;
  if (a.dtype() != DType::boolean) return add_tensors(call, std::move(a), std::move(b));
  make_writable(call, a);
  const bool* other = b.values<bool>().data();
  for (bool& value : a.mutable_values<bool>()) value |= *other++;
  return a;
}

Tensor add_optionals(KernelCall& call, const Optional& a, const Optional& b) {
  if (a.has_value() != b.has_value() || a.components().size() != b.components().size()) {
    throw error("an {} cannot be added to an {}", b.describe(), a.describe());
  }
  if (!a.has_value()) return make_object<Optional>(nullptr);
  Optional::Components sums;
  sums.reserve(a.components().size());
  for (const Tensor& component : a.components()) {
    sums.push_back(add_held_values(call, component, b.components()[sums.size()]));
  }
  return make_object<Optional>(call.context().memory(), std::move(sums));
}

/// Gives function(element, its position) for each element of an array of variants.
template <class F>
Tensor map_variants(const KernelCall& call, const Tensor& array, F function) {
  std::vector<Tensor> results;
  for (const Tensor& element : VariantArray::elements_of(array)) {
    results.push_back(function(element, results.size()));
  }
  return VariantArray::of(array.shape(), std::move(results), call.context().memory());
}

Tensor with_values(const KernelCall& call, const RaggedValue& ragged, Tensor values) {
  return make_object<RaggedValue>(call.context().memory(), ragged.splits(), std::move(values));
}

/// An element of a list that is not set reads as an empty optional, which stands for zeros.
Tensor add_ragged(KernelCall& call, const Tensor& a, const Tensor& b) {
  if (is_empty_optional(a) || is_empty_optional(b)) return is_empty_optional(a) ? b : a;
  const auto& ragged = object_of<RaggedValue>(a);
  return with_values(call, ragged,
                     add_tensors(call, ragged.values(), object_of<RaggedValue>(b).values()));
}

Tensor zeros_like_list(const KernelCall& call, const TensorList& list) {
  Tensor result =
      make_object<TensorList>(call.context().memory(), list.element_dtype(), list.element_shape());
  TensorList& zeros = TensorList::edit(result);
  zeros.resize(list.size(), call.context().memory());
  const std::optional<Tensor> rows = list.stacked();
  if (rows && zeros.take_rows(zeros_like(call, *rows), call.context().memory())) return result;
  list.for_each([&](std::int64_t index, const Tensor& element) {
    zeros.set(index, zeros_like(call, element), call.context().memory());
  });
  return result;
}

}  // namespace

Tensor add_variants(KernelCall& call, Tensor a, Tensor b) {
  if (a.shape() != b.shape()) throw error("{} cannot be added to {}", describe(b), describe(a));
  if (a.rank() > 0) {
    return map_variants(call, a, [&](const Tensor& element, std::size_t position) {
      return add_variants(call, element, VariantArray::elements_of(b)[position]);
    });
  }
  if (object_if<RaggedValue>(a) != nullptr || object_if<RaggedValue>(b) != nullptr) {
    return add_ragged(call, a, b);
  }
  if (object_if<TensorList>(a) == nullptr) {
    return add_optionals(call, object_of<Optional>(a), object_of<Optional>(b));
  }
  const auto add = [&](Tensor x, Tensor y) {
    return add_held_values(call, std::move(x), std::move(y));
  };
  TensorList::edit(a).add(std::move(b), add, call.context().memory());
  return a;
}

Tensor zeros_like(const KernelCall& call, const Tensor& value) {
  if (value.dtype() == DType::resource) return value;
  if (value.dtype() != DType::variant) return allocate_zeros(call, value.dtype(), value.shape());
  if (const auto* list = object_if<TensorList>(value)) return zeros_like_list(call, *list);
  if (const auto* ragged = object_if<RaggedValue>(value)) {
    return with_values(call, *ragged, zeros_like(call, ragged->values()));
  }
  if (value.rank() > 0) {
    return map_variants(call, value, [&](const Tensor& element, std::size_t /*position*/) {
      return zeros_like(call, element);
    });
  }
  const auto& optional = object_of<Optional>(value);
  if (!optional.has_value()) return value;
  Optional::Components zeros;
  zeros.reserve(optional.components().size());
  for (const Tensor& component : optional.components())
    zeros.push_back(zeros_like(call, component));
  return make_object<Optional>(call.context().memory(), std::move(zeros));
}

Tensor zeros_of_any_type(const KernelCall& call, DType dtype, Shape shape) {
  if (dtype == DType::variant) return make_object<Optional>(nullptr);
  if (dtype == DType::resource) return make_object<VariableCell>("(none)");
  return allocate_zeros(call, dtype, std::move(shape));
}

}  // namespace sluice
