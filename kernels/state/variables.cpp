/// Ops on variables of both kinds. A ref and a handle both hold a VariableCell, so they share
/// kernels. No rule claims a variable's shape, since an assignment or a State may change it.

#include "core/graph/variable_nodes.h"
#include "core/objects/container.h"
#include "core/objects/variable.h"
#include "core/ops/run_context.h"
#include "core/values/tensor_buffer.h"
#include "kernels/arrays/indexing.h"
#include "kernels/math/arithmetic.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

VariableCell& variable_in(const KernelCall& call) { return object_of<VariableCell>(call.input(0)); }

/// The ops on refs give the ref back.
void return_ref(KernelCall& call) {
  if (call.output_count() > 0) call.set_output(0, call.take(0));
}

void variable_handle_type(const Node& node, std::span<ValueType> outputs) {
  outputs[0].shape = Shape{};
  outputs[0].held_dtype = node.attr<DType>("dtype");
}

/// The result has no value if the node gives none.
Tensor initial_value_of(const Node& node) {
  const Attr* attr = node.attrs().find(initial_value_attr);
  const Tensor* value = attr != nullptr ? attr->get_if<Tensor>() : nullptr;
  return value != nullptr ? *value : Tensor();
}

Kernel make_variable_kernel(const Node& node) {
  if (is_anonymous_variable(node)) {
    return [name = node.name(), initial = initial_value_of(node)](KernelCall& /*call*/) {
      return make_object<VariableCell>(name, initial);
    };
  }
  return [name = variable_name(node), initial = initial_value_of(node)](KernelCall& call) {
    Tensor handle = VariableTable::of(call.context().state()).handle(name);
    if (!initial.has_value()) return handle;
    object_of<VariableCell>(handle).update([&](Tensor& held) {
      if (!held.has_value()) held = initial;
    });
    return handle;
  };
}

Tensor read_variable(KernelCall& call, DType dtype) { return variable_in(call).read(dtype); }

Term describe_variable_read(Describer& op, DType dtype) { return op.variable_input(0, dtype); }

Tensor is_variable_initialised(KernelCall& call) { return variable_in(call).peek().has_value(); }

Tensor shape_of_variable(KernelCall& call, DType dtype) {
  const VariableCell& variable = variable_in(call);
  const Tensor value = variable.peek();
  variable.expect_initialised(value, value.dtype());
  return integer_vector(call, dtype, value.shape());
}

Error variable_shape_error(const VariableCell& variable, const PartialShape& shape,
                           const Tensor& value) {
  return error("the variable '{}' has the shape {}, but the value is {}", variable.name(), shape,
               describe(value));
}

Kernel make_assign_kernel(const Node& node) {
  const Node& source = node.input(0).node();
  const PartialShape declared =
      source.op() == "VariableV2" ? source.attr<PartialShape>("shape") : PartialShape();
  return [declared, keeps_shape = node.attr<bool>("validate_shape")](KernelCall& call) {
    VariableCell& variable = variable_in(call);
    Tensor value = kept_in(HandleKind::variable, call.take(1));
    compact(value, call.context().memory());
    variable.update([&](Tensor& held) {
      if (held.has_value()) variable.expect_initialised(held, value.dtype());
      const PartialShape& shape = held.has_value() ? held.shape() : declared;
      if (keeps_shape && !shape.is_compatible_with(value.shape())) {
        throw variable_shape_error(variable, shape, value)
            .with_fix("set validate_shape to false, if the shape is meant to change");
      }
      std::swap(held, value);  // The former value is destroyed outside the lock.
    });
    return_ref(call);
  };
}

template <Tensor (*combine)(KernelCall&, Tensor, Tensor)>
void update_variable(KernelCall& call) {
  VariableCell& variable = variable_in(call);
  const Tensor& operand = call.input(1);
  expect_type<Union<Numbers, Halves>>(operand.dtype());
  variable.update([&](Tensor& held) {
    variable.expect_initialised(held, operand.dtype());
    if (held.shape() != operand.shape())
      throw variable_shape_error(variable, held.shape(), operand);
    // Only an update that allocates can fail, and that one leaves the variable its value.
    held =
        held.is_writable() ? combine(call, std::move(held), operand) : combine(call, held, operand);
  });
  return_ref(call);
}

template <ScatterMode mode>
void scatter_into_variable(KernelCall& call) {
  VariableCell& variable = variable_in(call);
  const Tensor& updates = call.input(2);
  variable.update([&](Tensor& held) {
    variable.expect_initialised(held, updates.dtype());
    const auto slices = SliceFinder::of_rows(held.shape(), call.input(1));
    slices.check();
    scatter_slices(call, held, slices,
                   updates.rank() > 0 ? updates : filled(call, slices.slices_shape(), updates),
                   mode);
  });
  return_ref(call);
}

template <ScatterMode mode>
Kernel tuple_scatter_kernel(const Node& node) {
  return [ignores = ignores_bad_indices(node)](KernelCall& call) {
    VariableCell& variable = variable_in(call);
    variable.update([&](Tensor& held) {
      variable.expect_initialised(held, call.input(2).dtype());
      const auto slices = SliceFinder::of_tuples(held.shape(), call.input(1));
      if (!ignores) slices.check();
      scatter_slices(call, held, slices, call.input(2), mode);
    });
    return_ref(call);
  };
}

Tensor gather_tuples_from_variable(KernelCall& call, DType dtype) {
  return gather_tuples(call, variable_in(call).read(dtype), call.input(1), /*ignores_bad=*/false);
}

/// Each firing makes a variable of zeros, which is in no State.
Kernel temporary_variable_kernel(const Node& node) {
  const auto& shape = node.attr<PartialShape>("shape");
  if (!shape.is_complete()) throw error("a temporary variable cannot have the shape {}", shape);
  return [name = node.name(), dtype = node.attr<DType>("dtype"), shape](KernelCall& call) {
    return make_object<VariableCell>(name, allocate_zeros(call, dtype, shape.sizes()));
  };
}

Tensor gather_from_variable(KernelCall& call, DType dtype, std::int64_t given) {
  const int axis = checked_batch_axes(given, call.input(1).rank(), Shape::max_rank);
  return gather_slices(call, variable_in(call).read(dtype), call.input(1), axis, axis);
}

void add_ref_variable_ops(OpRegistry& ops) {
  for (const char* name : {"Variable", "VariableV2"}) {
    ops.add({.name = name,
             .outputs = {"ref: Ref(dtype)"},
             .defaults = {{"container", ""}, {"shared_name", ""}},
             .stateful = true,
             .kernel = make_variable_kernel});
  }
  ops.add({.name = "TemporaryVariable",
           .outputs = {"ref: Ref(dtype)"},
           .defaults = {{"var_name", ""}},
           .stateful = true,
           .kernel = temporary_variable_kernel});
  ops.add({.name = "DestroyTemporaryVariable",
           .inputs = {"ref: Ref(T)"},
           .outputs = {"value: T"},
           .stateful = true,
           .kernel = with_attrs<read_variable>("T")});
  ops.add({.name = "IsVariableInitialized",
           .inputs = {"ref: Ref(dtype)"},
           .outputs = {"is_initialized: bool"},
           .stateful = true,
           .shape = scalar_shape,
           .kernel = is_variable_initialised});
  ops.add({.name = "Assign",
           .inputs = {"ref: Ref(T)", "value: T"},
           .outputs = {"output_ref: Ref(T)"},
           .defaults = {{"validate_shape", true}, {"use_locking", true}},
           .stateful = true,
           .kernel = make_assign_kernel});
}

void add_resource_variable_ops(OpRegistry& ops) {
  ops.add({.name = "VarHandleOp",
           .outputs = {"resource: resource"},
           .defaults = {{"container", ""}, {"shared_name", ""}},
           .stateful = true,
           .shape = variable_handle_type,
           .kernel = make_variable_kernel});
  ops.add({.name = "ReadVariableOp",
           .inputs = {"resource: resource"},
           .outputs = {"value: dtype"},
           .stateful = true,
           .kernel = described_with_attrs<read_variable, describe_variable_read>("dtype")});
  ops.add({.name = "VarIsInitializedOp",
           .inputs = {"resource: resource"},
           .outputs = {"is_initialized: bool"},
           .stateful = true,
           .shape = scalar_shape,
           .kernel = is_variable_initialised});
  ops.add({.name = "VariableShape",
           .inputs = {"input: resource"},
           .outputs = {"output: out_type"},
           .defaults = {{"out_type", DType::int32}},
           .stateful = true,
           .shape = any_vector_shape,
           .kernel = with_attrs<shape_of_variable>("out_type")});
  ops.add({.name = "AssignVariableOp",
           .inputs = {"resource: resource", "value: dtype"},
           .defaults = {{"validate_shape", false}},
           .stateful = true,
           .kernel = make_assign_kernel});
  ops.add({.name = "ResourceGatherNd",
           .inputs = {"resource: resource", "indices: Tindices"},
           .outputs = {"output: dtype"},
           .stateful = true,
           .kernel = with_attrs<gather_tuples_from_variable>("dtype")});
  ops.add({.name = "ResourceGather",
           .inputs = {"resource: resource", "indices: Tindices"},
           .outputs = {"output: dtype"},
           .defaults = {{"batch_dims", 0}, {"validate_indices", true}},
           .stateful = true,
           .kernel = with_attrs<gather_from_variable>("dtype", "batch_dims")});
}

/// Every update is atomic, whatever the attr use_locking says.
void add_variable_updates(OpRegistry& ops, const std::string& name, void (*kernel)(KernelCall&)) {
  ops.add({.name = name,
           .inputs = {"ref: Ref(T)", "value: T"},
           .outputs = {"output_ref: Ref(T)"},
           .defaults = {{"use_locking", false}},
           .stateful = true,
           .kernel = kernel});
  ops.add({.name = name + "VariableOp",
           .inputs = {"resource: resource", "value: dtype"},
           .stateful = true,
           .kernel = kernel});
}

void add_variable_scatters(OpRegistry& ops, const std::string& name, void (*kernel)(KernelCall&)) {
  ops.add({.name = name,
           .inputs = {"ref: Ref(T)", "indices: Tindices", "updates: T"},
           .outputs = {"output_ref: Ref(T)"},
           .defaults = {{"use_locking", name == "ScatterUpdate"}},
           .stateful = true,
           .kernel = kernel});
  ops.add({.name = "Resource" + name,
           .inputs = {"resource: resource", "indices: Tindices", "updates: dtype"},
           .stateful = true,
           .kernel = kernel});
}

template <ScatterMode mode>
void add_tuple_scatters(OpRegistry& ops, const std::string& name) {
  ops.add({.name = name,
           .inputs = {"ref: Ref(T)", "indices: Tindices", "updates: T"},
           .outputs = {"output_ref: Ref(T)"},
           .defaults = {{"use_locking", mode == ScatterMode::assign}, {"bad_indices_policy", ""}},
           .stateful = true,
           .kernel = tuple_scatter_kernel<mode>});
  ops.add({.name = "Resource" + name,
           .inputs = {"ref: resource", "indices: Tindices", "updates: T"},
           .defaults = {{"use_locking", true}, {"bad_indices_policy", ""}},
           .stateful = true,
           .kernel = tuple_scatter_kernel<mode>});
}

}  // namespace

void add_variable_ops(OpRegistry& ops) {
  add_ref_variable_ops(ops);
  add_resource_variable_ops(ops);
  add_variable_updates(ops, "AssignAdd", update_variable<add_tensors>);
  add_variable_updates(ops, "AssignSub", update_variable<subtract_tensors>);
  add_variable_scatters(ops, "ScatterUpdate", scatter_into_variable<ScatterMode::assign>);
  add_variable_scatters(ops, "ScatterAdd", scatter_into_variable<ScatterMode::add>);
  add_variable_scatters(ops, "ScatterSub", scatter_into_variable<ScatterMode::subtract>);
  add_variable_scatters(ops, "ScatterMul", scatter_into_variable<ScatterMode::multiply>);
  add_variable_scatters(ops, "ScatterDiv", scatter_into_variable<ScatterMode::divide>);
  add_variable_scatters(ops, "ScatterMin", scatter_into_variable<ScatterMode::minimum>);
  add_variable_scatters(ops, "ScatterMax", scatter_into_variable<ScatterMode::maximum>);
  add_tuple_scatters<ScatterMode::assign>(ops, "ScatterNdUpdate");
  add_tuple_scatters<ScatterMode::add>(ops, "ScatterNdAdd");
  add_tuple_scatters<ScatterMode::subtract>(ops, "ScatterNdSub");
  add_tuple_scatters<ScatterMode::minimum>(ops, "ScatterNdMin");
  add_tuple_scatters<ScatterMode::maximum>(ops, "ScatterNdMax");
}

}  // namespace sluice
