/// Complex numbers and Fourier transforms. As in TensorFlow, the gradient of z = x + iy is
/// dL/dx + i dL/dy, so a holomorphic function multiplies it by the conjugate of its derivative.

#include "gradients/rules/families.h"
#include "gradients/rules/support.h"

namespace sluice::rules {
namespace {

Value complex_from(Value real, Value imaginary, DType dtype) {
  return apply_op("Complex", {real, imaginary}, {{"Tout", dtype}});
}
Value part_of(const char* op, Value z) {
  return apply_op(op, {z}, {{"Tout", real_type_of(z.dtype())}});
}

void add_part_rules(GradientRules& rules) {
  const auto add = [&](const char* op, Value (*dz)(Value z, Value y, Value dy)) {
    rules.add(op, [dz](const Node& node, Value dy) {
      return Gradients{dz(node.input(0), node.output(), dy)};
    });
  };
  add("Conj", [](Value /*z*/, Value /*y*/, Value dy) { return conjugate(dy); });
  add("Real",
      [](Value z, Value /*y*/, Value dy) { return complex_from(dy, zeros_like(dy), z.dtype()); });
  add("Imag",
      [](Value z, Value /*y*/, Value dy) { return complex_from(zeros_like(dy), dy, z.dtype()); });
  add("ComplexAbs",
      [](Value z, Value y, Value dy) { return z * cast(divide_or_zero(dy, y), z.dtype()); });
  add("Angle", [](Value z, Value /*y*/, Value dy) {
    return divide_or_zero(complex_from(zeros_like(dy), dy, z.dtype()), conjugate(z));
  });
  // RuleChooser gives this name to a Sign of complex numbers, which unlike a real one has a slope.
  add("ComplexSign", [](Value z, Value y, Value dy) {
    return divide_or_zero(dy - y * without_imaginary_part(conjugate(y) * dy),
                          cast(part_of("ComplexAbs", z), z.dtype()));
  });
  rules.add("Complex", [](const Node& node, Value dz) {
    return sum_to_inputs(node, {part_of("Real", dz), part_of("Imag", dz)});
  });
}

/// Cuts the end off each axis, or pads it with zeros.
Value resized_to(Value x, Value sizes) {
  const Value kept = minimum(sizes_of(x), sizes);
  const Value zeros = zeros_like(kept);
  return apply_op("Pad", {apply_op("Slice", {x, zeros, kept}), stack({zeros, sizes - kept}, 1)});
}

/// The transforms of the last `axes` axes. The adjoint of each is the other, scaled.
struct Transforms {
  std::string suffix;
  int axes;

  Value lengths_of(Value x) const {
    return gather(sizes_of(x), range(rank_of(x) - axes, rank_of(x)));
  }
  static Value count_in(Value lengths, DType dtype) {
    return cast(cast(product_of(lengths), real_type_of(dtype)), dtype);
  }

  Value adjoint_of_forward(Value dy) const {
    return apply_op("IFFT" + suffix, {dy}) * count_in(lengths_of(dy), dy.dtype());
  }
  Value adjoint_of_inverse(Value dy) const {
    return apply_op("FFT" + suffix, {dy}) / count_in(lengths_of(dy), dy.dtype());
  }

  /// RFFT is an FFT of which the second half is dropped.
  Gradients of_real_forward(const Node& node, Value dy) const {
    const Value whole =
        concat({gather(sizes_of(dy), range(0, rank_of(dy) - axes)), node.input(1)}, 0);
    return {resized_to(part_of("Real", adjoint_of_forward(resized_to(dy, whole))),
                       sizes_of(node.input(0)))};
  }

  /// Each frequency but the first and the middle one stands for its mirror image too.
  Gradients of_real_inverse(const Node& node, Value dy) const {
    const DType dtype = node.input(0).dtype();
    const Value length = gather(node.input(1), axes - 1);
    const Value bins = range(0, length / 2 + 1);
    const Value copies = cast(
        where(logical_or(equal(bins, 0), equal(2 * bins, length)), 1, dy.graph().constant(2.0)),
        dtype);
    const Value spectrum = apply_op("RFFT" + suffix, {dy, node.input(1)}, {{"Tcomplex", dtype}});
    return {
        resized_to(spectrum * copies / count_in(node.input(1), dtype), sizes_of(node.input(0)))};
  }
};

void add_fourier_rules(GradientRules& rules, const Transforms& fft) {
  rules.add("FFT" + fft.suffix, [fft](const Node& /*node*/, Value dy) {
    return Gradients{fft.adjoint_of_forward(dy)};
  });
  rules.add("IFFT" + fft.suffix, [fft](const Node& /*node*/, Value dy) {
    return Gradients{fft.adjoint_of_inverse(dy)};
  });
  rules.add("RFFT" + fft.suffix,
            [fft](const Node& node, Value dy) { return fft.of_real_forward(node, dy); });
  rules.add("IRFFT" + fft.suffix,
            [fft](const Node& node, Value dy) { return fft.of_real_inverse(node, dy); });
}

/// Makes a rule that was written for real numbers right for a holomorphic op.
GradientRule conjugating(GradientRule rule) {
  return [rule = std::move(rule)](const Node& node, const Gradients& outputs) {
    const auto conjugates = [](const Gradients& all) {
      return map_to_vector(all, [](Value g) { return g ? conjugate(g) : g; });
    };
    return conjugates(rule(node, conjugates(outputs)));
  };
}

}  // namespace

void add_complex_rules(GradientRules& rules) {
  add_part_rules(rules);
  for (const Transforms& fft : {Transforms{"", 1}, Transforms{"2D", 2}, Transforms{"3D", 3}})
    add_fourier_rules(rules, fft);
  // The rules of the other ops on complex numbers only move and add, or conjugate for themselves.
  for (const char* op : {"Mul",
                         "Div",
                         "RealDiv",
                         "DivNoNan",
                         "MulNoNan",
                         "Xdivy",
                         "Xlogy",
                         "Xlog1py",
                         "Pow",
                         "Square",
                         "Exp",
                         "Expm1",
                         "Log",
                         "Log1p",
                         "Sin",
                         "Cos",
                         "Tan",
                         "Asin",
                         "Acos",
                         "Atan",
                         "Sinh",
                         "Cosh",
                         "Asinh",
                         "Acosh",
                         "Atanh",
                         "Prod",
                         "Cumprod",
                         "SegmentProd",
                         "SegmentProdV2",
                         "UnsortedSegmentProd",
                         "MatMul",
                         "Einsum",
                         "Cross",
                         "SparseDenseCwiseMul",
                         "SparseDenseCwiseDiv"}) {
    rules.add(op, conjugating(*rules.find(op)));
  }
}

}  // namespace sluice::rules
