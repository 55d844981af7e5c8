#include "kernels/nn/patches.h"

#include <algorithm>

namespace sluice {
namespace {

/// The same positions, on an axis that has all that they cover and nothing else.
WindowAxis with_padding_as_input(WindowAxis axis) {
  axis.input = axis.extent();
  axis.padding_before = axis.padding_after = 0;
  return axis;
}

/// Tells whether the padded lines under a block are several times as large as its patches.
bool is_sparse(const Window& window) {
  const auto real = [](std::int64_t size) { return static_cast<double>(size); };
  const double block = real(std::min(window.outputs(), most_patches));
  const double share = block / real(window.outputs_per_image());
  const double lines = share * real(window.rows.extent()) + real(window.rows.reach() - 1);
  return lines * real(window.columns.extent()) > 4 * block * real(window.taps());
}

/// One patch in each image.
Window side_by_side(const Window& window) {
  const auto whole = [](const WindowAxis& axis) { return WindowAxis{axis.taps, axis.taps, 1}; };
  return {window.outputs(), whole(window.rows), whole(window.columns)};
}

/// Lists the input pixel under the first tap, for `count` output pixels of a window with no
/// padding. Each is multiplied by `pixel_size`.
void list_origins(const Window& window, std::int64_t first, std::int64_t count,
                  std::int64_t pixel_size, std::int64_t* origins) {
  const WindowAxis& rows = window.rows;
  const WindowAxis& columns = window.columns;
  const std::int64_t step = columns.stride * pixel_size;
  const std::int64_t line_size = columns.input * pixel_size;
  std::int64_t image = first / window.outputs_per_image();
  std::int64_t row = first / columns.output % rows.output;
  for (std::int64_t column = first % columns.output; count > 0; column = 0) {
    const std::int64_t start = (image * rows.input + row * rows.stride) * line_size + column * step;
    const std::int64_t length = std::min(count, columns.output - column);
    simd_for(length, [=](std::int64_t i) { origins[i] = start + i * step; });
    origins += length;
    count -= length;
    if (++row < rows.output) continue;
    row = 0;
    ++image;
  }
}

}  // namespace

template <class T>
Patches<T>::Patches(const KernelCall& call, const Window& window, const T* images,
                    std::int64_t channels, std::int64_t tap_length)
    : call_(call), window_(window), input_(images), channels_(channels), unpadded_(window) {
  if (window.rows.reads_padding() || window.columns.reads_padding()) {
    source_ = is_sparse(window) ? Source::separate_patches : Source::padded_lines;
    unpadded_ = source_ == Source::separate_patches
                    ? side_by_side(window)
                    : Window{window.batch, with_padding_as_input(window.rows),
                             with_padding_as_input(window.columns)};
  }
  list_taps(tap_length);
}

template <class T>
void Patches<T>::list_taps(std::int64_t tap_length) {
  const WindowAxis& rows = unpadded_.rows;
  const WindowAxis& columns = unpadded_.columns;
  tap_offsets_ = call_.allocate(DType::int64, {window_.taps() * tap_length});
  auto* offsets = static_cast<std::int64_t*>(tap_offsets_.mutable_data());
  for (std::int64_t i = 0; i < rows.taps; ++i) {
    for (std::int64_t j = 0; j < columns.taps; ++j, offsets += tap_length) {
      const std::int64_t start =
          (i * rows.dilation * columns.input + j * columns.dilation) * channels_;
      simd_for(tap_length, [=](std::int64_t channel) { offsets[channel] = start + channel; });
    }
  }
}

template <class T>
GatheredView<T> Patches<T>::gather(std::int64_t first, std::int64_t count) {
  list_origins(unpadded_, first, count, channels_, origins_.data());
  const auto* const taps = static_cast<const std::int64_t*>(tap_offsets_.data());
  if (source_ == Source::input) return {input_, origins_.data(), taps};
  const std::int64_t start = origins_[0];
  const std::int64_t end = origins_[count - 1] + taps[tap_offsets_.size() - 1];
  simd_for(count, [origins = origins_.data(), start](std::int64_t i) { origins[i] -= start; });
  return {source_ == Source::padded_lines ? copy_padded(start / channels_, end / channels_ + 1)
                                          : copy_separately(first, count),
          origins_.data(), taps};
}

template <class T>
T* Patches<T>::scratch(std::int64_t pixels) {
  if (!scratch_.has_value() || scratch_.shape()[0] < pixels) {
    scratch_ = call_.allocate(dtype_of<T>, {pixels, channels_});
  }
  return static_cast<T*>(scratch_.mutable_data());
}

template <class T>
const T* Patches<T>::copy_padded(std::int64_t first, std::int64_t last) {
  const WindowAxis& rows = window_.rows;
  const WindowAxis& columns = window_.columns;
  const std::int64_t height = unpadded_.rows.input;
  const std::int64_t width = unpadded_.columns.input;
  T* const copy = scratch(last - first);
  std::int64_t done = first;
  const auto place_of = [&](std::int64_t pixel) { return copy + (pixel - first) * channels_; };
  for (std::int64_t line = first / width; line * width < last; ++line) {
    const std::int64_t row = line % height - rows.padding_before;
    const std::int64_t left = line * width + columns.padding_before;
    const std::int64_t from = std::max(left, first);
    const std::int64_t to = std::min({left + columns.input, (line + 1) * width, last});
    if (row < 0 || row >= rows.input || from >= to) continue;
    const std::int64_t source = (line / height * rows.input + row) * columns.input + from - left;
    std::fill(place_of(done), place_of(from), T{0});
    std::copy_n(input_ + source * channels_, (to - from) * channels_, place_of(from));
    done = to;
  }
  std::fill(place_of(done), place_of(last), T{0});
  return copy;
}

template <class T>
const T* Patches<T>::copy_separately(std::int64_t first, std::int64_t count) {
  const std::int64_t length = window_.taps() * channels_;
  T* const copy = scratch(count * window_.taps());
  std::fill_n(copy, count * length, T{0});
  for (std::int64_t i = 0; i < count; ++i) {
    window_.for_each_tap(first + i, [&](std::int64_t tap, std::int64_t pixel) {
      std::copy_n(input_ + pixel * channels_, channels_, copy + i * length + tap * channels_);
    });
  }
  return copy;
}

template class Patches<float>;
template class Patches<double>;

}  // namespace sluice
