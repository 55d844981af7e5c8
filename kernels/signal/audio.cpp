/// The front end of a speech model: WAV files, spectrograms and mel-frequency cepstra.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>

#include "kernels/signal/fourier.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

constexpr float pcm_scale = 1 << 15;

/// The start of a WAV file's "fmt " chunk.
struct WavFormat {
  static constexpr std::uint16_t pcm = 1;

  std::uint16_t encoding = pcm, channels = 0;
  std::uint32_t sample_rate = 0, bytes_per_second = 0;
  std::uint16_t bytes_per_frame = 0, bits_per_sample = 16;
};

template <class T>
T take_from_wav(std::string_view& bytes) {
  if (bytes.size() < sizeof(T)) throw Error("the WAV file ends too soon");
  T value;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof value));
  return value;
}

/// The contents of the first chunk of that name.
std::string_view wav_chunk(std::string_view file, std::string_view name) {
  if (file.size() < 12 || !file.starts_with("RIFF") || file.substr(8, 4) != "WAVE") {
    throw Error("the contents are not a WAV file");
  }
  for (std::string_view rest = file.substr(12); !rest.empty();) {
    const auto id = take_from_wav<std::array<char, 4>>(rest);
    const std::size_t size = take_from_wav<std::uint32_t>(rest);
    if (size > rest.size()) throw Error("the WAV file ends too soon");
    if (std::ranges::equal(id, name)) return rest.substr(0, size);
    rest.remove_prefix(std::min(size + size % 2, rest.size()));
  }
  throw error("the WAV file has no chunk '{}'", name);
}

/// Missing channels repeat the last one, and missing samples are zeros. -1 asks for those there
/// are.
void decode_wav(KernelCall& call, std::int64_t wanted_channels, std::int64_t wanted_samples) {
  const std::string& file = read_text(call.input(0), "the contents");
  std::string_view header = wav_chunk(file, "fmt ");
  const auto format = take_from_wav<WavFormat>(header);
  if (format.encoding != WavFormat::pcm || format.bits_per_sample != 16 || format.channels == 0 ||
      format.bytes_per_frame != 2 * format.channels) {
    throw error("the WAV file has the encoding {}, with {} bits and {} channels", format.encoding,
                format.bits_per_sample, format.channels)
        .with_fix("convert it to 16-bit PCM");
  }
  const std::string_view data = wav_chunk(file, "data");
  const std::int64_t frames = std::ssize(data) / format.bytes_per_frame;
  const std::int64_t channels = wanted_channels == -1 ? format.channels : wanted_channels;
  Tensor audio = allocate_zeros(call, DType::float32,
                                {wanted_samples == -1 ? frames : wanted_samples, channels});
  const std::span<float> samples = audio.mutable_values<float>();
  for (std::int64_t i = 0; i < std::min(frames, audio.shape()[0]) * channels; ++i) {
    const std::int64_t channel = std::min<std::int64_t>(i % channels, format.channels - 1);
    std::string_view sample = data.substr(i / channels * format.bytes_per_frame + 2 * channel);
    samples[i] = static_cast<float>(take_from_wav<std::int16_t>(sample)) / pcm_scale;
  }
  call.set_output(0, std::move(audio));
  call.set_output(1, static_cast<std::int32_t>(format.sample_rate));
}

Tensor encode_wav(KernelCall& call) {
  const Tensor& audio = call.input(0);
  expect_rank(audio, 2, "the audio");
  const auto rate = static_cast<std::uint32_t>(read_count(call.input(1), "the sample rate"));
  if (rate == 0 || audio.shape()[1] == 0 || audio.shape()[1] > INT16_MAX ||
      audio.size() > INT32_MAX - 64) {
    throw error("a WAV file cannot hold {} at {} Hz", describe(audio), rate);
  }
  const auto channels = static_cast<std::uint16_t>(audio.shape()[1]);
  const auto bytes = static_cast<std::uint32_t>(2 * audio.size());
  ScratchString file(call);
  const auto put = [&](const char* id, auto value) {
    file.append(id).append(reinterpret_cast<const char*>(&value), sizeof value);
  };
  put("RIFF", bytes + 36);
  put("WAVEfmt ", std::uint32_t{sizeof(WavFormat)});
  put("", WavFormat{.channels = channels,
                    .sample_rate = rate,
                    .bytes_per_second = 2 * rate * channels,
                    .bytes_per_frame = static_cast<std::uint16_t>(2 * channels)});
  put("data", bytes);
  for (const float x : audio.values<float>()) {
    put("", static_cast<std::int16_t>(
                std::fmin(std::fmax(std::round(x * pcm_scale), INT16_MIN), INT16_MAX)));
  }
  return tensor_of(call, {}, std::span(&file, 1));
}

struct SpectrogramAttrs {
  explicit SpectrogramAttrs(const Node& node)
      : window(read_bounded(node, "window_size", 2, 1 << 30)),
        stride(read_bounded(node, "stride", 1)),
        is_squared(node.attr<bool>("magnitude_squared")) {}

  std::int64_t fft_length() const {
    return static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(window));
  }
  /// [channels, frames, frequencies], for audio of the shape [samples, channels].
  Shape shape_for(const PartialShape& audio) const {
    const std::int64_t frames = audio[0] < window ? 0 : 1 + (audio[0] - window) / stride;
    return {audio[1], audio[0] < 0 ? unknown_size : frames, fft_length() / 2 + 1};
  }

  std::int64_t window, stride;
  bool is_squared;
};

/// The frames are weighted by a periodic Hann window.
Tensor audio_spectrogram(KernelCall& call, const SpectrogramAttrs& attrs) {
  expect_rank(call.input(0), 2, "the audio");
  const Shape shape = attrs.shape_for(call.input(0).shape());
  if (shape.element_count() == 0) return call.allocate(DType::float32, shape);
  ScratchVector<double> hann(attrs.window, call);
  for (std::int64_t i = 0; i < attrs.window; ++i) {
    hann[i] = 0.5 - 0.5 * std::cos(2 * std::numbers::pi * static_cast<double>(i) /
                                   static_cast<double>(attrs.window));
  }
  Tensor frames = call.allocate(DType::float64, {shape[0], shape[1], attrs.window});
  double* next = frames.mutable_values<double>().data();
  for (std::int64_t frame = 0; frame < shape[0] * shape[1]; ++frame) {
    const float* start =
        &call.input(0)
             .values<float>()[frame % shape[1] * attrs.stride * shape[0] + frame / shape[1]];
    for (std::int64_t i = 0; i < attrs.window; ++i) *next++ = hann[i] * start[i * shape[0]];
  }
  return map_elements<std::complex<double>>(
      call, real_spectrum(call, frames, attrs.fft_length()), [&](auto z) {
        const auto power = static_cast<float>(z.real() * z.real() + z.imag() * z.imag());
        return attrs.is_squared ? power : std::sqrt(power);
      });
}

struct CepstrumAttrs {
  explicit CepstrumAttrs(const Node& node)
      : lowest(node.attr<float>("lower_frequency_limit")),
        highest(node.attr<float>("upper_frequency_limit")),
        bands(read_bounded(node, "filterbank_channel_count", 1)),
        coefficients(read_bounded(node, "dct_coefficient_count", 1, bands)) {
    const bool is_range = lowest >= 0 && highest > lowest;
    if (!is_range) throw error("{} to {} Hz is not a range of frequencies", lowest, highest);
  }

  double lowest, highest;
  std::int64_t bands, coefficients;
};

/// Triangular filters, evenly spaced on the mel scale, each of which reaches its neighbours' peaks.
class MelFilters {
 public:
  MelFilters(const KernelCall& call, const CepstrumAttrs& attrs, std::int64_t bins,
             double sample_rate)
      : places_(call), energies_(attrs.bands + 2, call) {
    const double bin_width = sample_rate / 2 / static_cast<double>(bins - 1);
    if (bins < 2 || sample_rate <= 0 || attrs.highest / bin_width >= static_cast<double>(bins)) {
      throw error("{} bins at {} Hz do not reach {} Hz", bins, sample_rate, attrs.highest);
    }
    const auto mel = [](double hertz) { return 1127 * std::log1p(hertz / 700); };
    const double spacing =
        (mel(attrs.highest) - mel(attrs.lowest)) / static_cast<double>(attrs.bands + 1);
    first_bin_ = static_cast<std::int64_t>(1.5 + attrs.lowest / bin_width);
    for (auto bin = first_bin_; bin <= static_cast<std::int64_t>(attrs.highest / bin_width);
         ++bin) {
      places_.push_back((mel(static_cast<double>(bin) * bin_width) - mel(attrs.lowest)) / spacing);
    }
  }

  /// The logarithm of each band's magnitude, from a frame's squared magnitudes.
  std::span<const double> log_energies(const float* powers) {
    std::ranges::fill(energies_, 0);
    for (std::size_t i = 0; i < places_.size(); ++i) {
      const auto below = std::min(static_cast<std::size_t>(places_[i]), energies_.size() - 2);
      const double magnitude = std::sqrt(double{powers[first_bin_ + i]});
      const double upper_share = magnitude * (places_[i] - static_cast<double>(below));
      energies_[below] += magnitude - upper_share;
      energies_[below + 1] += upper_share;
    }
    for (double& energy : energies_) energy = std::log(std::max(energy, 1e-12));
    return std::span(energies_).subspan(1, energies_.size() - 2);
  }

 private:
  std::int64_t first_bin_ = 0;
  /// Where each bin lies on a scale that has the peaks at 1, 2 and so on.
  ScratchVector<double> places_;
  ScratchVector<double> energies_;  // With a spare at each end.
};

Tensor mel_cepstra(KernelCall& call, const CepstrumAttrs& attrs) {
  expect_rank(call.input(0), 3, "the spectrogram");
  const Shape& shape = call.input(0).shape();
  MelFilters filters(call, attrs, shape[2], read_real(call.input(1), "the sample rate"));
  const auto bands = static_cast<double>(attrs.bands);
  ScratchVector<double> cosines(call);
  for (std::int64_t i = 0; i < attrs.coefficients * attrs.bands; ++i) {
    const std::int64_t half_turns = i / attrs.bands * (2 * (i % attrs.bands) + 1);
    cosines.push_back(std::sqrt(2 / bands) *
                      std::cos(std::numbers::pi * static_cast<double>(half_turns) / (2 * bands)));
  }
  Tensor result = call.allocate(DType::float32, {shape[0], shape[1], attrs.coefficients});
  float* next = result.mutable_values<float>().data();
  for (std::int64_t frame = 0; frame < shape[0] * shape[1]; ++frame) {
    const auto energies = filters.log_energies(&call.input(0).values<float>()[frame * shape[2]]);
    for (auto row = cosines.begin(); row != cosines.end(); row += attrs.bands) {
      *next++ = static_cast<float>(std::inner_product(energies.begin(), energies.end(), row, 0.0));
    }
  }
  return result;
}

PartialShape cepstra_shape(const Node& node) {
  const PartialShape& input = node.input(0).shape();
  return {input[0], input[1], CepstrumAttrs(node).coefficients};
}

PartialShape decoded_audio_shape(const Node& node) {
  return {read_bounded(node, "desired_samples", -1), read_bounded(node, "desired_channels", -1)};
}

}  // namespace

void add_audio_ops(OpRegistry& ops) {
  ops.add({.name = "DecodeWav",
           .inputs = {"contents: string"},
           .outputs = {"audio: float32", "sample_rate: int32"},
           .defaults = {{"desired_channels", -1}, {"desired_samples", -1}},
           .shape = shapes_by(decoded_audio_shape, scalar_shape),
           .kernel = with_attrs<decode_wav>("desired_channels", "desired_samples")});
  ops.add({.name = "EncodeWav",
           .inputs = {"audio: float32", "sample_rate: int32"},
           .outputs = {"contents: string"},
           .shape = scalar_shape,
           .kernel = encode_wav});
  ops.add(
      {.name = "AudioSpectrogram",
       .inputs = {"input: float32"},
       .outputs = {"spectrogram: float32"},
       .defaults = {{"magnitude_squared", false}},
       .shape =
           [](const Node& node) { return SpectrogramAttrs(node).shape_for(node.input(0).shape()); },
       .kernel = with_settings<SpectrogramAttrs, audio_spectrogram>()});
  ops.add({.name = "Mfcc",
           .inputs = {"spectrogram: float32", "sample_rate: int32"},
           .outputs = {"output: float32"},
           .defaults = {{"upper_frequency_limit", 4000.0},
                        {"lower_frequency_limit", 20.0},
                        {"filterbank_channel_count", 40},
                        {"dct_coefficient_count", 13}},
           .shape = cepstra_shape,
           .kernel = with_settings<CepstrumAttrs, mel_cepstra>()});
}

}  // namespace sluice
