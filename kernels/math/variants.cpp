/// The Optional ops, and the arithmetic of lists and optionals.

#include "kernels/math/variants.h"

#include "core/ops/run_context.h"
#include "core/values/optional.h"
#include "core/values/tensor_list.h"
#include "core/values/variable.h"
#include "kernels/math/arithmetic.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"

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

Tensor zeros_like_list(const KernelCall& call, const TensorList& list) {
  Tensor result = make_object<TensorList>(list.element_dtype(), list.element_shape());
  TensorList& zeros = TensorList::edit(result);
  zeros.resize(list.size(), call.context().memory());
  list.for_each([&](std::int64_t index, const Tensor& element) {
    zeros.set(index, zeros_like(call, element), call.context().memory());
  });
  return result;
}

Tensor optional_from_inputs(KernelCall& call) {
  Optional::Components components;
  components.reserve(call.input_count());
  for (int i = 0; i < call.input_count(); ++i) components.push_back(call.take(i));
  return make_object<Optional>(call.context().memory(), std::move(components));
}

Tensor empty_optional(KernelCall& /*call*/) { return make_object<Optional>(nullptr); }

Tensor optional_has_value(KernelCall& call) {
  return object_of<Optional>(call.input(0)).has_value();
}

void optional_component_types(const Node& node, std::span<ValueType> outputs) {
  const auto& shapes = node.attr<std::vector<PartialShape>>("output_shapes");
  if (shapes.size() != outputs.size()) {
    throw error("the attr 'output_shapes' has {} shapes for {} outputs", shapes.size(),
                outputs.size());
  }
  for (std::size_t i = 0; i < shapes.size(); ++i) outputs[i].shape = shapes[i];
}

Kernel make_optional_get_kernel(const Node& node) {
  std::vector<ValueType> types;
  for (const Value output : node.outputs()) types.push_back({.dtype = output.dtype()});
  optional_component_types(node, types);
  return [types](KernelCall& call) {
    const auto& optional = object_of<Optional>(call.input(0));
    if (!optional.has_value() || optional.components().size() != types.size()) {
      throw error("{} values cannot be taken from an {}", types.size(), optional.describe());
    }
    for (int i = 0; i < call.output_count(); ++i) {
      const Tensor& value = optional.components()[i];
      if (value.dtype() != types[i].dtype || !types[i].shape.is_compatible_with(value.shape())) {
        throw error("component {} is {}, not {}{}", i, describe(value), types[i].dtype,
                    types[i].shape);
      }
      call.set_output(i, value);
    }
  };
}

}  // namespace

Tensor add_variants(KernelCall& call, Tensor a, Tensor b) {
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

void add_optional_ops(OpRegistry& ops) {
  ops.add({.name = "OptionalFromValue",
           .inputs = {"components: Toutput_types..."},
           .outputs = {"optional: variant"},
           .shape = scalar_shape,
           .kernel = optional_from_inputs});
  ops.add({.name = "OptionalNone",
           .outputs = {"optional: variant"},
           .shape = scalar_shape,
           .kernel = empty_optional});
  ops.add({.name = "OptionalHasValue",
           .inputs = {"optional: variant"},
           .outputs = {"has_value: bool"},
           .shape = scalar_shape,
           .kernel = optional_has_value});
  ops.add({.name = "OptionalGetValue",
           .inputs = {"optional: variant"},
           .outputs = {"components: output_types..."},
           .shape = optional_component_types,
           .kernel = make_optional_get_kernel});
}

}  // namespace sluice
