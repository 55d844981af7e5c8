#pragma once

/// Losses that hold an output against labels.

#include <sluice/training.h>

namespace sluice {

inline constexpr const char* labels_name = "labels";

struct LabelledLoss {
  /// A new placeholder.
  Value labels;
  Value losses;
};

/// `example` is the shape that the output has for one example. It decides what the labels mean, and
/// an Error says if they do not fit it.
LabelledLoss add_loss_against(Loss kind, Value output, const Shape& example, const Tensor& labels);

}  // namespace sluice
