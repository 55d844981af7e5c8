#pragma once

/// The families of ops that make up standard_ops(), by folder. Each is defined in the file of its
/// name: add_gather_ops() is in arrays/gathers.cpp.

#include <sluice/registry.h>

namespace sluice {

/// A later version of an op, which takes one more input and is otherwise the same.
inline OpDef with_extra_input(OpDef op, std::string name, const char* input) {
  op.name = std::move(name);
  op.inputs.emplace_back(input);
  return op;
}

/// Likewise, with one more output.
inline OpDef with_extra_output(OpDef op, std::string name, const char* output) {
  op.name = std::move(name);
  op.outputs.emplace_back(output);
  return op;
}

// math/
void add_arithmetic_ops(OpRegistry& ops);
void add_unary_ops(OpRegistry& ops);
void add_special_function_ops(OpRegistry& ops);
void add_logic_ops(OpRegistry& ops);
void add_cast_ops(OpRegistry& ops);
void add_complex_ops(OpRegistry& ops);
void add_reduction_ops(OpRegistry& ops);
void add_accumulation_ops(OpRegistry& ops);
void add_segment_ops(OpRegistry& ops);
void add_bin_ops(OpRegistry& ops);
void add_ranking_ops(OpRegistry& ops);

// arrays/
void add_shape_ops(OpRegistry& ops);
void add_fill_ops(OpRegistry& ops);
void add_join_ops(OpRegistry& ops);
void add_slice_ops(OpRegistry& ops);
void add_rearrangement_ops(OpRegistry& ops);
void add_block_ops(OpRegistry& ops);
void add_diagonal_ops(OpRegistry& ops);
void add_gather_ops(OpRegistry& ops);
void add_search_ops(OpRegistry& ops);
void add_assertion_ops(OpRegistry& ops);

// nn/
void add_activation_ops(OpRegistry& ops);
void add_softmax_ops(OpRegistry& ops);
void add_convolution_ops(OpRegistry& ops);
void add_pooling_ops(OpRegistry& ops);
void add_volume_ops(OpRegistry& ops);
void add_neighbourhood_ops(OpRegistry& ops);
void add_response_norm_ops(OpRegistry& ops);
void add_batch_norm_ops(OpRegistry& ops);

// quantization/
void add_simulated_quantization_ops(OpRegistry& ops);
void add_quantized_type_ops(OpRegistry& ops);

// images/
void add_image_ops(OpRegistry& ops);
void add_image_gradient_ops(OpRegistry& ops);
void add_image_filter_ops(OpRegistry& ops);
void add_warping_ops(OpRegistry& ops);
void add_colour_ops(OpRegistry& ops);
void add_box_ops(OpRegistry& ops);

// linalg/
void add_matmul_ops(OpRegistry& ops);
void add_einsum_ops(OpRegistry& ops);
void add_solver_ops(OpRegistry& ops);
void add_decomposition_ops(OpRegistry& ops);

// signal/
void add_fourier_ops(OpRegistry& ops);
void add_audio_ops(OpRegistry& ops);

// sparse/
void add_sparse_layout_ops(OpRegistry& ops);
void add_sparse_arithmetic_ops(OpRegistry& ops);
void add_sparse_variant_ops(OpRegistry& ops);
void add_set_ops(OpRegistry& ops);
void add_ragged_ops(OpRegistry& ops);
void add_ragged_variant_ops(OpRegistry& ops);

// sequences/
void add_ctc_ops(OpRegistry& ops);
void add_decoding_ops(OpRegistry& ops);
void add_recurrent_cell_ops(OpRegistry& ops);

// text/
void add_string_ops(OpRegistry& ops);
void add_splitting_ops(OpRegistry& ops);
void add_regex_ops(OpRegistry& ops);
void add_hashing_ops(OpRegistry& ops);
void add_cross_ops(OpRegistry& ops);
void add_conversion_ops(OpRegistry& ops);
void add_base64_ops(OpRegistry& ops);
void add_unicode_ops(OpRegistry& ops);
void add_printing_ops(OpRegistry& ops);
void add_example_ops(OpRegistry& ops);

// state/
void add_variable_ops(OpRegistry& ops);
void add_optimizer_ops(OpRegistry& ops);
void add_table_ops(OpRegistry& ops);
void add_list_ops(OpRegistry& ops);
void add_optional_ops(OpRegistry& ops);
void add_tensor_array_ops(OpRegistry& ops);
void add_stack_ops(OpRegistry& ops);

// random/
void add_random_ops(OpRegistry& ops);
void add_stateless_random_ops(OpRegistry& ops);

}  // namespace sluice
