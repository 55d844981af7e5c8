#include "core/graph/variable_nodes.h"

#include <sluice/summary.h>

#include "core/graph/graph_data.h"

namespace sluice {

bool is_variable(const Node& node) {
  return role_of(node) != Role::unknown && !is_anonymous_variable(node) &&
         (node.op() == "VarHandleOp" || node.op() == "VariableV2" || node.op() == "Variable");
}

bool is_anonymous_variable(const Node& node) {
  if (role_of(node) == Role::unknown || node.op() != "VarHandleOp") return false;
  const auto* name = attr_if<std::string>(node, "shared_name");
  return name != nullptr && *name == "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
}

std::string variable_name(const Node& node) {
  const auto& container = node.attr<std::string>("container");
  const auto& shared_name = node.attr<std::string>("shared_name");
  const bool named_after_node = shared_name.empty() && node.output().type().is_ref;
  return (container.empty() ? "" : container + "/") +
         (named_after_node ? node.name() : shared_name);
}

ValueType declared_type(Value value) {
  const Node& node = value.node();
  ValueType type = value.type();
  const auto* shapes = attr_if<std::vector<PartialShape>>(node, "output_shapes");
  if (role_of(node) == Role::unknown && shapes != nullptr && value.port() < std::ssize(*shapes)) {
    type.shape = (*shapes)[value.port()];
  }
  if (!is_variable(node) && node.op() != "PlaceholderWithDefault") return type;
  if (const auto* dtype = attr_if<DType>(node, "dtype")) type.dtype = *dtype;
  if (const auto* shape = attr_if<PartialShape>(node, "shape")) type.shape = *shape;
  return type;
}

}  // namespace sluice
