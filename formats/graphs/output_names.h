#pragma once

/// In a file, a graph refers to a node's outputs by number, but a function refers to them by name.
/// So writing a node that moved into or out of a function needs its op's output names, even if the
/// op is not registered.

#include <string>
#include <vector>

#include <sluice/graph.h>

namespace sluice {

/// As Op::port_names(), in TensorFlow's order, for a node of any op that TensorFlow has. For any
/// other it gives nothing.
std::vector<std::string> tensorflow_port_names(const Node& node);

}  // namespace sluice
