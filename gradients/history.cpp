#include "gradients/history.h"

#include "core/graph_data.h"
#include "gradients/algebra.h"

namespace sluice {

Value new_history(Site& site, const ValueType& type, const std::string& name, Guard guard) {
  const Value shape = site.constant(shape_operand(type.shape), name + "/shape", guard);
  const Value no_limit = site.constant(-1, name + "/capacity", guard);
  return site
      .add({"EmptyTensorList", {shape, no_limit}, {{"element_dtype", type.dtype}}, name + "/empty"},
           guard)
      .output();
}

Value push_history(Site& site, Value list, Value value, const std::string& name, Guard guard) {
  return site.add({"TensorListPushBack", {list, value}, {}, name + "/push"}, guard).output();
}

Popped pop_history(Site& site, Value list, const ValueType& type, const std::string& name,
                   Guard guard) {
  const Value shape = site.constant(shape_operand(type.shape), name + "/shape", guard);
  const Node& pop = site.add(
      {"TensorListPopBack", {list, shape}, {{"element_dtype", type.dtype}}, name + "/pop"}, guard);
  data_of(site.graph()).set_type(pop.output(1), type);
  return {pop.output(0), pop.output(1)};
}

}  // namespace sluice
