#include "gradients/tape/history.h"

#include "core/graph/annotations.h"
#include "gradients/rules/algebra.h"
#include "gradients/tape/tape.h"

namespace sluice {

Value new_history(GuardedBuilder& builder, const ValueType& type, const std::string& name,
                  Guard guard) {
  const Value shape = builder.constant(shape_operand(type.shape), name + "/shape", guard);
  const Value no_limit = builder.constant(-1, name + "/capacity", guard);
  return builder
      .add({"EmptyTensorList", {shape, no_limit}, {{"element_dtype", type.dtype}}, name + "/empty"},
           guard)
      .output();
}

Value push_history(GuardedBuilder& builder, Value list, Value value, const std::string& name,
                   Guard guard) {
  const Attrs attrs = {{std::string(history_annotation), true}};
  return builder.add({"TensorListPushBack", {list, value}, attrs, name + "/push"}, guard).output();
}

const Node* push_between(Value variable, Value next) {
  const Node& push = origin_of(next).node();
  return push.op() == "TensorListPushBack" && origin_of(push.input(0)) == variable ? &push
                                                                                   : nullptr;
}

Popped pop_history(GuardedBuilder& builder, Value list, const ValueType& type,
                   const std::string& name, Guard guard) {
  const Value shape = builder.constant(shape_operand(type.shape), name + "/shape", guard);
  const Node& pop = builder.add(
      {"TensorListPopBack", {list, shape}, {{"element_dtype", type.dtype}}, name + "/pop"}, guard);
  data_of(builder.graph()).set_type(pop.output(1), type);
  return {pop.output(0), pop.output(1)};
}

}  // namespace sluice
