#include "kernels/math/complex.h"

#include <bit>

#include <sluice/complex.h>

#include "kernels/support/broadcast.h"

namespace sluice {
namespace {

using Complex = std::complex<float>;

template <class T>
T unpacked(std::uint64_t word) {
  if constexpr (std::is_same_v<T, Complex>) {
    return std::bit_cast<Complex>(word);
  } else {
    return from_word<T>(word);
  }
}

template <class Forms, class T>
std::uint64_t on_words(std::uint64_t x, std::uint64_t y) {
  const auto result = Forms::compute(unpacked<T>(x), unpacked<T>(y));
  if constexpr (sizeof result == sizeof x) {
    return std::bit_cast<std::uint64_t>(result);
  } else {
    return to_word(result);
  }
}

/// The Elementwise of a stateless function of one or two Ts, where those or its result are complex.
template <class T = Complex, class F>
Elementwise with_complex(F /*function*/) {
  using Forms = ElementwiseForms<F, T>;
  return {{.operand_type = dtype_of<T>,
           .result_type = dtype_of<typename Forms::Result>,
           .scalar = scalar_kernel<on_words<Forms, T>>,
           .cost = scalar_call_cost}};
}

/// The kernel of an op that has just one function, whatever types its attrs may name.
Kernel checked_kernel(const Node& node, const Elementwise& function) {
  if (node.input(0).dtype() != function.operand_type) reject_dtype(node.input(0).dtype());
  if (node.output().dtype() != function.result_type) reject_dtype(node.output().dtype());
  return elementwise_kernel(function);
}

/// An op that gives a real number for each complex one.
void add_real_valued_op(OpRegistry& ops, const char* name, const Signature& signature,
                        const Elementwise& function) {
  ops.add({.name = name,
           .inputs = signature.inputs,
           .outputs = {signature.output},
           .defaults = {{"T", DType::complex64}, {"Tout", DType::float32}},
           .shape = first_input_shape,
           .kernel = [function](const Node& node) { return checked_kernel(node, function); }});
}

}  // namespace

Elementwise complex_function(std::string_view op) {
  if (op == "Add" || op == "AddV2") return with_complex([](Complex x, Complex y) { return x + y; });
  if (op == "Sub") return with_complex([](Complex x, Complex y) { return x - y; });
  if (op == "Mul") return with_complex([](Complex x, Complex y) { return x * y; });
  if (op == "Div" || op == "RealDiv") {
    return with_complex([](Complex x, Complex y) { return x / y; });
  }
  if (op == "Neg") return with_complex([](Complex x) { return -x; });
  if (op == "Square") return with_complex([](Complex x) { return x * x; });
  if (op == "Exp") return with_complex([](Complex x) { return std::exp(x); });
  if (op == "Conj") return with_complex([](Complex x) { return std::conj(x); });
  reject_dtype(DType::complex64);
}

Elementwise complex_cast(DType from, DType to) {
  if (from == to) return with_complex([](Complex x) { return x; });
  if (from == DType::complex64) {
    return dispatch<Floats>(
        to, []<class T>() { return with_complex([](Complex x) -> T { return x.real(); }); });
  }
  return dispatch<Floats>(from, []<class T>() {
    return with_complex<T>([](T x) { return Complex(static_cast<float>(x)); });
  });
}

void add_complex_ops(OpRegistry& ops) {
  const Signature usual = {{"input: T"}, "output: Tout"};
  add_real_valued_op(ops, "Real", usual, with_complex([](Complex x) { return x.real(); }));
  add_real_valued_op(ops, "Imag", usual, with_complex([](Complex x) { return x.imag(); }));
  add_real_valued_op(ops, "Angle", usual, with_complex([](Complex x) { return std::arg(x); }));
  add_real_valued_op(ops, "ComplexAbs", {{"x: T"}, "y: Tout"},
                     with_complex([](Complex x) { return std::abs(x); }));
  ops.add(elementwise_op("Conj", {{"input: T"}, "output: T"},
                         [](DType dtype) -> Elementwise { reject_dtype(dtype); }));
  ops.add({.name = "Complex",
           .inputs = {"real: T", "imag: T"},
           .outputs = {"out: Tout"},
           .defaults = {{"Tout", DType::complex64}},
           .shape = broadcast_inputs_shape,
           .kernel = [](const Node& node) {
             return checked_kernel(
                 node, with_complex<float>([](float x, float y) { return Complex(x, y); }));
           }});
}

}  // namespace sluice
