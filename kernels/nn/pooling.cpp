/// The greatest or the mean of each channel under a window, and their gradients. Padding counts
/// towards neither.

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "core/ir/element_functions.h"
#include "kernels/math/reductions.h"
#include "kernels/math/segments.h"
#include "kernels/nn/window.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

struct PoolAttrs : WindowAttrs {
  explicit PoolAttrs(const Attrs& attrs) : WindowAttrs(attrs), taps(spatial_sizes(attrs, "ksize")) {
    if (attrs.find("dilations") != nullptr) throw Error("a pool cannot have dilations");
  }
  explicit PoolAttrs(const Node& node) : PoolAttrs(node.attrs()) {}

  Window place_on(const Shape& images) const {
    const Window window = place(images, taps[0], taps[1]);
    for (const WindowAxis& axis : {window.rows, window.columns}) {
      if (std::max(axis.padding_before, axis.padding_after) >= axis.taps) {
        throw error("the padding must be smaller than the window, whose size is {}", axis.taps);
      }
    }
    return window;
  }

  std::array<std::int64_t, 2> taps;
};

/// How many neighbouring channels a MaxPool combines, as in maxout; or 0 if it pools pixels.
std::int64_t pooled_channels(const Node& node) {
  const auto& sizes = node.attr<std::vector<std::int64_t>>("ksize");
  const bool is_along_channels =
      node.op() == "MaxPool" && layout_of(node) == Layout::channels_last && sizes.size() == 4 &&
      sizes[3] > 1 && sizes == std::vector<std::int64_t>{1, 1, 1, sizes[3]} &&
      sizes == node.attr<std::vector<std::int64_t>>("strides");
  return is_along_channels ? sizes[3] : 0;
}

Tensor pool_channels(const KernelCall& call, const Reduction& reduction, std::int64_t count) {
  expect_rank(call.input(0), 4, "the images");
  const Shape& shape = call.input(0).shape();
  if (shape[3] % count != 0)
    throw error("{} channels do not fall into groups of {}", shape[3], count);
  const Tensor groups =
      call.input(0).reshaped({shape[0], shape[1], shape[2], shape[3] / count, count});
  return reduction.over(call, groups, AxisSet().set(4));
}

PartialShape pool_shape(const Node& node) {
  if (const std::int64_t count = pooled_channels(node); count > 0) {
    const PartialShape& images = node.input(0).shape();
    return {images[0], images[1], images[2], images[3] < 0 ? unknown_size : images[3] / count};
  }
  const PoolAttrs attrs(node);
  const Shape images = attrs.image_sizes(node.input(0).shape());
  return from_channels_last(attrs.layout(), attrs.place_on(images).output_shape(images[3]));
}

/// Pools a line of output at a time: first whole rows of the input, and then along the result.
class LinePooler {
 public:
  LinePooler(const KernelCall& call, const Reduction& reduction, const Window& window,
             const Tensor& input)
      : reduction_(reduction),
        window_(window),
        channels_(input.shape()[3]),
        pixel_bytes_(channels_ * static_cast<std::int64_t>(size_of(input.dtype()))),
        input_(static_cast<const std::byte*>(input.data())),
        merged_(call.allocate(input.dtype(), {window.columns.input, channels_})) {}

  /// Calls finish(pixel, channels, how many pixels were combined) on each of the line's results.
  template <class F>
  void pool(std::int64_t line, void* result, F finish) {
    const WindowAxis& rows = window_.rows;
    const WindowAxis& columns = window_.columns;
    auto* const merged = static_cast<std::byte*>(merged_.mutable_data());
    const WindowAxis::Span down = rows.span_at(line % rows.output);
    const std::int64_t top = line / rows.output * rows.input + down.origin + down.first;
    combine(input_, top, down.count(), columns.input, merged);
    std::byte* out = static_cast<std::byte*>(result) + line * columns.output * pixel_bytes_;
    for (std::int64_t column = 0; column < columns.output; ++column, out += pixel_bytes_) {
      const WindowAxis::Span across = columns.span_at(column);
      combine(merged, across.origin + across.first, across.count(), 1, out);
      finish(out, channels_, down.count() * across.count());
    }
  }

 private:
  /// Combines `count` runs of that many pixels each, from run `first` on.
  void combine(const std::byte* runs, std::int64_t first, std::int64_t count, std::int64_t pixels,
               std::byte* out) const {
    const auto run = [&](std::int64_t i) { return runs + (first + i) * pixels * pixel_bytes_; };
    if (count == 0) reduction_.reset(out, pixels * channels_);
    if (count == 1) std::memcpy(out, run(0), pixels * pixel_bytes_);
    for (std::int64_t i = 1; i < count; ++i) {
      reduction_.combine.run(i == 1 ? run(0) : out, run(i), out, pixels * channels_);
    }
  }

  const Reduction& reduction_;
  const Window& window_;
  std::int64_t channels_, pixel_bytes_;
  const std::byte* input_;
  Tensor merged_;
};

template <class F>
Tensor pool(const KernelCall& call, const PoolAttrs& attrs, const Reduction& reduction, F finish) {
  const Tensor input = attrs.images(call, call.input(0));
  const Window window = attrs.place_on(input.shape());
  const std::int64_t channels = input.shape()[3];
  Tensor result = call.allocate(input.dtype(), window.output_shape(channels));
  if (result.size() > 0) {
    void* const out = result.mutable_data();
    const auto pool_lines = [&](std::int64_t first, std::int64_t last) {
      LinePooler pooler(call, reduction, window, input);
      for (std::int64_t line = first; line < last; ++line) pooler.pool(line, out, finish);
    };
    const std::int64_t rows = std::min(window.rows.taps, window.rows.input);
    const std::int64_t cost = rows * window.columns.input * channels +
                              window.columns.output * (channels + scalar_call_cost);
    for_each_range(call, window.batch * window.rows.output, cost, pool_lines);
  }
  return from_channels_last(call, attrs.layout(), std::move(result));
}

/// A small MaxPool without padding is described, so that it fuses with the activation before it.
Term describe_max_pool(Describer& op, const PoolAttrs& attrs) {
  constexpr std::int64_t most_taps = 9;
  const Term images = op.input(0);
  const Shape sizes = attrs.image_sizes(images.shape());
  const Window window = attrs.place_on(sizes);
  if (window.taps() > most_taps || window.rows.reads_padding() || window.columns.reads_padding() ||
      images.size() == 0 || window.outputs() == 0 || !is_floating(images.dtype())) {
    throw Declined();
  }
  const int row_axis = attrs.layout() == Layout::channels_last ? 1 : 2;
  const auto include = [](Term& greatest, Term next) {
    greatest = greatest.exists() ? apply(ir::Primitive::maximum, {greatest, next}) : next;
  };
  Term of_window;
  for (std::int64_t j = 0; j < window.columns.taps; ++j) {
    Term of_column;
    for (std::int64_t i = 0; i < window.rows.taps; ++i) {
      StridedRegion tap = StridedRegion::whole(images.shape());
      tap.narrow(row_axis, i, window.rows.output, window.rows.stride);
      tap.narrow(row_axis + 1, j, window.columns.output, window.columns.stride);
      include(of_column, images.view(tap));
    }
    include(of_window, of_column);
  }
  return of_window;
}

Kernel max_pool_kernel(const Node& node) {
  const Reduction maximum = maximum_reduction(node.attr<DType>("T"));
  if (const std::int64_t count = pooled_channels(node); count > 0) {
    return [=](KernelCall& call) { return pool_channels(call, maximum, count); };
  }
  const PoolAttrs attrs(node);
  return described(
      [=](KernelCall& call) { return pool(call, attrs, maximum, [](auto... /*unused*/) {}); },
      [=](Describer& op) { return describe_max_pool(op, attrs); });
}

template <class T>
Tensor average_pool(const KernelCall& call, const PoolAttrs& attrs) {
  return pool(call, attrs, summation(dtype_of<T>),
              [](void* out, std::int64_t channels, std::int64_t count) {
                vectorized_for(channels, [=](std::int64_t i) {
                  static_cast<T*>(out)[i] /= static_cast<T>(count);
                });
              });
}

/// The gradient of images of a shape, to which spread(window, output pixel, its gradient, the
/// result) adds the share of each output pixel.
template <class T, class F>
Tensor pool_gradient(const KernelCall& call, const PoolAttrs& attrs, const Shape& images,
                     const Tensor& output_gradient, F spread) {
  const Tensor gradient = attrs.images(call, output_gradient);
  const Window window = attrs.place_on(images);
  expect_gradient_shape(gradient, window.output_shape(images[3]));
  Tensor result = allocate_zeros(call, dtype_of<T>, images);
  if (result.size() > 0 && gradient.size() > 0) {
    const T* dy = gradient.values<T>().data();
    T* dx = result.mutable_values<T>().data();
    window.for_each_output_by_image(
        call, [&](std::int64_t output) { spread(window, output, dy + output * images[3], dx); });
  }
  return from_channels_last(call, attrs.layout(), std::move(result));
}

/// Calls visit(channel, index in x, is the maximum) for each element under a window. Of several
/// that are greatest, the first is the maximum. The calls for one pixel are vectorised.
template <class T, class F>
void for_each_candidate(const Window& window, std::int64_t output, const T* x,
                        std::int64_t channels, F visit) {
  constexpr std::int64_t block = 64;
  for (std::int64_t first = 0; first < channels; first += block) {
    const std::int64_t count = std::min(block, channels - first);
    std::array<T, block> greatest;
    std::array<std::int64_t, block> winners;
    bool is_first = true;
    window.for_each_tap(output, [&](std::int64_t tap, std::int64_t pixel) {
      const T* const values = x + pixel * channels + first;
      if (std::exchange(is_first, false)) {
        return simd_for(count, [&](std::int64_t i) {
          greatest[i] = values[i];
          winners[i] = tap;
        });
      }
      simd_for(count, [&](std::int64_t i) {
        const std::int64_t winner = winners[i];
        winners[i] = values[i] > greatest[i] ? tap : winner;
        greatest[i] = std::max(greatest[i], values[i]);
      });
    });
    window.for_each_tap(output, [&](std::int64_t tap, std::int64_t pixel) {
      const std::int64_t at = pixel * channels + first;
      simd_for(count, [&](std::int64_t i) { visit(first + i, at + i, winners[i] == tap); });
    });
  }
}

/// A window's maximum gets all of its gradient.
template <class T>
Tensor max_pool_gradient(const KernelCall& call, const PoolAttrs& attrs) {
  expect_alike(call.input(1), call.input(2));
  const Tensor input = attrs.images(call, call.input(0));
  const T* x = input.values<T>().data();
  const auto spread = [&](const Window& window, std::int64_t output, const T* dy, T* dx) {
    for_each_candidate(window, output, x, input.shape()[3],
                       [=](std::int64_t channel, std::int64_t at, bool is_maximum) {
                         const T share = dy[channel];
                         dx[at] += is_maximum ? share : 0;
                       });
  };
  return pool_gradient<T>(call, attrs, input.shape(), call.input(2), spread);
}

/// Picks from input 2 what lies at the maxima of input 0.
template <class T>
Tensor pick_at_maxima(const KernelCall& call, const PoolAttrs& attrs) {
  expect_alike(call.input(0), call.input(2));
  const Tensor input = attrs.images(call, call.input(0));
  const Tensor source = attrs.images(call, call.input(2));
  const Window window = attrs.place_on(input.shape());
  const std::int64_t channels = input.shape()[3];
  Tensor result = call.allocate(dtype_of<T>, window.output_shape(channels));
  if (result.size() > 0) {
    const T* x = input.values<T>().data();
    const T* from = source.values<T>().data();
    T* picked = result.mutable_values<T>().data();
    window.for_each_output_by_image(call, [&](std::int64_t output) {
      for_each_candidate(window, output, x, channels,
                         [=](std::int64_t channel, std::int64_t at, bool is_maximum) {
                           if (is_maximum) picked[output * channels + channel] = from[at];
                         });
    });
  }
  return from_channels_last(call, attrs.layout(), std::move(result));
}

template <class T>
Tensor average_pool_gradient(const KernelCall& call, const PoolAttrs& attrs) {
  const Shape images = attrs.image_sizes(read_four_sizes(call.input(0)));
  const std::int64_t channels = images[3];
  const auto spread = [&](const Window& window, std::int64_t output, const T* dy, T* dx) {
    std::int64_t count = 0;
    window.for_each_tap(output, [&](auto... /*unused*/) { ++count; });
    window.for_each_tap(output, [&](std::int64_t /*tap*/, std::int64_t pixel) {
      T* share = dx + pixel * channels;
      simd_for(channels, [=](std::int64_t i) { share[i] += dy[i] / static_cast<T>(count); });
    });
  };
  return pool_gradient<T>(call, attrs, images, call.input(1), spread);
}

template <class T>
Tensor max_pool(const KernelCall& call, const PoolAttrs& attrs) {
  return pool(call, attrs, maximum_reduction(dtype_of<T>), [](auto... /*unused*/) {});
}

/// For the versions whose last two inputs are the window's sizes and strides.
template <class F>
KernelMaker with_fed_window(F pick) {
  return [pick](const Node& node) {
    return [compute = dispatch<Floats>(node.attr<DType>("T"), pick),
            fixed = node.attrs()](KernelCall& call) {
      Attrs attrs = fixed;
      for (int input = call.input_count() - 2; const char* name : {"ksize", "strides"}) {
        const Shape sizes = read_integers(call.input(input++), name);
        attrs.set(name, std::vector(sizes.begin(), sizes.end()));
      }
      return compute(call, PoolAttrs(attrs));
    };
  };
}

/// Also gives where each maximum is, as a position in its image or in the batch.
struct ArgmaxAttrs : PoolAttrs {
  explicit ArgmaxAttrs(const Node& node)
      : PoolAttrs(node),
        counts_batch(node.attr<bool>("include_batch_in_index")),
        index_type(node.attr<DType>("Targmax")) {}

  bool counts_batch;
  DType index_type;
};

template <class T>
void max_pool_with_positions(KernelCall& call, const ArgmaxAttrs& attrs) {
  const Tensor& images = call.input(0);
  Tensor maxima = max_pool<T>(call, attrs);
  const Window window = attrs.place_on(images.shape());
  const std::int64_t channels = images.shape()[3];
  const std::int64_t span = count_in(images.shape(), attrs.counts_batch ? 0 : 1);
  Positions positions(maxima.size(), call);
  for (std::int64_t output = 0; output * channels < maxima.size(); ++output) {
    for_each_candidate(window, output, images.values<T>().data(), channels,
                       [&](std::int64_t channel, std::int64_t at, bool is_maximum) {
                         if (is_maximum) positions[output * channels + channel] = at % span;
                       });
  }
  call.set_output(1, with_shape(integer_vector(call, attrs.index_type, positions), maxima.shape()));
  call.set_output(0, std::move(maxima));
}

Tensor spread_to_positions(KernelCall& call, const ArgmaxAttrs& attrs) {
  const Shape images = attrs.image_sizes(call.input(0).shape());
  const Tensor& gradient = call.input(1);
  expect_shape(call.input(2), gradient.shape(), "argmax");
  expect_gradient_shape(gradient, attrs.place_on(images).output_shape(images[3]));
  Positions positions = integers_in(call, call.input(2));
  for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
    checked_index(positions[i], count_in(images, attrs.counts_batch ? 0 : 1), "a position");
    if (!attrs.counts_batch)
      positions[i] += i / count_in(gradient.shape(), 1) * count_in(images, 1);
  }
  return with_shape(sum_segments(call, gradient.reshaped({gradient.size()}),
                                 vector_of(call, positions), count_in(images)),
                    images);
}

void add_later_max_pool_ops(OpRegistry& ops) {
  const auto add = [&](const char* name, std::vector<std::string> inputs, KernelMaker kernel) {
    inputs.insert(inputs.end(), {"ksize: int32", "strides: int32"});
    ops.add({.name = name,
             .inputs = std::move(inputs),
             .outputs = {"output: T"},
             .defaults = {{"data_format", "NHWC"}, {"T", DType::float32}},
             .shape = first_input_rank,
             .kernel = std::move(kernel)});
  };
  const std::vector<std::string> for_gradients = {"orig_input: T", "orig_output: T", "grad: T"};
  add("MaxPoolV2", {"input: T"}, with_fed_window([]<class T>() { return &max_pool<T>; }));
  add("MaxPoolGradV2", for_gradients,
      with_fed_window([]<class T>() { return &max_pool_gradient<T>; }));
  add("MaxPoolGradGradV2", for_gradients,
      with_fed_window([]<class T>() { return &pick_at_maxima<T>; }));
  ops.add({.name = "MaxPoolWithArgmax",
           .inputs = {"input: T"},
           .outputs = {"output: T", "argmax: Targmax"},
           .defaults = {{"Targmax", DType::int64}, {"include_batch_in_index", false}},
           .shape = pool_shape,
           .kernel = for_floats_with<ArgmaxAttrs>(
               []<class T>() { return &max_pool_with_positions<T>; })});
  ops.add({.name = "MaxPoolGradWithArgmax",
           .inputs = {"input: T", "grad: T", "argmax: Targmax"},
           .outputs = {"output: T"},
           .defaults = {{"include_batch_in_index", false}},
           .shape = same_shape_as<0>,
           .kernel = with_settings<ArgmaxAttrs, spread_to_positions>()});
}

}  // namespace

void add_pooling_ops(OpRegistry& ops) {
  add_later_max_pool_ops(ops);
  Attrs defaults = {{"data_format", "NHWC"}};
  const auto add = [&](const char* name, std::vector<std::string> inputs, ShapeRule shape,
                       KernelMaker kernel) {
    ops.add({.name = name,
             .inputs = std::move(inputs),
             .outputs = {"output: T"},
             .defaults = defaults,
             .shape = std::move(shape),
             .kernel = std::move(kernel)});
  };
  add("AvgPool", {"value: T"}, pool_shape,
      for_floats_with<PoolAttrs>([]<class T>() { return &average_pool<T>; }));
  add("AvgPoolGrad", {"orig_input_shape: int32", "grad: T"}, image_shape_given_by(0),
      for_floats_with<PoolAttrs>([]<class T>() { return &average_pool_gradient<T>; }));
  add("MaxPoolGradGrad", {"orig_input: T", "orig_output: T", "grad: T"}, pool_shape,
      for_floats_with<PoolAttrs>([]<class T>() { return &pick_at_maxima<T>; }));

  defaults.set("explicit_paddings", std::vector<std::int64_t>{});
  defaults.set("T", DType::float32);
  add("MaxPool", {"input: T"}, pool_shape, max_pool_kernel);
  add("MaxPoolGrad", {"orig_input: T", "orig_output: T", "grad: T"}, same_shape_as<0>,
      for_floats_with<PoolAttrs>([]<class T>() { return &max_pool_gradient<T>; }));
}

}  // namespace sluice
