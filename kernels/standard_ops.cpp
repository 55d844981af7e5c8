#include "kernels/families.h"

namespace sluice {

OpRegistry standard_ops() {
  OpRegistry ops;
  // Ops that compute.
  add_arithmetic_ops(ops);
  add_unary_ops(ops);
  add_logic_ops(ops);
  add_cast_ops(ops);
  add_activation_ops(ops);
  add_reduction_ops(ops);
  add_accumulation_ops(ops);
  add_ranking_ops(ops);
  add_softmax_ops(ops);
  add_matmul_ops(ops);
  add_convolution_ops(ops);
  add_pooling_ops(ops);
  add_batch_norm_ops(ops);

  // Ops that move data.

  // Ops on variables and containers.

  return ops;
}

}  // namespace sluice
