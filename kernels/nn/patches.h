#pragma once

#include <array>
#include <cstdint>

#include "kernels/nn/window.h"
#include "kernels/simd/matrix_views.h"

namespace sluice {

/// The most patches that are taken at a time.
inline constexpr std::int64_t most_patches = 256;

/// The input under a window, as a matrix with a row (a *patch*) for each output pixel, and a column
/// for each of the first `tap_length` channels of each tap. It is made a block of rows at a time.
///
/// Patches overlap, so they are not copied one by one, as im2col would. They are read where they
/// lie or, if there is padding, in a padded copy of just the lines that the block covers.
template <class T>
class Patches {
 public:
  Patches(const KernelCall& call, const Window& window, const T* images, std::int64_t channels,
          std::int64_t tap_length);

  /// The patches of `count` output pixels. They last until the next call.
  GatheredView<T> gather(std::int64_t first, std::int64_t count);

 private:
  enum class Source : std::uint8_t {
    input,
    padded_lines,
    /// For taps so far apart that most of what lies between them would be copied for nothing.
    separate_patches,
  };

  void list_taps(std::int64_t tap_length);
  T* scratch(std::int64_t pixels);
  /// Copies a range of pixels of the padded images.
  const T* copy_padded(std::int64_t first, std::int64_t last);
  const T* copy_separately(std::int64_t first, std::int64_t count);

  const KernelCall& call_;
  const Window& window_;
  const T* input_;
  std::int64_t channels_;
  Source source_ = Source::input;
  /// The window as it slides over the source, where it needs no padding.
  Window unpadded_;
  Tensor tap_offsets_, scratch_;
  std::array<std::int64_t, most_patches> origins_;
};

/// Cuts [first, last) into even blocks of whole tiles of a product, and calls visit(first, count)
/// for each. `most` must be a multiple of 8.
template <class F>
void for_each_block(std::int64_t first, std::int64_t last, std::int64_t most, F visit) {
  const std::int64_t size = 8 * divide_up(last - first, 8 * divide_up(last - first, most));
  for (; first < last; first += size) visit(first, std::min(size, last - first));
}

}  // namespace sluice
