#include <iostream>

#include <sluice/sluice.h>

struct Quantized {  // Stands for levels * scale. Only the scale has a gradient.
  sluice::Value levels, scale;
  sluice::Value values() const { return scale; }
  Quantized with_values(sluice::Value other) const { return {levels, other}; }
};
template <>
struct sluice::CompositeGradient<Quantized> : GradientOfValues<Quantized> {};

int main() {
  sluice::Graph graph(sluice::standard_ops());
  const Quantized x{graph.constant(sluice::Tensor::of({1, 2, 3})), graph.constant(0.5)};
  const Quantized slope = gradient(sum(square(cast(x.levels, x.scale.dtype()) * x.scale)), x);
  std::cout << sluice::Executor(graph).run({}, {slope.scale})[0] << '\n';
}

// Output:
// 14
