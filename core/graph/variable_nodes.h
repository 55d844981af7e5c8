#pragma once

/// The nodes that declare variables (VarHandleOp and VariableV2), and their names in a State.

#include <string>
#include <string_view>

#include <sluice/graph.h>

namespace sluice {

/// An attr of a variable's node, of either kind. If it holds a Tensor, the variable is given that
/// value, atomically, whenever the node fires and the variable has none. A table's node may have it
/// too.
inline constexpr std::string_view initial_value_attr = "_initial_value";

/// Tells whether a node gives the ref or handle of a variable that lives in a State.
bool is_variable(const Node& node);
/// Tells whether a node is a VarHandleOp with the shared_name that TensorFlow reserves for a
/// variable without a name. Each firing makes a fresh one, which is in no State.
bool is_anonymous_variable(const Node& node);
/// The name in a State of the variable that a VariableV2 or VarHandleOp stands for.
std::string variable_name(const Node& node);

}  // namespace sluice
