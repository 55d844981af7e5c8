#pragma once

/// NodeSpecs, and parts of them, for the nodes that builders and transforms add most often.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <sluice/graph.h>

#include "core/support/containers.h"

namespace sluice {

inline NodeSpec constant_spec(const Tensor& value, std::string name, Dependencies after = {}) {
  Attrs attrs = {{"dtype", value.dtype()}, {"value", value}};
  return {"Const", {}, std::move(attrs), std::move(name), std::move(after)};
}

/// A Switch if the selector is a bool; a _SwitchN with `sides` outputs if it is an index.
inline NodeSpec switch_spec(Value data, Value selector, int sides, std::string name) {
  if (selector.dtype() == DType::boolean) return {"Switch", {data, selector}, {}, std::move(name)};
  return {"_SwitchN", {data, selector}, {{"num_outs", sides}}, std::move(name)};
}

/// An Enter into a frame: of a loop constant, or of a loop variable's first value.
inline NodeSpec enter_spec(Value data, const std::string& frame, std::int64_t parallel_iterations,
                           bool is_constant, std::string name) {
  Attrs attrs = {{"frame_name", frame},
                 {"is_constant", is_constant},
                 {"parallel_iterations", parallel_iterations}};
  return {"Enter", {data}, std::move(attrs), std::move(name)};
}

/// A pivot: a node that is live exactly when `value` is, for others to take as a control input.
///
/// That is how a node is kept in a branch or a loop body when its own inputs would not keep it
/// there: a Const has none, and a loop constant is live even in the iteration that exits. The
/// value's own node may not do, since a control edge from a Switch is live whichever side it takes.
inline NodeSpec pivot_spec(Value value, std::string name) {
  return {"Identity", {value}, {}, std::move(name)};
}

/// A shape as list ops take it: int32 sizes, in which -1 is unknown; or -1 for an unknown rank.
inline Tensor shape_operand(const PartialShape& shape) {
  if (!shape.has_rank()) return -1;
  return Tensor::of(std::vector(shape.sizes().begin(), shape.sizes().end()))
      .converted(DType::int32);
}

inline Dependencies dependencies_on(std::span<const Node* const> nodes) {
  return map_to_vector(nodes, [](const Node* node) { return Dependency(*node); });
}

/// Copies of a node's edges, which stay valid while the node is edited.
inline std::vector<Value> inputs_of(const Node& node) {
  return {node.inputs().begin(), node.inputs().end()};
}
inline Dependencies controls_of(const Node& node) { return dependencies_on(node.control_inputs()); }

}  // namespace sluice
