#include <cmath>
#include <sstream>

#include <sluice/formats.h>
#include <sluice/registry.h>

#include "cases.h"

namespace sluice::testing {
namespace {

/// Steps by the golden ratio, so that no two elements of a case are near each other, or near 0.
Tensor spread_out(const std::string& kind, const Shape& shape, double& fraction) {
  std::vector<double> elements(shape.element_count());
  for (double& element : elements) {
    fraction = std::fmod(fraction + 0.6180339887, 1.0);
    const double centred = 2 * fraction - 1;
    element = 1.8 * centred + std::copysign(0.1, centred);
    if (kind == "positive") element = 0.4 + 2 * fraction;
    if (kind == "small") element *= 0.45;
  }
  return Tensor::of(shape, elements).converted(kind == "single" ? DType::float32 : DType::float64);
}

Tensor input_tensor(const char* text, double& fraction) {
  std::istringstream words(text);
  std::string kind;
  words >> kind;
  for (const DType dtype : {DType::float32, DType::float64, DType::int32, DType::int64,
                            DType::uint64, DType::boolean}) {
    if (kind == to_string(dtype)) return parse_tensor(text + kind.size(), dtype);
  }
  Shape shape;
  for (std::int64_t size = 0; words >> size;) shape.push_back(size);
  return spread_out(kind, shape, fraction);
}

PartialShape shape_told(const Tensor& tensor, Known known) {
  if (known == Known::shapes) return tensor.shape();
  return known == Known::ranks ? PartialShape::of_rank(tensor.rank()) : PartialShape();
}

const OpRegistry& all_ops() {
  static const OpRegistry ops = standard_ops();
  return ops;
}

}  // namespace

Trial::Trial(const RuleCase& rule_case, Known known) : graph(all_ops()) {
  Values inputs;
  double fraction = 0.1;
  for (const char* text : rule_case.inputs) {
    const Tensor tensor = input_tensor(text, fraction);
    if (!is_floating(tensor.dtype()) && known != Known::nothing) {
      inputs.push_back(graph.constant(tensor));
      continue;
    }
    inputs.push_back(graph.placeholder("x" + std::to_string(inputs.size()), tensor.dtype(),
                                       shape_told(tensor, known)));
    feeds.push_back({inputs.back(), tensor});
    if (is_floating(tensor.dtype())) sources.push_back(inputs.back());
  }
  targets = rule_case.program != nullptr
                ? rule_case.program(inputs)
                : graph.add({rule_case.op, inputs, rule_case.attrs}).outputs();
  std::erase_if(targets, [](Value target) { return !is_floating(target.dtype()); });
}

}  // namespace sluice::testing
