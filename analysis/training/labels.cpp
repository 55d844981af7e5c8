#include "analysis/training/labels.h"

#include <cmath>

#include <sluice/ops.h>

#include "core/support/errors.h"

namespace sluice {
namespace {

constexpr double least_probability = 1e-7;  // As in Keras.

void expect_within(const Tensor& labels, double highest, bool are_whole) {
  const Tensor wide = labels.converted(DType::float64);
  for (const double label : wide.values<double>()) {
    if (label >= 0 && label <= highest && (!are_whole || label == std::floor(label))) continue;
    throw error("the array '{}' holds {}, which is not {} from 0 to {}", labels_name, label,
                are_whole ? "a class" : "a probability", highest);
  }
}

Value log_probabilities(Loss kind, Value output) {
  return kind == Loss::cross_entropy ? log(maximum(output, least_probability))
                                     : apply_op("LogSoftmax", {output});
}

/// The output is for class 1 of two.
Value binary_cross_entropy(Loss kind, Value output, Value labels) {
  if (kind == Loss::cross_entropy_of_logits)
    return apply_op("Softplus", {output}) - labels * output;
  return -(labels * log_probabilities(kind, output) +
           (1 - labels) * log_probabilities(kind, 1 - output));
}

Value sparse_cross_entropy(Loss kind, Value output, Value labels, int classes) {
  const Value rows = reshape(log_probabilities(kind, output), std::vector{-1, classes});
  const Values inputs = {rows, reshape(labels, std::vector{-1}), labels.graph().constant(1)};
  return -apply_op("GatherV2", inputs, {{"batch_dims", 1}});
}

}  // namespace

LabelledLoss add_loss_against(Loss kind, Value output, const Shape& example, const Tensor& labels) {
  const auto classes = static_cast<int>(example.rank() == 0 ? 1 : example[example.rank() - 1]);
  const std::int64_t count = labels.rank() == 0 ? 0 : labels.size() / labels.shape()[0];
  if (count == example.element_count()) {
    const Value fed = output.graph().placeholder(labels_name, output.dtype());
    const Value goal = reshape(fed, shape_of(output));
    if (kind == Loss::squared_error) return {fed, square(output - goal)};
    expect_within(labels, 1, false);
    return {fed, classes == 1 ? binary_cross_entropy(kind, output, goal)
                              : -sum(goal * log_probabilities(kind, output), {-1})};
  }
  if (kind == Loss::squared_error || count * classes != example.element_count()) {
    throw error("the array '{}' is {}, but the output has the shape {} for each example",
                labels_name, describe(labels), example);
  }
  expect_within(labels, classes - 1, true);
  const Value fed = output.graph().placeholder(labels_name, DType::int32);
  return {fed, sparse_cross_entropy(kind, output, fed, classes)};
}

}  // namespace sluice
