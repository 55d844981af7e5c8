#pragma once

/// The ways to compute a convolution. Each has its filter in a form of its own, and can give any
/// range of the rows of its output, so that compiled code can use those while they are in the
/// cache.

#include <cstdint>
#include <optional>

#include "kernels/nn/convolution.h"
#include "kernels/nn/packed_matrices.h"

namespace sluice {

template <class T>
class ConvolutionMethod {
 public:
  struct Operands {
    const T* input;
    const T* weights;
    /// What prepare() made of the weights.
    const T* prepared;
  };
  /// The output, cut into pixels or into whole lines of them.
  struct Rows {
    std::int64_t count;
    Grain grain;
    /// Whether each needs just the input pixel of its own index.
    bool are_pointwise = false;
  };

  explicit ConvolutionMethod(const Convolution& convolution) : convolution_(convolution) {}
  virtual ~ConvolutionMethod() = default;

  /// Nothing if it takes the weights as they are.
  virtual std::optional<Shape> prepared_shape() const { return std::nullopt; }
  virtual Tensor prepare(const KernelCall& /*call*/, Filter filter) const { return filter.weights; }

  virtual Rows rows() const = 0;
  /// Computes the rows in [first, last). `out` is the place of the first of them, and so is the
  /// input if they are pointwise.
  virtual void compute_rows(const KernelCall& call, Operands operands, T* out, std::int64_t first,
                            std::int64_t last) const = 0;
  /// Computes all of them, on several threads if that pays.
  virtual void compute(const KernelCall& call, Operands operands, T* out) const;

  /// Prepares the filter, and gives the whole output.
  Tensor operator()(const KernelCall& call, const Tensor& input, Filter filter) const;

 protected:
  const Convolution& convolution() const { return convolution_; }

 private:
  Convolution convolution_;
};

/// A matrix product of the Patches and the filter, for each group.
template <class T>
class DirectMethod final : public ConvolutionMethod<T> {
 public:
  using typename ConvolutionMethod<T>::Operands;
  using typename ConvolutionMethod<T>::Rows;

  explicit DirectMethod(const Convolution& convolution)
      : ConvolutionMethod<T>(convolution),
        filter_(convolution.patch_length(), convolution.group_outputs) {}

  std::optional<Shape> prepared_shape() const override {
    return filter_.shape(convolution().groups);
  }
  Tensor prepare(const KernelCall& call, Filter filter) const override;
  Rows rows() const override;
  void compute_rows(const KernelCall& call, Operands operands, T* out, std::int64_t first,
                    std::int64_t last) const override;

  Tensor pack(const KernelCall& call, const T* weights) const;
  /// Some methods would spread a NaN, or turn an infinity into one. This computes directly those
  /// elements of their pixels in [first, last) that are not finite.
  void mend(const KernelCall& call, Operands operands, T* out, std::int64_t first,
            std::int64_t last) const;

 private:
  using ConvolutionMethod<T>::convolution;

  PackedMatrices<T> filter_;
};

/// A product in each channel, with the vectors along the channels. The input must have as many of
/// them as the output.
template <class T>
class DepthwiseMethod final : public ConvolutionMethod<T> {
 public:
  using typename ConvolutionMethod<T>::Operands;
  using typename ConvolutionMethod<T>::Rows;
  using ConvolutionMethod<T>::ConvolutionMethod;

  Rows rows() const override { return {convolution().window.outputs(), {.least = 16}}; }
  void compute_rows(const KernelCall& call, Operands operands, T* out, std::int64_t first,
                    std::int64_t last) const override;

 private:
  using ConvolutionMethod<T>::convolution;
};

}  // namespace sluice
