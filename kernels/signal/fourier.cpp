/// Fourier transforms, along one axis after another.
///
/// Eigen's FFT is not used, because it is quadratic for a prime length and slower for the usual
/// ones. Microseconds for a row of complex doubles, with g++ -O2 and AVX-512:
///
///     length   512   4096   400   1009 (prime)   4099 (prime)
///     here     3.9     38    18     41             475
///     Eigen     13    114   5.7   1660           30200

#include "kernels/signal/fourier.h"

#include <algorithm>
#include <bit>
#include <numbers>

#include <sluice/complex.h>

#include "core/ops/ranges.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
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
template <class T>
void load_signal(FftKind kind, const Tensor& input, std::int64_t index, std::int64_t length,
                 Complex128* row) {
  const std::int64_t width = input.shape()[input.rank() - 1];
  const std::int64_t count = std::min(width, kind == FftKind::to_real ? length / 2 + 1 : length);
  std::fill_n(row, length, Complex128());
  if (kind == FftKind::from_real) {
    std::copy_n(input.values<T>().data() + index * width, count, row);
    return;
  }
  const std::complex<T>* given = input.values<std::complex<T>>().data() + index * width;
  for (std::int64_t i = 0; i < count; ++i) {
    // A real signal's spectrum is its own mirror image, conjugated.
    if (kind == FftKind::to_real && i > 0) row[length - i] = given[i];
    row[i] = kind == FftKind::forward ? given[i] : std::conj(given[i]);
  }
}

template <class T>
void store_signal(FftKind kind, const Complex128* row, std::int64_t length, std::int64_t index,
                  void* result) {
  const std::int64_t count = result_length(kind, length);
  const bool is_inverse = kind == FftKind::inverse || kind == FftKind::to_real;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::complex<T> element(is_inverse ? std::conj(row[i]) / (1.0 * length) : row[i]);
    if (kind == FftKind::to_real) {
      static_cast<T*>(result)[index * count + i] = element.real();
    } else {
      static_cast<std::complex<T>*>(result)[index * count + i] = element;
    }
  }
}

template <class T>
Tensor transform_rows(const KernelCall& call, FftKind kind, const Tensor& input,
                      std::int64_t length) {
  if (length < 0 || length > INT32_MAX) throw error("{} cannot be a transform's length", length);
  Shape shape = input.shape();
  const int axis = shape.rank() - 1;
  shape[axis] = result_length(kind, length);
  Tensor result =
      call.allocate(kind == FftKind::to_real ? dtype_of<T> : dtype_of<std::complex<T>>, shape);
  if (result.size() == 0) return result;

  const FftPlan transform(call, length);
  void* elements = result.mutable_data();
  constexpr std::int64_t element_cost = 64;
  for_each_range(call, result.size() / shape[axis], transform.padded_length() * element_cost,
                 [&](std::int64_t first, std::int64_t last) {
                   FftBuffer row(call, transform.padded_length());
                   for (std::int64_t index = first; index < last; ++index) {
                     load_signal<T>(kind, input, index, length, row.data());
                     transform(row.data());
                     store_signal<T>(kind, row.data(), length, index, elements);
                   }
                 });
  return result;
}

Tensor transform_axis(const KernelCall& call, FftKind kind, const Tensor& input, int axis,
                      std::int64_t length) {
  Shape swap;
  for (int i = 0; i < input.rank(); ++i) swap.push_back(i);
  std::swap(swap[axis], swap[input.rank() - 1]);
  const auto transform =
      dispatch<Floats>(real_type_of(input.dtype()), []<class T>() { return &transform_rows<T>; });
  return reordered(call, transform(call, kind, reordered(call, input, swap), length), swap);
}

/// An op that transforms the last `axis_count` axes or, if that is 0, those that input 2 lists.
/// Only along the last of them is a real signal's spectrum halved.
struct FourierOp {
  FftKind kind;
  int axis_count;

  Shape last_axes(int rank) const {
    if (rank < axis_count)
      throw error("the input must have {} axes or more, but has {}", axis_count, rank);
    Shape axes;
    for (int axis = rank - axis_count; axis < rank; ++axis) axes.push_back(axis);
    return axes;
  }

  Tensor operator()(KernelCall& call) const {
    Tensor signal = call.input(0);
    const Shape axes =
        axis_count == 0 ? read_integers(call.input(2), "the axes") : last_axes(signal.rank());
    const Shape lengths = call.input_count() > 1
                              ? read_integers(call.input(1), "fft_length")
                              : subshape(signal.shape(), signal.rank() - axis_count);
    if (axes.rank() == 0 || lengths.rank() != axes.rank()) {
      throw error("fft_length is {}, but the axes are {}", lengths, axes);
    }
    const auto transform = [&](FftKind along, int i) {
      signal =
          transform_axis(call, along, signal, checked_axis(axes[i], signal.rank()), lengths[i]);
    };
    const int last = axes.rank() - 1;
    const bool is_inverse = kind == FftKind::inverse || kind == FftKind::to_real;
    if (!is_inverse) transform(kind, last);
    for (int i = 0; i < last; ++i) transform(is_inverse ? FftKind::inverse : FftKind::forward, i);
    if (is_inverse) transform(kind, last);
    return signal;
  }

  PartialShape shape(const Node& node) const {
    const PartialShape& input = node.input(0).shape();
    if (node.inputs().size() == 1) return input;
    if (axis_count == 0 || input.rank() < axis_count) return first_input_rank(node);
    const PartialShape lengths = value_as_shape(node.input(1));
    Shape sizes = subshape(input.sizes(), 0, input.rank() - axis_count);
    for (int i = 0; i < axis_count; ++i)
      sizes.push_back(i + 1 < axis_count ? lengths[i] : result_length(kind, lengths[i]));
    return sizes;
  }
};

void add_transform(OpRegistry& ops, const std::string& name, FourierOp transform) {
  const bool is_real = transform.kind == FftKind::from_real || transform.kind == FftKind::to_real;
  OpDef op = {
      .name = name,
      .inputs = {transform.kind == FftKind::from_real ? "input: Treal" : "input: Tcomplex"},
      .outputs = {transform.kind == FftKind::to_real ? "output: Treal" : "output: Tcomplex"},
      .defaults = {{"Tcomplex", DType::complex64}},
      .shape = [transform](const Node& node) { return transform.shape(node); }};
  if (is_real) op.defaults.set("Treal", DType::float32);
  if (is_real || transform.axis_count == 0) op.inputs.emplace_back("fft_length: int32");
  if (transform.axis_count == 0) op.inputs.emplace_back("axes: int32");
  op.kernel = [transform, is_real](const Node& node) {
    const DType complex = expect_type<Complexes>(node.attr<DType>("Tcomplex"));
    if (is_real && node.attr<DType>("Treal") != real_type_of(complex)) {
      throw error("the spectrum of {} cannot be {}", node.attr<DType>("Treal"), complex);
    }
    return transform;
  };
  ops.add(std::move(op));
}

}  // namespace

Tensor real_spectrum(const KernelCall& call, const Tensor& signals, std::int64_t length) {
  return transform_axis(call, FftKind::from_real, signals, signals.rank() - 1, length);
}

void add_fourier_ops(OpRegistry& ops) {
  for (int axis_count = 0;
       const std::string& suffix : std::vector<std::string>{"ND", "", "2D", "3D"}) {
    add_transform(ops, "FFT" + suffix, {FftKind::forward, axis_count});
    add_transform(ops, "IFFT" + suffix, {FftKind::inverse, axis_count});
    add_transform(ops, "RFFT" + suffix, {FftKind::from_real, axis_count});
    add_transform(ops, "IRFFT" + suffix, {FftKind::to_real, axis_count});
    ++axis_count;
  }
}

}  // namespace sluice
