#pragma once

/// The families that make up standard_ops(), each defined in the file of its name.

#include <sluice/registry.h>

namespace sluice {

// Ops that compute.
void add_arithmetic_ops(OpRegistry& ops);
void add_unary_ops(OpRegistry& ops);
void add_logic_ops(OpRegistry& ops);
void add_cast_ops(OpRegistry& ops);
void add_activation_ops(OpRegistry& ops);
void add_reduction_ops(OpRegistry& ops);
void add_accumulation_ops(OpRegistry& ops);
void add_ranking_ops(OpRegistry& ops);
void add_softmax_ops(OpRegistry& ops);
void add_matmul_ops(OpRegistry& ops);
void add_convolution_ops(OpRegistry& ops);
void add_pooling_ops(OpRegistry& ops);
void add_batch_norm_ops(OpRegistry& ops);

// Ops that move data.

// Ops on variables and containers.

}  // namespace sluice
