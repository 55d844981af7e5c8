/// Fourier transforms along the last axis.
///
/// Eigen's FFT is not used, because it is quadratic for a prime length and slower for the usual
/// ones. Microseconds for a row of complex doubles, with g++ -O2 and AVX-512:
///
///     length   512   4096   400   1009 (prime)   4099 (prime)
///     here     3.9     38    18     41             475
///     Eigen     13    114   5.7   1660           30200

#include <algorithm>
#include <bit>
#include <numbers>

#include <sluice/complex.h>

#include "core/ops/ranges.h"
#include "kernels/support/arguments.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

using Complex128 = std::complex<double>;

/// Unlike the operator, this takes no care over infinities, and so is several times quicker.
Complex128 fast_product(Complex128 a, Complex128 b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// Scratch space, which counts towards the memory limit.
class FftBuffer {
 public:
  FftBuffer(const KernelCall& call, std::int64_t count)
      : storage_(call.allocate(DType::float64, {count, 2})) {}
  Complex128* data() { return static_cast<Complex128*>(storage_.mutable_data()); }
  const Complex128* data() const { return static_cast<const Complex128*>(storage_.data()); }

 private:
  Tensor storage_;
};

/// The forward transform of one length: radix-2 Cooley-Tukey for a power of two, and otherwise
/// Bluestein's algorithm, which convolves with a chirp at a power-of-two length.
class FftPlan {
 public:
  FftPlan(const KernelCall& call, std::int64_t length)
      : length_(length),
        padded_(static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(
            std::has_single_bit<std::uint64_t>(length) ? length : 2 * length))),
        twiddles_(call, padded_ / 2),
        chirp_(call, padded_ == length ? 0 : length),
        filter_(call, padded_ == length ? 0 : padded_) {
    for (std::int64_t i = 0; i < padded_ / 2; ++i) twiddles_.data()[i] = twiddle(i, padded_);
    if (padded_ == length) return;
    Complex128* filter = filter_.data();
    std::fill_n(filter, padded_, Complex128());
    for (std::int64_t i = 0; i < length; ++i) {
      chirp_.data()[i] = twiddle(i * i % (2 * length), 2 * length);
      filter[i] = filter[(padded_ - i) % padded_] = std::conj(chirp_.data()[i]) / (1.0 * padded_);
    }
    radix2(filter);
  }

  /// How many elements a row must have room for.
  std::int64_t padded_length() const { return padded_; }

  void operator()(Complex128* row) const {
    if (padded_ == length_) return radix2(row);
    const Complex128* chirp = chirp_.data();
    for (std::int64_t i = 0; i < padded_; ++i)
      row[i] = i < length_ ? fast_product(row[i], chirp[i]) : 0;
    radix2(row);
    // Conjugating before and after makes the forward transform an inverse one.
    for (std::int64_t i = 0; i < padded_; ++i)
      row[i] = std::conj(fast_product(row[i], filter_.data()[i]));
    radix2(row);
    for (std::int64_t i = 0; i < length_; ++i) row[i] = fast_product(std::conj(row[i]), chirp[i]);
  }

 private:
  static Complex128 twiddle(std::int64_t part, std::int64_t whole) {
    return std::polar(1.0, -2 * std::numbers::pi * (1.0 * part) / (1.0 * whole));
  }

  void radix2(Complex128* row) const {
    for (std::int64_t i = 1, reversed = 0; i < padded_; ++i) {
      std::int64_t bit = padded_ / 2;
      for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
      reversed |= bit;
      if (i < reversed) std::swap(row[i], row[reversed]);
    }
    const Complex128* twiddles = twiddles_.data();
    for (std::int64_t half = 1, step = padded_ / 2; half < padded_; half *= 2, step /= 2) {
      for (Complex128* block = row; block != row + padded_; block += 2 * half) {
        for (std::int64_t i = 0; i < half; ++i) {
          const Complex128 odd = fast_product(block[half + i], twiddles[i * step]);
          block[half + i] = block[i] - odd;
          block[i] += odd;
        }
      }
    }
  }

  std::int64_t length_, padded_;
  FftBuffer twiddles_, chirp_, filter_;
};

enum class FftKind { forward, inverse, from_real, to_real };

std::int64_t result_length(FftKind kind, std::int64_t length) {
  return kind == FftKind::from_real && length > 0 ? length / 2 + 1 : length;
}

/// Fills a row with `length` elements of the input's, cut or padded with zeros. Those of an inverse
/// transform are conjugated.
void load_signal(FftKind kind, const Tensor& input, std::int64_t index, std::int64_t length,
                 Complex128* row) {
  const std::int64_t width = input.shape()[input.rank() - 1];
  const std::int64_t count = std::min(width, kind == FftKind::to_real ? length / 2 + 1 : length);
  std::fill_n(row, length, Complex128());
  if (kind == FftKind::from_real) {
    std::copy_n(input.values<float>().data() + index * width, count, row);
    return;
  }
  const std::complex<float>* given = input.values<std::complex<float>>().data() + index * width;
  for (std::int64_t i = 0; i < count; ++i) {
    // A real signal's spectrum is its own mirror image, conjugated.
    if (kind == FftKind::to_real && i > 0) row[length - i] = given[i];
    row[i] = kind == FftKind::forward ? given[i] : std::conj(given[i]);
  }
}

void store_signal(FftKind kind, const Complex128* row, std::int64_t length, std::int64_t index,
                  void* result) {
  const std::int64_t count = result_length(kind, length);
  const bool is_inverse = kind == FftKind::inverse || kind == FftKind::to_real;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::complex<float> element(is_inverse ? std::conj(row[i]) / (1.0 * length) : row[i]);
    if (kind == FftKind::to_real) {
      static_cast<float*>(result)[index * count + i] = element.real();
    } else {
      static_cast<std::complex<float>*>(result)[index * count + i] = element;
    }
  }
}

Tensor transform_rows(FftKind kind, const KernelCall& call) {
  const Tensor& input = call.input(0);
  expect_rank_at_least(input, 1, "the input");
  Shape shape = input.shape();
  const int axis = shape.rank() - 1;
  const std::int64_t length =
      call.input_count() > 1 ? read_lone_integer(call.input(1), "fft_length") : shape[axis];
  if (length < 0 || length > INT32_MAX) throw error("{} cannot be a transform's length", length);
  shape[axis] = result_length(kind, length);
  Tensor result =
      call.allocate(kind == FftKind::to_real ? DType::float32 : DType::complex64, shape);
  if (result.size() == 0) return result;

  const FftPlan transform(call, length);
  void* elements = result.mutable_data();
  constexpr std::int64_t element_cost = 64;
  for_each_range(call, result.size() / shape[axis], transform.padded_length() * element_cost,
                 [&](std::int64_t first, std::int64_t last) {
                   FftBuffer row(call, transform.padded_length());
                   for (std::int64_t index = first; index < last; ++index) {
                     load_signal(kind, input, index, length, row.data());
                     transform(row.data());
                     store_signal(kind, row.data(), length, index, elements);
                   }
                 });
  return result;
}

PartialShape transformed_shape(FftKind kind, const Node& node) {
  const PartialShape& input = node.input(0).shape();
  if (input.rank() < 1 || node.inputs().size() == 1) return input;
  const std::optional<std::int64_t> length = constant_integer(node, 1);
  Shape sizes = input.sizes();
  sizes[input.rank() - 1] = length && *length >= 0 ? result_length(kind, *length) : unknown_size;
  return sizes;
}

void add_transform(OpRegistry& ops, FftKind kind, OpDef op) {
  op.defaults = {{"Tcomplex", DType::complex64}};
  if (op.inputs.size() > 1) op.defaults.set("Treal", DType::float32);
  op.shape = [kind](const Node& node) { return transformed_shape(kind, node); };
  op.kernel = [kind](const Node& node) {
    if (node.inputs().size() > 1) expect_type<Types<float>>(node.attr<DType>("Treal"));
    expect_type<Types<std::complex<float>>>(node.attr<DType>("Tcomplex"));
    return [kind](KernelCall& call) { return transform_rows(kind, call); };
  };
  ops.add(std::move(op));
}

}  // namespace

void add_fourier_ops(OpRegistry& ops) {
  add_transform(ops, FftKind::forward, {"FFT", {"input: Tcomplex"}, {"output: Tcomplex"}});
  add_transform(ops, FftKind::inverse, {"IFFT", {"input: Tcomplex"}, {"output: Tcomplex"}});
  add_transform(ops, FftKind::from_real,
                {"RFFT", {"input: Treal", "fft_length: int32"}, {"output: Tcomplex"}});
  add_transform(ops, FftKind::to_real,
                {"IRFFT", {"input: Tcomplex", "fft_length: int32"}, {"output: Treal"}});
}

}  // namespace sluice
