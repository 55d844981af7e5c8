#include <algorithm>
#include <cmath>
#include <optional>

#include <sluice/viewer.h>

#include "core/support/errors.h"
#include "core/values/dispatch.h"
#include "core/values/storage.h"
#include "viewer/scene/text.h"

namespace sluice {
namespace {

struct Flaw {
  std::int64_t position;
  double number;
};

/// Each element is `parts` numbers of type T.
template <class T>
std::optional<Flaw> first_flaw(const Tensor& tensor, int parts = 1) {
  const std::span numbers(static_cast<const T*>(tensor.data()), tensor.size() * parts);
  const auto found =
      std::ranges::find_if(numbers, [](T number) { return !std::isfinite(+number); });
  if (found == numbers.end()) return std::nullopt;
  return Flaw{(found - numbers.begin()) / parts, *found};
}

std::optional<Flaw> flaw_in(const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  if (is_floating(dtype)) {
    return dispatch<Union<Floats, Halves>>(dtype, [&]<class T>() { return first_flaw<T>(tensor); });
  }
  if (!is_complex(dtype)) return std::nullopt;
  return dispatch<Complexes>(
      dtype, [&]<class T>() { return first_flaw<typename T::value_type>(tensor, 2); });
}

/// Gives " at [1, 2]", or nothing for a scalar.
std::string at_position(const Shape& shape, std::int64_t position) {
  return shape.rank() == 0 ? "" : " at " + to_string(index_of_element(shape, position));
}

std::string inputs_text(const Firing& firing, const Tensor& output, std::int64_t position) {
  std::string text;
  for (std::size_t i = 0; i < firing.inputs.size(); ++i) {
    const Tensor& input = firing.inputs[i];
    if (!input.has_value()) continue;
    text += fmt::format("\n  input '{}': {}", firing.node.inputs()[i].name(), detailed(input));
    // The element to blame may be among those that are left out.
    if (input.size() > 1 && input.shape() == output.shape() && is_plain(input.dtype())) {
      text += fmt::format(", with {} there", to_string(input.view(position, {})));
    }
  }
  return text;
}

}  // namespace

void check_numerics(const Firing& firing) {
  for (std::size_t port = 0; port < firing.outputs.size(); ++port) {
    const Tensor& output = firing.outputs[port];
    const std::optional<Flaw> flaw = flaw_in(output);
    if (!flaw) continue;
    const std::string number = std::isnan(flaw->number) ? "nan" : fmt::format("{}", flaw->number);
    throw error_at(firing.node, "output {} holds {}{}{}", port, number,
                   at_position(output.shape(), flaw->position),
                   inputs_text(firing, output, flaw->position));
  }
}

}  // namespace sluice
