/// The ops that build complex numbers and take them apart.

#include <complex>
#include <utility>

#include "kernels/math/arithmetic.h"
#include "kernels/support/elementwise.h"
#include "kernels/support/families.h"

namespace sluice {
namespace {

/// Adds an op whose result has another type than its operands, which the attr Tout must name.
void add_converting_op(OpRegistry& ops, const char* name, const Signature& signature,
                       ElementwiseFamily family, Attrs defaults) {
  OpDef op = elementwise_op(name, signature, family);
  op.defaults = std::move(defaults);
  op.kernel = [family](const Node& node) {
    const Elementwise function = family(node.input(0).dtype());
    const DType wanted = node.output().dtype();
    if (wanted != function.result_type) reject_dtype(wanted);
    return elementwise_kernel(function);
  };
  ops.add(std::move(op));
}

constexpr ElementwiseFamily conjugation =
    elementwise<Complexes>([](auto x) { return std::conj(x); });

}  // namespace

Tensor conjugated(const KernelCall& call, Tensor tensor) {
  if (!is_complex(tensor.dtype())) return tensor;
  const Elementwise function = conjugation(tensor.dtype());
  return function.apply(call, std::move(tensor));
}

void add_complex_ops(OpRegistry& ops) {
  const auto add_part = [&](const char* name, const Signature& signature, auto function) {
    add_converting_op(ops, name, signature, elementwise<Complexes>(function),
                      {{"T", DType::complex64}, {"Tout", DType::float32}});
  };
  const Signature usual = {{"input: T"}, "output: Tout"};
  add_part("Real", usual, [](auto x) { return x.real(); });
  add_part("Imag", usual, [](auto x) { return x.imag(); });
  add_part("Angle", usual, [](auto x) { return std::arg(x); });
  add_part("ComplexAbs", {{"x: T"}, "y: Tout"}, [](auto x) { return std::abs(x); });

  OpDef conjugate = elementwise_op("Conj", {{"input: T"}, "output: T"}, conjugation);
  conjugate.defaults = {{"T", DType::complex64}};
  ops.add(std::move(conjugate));
  constexpr auto from_parts = [](auto real, auto imag) { return std::complex(real, imag); };
  add_converting_op(ops, "Complex", {{"real: T", "imag: T"}, "out: Tout"},
                    elementwise<Floats, NoTypes>(from_parts),
                    {{"T", DType::float32}, {"Tout", DType::complex64}});
}

}  // namespace sluice
