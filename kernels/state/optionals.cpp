/// The Optional ops, in which the gradient of an If or a Case keeps the values of a branch.

#include <vector>

#include "core/ops/run_context.h"
#include "core/values/optional.h"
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

void add_optional_ops(OpRegistry& ops) {
  ops.add({.name = "OptionalFromValue",
           .inputs = {"components: Toutput_types..."},
           .outputs = {"optional: variant"},
           .shape = scalar_shape,
           .kernel = optional_from_inputs});
  ops.add({.name = "OptionalNone",
           .outputs = {"optional: variant"},
           .shape = scalar_shape,
           .kernel = [](KernelCall& /*call*/) { return make_object<Optional>(nullptr); }});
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
