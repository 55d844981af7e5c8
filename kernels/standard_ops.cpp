#include "core/graph/op.h"
#include "core/support/instruction_set.h"
#include "kernels/math/widening.h"
#include "kernels/support/families.h"

namespace sluice {
namespace {

constexpr std::string_view first_release_ops =
#include "kernels/first_release_ops.inc"
    ;

/// The ops that compute with floats, and so take float16 and bfloat16 by way of float32.
void add_computing_ops(OpRegistry& ops) {
  // math/
  add_arithmetic_ops(ops);
  add_unary_ops(ops);
  add_special_function_ops(ops);
  add_logic_ops(ops);
  add_complex_ops(ops);
  add_reduction_ops(ops);
  add_accumulation_ops(ops);
  add_segment_ops(ops);
  add_bin_ops(ops);
  add_ranking_ops(ops);
  // arrays/
  add_search_ops(ops);
  add_assertion_ops(ops);
  // nn/
  add_activation_ops(ops);
  add_softmax_ops(ops);
  add_convolution_ops(ops);
  add_pooling_ops(ops);
  add_volume_ops(ops);
  add_neighbourhood_ops(ops);
  add_response_norm_ops(ops);
  add_batch_norm_ops(ops);
  // quantization/
  add_simulated_quantization_ops(ops);
  // images/
  add_image_ops(ops);
  add_image_gradient_ops(ops);
  add_image_filter_ops(ops);
  add_warping_ops(ops);
  add_colour_ops(ops);
  add_box_ops(ops);
  // linalg/
  add_matmul_ops(ops);
  add_einsum_ops(ops);
  add_solver_ops(ops);
  add_decomposition_ops(ops);
  // signal/
  add_fourier_ops(ops);
  add_audio_ops(ops);
  // sparse/
  add_sparse_layout_ops(ops);
  add_sparse_arithmetic_ops(ops);
  // sequences/
  add_ctc_ops(ops);
  add_decoding_ops(ops);
  add_recurrent_cell_ops(ops);
  Op::adapt_kernels(ops, with_halves_widened);
}

/// The ops that take each type as it is: they move elements, convert them, or keep state.
void add_other_ops(OpRegistry& ops) {
  // math/
  add_cast_ops(ops);
  // arrays/
  add_shape_ops(ops);
  add_fill_ops(ops);
  add_join_ops(ops);
  add_slice_ops(ops);
  add_rearrangement_ops(ops);
  add_block_ops(ops);
  add_diagonal_ops(ops);
  add_gather_ops(ops);
  // quantization/
  add_quantized_type_ops(ops);
  // sparse/
  add_sparse_variant_ops(ops);
  add_set_ops(ops);
  add_ragged_ops(ops);
  add_ragged_variant_ops(ops);
  // text/
  add_string_ops(ops);
  add_splitting_ops(ops);
  add_regex_ops(ops);
  add_hashing_ops(ops);
  add_cross_ops(ops);
  add_conversion_ops(ops);
  add_base64_ops(ops);
  add_unicode_ops(ops);
  add_printing_ops(ops);
  add_example_ops(ops);
  // state/
  add_variable_ops(ops);
  add_optimizer_ops(ops);
  add_table_ops(ops);
  add_list_ops(ops);
  add_optional_ops(ops);
  add_tensor_array_ops(ops);
  add_stack_ops(ops);
  // random/
  add_random_ops(ops);
  add_stateless_random_ops(ops);
}

}  // namespace

OpRegistry standard_ops() {
  instruction_set();  // A wrong setting is reported now, and not blamed on the first node to run.
  OpRegistry ops;
  add_computing_ops(ops);
  add_other_ops(ops);
  Op::mark_recent(ops, first_release_ops);
  return ops;
}

}  // namespace sluice
