/// The Optional ops, in which the gradient of an If or a Case keeps the values of a branch.

#include <vector>

#include "core/objects/optional.h"
#include "core/ops/run_context.h"
#include "kernels/support/arguments.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

Tensor optional_from_inputs(KernelCall& call) {
  Optional::Components components;
  components.reserve(call.input_count());
  for (int i = 0; i < call.input_count(); ++i) components.push_back(call.take(i));
  return make_object<Optional>(call.context().memory(), std::move(components));
}

Tensor optional_has_value(KernelCall& call) {
  return object_of<Optional>(call.input(0)).has_value();
}

// An optional of one component has a description.

Wrapped describe_optional(Describer& op) {
  if (op.input_count() != 1) throw Declined();
  const Wrapped inner = op.wrapped_input(0);
  return {inner.optionals + 1, inner.filled.exists() ? inner.filled + 1 : op.constant(1),
          inner.payload};
}

Term describe_has_value(Describer& op) {
  const Wrapped optional = op.wrapped_input(0);
  if (optional.optionals == 0) throw Declined();
  return optional.filled != 0;
}

Wrapped describe_component(Describer& op, const ValueType& type) {
  const Wrapped optional = op.wrapped_input(0);
  const bool is_numbers = type.dtype != DType::variant;
  if (optional.optionals == 0 || (!is_numbers && type.shape.rank() > 0)) throw Declined();
  op.expect(optional.filled != 0, {});
  if (!optional.payload.exists() && optional.optionals == 1) {  // It is sure to be None.
    if (!is_numbers) return op.none();
    if (!type.shape.is_complete()) throw Declined();
    return {.payload = op.undefined(type.dtype, type.shape.sizes())};
  }
  if (is_numbers != (optional.optionals == 1)) throw Declined();
  if (!is_numbers) return {optional.optionals - 1, optional.filled - 1, optional.payload};
  if (optional.payload.dtype() != type.dtype ||
      !type.shape.is_compatible_with(optional.payload.shape())) {
    throw Declined();
  }
  return {.payload = optional.payload};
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
  const auto compute = [types](KernelCall& call) {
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
  if (types.size() != 1) return compute;
  return described(compute,
                   [type = types[0]](Describer& op) { return describe_component(op, type); });
}

}  // namespace

void add_optional_ops(OpRegistry& ops) {
  ops.add({.name = "OptionalFromValue",
           .inputs = {"components: Toutput_types..."},
           .outputs = {"optional: variant"},
           .shape = scalar_shape,
           .kernel = described(optional_from_inputs, describe_optional)});
  ops.add({.name = "OptionalNone",
           .outputs = {"optional: variant"},
           .shape = scalar_shape,
           .kernel = described([](KernelCall& /*call*/) { return make_object<Optional>(nullptr); },
                               [](Describer& op) { return op.none(); })});
  ops.add({.name = "OptionalHasValue",
           .inputs = {"optional: variant"},
           .outputs = {"has_value: bool"},
           .shape = scalar_shape,
           .kernel = described(optional_has_value, describe_has_value)});
  ops.add({.name = "OptionalGetValue",
           .inputs = {"optional: variant"},
           .outputs = {"components: output_types..."},
           .shape = optional_component_types,
           .kernel = make_optional_get_kernel});
}

}  // namespace sluice
