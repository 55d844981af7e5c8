#pragma once

/// Assembles an If, Case, While or call from finished functions, and extends one that exists.

#include <cstdint>
#include <string>
#include <vector>

#include "core/graph/function.h"

namespace sluice {

/// The functions of one op, in the order of callees_of().
using Callees = std::vector<Function*>;

/// A name for a function that belongs to the node of the given name: "loop_inner_body".
std::string function_name_for(const std::string& node_name, const std::string& part);

inline Role branch_role(DType selector) {
  return selector == DType::boolean ? Role::if_ : Role::case_;
}

/// Moves the functions into their graph's library, and returns an op that calls them. It is the
/// stateless kind unless one of them is stateful. The inputs of an If or a Case start with the
/// selector.
NodeSpec functional_spec(Role role, const Callees& callees, std::vector<Value> inputs);
NodeSpec while_spec(Function cond, Function body, std::vector<Value> inputs,
                    std::int64_t parallel_iterations);
/// A call of a function that is in the library already.
NodeSpec call_spec(const Function& function, std::vector<Value> inputs);

/// Moves the functions into the library, and has `node` call them in place of its own. It gains the
/// given inputs and outputs, after those that it has.
void extend_functional_op(const Node& node, const Callees& callees,
                          const std::vector<Value>& more_inputs,
                          const std::vector<ValueType>& more_outputs);

/// What is known of each result, whichever of the branches gives it.
std::vector<ValueType> result_types(const Callees& branches);

/// The attr output_shapes. Without it, TensorFlow assumes that a While's variables keep their
/// shapes.
Attr shapes_attr(const std::vector<ValueType>& types);

}  // namespace sluice
