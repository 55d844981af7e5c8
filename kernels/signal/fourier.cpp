/// Fourier transforms along the last axis. They are computed here, and not by Eigen, whose
/// transform takes quadratic time for a prime length.

#include <bit>
#include <numbers>

#include <sluice/complex.h>

#include "kernels/support/arguments.h"
#include "kernels/support/families.h"
#include "kernels/support/loops.h"
#include "kernels/support/sizes.h"

namespace sluice {
namespace {

using Phasor = std::complex<double>;

/// Unlike the operator, this takes no care over infinities, and so is several times quicker.
Phasor rotated(Phasor a, Phasor b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// Room to work in, which counts towards the memory limit.
class Phasors {
 public:
  Phasors(const KernelCall& call, std::int64_t count)
      : storage_(call.allocate(DType::float64, {count, 2})) {}
  Phasor* data() { return static_cast<Phasor*>(storage_.mutable_data()); }
  const Phasor* data() const { return static_cast<const Phasor*>(storage_.data()); }

 private:
  Tensor storage_;
};

/// The forward transform of one length. A power of two is halved again and again; any other length
/// becomes a convolution with a chirp, of a length that is one (Bluestein's method).
class FourierTransform {
 public:
  FourierTransform(const KernelCall& call, std::int64_t length)
      : length_(length),
        room_(static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(
            std::has_single_bit<std::uint64_t>(length) ? length : 2 * length))),
        roots_(call, room_ / 2),
        chirp_(call, room_ == length ? 0 : length),
        filter_(call, room_ == length ? 0 : room_) {
    for (std::int64_t i = 0; i < room_ / 2; ++i) roots_.data()[i] = turn(i, room_);
    if (room_ == length) return;
    Phasor* filter = filter_.data();
    std::fill_n(filter, room_, Phasor());
    for (std::int64_t i = 0; i < length; ++i) {
      chirp_.data()[i] = turn(i * i % (2 * length), 2 * length);
      filter[i] = filter[(room_ - i) % room_] = std::conj(chirp_.data()[i]) / (1.0 * room_);
    }
    transform_by_halves(filter);
  }

  /// How many elements a row must have room for.
  std::int64_t room() const { return room_; }

  void operator()(Phasor* row) const {
    if (room_ == length_) return transform_by_halves(row);
    const Phasor* chirp = chirp_.data();
    for (std::int64_t i = 0; i < room_; ++i) row[i] = i < length_ ? rotated(row[i], chirp[i]) : 0;
    transform_by_halves(row);
    // Conjugating before and after makes the forward transform an inverse one.
    for (std::int64_t i = 0; i < room_; ++i) row[i] = std::conj(rotated(row[i], filter_.data()[i]));
    transform_by_halves(row);
    for (std::int64_t i = 0; i < length_; ++i) row[i] = rotated(std::conj(row[i]), chirp[i]);
  }

 private:
  static Phasor turn(std::int64_t part, std::int64_t whole) {
    return std::polar(1.0, -2 * std::numbers::pi * (1.0 * part) / (1.0 * whole));
  }

  void transform_by_halves(Phasor* row) const {
    for (std::int64_t i = 1, reversed = 0; i < room_; ++i) {
      std::int64_t bit = room_ / 2;
      for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
      reversed |= bit;
      if (i < reversed) std::swap(row[i], row[reversed]);
    }
    const Phasor* roots = roots_.data();
    for (std::int64_t half = 1, step = room_ / 2; half < room_; half *= 2, step /= 2) {
      for (Phasor* block = row; block != row + room_; block += 2 * half) {
        for (std::int64_t i = 0; i < half; ++i) {
          const Phasor odd = rotated(block[half + i], roots[i * step]);
          block[half + i] = block[i] - odd;
          block[i] += odd;
        }
      }
    }
  }

  std::int64_t length_, room_;
  Phasors roots_, chirp_, filter_;
};

enum class Fourier { forward, inverse, from_real, to_real };

std::int64_t result_length(Fourier kind, std::int64_t length) {
  return kind == Fourier::from_real && length > 0 ? length / 2 + 1 : length;
}

/// Fills a row with `length` elements of the input's, cut or padded with zeros. Those of an inverse
/// transform are conjugated.
void load_signal(Fourier kind, const Tensor& input, std::int64_t index, std::int64_t length,
                 Phasor* row) {
  const std::int64_t width = input.shape()[input.rank() - 1];
  const std::int64_t count = std::min(width, kind == Fourier::to_real ? length / 2 + 1 : length);
  std::fill_n(row, length, Phasor());
  if (kind == Fourier::from_real) {
    std::copy_n(input.values<float>().data() + index * width, count, row);
    return;
  }
  const std::complex<float>* given = input.values<std::complex<float>>().data() + index * width;
  for (std::int64_t i = 0; i < count; ++i) {
    // A real signal's spectrum is its own mirror image, conjugated.
    if (kind == Fourier::to_real && i > 0) row[length - i] = given[i];
    row[i] = kind == Fourier::forward ? given[i] : std::conj(given[i]);
  }
}

void store_signal(Fourier kind, const Phasor* row, std::int64_t length, std::int64_t index,
                  void* result) {
  const std::int64_t count = result_length(kind, length);
  const bool is_inverse = kind == Fourier::inverse || kind == Fourier::to_real;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::complex<float> element(is_inverse ? std::conj(row[i]) / (1.0 * length) : row[i]);
    if (kind == Fourier::to_real) {
      static_cast<float*>(result)[index * count + i] = element.real();
    } else {
      static_cast<std::complex<float>*>(result)[index * count + i] = element;
    }
  }
}

Tensor transform_rows(Fourier kind, const KernelCall& call) {
  const Tensor& input = call.input(0);
  expect_rank_at_least(input, 1, "the input");
  Shape shape = input.shape();
  const int axis = shape.rank() - 1;
  const std::int64_t length =
      call.input_count() > 1 ? read_lone_integer(call.input(1), "fft_length") : shape[axis];
  if (length < 0 || length > INT32_MAX) throw error("{} cannot be a transform's length", length);
  shape[axis] = result_length(kind, length);
  Tensor result =
      call.allocate(kind == Fourier::to_real ? DType::float32 : DType::complex64, shape);
  if (result.size() == 0) return result;

  const FourierTransform transform(call, length);
  void* elements = result.mutable_data();
  constexpr std::int64_t element_cost = 64;
  for_each_range(call, result.size() / shape[axis], transform.room() * element_cost,
                 [&](std::int64_t first, std::int64_t last) {
                   Phasors row(call, transform.room());
                   for (std::int64_t index = first; index < last; ++index) {
                     load_signal(kind, input, index, length, row.data());
                     transform(row.data());
                     store_signal(kind, row.data(), length, index, elements);
                   }
                 });
  return result;
}

PartialShape transformed_shape(Fourier kind, const Node& node) {
  const PartialShape& input = node.input(0).shape();
  if (input.rank() < 1 || node.inputs().size() == 1) return input;
  const std::optional<Shape> length = constant_integers(node, 1);
  Shape sizes = input.sizes();
  const bool is_known = length && length->rank() == 1 && (*length)[0] >= 0;
  sizes[input.rank() - 1] = is_known ? result_length(kind, (*length)[0]) : unknown_size;
  return sizes;
}

void add_transform(OpRegistry& ops, Fourier kind, OpDef op) {
  op.defaults = {{"Tcomplex", DType::complex64}};
  if (op.inputs.size() > 1) op.defaults.set("Treal", DType::float32);
  op.shape = [kind](const Node& node) { return transformed_shape(kind, node); };
  op.kernel = [kind](const Node& node) {
    const DType complex = node.attr<DType>("Tcomplex");
    const DType real = node.inputs().size() > 1 ? node.attr<DType>("Treal") : DType::float32;
    if (real != DType::float32) reject_dtype(real);
    if (complex != DType::complex64) reject_dtype(complex);
    return [kind](KernelCall& call) { return transform_rows(kind, call); };
  };
  ops.add(std::move(op));
}

}  // namespace

void add_fourier_ops(OpRegistry& ops) {
  add_transform(ops, Fourier::forward, {"FFT", {"input: Tcomplex"}, {"output: Tcomplex"}});
  add_transform(ops, Fourier::inverse, {"IFFT", {"input: Tcomplex"}, {"output: Tcomplex"}});
  add_transform(ops, Fourier::from_real,
                {"RFFT", {"input: Treal", "fft_length: int32"}, {"output: Tcomplex"}});
  add_transform(ops, Fourier::to_real,
                {"IRFFT", {"input: Tcomplex", "fft_length: int32"}, {"output: Treal"}});
}

}  // namespace sluice
