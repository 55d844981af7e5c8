/// Ops that round floats to the levels of a quantised type and leave them floats, so that training
/// feels the loss. The gradient passes unchanged inside the range, and goes to its ends outside.

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/quantization/channel_ranges.h"
#include "kernels/simd/simd_for.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"

namespace sluice {
namespace {

/// Gives the gradients of the input, of the ranges' lows and of their highs, as far as the op has
/// those outputs. bounds(range) is a pair.
template <class T, class F>
void pass_gradient_inside(KernelCall& call, const ChannelRanges& ranges, const Shape& bounds_shape,
                          F bounds) {
  expect_alike(call.input(0), call.input(1));
  std::array<Tensor, 3> results = {allocate_zeros(call, dtype_of<T>, call.input(0).shape()),
                                   allocate_zeros(call, dtype_of<T>, bounds_shape),
                                   allocate_zeros(call, dtype_of<T>, bounds_shape)};
  const auto dy = call.input(0).values<T>();
  const auto x = call.input(1).values<T>();
  const auto dx = results[0].mutable_values<T>();
  const auto dlow = results[1].mutable_values<T>();
  const auto dhigh = results[2].mutable_values<T>();
  ranges.for_each([&](std::int64_t range, std::int64_t i) {
    const auto [low, high] = bounds(range);
    (x[i] < low ? dlow[range] : x[i] > high ? dhigh[range] : dx[i]) += dy[i];
  });
  for (int port = 0; port < call.output_count(); ++port)
    call.set_output(port, std::move(results.at(port)));
}

// The FakeQuant ops.

/// A range, shifted so that zero is one of its levels.
struct NudgedRange {
  NudgedRange(float given_low, float given_high, float first_level, float last_level)
      : step((given_high - given_low) / (last_level - first_level)),
        inverse_step((last_level - first_level) / (given_high - given_low)) {
    const float zero_level =
        std::round(std::clamp(first_level - given_low / step, first_level, last_level));
    low = (first_level - zero_level) * step;
    high = (last_level - zero_level) * step;
    steps_to_zero = std::floor(-low * inverse_step + 0.5F);
    if (given_low == 0 && given_high == 0) step = inverse_step = low = high = steps_to_zero = 0;
  }

  float rounded(float x) const {
    return std::floor((std::min(std::max(x, low), high) - low) * inverse_step - steps_to_zero +
                      0.5F) *
           step;
  }

  float step, inverse_step, low, high, steps_to_zero;
};

struct FakeQuantAttrs {
  explicit FakeQuantAttrs(const Node& node)
      : first_level(node.attr<bool>("narrow_range") ? 1 : 0),
        last_level(static_cast<float>((1 << read_bounded(node, "num_bits", 2, 16)) - 1)),
        is_per_channel(node.op().find("PerChannel") != std::string::npos) {
    if (!node.op().starts_with("FakeQuantWithMinMaxArgs")) return;
    fixed = {node.attr<float>("min"), node.attr<float>("max")};
    const bool is_range = fixed[0].item<float>() < fixed[1].item<float>();
    if (!is_range) throw Error("the attr 'min' must be less than 'max'");
  }

  float first_level, last_level;
  bool is_per_channel;
  /// The ends of the range, if they are attrs. If not, they are the inputs after the one to round.
  std::vector<Tensor> fixed;
};

struct FakeQuantRanges {
  FakeQuantRanges(const KernelCall& call, const FakeQuantAttrs& attrs, int input)
      : lows(attrs.fixed.empty() ? call.input(input + 1) : attrs.fixed[0]),
        highs(attrs.fixed.empty() ? call.input(input + 2) : attrs.fixed[1]),
        channels(call.input(input), attrs.is_per_channel ? call.input(input).rank() - 1 : -1, lows,
                 highs),
        nudged(call) {
    for (std::int64_t i = 0; i < channels.count(); ++i) {
      nudged.emplace_back(lows.values<float>()[i], highs.values<float>()[i], attrs.first_level,
                          attrs.last_level);
    }
  }

  const Tensor &lows, &highs;
  ChannelRanges channels;
  ScratchVector<NudgedRange> nudged;
};

Tensor fake_quantize(KernelCall& call, const FakeQuantAttrs& attrs) {
  const FakeQuantRanges ranges(call, attrs, 0);
  Tensor result = call.allocate(DType::float32, call.input(0).shape());
  const float* x = call.input(0).values<float>().data();
  float* y = result.mutable_values<float>().data();
  run_vectorized([&] {
    ranges.channels.for_each_run([&](std::int64_t channel, std::int64_t first, std::int64_t last) {
      simd_for(last - first, [=, range = ranges.nudged[channel]](std::int64_t i) {
        y[first + i] = range.rounded(x[first + i]);
      });
    });
  });
  return result;
}

/// A range from 0 to 0 has not been measured yet, and passes the whole gradient.
void fake_quantize_gradient(KernelCall& call, const FakeQuantAttrs& attrs) {
  const FakeQuantRanges ranges(call, attrs, 1);
  pass_gradient_inside<float>(
      call, ranges.channels, ranges.lows.shape(), [&](std::int64_t channel) {
        const NudgedRange& range = ranges.nudged[channel];
        return range.step == 0 ? std::pair(-INFINITY, INFINITY) : std::pair(range.low, range.high);
      });
}

void add_fake_quant_ops(OpRegistry& ops, const std::string& name, Attrs defaults) {
  const bool has_inputs = defaults.find("min") == nullptr;
  defaults.set("num_bits", 8);
  defaults.set("narrow_range", false);
  OpDef op = {.name = name,
              .inputs = {"inputs: float32"},
              .outputs = {"outputs: float32"},
              .defaults = defaults,
              .shape = same_shape_as<0>,
              .kernel = with_settings<FakeQuantAttrs, fake_quantize>()};
  if (has_inputs) op.inputs.insert(op.inputs.end(), {"min: float32", "max: float32"});
  ops.add(op);
  op.name += "Gradient";
  op.inputs.insert(op.inputs.begin(), "gradients: float32");
  op.outputs = {"backprops: float32"};
  if (has_inputs) {
    op.outputs = {"backprops_wrt_input: float32", "backprop_wrt_min: float32",
                  "backprop_wrt_max: float32"};
    op.shape = shapes_by(same_shape_as<0>, same_shape_as<2>);
  }
  op.kernel = with_settings<FakeQuantAttrs, fake_quantize_gradient>();
  ops.add(std::move(op));
}

// The QuantizeAndDequantize ops, whose levels are multiples of one step.

/// Each version has some of these as attrs, and some as inputs.
struct RoundTripAttrs {
  explicit RoundTripAttrs(const Node& node)
      : is_signed(node.attr<bool>("signed_input")), is_range_given(node.attr<bool>("range_given")) {
    const std::size_t inputs = node.inputs().size();
    if (inputs < 4) bits = node.attr<std::int64_t>("num_bits");
    if (inputs == 1) {
      fixed = {node.attr<float>("input_min"), node.attr<float>("input_max")};
      return;
    }
    axis = node.attr<std::int64_t>("axis");
    is_narrow = node.attr<bool>("narrow_range");
    if (inputs == 3)
      rounds_half_up = read_choice(node, "round_mode", {"HALF_TO_EVEN", "HALF_UP"}) == 1;
  }

  bool is_signed, is_range_given, is_narrow = false, rounds_half_up = false;
  std::int64_t bits = 0, axis = -1;
  std::vector<Tensor> fixed;
};

/// The finest step at which the levels cover a range. The range then grows to the last level.
template <class T>
struct SymmetricLevels {
  void fit(const RoundTripAttrs& attrs, std::int64_t bits) {
    if (low > high) throw error("the range from {} to {} is empty", low, high);
    const auto half = static_cast<T>(std::int64_t{1} << (bits - 1));
    const T first = attrs.is_signed ? -half + (attrs.is_narrow ? 1 : 0) : 0;
    const T last = (attrs.is_signed ? half : 2 * half) - 1;
    const T by_low = first * low > 0 ? first / low : std::numeric_limits<T>::max();
    const T by_high = last * high > 0 ? last / high : std::numeric_limits<T>::max();
    scale = std::min(by_low, by_high);
    step = by_low < by_high ? low / first : high / last;
    (by_low < by_high ? high : low) = (by_low < by_high ? last : first) * step;
  }

  T low = std::numeric_limits<T>::max(), high = std::numeric_limits<T>::lowest();
  T scale = 0, step = 0;
};

template <class T>
ScratchVector<SymmetricLevels<T>> levels_for(const KernelCall& call, const RoundTripAttrs& attrs,
                                             const ChannelRanges& ranges) {
  ScratchVector<SymmetricLevels<T>> levels(ranges.count(), call);
  if (!attrs.is_range_given) {
    ranges.for_each([&, x = call.input(0).values<T>()](std::int64_t range, std::int64_t i) {
      levels[range] = {std::min(levels[range].low, x[i]), std::max(levels[range].high, x[i])};
    });
    return levels;
  }
  const Tensor lows = (attrs.fixed.empty() ? call.input(1) : attrs.fixed[0]).converted(dtype_of<T>);
  const Tensor highs =
      (attrs.fixed.empty() ? call.input(2) : attrs.fixed[1]).converted(dtype_of<T>);
  const ChannelRanges given(call.input(0), attrs.axis, lows, highs);
  for (std::int64_t i = 0; i < given.count(); ++i)
    levels[i] = {lows.values<T>()[i], highs.values<T>()[i]};
  return levels;
}

template <class T>
Tensor quantize_and_dequantize(const KernelCall& call, const RoundTripAttrs& attrs) {
  const std::int64_t bits =
      call.input_count() == 4 ? read_integer(call.input(3), "num_bits") : attrs.bits;
  if (bits < 1 || bits > 62) throw error("num_bits is {}, outside [1, 62]", bits);
  const ChannelRanges ranges(call.input(0), attrs.axis);
  if (call.input(0).size() == 0) return call.input(0);
  ScratchVector<SymmetricLevels<T>> levels = levels_for<T>(call, attrs, ranges);
  for (SymmetricLevels<T>& range : levels) range.fit(attrs, bits);
  Tensor result = call.allocate(dtype_of<T>, call.input(0).shape());
  ranges.for_each([&, x = call.input(0).values<T>(), y = result.mutable_values<T>()](
                      std::int64_t range, std::int64_t i) {
    const SymmetricLevels<T>& own = levels[range];
    const T level =
        (attrs.is_range_given ? std::max(std::min(x[i], own.high), own.low) : x[i]) * own.scale;
    y[i] = (attrs.rounds_half_up ? std::floor(level + T{0.5}) : std::nearbyint(level)) * own.step;
  });
  return result;
}

/// The range gets no gradient.
template <class T>
void round_trip_gradient(KernelCall& call, std::int64_t axis) {
  const ChannelRanges ranges(call.input(1), axis, call.input(2), call.input(3));
  const Shape& shape = call.input(2).shape();
  pass_gradient_inside<T>(call, ranges, shape, [&](std::int64_t range) {
    return std::pair(call.input(2).values<T>()[range], call.input(3).values<T>()[range]);
  });
  for (const int port : {1, 2}) call.set_output(port, allocate_zeros(call, dtype_of<T>, shape));
}

void add_round_trip_ops(OpRegistry& ops) {
  const auto add = [&](const char* version, std::vector<std::string> inputs, Attrs defaults) {
    defaults.set("signed_input", true);
    ops.add({.name = std::string("QuantizeAndDequantize") + version,
             .inputs = std::move(inputs),
             .outputs = {"output: T"},
             .defaults = std::move(defaults),
             .shape = same_shape_as<0>,
             .kernel = for_floats_with<RoundTripAttrs>(
                 []<class T>() { return &quantize_and_dequantize<T>; })});
  };
  add("", {"input: T"},
      {{"num_bits", 8}, {"range_given", false}, {"input_min", 0.0}, {"input_max", 0.0}});
  for (const char* version : {"V2", "V4"}) {
    add(version, {"input: T", "input_min: T", "input_max: T"},
        {{"num_bits", 8},
         {"range_given", false},
         {"round_mode", "HALF_TO_EVEN"},
         {"narrow_range", false},
         {"axis", -1}});
  }
  add("V3", {"input: T", "input_min: T", "input_max: T", "num_bits: int32"},
      {{"range_given", true}, {"narrow_range", false}, {"axis", -1}});
  ops.add({.name = "QuantizeAndDequantizeV4Grad",
           .inputs = {"gradients: T", "input: T", "input_min: T", "input_max: T"},
           .outputs = {"input_backprop: T", "input_min_backprop: T", "input_max_backprop: T"},
           .defaults = {{"axis", -1}},
           .shape = shapes_by(same_shape_as<0>, same_shape_as<2>),
           .kernel = [](const Node& node) {
             return dispatch<Floats>(node.attr<DType>("T"), []<class T>() {
               return with_attrs<round_trip_gradient<T>>("axis");
             })(node);
           }});
}

}  // namespace

void add_simulated_quantization_ops(OpRegistry& ops) {
  add_fake_quant_ops(ops, "FakeQuantWithMinMaxArgs", {{"min", -6.0}, {"max", 6.0}});
  add_fake_quant_ops(ops, "FakeQuantWithMinMaxVars", {});
  add_fake_quant_ops(ops, "FakeQuantWithMinMaxVarsPerChannel", {});
  add_round_trip_ops(ops);
}

}  // namespace sluice
