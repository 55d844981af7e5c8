/// Lists, optionals and variables; algebra.h says what their gradients are.
///
/// A rule for a list of numbers costs what its op does, whatever the list's length, and needs only
/// that length of the forward list. Whoever reads a gradient list says what shape an unset element
/// has, so the elements may differ in shape.

#include "core/graph/annotations.h"
#include "core/support/errors.h"
#include "gradients/rules/families.h"
#include "gradients/rules/support.h"

namespace sluice::rules {
namespace {

Value length_of(Value list) { return apply_op("TensorListLength", {list}); }

Value element_shape_of(Value list) {
  return list.graph().constant(shape_operand(list.type().held_shape));
}

Attrs holding(DType dtype) { return {{"element_dtype", dtype}}; }

Value resized_like(Value list, Value model) {
  return apply_op("TensorListResize", {list, length_of(model)});
}

/// An element, or zeros like the model if it is unset.
Value item_of(Value list, Value index, Value model) {
  return apply_op("TensorListGetItem", {list, index, sizes_of(model)}, holding(model.dtype()));
}

Gradients push_gradient(const Node& node, Value dlist) {
  const Value item = node.input(1);
  return node.graph()
      .add({"TensorListPopBack", {dlist, sizes_of(item)}, holding(item.dtype())})
      .outputs();
}

Gradients pop_gradient(const Node& node, const Gradients& outputs) {
  const Value item = node.output(1);
  const Value drest = outputs[0] ? outputs[0] : zero_list(node.output(0), item.dtype());
  return {apply_op("TensorListPushBack", {drest, or_zero(outputs[1], item)},
                   {{std::string(history_annotation), true}})};
}

Gradients get_item_gradient(const Node& node, Value ditem) {
  const Value zeros = zero_list(node.input(0), ditem.dtype());
  return {apply_op("TensorListSetItem", {zeros, node.input(1), ditem})};
}

Gradients set_item_gradient(const Node& node, Value dlist) {
  const Value list = node.input(0);
  const Value index = node.input(1);
  const Value item = node.input(2);
  const bool grows = node.attr<bool>("resize_if_index_out_of_bounds");
  // No op unsets an element, so the one that was overwritten gets zeros, of its own shape.
  const bool is_alike = item.dtype() != DType::variant && list.type().held_shape.is_complete();
  const Value former =
      is_alike ? item : item_of(grows ? resized_like(list, node.output()) : list, index, item);
  const Value cleared = apply_op("TensorListSetItem", {dlist, index, zero_gradient(former)});
  return {grows ? resized_like(cleared, list) : cleared, {}, item_of(dlist, index, item)};
}

Gradients resize_gradient(const Node& node, Value dlist) {
  const Value list = node.input(0);
  const Value resized = resized_like(dlist, list);
  if (is_floating(list.type().held_dtype)) return {resized};
  return {add_gradients({resized, zero_gradient(list)})};
}

void add_item_rules(GradientRules& rules) {
  rules.add("TensorListPushBack", push_gradient);
  rules.add("TensorListPopBack", pop_gradient);
  rules.add("TensorListGetItem", get_item_gradient);
  rules.add("TensorListSetItem", set_item_gradient);
  rules.add("TensorListResize", resize_gradient);
}

/// The same indices, in a run where none is repeated; any other run fails. Rows of variants need
/// this, since no op sums or selects them.
Value never_repeated(Value indices) { return reshape_like(apply_op("Unique", {indices}), indices); }

/// An element that was gathered twice collects both rows.
Gradients list_gather_gradient(const Node& node, Value drows) {
  const Value list = node.input(0);
  if (drows.dtype() == DType::variant) {
    return {apply_op("TensorListScatterV2", {drows, never_repeated(node.input(1)),
                                             element_shape_of(list), length_of(list)})};
  }
  const Node& distinct = node.graph().add({"Unique", {node.input(1)}});
  const Value sums = apply_op("UnsortedSegmentSum",
                              {drows, distinct.output(1), size_along(distinct.output(0), 0)});
  return {apply_op("TensorListScatterV2",
                   {sums, distinct.output(0), element_shape_of(list), length_of(list)})};
}

/// The gradient of rows that were scattered into a list. Of those with one index, the last counts.
Value scattered_rows_gradient(Value rows, Value indices, Value dlist) {
  const bool are_variants = rows.dtype() == DType::variant;
  const Value reached =
      apply_op("TensorListGather",
               {dlist, are_variants ? never_repeated(indices) : indices, row_sizes(rows)},
               holding(rows.dtype()));
  if (are_variants) return reached;
  const Value groups = rows.graph().add({"Unique", {indices}}).output(1);
  const Value positions = range(0, size_along(indices, 0));
  const Value last = gather(apply_op("DynamicStitch", {groups, positions}), groups);
  return apply_op("Select", {equal(last, positions), reached, zeros_like(reached)});
}

void add_row_rules(GradientRules& rules) {
  rules.add("TensorListStack", [](const Node& node, Value drows) {
    return Gradients{apply_op("TensorListFromTensor", {drows, element_shape_of(node.input(0))})};
  });
  rules.add("TensorListFromTensor", [](const Node& node, Value dlist) {
    const Value rows = node.input(0);
    Attrs attrs = holding(rows.dtype());
    attrs.set("num_elements", rows.shape()[0]);
    return Gradients{apply_op("TensorListStack", {dlist, row_sizes(rows)}, attrs)};
  });
  rules.add("TensorListGather", list_gather_gradient);
  for (const char* op : {"TensorListScatter", "TensorListScatterV2"}) {
    rules.add(op, [](const Node& node, Value dlist) {
      return Gradients{scattered_rows_gradient(node.input(0), node.input(1), dlist)};
    });
  }
  rules.add("TensorListScatterIntoExistingList", [](const Node& node, Value dlist) {
    const Value rows = node.input(1);
    const Value indices = node.input(2);
    const Value cleared = apply_op(node.op(), {dlist, zero_gradient(rows), indices});
    return Gradients{resized_like(cleared, node.input(0)),
                     scattered_rows_gradient(rows, indices, dlist)};
  });
  for (const char* op : {"TensorListConcat", "TensorListConcatV2"}) {
    rules.add(op, [](const Node& node, Value drows) {
      return Gradients{
          apply_op("TensorListSplit", {drows, element_shape_of(node.input(0)), node.output(1)})};
    });
  }
  rules.add("TensorListSplit", [](const Node& node, Value dlist) {
    const Value rows = node.input(0);
    const Value shape = concat({integers(rows, {-1}), row_sizes(rows)}, 0);
    return Gradients{
        apply_op("TensorListConcatV2", {dlist, shape, node.input(2)}, holding(rows.dtype()))};
  });
}

void expect_no_handles(std::span<const Value> components) {
  for (const Value component : components) {
    if (component.dtype() != DType::resource) continue;
    throw Error("a gradient cannot pass through an optional that holds a variable's handle")
        .with_fix("read the variable first, and put its value in the optional");
  }
}

void add_optional_rules(GradientRules& rules) {
  rules.add("OptionalFromValue", [](const Node& node, Value doptional) {
    expect_no_handles(node.inputs());
    std::vector<DType> dtypes;
    std::vector<PartialShape> shapes;
    for (const Value component : node.inputs()) {
      dtypes.push_back(component.dtype());
      shapes.push_back(component.shape());
    }
    const Attrs attrs = {{"output_types", dtypes}, {"output_shapes", shapes}};
    Gradients inputs = node.graph().add({"OptionalGetValue", {doptional}, attrs}).outputs();
    for (Value& input : inputs) input = is_differentiable(input.dtype()) ? input : Value();
    return inputs;
  });
  rules.add("OptionalGetValue", [](const Node& node, const Gradients& outputs) {
    expect_no_handles(node.outputs());
    return Gradients{apply_op("OptionalFromValue", or_zeros(outputs, node))};
  });
}

/// The ops that write a reference variable give its new value.
void add_variable_rules(GradientRules& rules) {
  rules.add("ReadVariableOp", [](const Node& /*node*/, Value dy) { return Gradients{dy}; });
  rules.add("Assign", [](const Node& /*node*/, Value dy) { return Gradients{{}, dy}; });
  rules.add("AssignAdd", [](const Node& /*node*/, Value dy) { return Gradients{dy, dy}; });
  rules.add("AssignSub", [](const Node& /*node*/, Value dy) { return Gradients{dy, -dy}; });
}

}  // namespace

void add_container_rules(GradientRules& rules) {
  add_item_rules(rules);
  add_row_rules(rules);
  add_optional_rules(rules);
  add_variable_rules(rules);
}

}  // namespace sluice::rules
