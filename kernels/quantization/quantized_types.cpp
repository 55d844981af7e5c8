/// QuantizeV2 and Dequantize: floats to and from the quantised types, in which weights are stored.

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/values/storage.h"
#include "kernels/math/cast.h"
#include "kernels/quantization/channel_ranges.h"
#include "kernels/support/families.h"

namespace sluice {
namespace {

struct QuantizationAttrs {
  /// The range spans all the levels; or does so, moved to make zero a level; or is symmetric.
  enum Mode : std::uint8_t { min_combined, min_first, scaled };

  explicit QuantizationAttrs(const Node& node)
      : dtype(node.attr<DType>("T")),
        mode(static_cast<Mode>(read_choice(node, "mode", {"MIN_COMBINED", "MIN_FIRST", "SCALED"}))),
        axis(node.attr<std::int64_t>("axis")),
        result_type(node.output().dtype()) {
    if (detail::info_of(dtype).kind != TypeKind::quantized) reject_dtype(dtype);
    integer_type = as_integers(Tensor::zeros(dtype, {})).dtype();
    dispatch<Integers>(integer_type, [&]<class T>() {
      first_level = static_cast<float>(std::numeric_limits<T>::min());
      last_level = static_cast<float>(std::numeric_limits<T>::max());
    });
    if (mode == scaled && node.attr<bool>("narrow_range")) first_level += 1;
    if (node.op() == "Dequantize") return;
    rounds_to_even = read_choice(node, "round_mode", {"HALF_AWAY_FROM_ZERO", "HALF_TO_EVEN"}) == 1;
    least_width = node.attr<float>("ensure_minimum_range");
  }

  DType dtype, integer_type = {};
  Mode mode;
  std::int64_t axis;
  DType result_type;
  float first_level = 0, last_level = 0, least_width = 0;
  bool rounds_to_even = false;
};

class Quantizer {
 public:
  /// The range grows to include zero, and to the least width.
  Quantizer(const QuantizationAttrs& attrs, float low, float high)
      : attrs_(attrs), low_(std::min(low, 0.0F)) {
    if (high < low) throw error("the range from {} to {} is empty", low, high);
    const float width = std::max({1.0F, std::abs(low), std::abs(high)}) * attrs.least_width;
    high_ = std::max({0.0F, high, low_ + width});
    scale_ = (attrs.last_level - attrs.first_level) / (high_ - low_);
    if (attrs.mode != QuantizationAttrs::scaled) return;
    const auto scale_for = [](float level, float end) {
      return level * end > 0 ? level / end : std::numeric_limits<float>::max();
    };
    scale_ = std::min(scale_for(attrs.first_level, low_), scale_for(attrs.last_level, high_));
    low_ = attrs.first_level / scale_;
    high_ = attrs.last_level / scale_;
  }

  float low() const { return low_; }
  float high() const { return high_; }

  float level(float x) const {
    const float inside = std::min(std::max(x, low_), high_);
    switch (attrs_.mode) {
      case QuantizationAttrs::min_combined:
        return std::round((inside - low_) * scale_ + attrs_.first_level);
      case QuantizationAttrs::min_first:
        return std::round(x * scale_) - (std::round(low_ * scale_) - attrs_.first_level);
      default:
        return attrs_.rounds_to_even ? std::nearbyint(inside * scale_)
                                     : std::round(inside * scale_);
    }
  }

 private:
  const QuantizationAttrs& attrs_;
  float low_, high_, scale_;
};

void quantize(KernelCall& call, const QuantizationAttrs& attrs) {
  const ChannelRanges ranges(call.input(0), attrs.axis, call.input(1), call.input(2));
  ScratchVector<Quantizer> quantizers(call);
  ScratchVector<float> lows(call);
  ScratchVector<float> highs(call);
  for (std::int64_t i = 0; i < ranges.count(); ++i) {
    lows.push_back(
        quantizers
            .emplace_back(attrs, call.input(1).values<float>()[i], call.input(2).values<float>()[i])
            .low());
    highs.push_back(quantizers.back().high());
  }
  Tensor levels = call.allocate(DType::float32, call.input(0).shape());
  ranges.for_each(
      [&, x = call.input(0).values<float>(), y = levels.mutable_values<float>()](
          std::int64_t range, std::int64_t i) { y[i] = quantizers[range].level(x[i]); });
  levels = cast_tensor(call, std::move(levels), attrs.integer_type);
  TensorAccess::set_dtype(levels, attrs.dtype);
  const Shape shape = attrs.axis == -1 ? Shape{} : Shape{ranges.count()};
  call.set_output(0, std::move(levels));
  call.set_output(1, tensor_of(call, shape, lows));
  call.set_output(2, tensor_of(call, shape, highs));
}

float number_at_level(const QuantizationAttrs& attrs, float level, float low, float high) {
  const float step = (high - low) / (attrs.last_level - attrs.first_level);
  switch (attrs.mode) {
    case QuantizationAttrs::min_combined:
      return (level - attrs.first_level) * step + low;
    case QuantizationAttrs::min_first:
      return (step == 0 ? low : std::round(low / step) * step) - attrs.first_level * step +
             level * step;
    default:
      const float by_high = high / attrs.last_level;
      return level *
             (attrs.first_level >= 0 ? by_high : std::max(low / attrs.first_level, by_high));
  }
}

Tensor dequantize(KernelCall& call, const QuantizationAttrs& attrs) {
  const ChannelRanges ranges(call.input(0), attrs.axis, call.input(1), call.input(2));
  const auto lows = call.input(1).values<float>();
  const auto highs = call.input(2).values<float>();
  Tensor result = cast_tensor(call, as_integers(call.input(0)), DType::float32);
  ranges.for_each([&, y = result.mutable_values<float>()](std::int64_t range, std::int64_t i) {
    y[i] = number_at_level(attrs, y[i], lows[range], highs[range]);
  });
  return cast_tensor(call, std::move(result), attrs.result_type);
}

}  // namespace

void add_quantized_type_ops(OpRegistry& ops) {
  ops.add({.name = "QuantizeV2",
           .inputs = {"input: float32", "min_range: float32", "max_range: float32"},
           .outputs = {"output: T", "output_min: float32", "output_max: float32"},
           .defaults = {{"mode", "MIN_COMBINED"},
                        {"round_mode", "HALF_AWAY_FROM_ZERO"},
                        {"narrow_range", false},
                        {"axis", -1},
                        {"ensure_minimum_range", 0.01}},
           .shape = shapes_by(same_shape_as<0>, any_shape),
           .kernel = with_settings<QuantizationAttrs, quantize>()});
  ops.add({.name = "Dequantize",
           .inputs = {"input: T", "min_range: float32", "max_range: float32"},
           .outputs = {"output: dtype"},
           .defaults = {{"mode", "MIN_COMBINED"},
                        {"narrow_range", false},
                        {"axis", -1},
                        {"dtype", DType::float32}},
           .shape = same_shape_as<0>,
           .kernel = with_settings<QuantizationAttrs, dequantize>()});
}

}  // namespace sluice
