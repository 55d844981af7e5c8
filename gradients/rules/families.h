#pragma once

/// The families that make up standard_gradient_rules(), each defined in the file of its name.

#include <sluice/gradients.h>

namespace sluice::rules {

void add_arithmetic_rules(GradientRules& rules);
void add_unary_rules(GradientRules& rules);
void add_activation_rules(GradientRules& rules);
void add_reduction_rules(GradientRules& rules);
void add_product_rules(GradientRules& rules);
void add_batch_norm_rules(GradientRules& rules);
void add_image_rules(GradientRules& rules);
void add_rearrangement_rules(GradientRules& rules);
void add_gather_rules(GradientRules& rules);
void add_container_rules(GradientRules& rules);
void add_special_function_rules(GradientRules& rules);
void add_linear_algebra_rules(GradientRules& rules);
void add_sparse_rules(GradientRules& rules);
void add_sequence_rules(GradientRules& rules);
void add_quantization_rules(GradientRules& rules);
/// It adapts rules of the other families, and so comes last.
void add_complex_rules(GradientRules& rules);

}  // namespace sluice::rules
