#pragma once

/// A graph refers to a node's outputs by number, and a function by name. To write a node that has
/// moved from one to the other takes both, even if its op is not registered.

#include <string>
#include <vector>

#include <sluice/graph.h>

namespace sluice {

/// As Op::port_names(), in TensorFlow's order, for a node of any op that TensorFlow has. For any
/// other it gives nothing.
std::vector<std::string> tensorflow_port_names(const Node& node);

}  // namespace sluice
