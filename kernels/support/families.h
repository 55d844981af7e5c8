#pragma once

/// The families of ops that make up standard_ops(), by folder. Each is defined in the file of its
/// name: add_gather_ops() is in arrays/gathers.cpp.

#include <sluice/registry.h>

namespace sluice {

/// A later version of an op, which takes one more input and is otherwise the same.
inline OpDef with_extra_input(OpDef op, const char* name, const char* input) {
  op.name = name;
  op.inputs.emplace_back(input);
  return op;
}

// math/
void add_arithmetic_ops(OpRegistry& ops);
void add_unary_ops(OpRegistry& ops);
void add_logic_ops(OpRegistry& ops);
void add_cast_ops(OpRegistry& ops);
void add_complex_ops(OpRegistry& ops);
void add_reduction_ops(OpRegistry& ops);
void add_accumulation_ops(OpRegistry& ops);
void add_ranking_ops(OpRegistry& ops);

// arrays/
void add_shape_ops(OpRegistry& ops);
void add_fill_ops(OpRegistry& ops);
void add_join_ops(OpRegistry& ops);
void add_slice_ops(OpRegistry& ops);
void add_rearrangement_ops(OpRegistry& ops);
void add_gather_ops(OpRegistry& ops);
void add_search_ops(OpRegistry& ops);
void add_assertion_ops(OpRegistry& ops);

// nn/
void add_activation_ops(OpRegistry& ops);
void add_softmax_ops(OpRegistry& ops);
void add_convolution_ops(OpRegistry& ops);
void add_pooling_ops(OpRegistry& ops);
void add_batch_norm_ops(OpRegistry& ops);
void add_image_ops(OpRegistry& ops);
void add_image_gradient_ops(OpRegistry& ops);

// linalg/
void add_matmul_ops(OpRegistry& ops);

// signal/
void add_fourier_ops(OpRegistry& ops);

// state/
void add_variable_ops(OpRegistry& ops);
void add_optimizer_ops(OpRegistry& ops);
void add_list_ops(OpRegistry& ops);
void add_optional_ops(OpRegistry& ops);
void add_tensor_array_ops(OpRegistry& ops);
void add_stack_ops(OpRegistry& ops);
void add_random_ops(OpRegistry& ops);

}  // namespace sluice
