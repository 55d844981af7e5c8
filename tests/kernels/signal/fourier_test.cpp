#include <numbers>

#include "kernels/run_op.h"

namespace sluice::testing {
namespace {

using Complex = std::complex<float>;

/// The real and imaginary parts, along a last axis.
Tensor parts_of(const Tensor& tensor) {
  return run_op("Bitcast", {tensor}, {{"type", DType::float32}});
}

Tensor uneven_signal(std::int64_t rows, std::int64_t length) {
  Tensor signal = Tensor::zeros(DType::float32, {rows, length});
  int next = 0;
  for (float& x : signal.mutable_values<float>()) x = static_cast<float>((next += 7) % 11) - 4;
  return signal;
}

/// The first `bins` terms of each row's transform, by its definition.
Tensor spectrum_by_definition(const Tensor& signal, std::int64_t bins) {
  const std::int64_t length = signal.shape()[1];
  Tensor spectrum = Tensor::zeros(DType::complex64, {signal.shape()[0], bins});
  for (std::int64_t i = 0; i < spectrum.size(); ++i) {
    std::complex<double> sum;
    for (std::int64_t t = 0; t < length; ++t) {
      const double turns = static_cast<double>(i % bins * t) / static_cast<double>(length);
      sum += std::polar(1.0, -2 * std::numbers::pi * turns) *
             static_cast<double>(signal.values<float>()[i / bins * length + t]);
    }
    spectrum.mutable_values<Complex>()[i] = sum;
  }
  return spectrum;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(fourier)

BOOST_AUTO_TEST_CASE(transforms_of_any_length_fit_the_definition_and_can_be_undone) {
  for (const int length : {1, 2, 3, 8, 12, 31, 64}) {
    BOOST_TEST_CONTEXT("length " << length) {
      const Tensor signal = uneven_signal(3, length);
      const Tensor half = run_op("RFFT", {signal, Tensor::of({length})});
      BOOST_TEST(close(parts_of(half), parts_of(spectrum_by_definition(signal, length / 2 + 1))));
      BOOST_TEST(close(run_op("IRFFT", {half, Tensor::of({length})}), signal, 1e-5));

      const Tensor lifted = run_op("Cast", {signal}, {{"DstT", DType::complex64}});
      const Tensor whole = run_op("FFT", {lifted});
      BOOST_TEST(close(parts_of(whole), parts_of(spectrum_by_definition(signal, length))));
      BOOST_TEST(close(parts_of(run_op("IFFT", {whole})), parts_of(lifted), 1e-5));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_signal_is_cut_or_padded_to_the_length) {
  const auto spectrum = [](const char* signal, const char* length) {
    return parts_of(run_op("RFFT", {floats(signal), ints(length)}));
  };
  BOOST_TEST(close(spectrum("[1, 2, 9]", "[2]"), floats("[[3, 0], [-1, 0]]")));
  BOOST_TEST(close(spectrum("[0, 1]", "[4]"), floats("[[1, 0], [0, -1], [-1, 0]]")));
  BOOST_TEST(spectrum("[1]", "[0]").size() == 0);
  BOOST_TEST(fails_with("length", [&] { spectrum("[1]", "[-1]"); }));
  BOOST_TEST(fails_with("the input", [&] { spectrum("1", "[1]"); }));
}

BOOST_AUTO_TEST_CASE(complex_numbers_have_arithmetic_and_parts) {
  const Tensor z = run_op("Complex", {floats("[3, 0]"), floats("4")});
  const Tensor i = Tensor::of<Complex>({}, {{0, 1}});
  const std::vector<std::pair<Tensor, const char*>> cases = {
      {run_op("ComplexAbs", {z}), "[5, 4]"},
      {run_op("Angle", {i}), "1.5707964"},
      {run_op("Real", {z}), "[3, 0]"},
      {run_op("Imag", {run_op("Conj", {z})}), "[-4, -4]"},
      {run_op("Cast", {z}, {{"DstT", DType::float32}}), "[3, 0]"},
      {parts_of(run_op("Mul", {z, i})), "[[-4, 3], [-4, 0]]"},
      {parts_of(run_op("RealDiv", {z, i})), "[[4, -3], [4, 0]]"},
      {parts_of(run_op("Sub", {run_op("AddV2", {i, i}), run_op("Square", {i})})), "[1, 2]"},
      {parts_of(run_op("Exp", {run_op("Neg", {i})})), "[0.5403023, -0.841471]"}};
  for (const auto& [found, expected] : cases) BOOST_TEST(close(found, floats(expected)));
  BOOST_TEST(to_string(z) == "[3+4j, 0+4j]");
  BOOST_TEST(same(decode_npy(encode_npy(z)), z));
  BOOST_TEST(fails_with("complex64", [&] { run_op("Maximum", {z, z}); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
