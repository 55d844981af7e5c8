#include "core/support/instruction_set.h"
#include "kernels/support/families.h"

namespace sluice {

OpRegistry standard_ops() {
  instruction_set();  // A wrong setting is reported now, and not blamed on the first node to run.
  OpRegistry ops;
  // math/
  add_arithmetic_ops(ops);
  add_unary_ops(ops);
  add_logic_ops(ops);
  add_cast_ops(ops);
  add_complex_ops(ops);
  add_reduction_ops(ops);
  add_accumulation_ops(ops);
  add_ranking_ops(ops);
  // arrays/
  add_shape_ops(ops);
  add_fill_ops(ops);
  add_join_ops(ops);
  add_slice_ops(ops);
  add_rearrangement_ops(ops);
  add_gather_ops(ops);
  add_search_ops(ops);
  add_assertion_ops(ops);
  // nn/
  add_activation_ops(ops);
  add_softmax_ops(ops);
  add_convolution_ops(ops);
  add_pooling_ops(ops);
  add_batch_norm_ops(ops);
  add_image_ops(ops);
  add_image_gradient_ops(ops);
  // linalg/
  add_matmul_ops(ops);
  // signal/
  add_fourier_ops(ops);
  // state/
  add_variable_ops(ops);
  add_optimizer_ops(ops);
  add_list_ops(ops);
  add_optional_ops(ops);
  add_tensor_array_ops(ops);
  add_stack_ops(ops);
  add_random_ops(ops);
  return ops;
}

}  // namespace sluice
