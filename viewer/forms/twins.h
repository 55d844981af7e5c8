#pragma once

#include <vector>

#include <sluice/graph.h>

namespace sluice {

/// A node of one graph, and a node that does its job in another.
struct Twins {
  const Node* first;
  const Node* second;
  /// Whether both are ordinary ops or results, and so should give the same outputs. If not, one is
  /// part of the control flow: an Enter, say, with the argument of the While's body that it became.
  bool are_alike;
};

/// Finds the nodes that correspond in two graphs that are meant to compute the same. Each call in
/// them must have its own functions; see with_a_function_per_call(). `first_ends` and `second_ends`
/// are values that are known to correspond, such as the fetches.
///
/// Conversions keep most names, so those give the first pairs. The rest follow along the edges: if
/// two nodes correspond, then so do their inputs. That needs no record of the conversion, so it
/// serves as well for a file that was converted earlier, and for gradients built in each form.
std::vector<Twins> find_twins(const Graph& first, const std::vector<Value>& first_ends,
                              const Graph& second, const std::vector<Value>& second_ends);

}  // namespace sluice
