#pragma once

#include "kernels/nn/convolution_methods.h"

namespace sluice {

/// Winograd's F(2 x 2, 3 x 3); see simd/winograd_transforms.h. Its rows are lines of pixels.
class WinogradMethod final : public ConvolutionMethod<float> {
 public:
  /// Tells whether the method applies, and pays. It rounds differently, so only shapes decide this.
  static bool suits(const Convolution& convolution);

  explicit WinogradMethod(const Convolution& convolution);

  std::optional<Shape> prepared_shape() const override;
  Tensor prepare(const KernelCall& call, Filter filter) const override;
  Rows rows() const override;
  void compute_rows(const KernelCall& call, Operands operands, float* out, std::int64_t first,
                    std::int64_t last) const override;
  void compute(const KernelCall& call, Operands operands, float* out) const override;

 private:
  struct Lines;

  /// Gives false if some result is not finite.
  bool compute_tiles(const KernelCall& call, Operands operands, std::int64_t first,
                     std::int64_t last, const Lines& out) const;

  /// The window whose patches are the input tiles.
  Window tiles_;
  PackedMatrices<float> filter_;
  /// How many tiles are taken at a time, and the fewest that are worth a thread.
  std::int64_t block_, least_tiles_;
};

}  // namespace sluice
