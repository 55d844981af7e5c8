/// Special functions, complex numbers and matrices.

#include <sluice/ops.h>

#include "cases.h"

namespace sluice::testing {
namespace {

Value complex_of(Value real, Value imaginary) {
  return apply_op("Complex", {real, imaginary}, {{"Tout", DType::complex128}});
}

/// Each complex value as its two parts, so that finite differences can measure it.
Values parts_of(const Values& values) {
  Values parts;
  for (const Value z : values) {
    if (!is_complex(z.dtype())) {
      parts.push_back(z);
      continue;
    }
    for (const char* op : {"Real", "Imag"})
      parts.push_back(apply_op(op, {z}, {{"Tout", DType::float64}}));
  }
  return parts;
}

/// The case with two float inputs, as its parts, in place of each.
RuleCase on_complex(const RuleCase& real) {
  RuleCase result = {"complex " + real.op, {}, {}, {}, real.order};
  for (const char* input : real.inputs)
    result.inputs.insert(result.inputs.end(), std::string_view(input).starts_with("int") ? 1 : 2,
                         input);
  result.program = [real](const Values& parts) {
    Values inputs;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      inputs.push_back(is_floating(parts[i].dtype()) ? complex_of(parts[i], parts[i + 1])
                                                     : parts[i]);
      if (is_floating(parts[i].dtype())) ++i;
    }
    return parts_of(real.program ? real.program(inputs)
                                 : inputs[0].graph().add({real.op, inputs, real.attrs}).outputs());
  };
  return result;
}

Value times_adjoint(Value a, Value b) {
  return apply_op("BatchMatMulV2", {a, b}, {{"adj_y", true}});
}

Value magnitude(Value x) {
  return is_complex(x.dtype()) ? apply_op("ComplexAbs", {x}, {{"Tout", DType::float64}}) : abs(x);
}

/// Factors are compared in ways that do not depend on their signs or phases.
std::vector<RuleCase> factorisation_cases() {
  const auto cholesky = [](const Values& x) {
    return Values{apply_op("Cholesky", {times_adjoint(x[0], x[0])})};
  };
  const auto eigen = [](const Values& x) {
    const Node& node = x[0].graph().add({"SelfAdjointEigV2", {times_adjoint(x[0], x[0])}});
    return Values{node.output(0), magnitude(node.output(1))};
  };
  const auto svd = [](const Values& x) {
    const Node& node = x[0].graph().add({"Svd", x});
    return Values{node.output(0), times_adjoint(node.output(1), node.output(2))};
  };
  const auto least_squares = [](const Values& x) {
    return Values{apply_op("MatrixSolveLs", {x[0], x[1], x[0].graph().constant(0.5)})};
  };
  return {{"Cholesky", {"any 2 4"}, {}, cholesky},
          {"SelfAdjointEigV2", {"any 2 3"}, {}, eigen},
          {"Svd", {"any 3 2"}, {}, svd},
          {"Svd", {"any 2 3"}, {}, svd, 1},
          {"MatrixSolveLs", {"any 3 2", "any 3 1"}, {}, least_squares, 1},
          {"MatrixSolveLs", {"any 2 3", "any 2 1"}, {}, least_squares, 1},
          {"Qr", {"any 3 2"}},
          {"Qr", {"any 2 3"}, {}, {}, 1},
          {"MatrixInverse", {"any 2 2"}, {{"adjoint", true}}},
          {"MatrixDeterminant", {"any 2 2"}},
          {"LogMatrixDeterminant", {"any 2 2"}},
          {"MatrixSolve", {"any 2 2", "any 2 1"}, {{"adjoint", true}}},
          {"MatrixTriangularSolve", {"positive 2 2", "any 2 2 1"}, {{"lower", false}}},
          {"Einsum", {"any 2 2 3", "any 3"}, {{"equation", "iij,j->i"}}},
          {"Einsum", {"any 2 1 2", "any 3 2"}, {{"equation", "...i,...i->..."}}}};
}

}  // namespace

std::vector<RuleCase> special_function_cases() {
  std::vector<RuleCase> cases = {{"Erfinv", {"small 3"}},
                                 {"Ndtri", {"float64 [0.2, 0.7]"}},
                                 {"NextAfter", {"any 2", "any 2"}},
                                 {"AccumulateNV2", {"any 2", "any 2"}, {{"shape", PartialShape()}}},
                                 {"CheckNumericsV2", {"any 2"}, {{"message", "x"}}},
                                 {"Print", {"any 2", "int32 1"}, {{"first_n", 0}}},
                                 {"LinSpace", {"any", "any", "int32 4"}},
                                 {"CumulativeLogsumexp", {"any 3", "int32 0"}, {{"reverse", true}}},
                                 {"EuclideanNorm", {"any 2 3", "int32 [1]"}},
                                 {"NthElement", {"any 2 3", "int32 1"}},
                                 {"TopK", {"any 2 3"}, {{"k", 2}}},
                                 {"Igamma", {"positive 2", "positive 2"}, {}, {}, 1},
                                 {"Igammac", {"positive 2", "positive 2"}, {}, {}, 1}};
  for (const char* op :
       {"Lgamma", "Digamma", "BesselI0", "BesselI0e", "BesselI1", "BesselI1e", "BesselJ0",
        "BesselJ1", "BesselK0", "BesselK0e", "BesselK1", "BesselK1e", "BesselY0", "BesselY1"}) {
    cases.push_back({op, {"positive 3"}});
  }
  // Only the last argument of these has a derivative.
  const auto of_last = [](const Values& x) {
    const Value two = x[0].graph().constant(2.0);
    return Values{apply_op("Polygamma", {two, x[0]}), apply_op("Zeta", {two, x[0]}),
                  apply_op("Betainc", {two, two + 1, x[0] / 3})};
  };
  cases.push_back({"Polygamma, Zeta and Betainc", {"positive 2"}, {}, of_last});
  return cases;
}

std::vector<RuleCase> complex_cases() {
  const Attrs to_real = {{"Tout", DType::float64}};
  std::vector<RuleCase> cases = {{"Angle", {"any 2"}, to_real},
                                 {"ComplexAbs", {"any 2"}, to_real},
                                 {"ConjugateTranspose", {"any 2 1", "int32 [1, 0]"}},
                                 {"MatMul", {"any 2 1", "any 2 2"}, {{"transpose_a", true}}},
                                 {"BatchMatMulV2", {"any 2 1", "any 2 2"}, {{"adj_x", true}}},
                                 {"Prod", {"any 3", "int32 [0]"}},
                                 {"Cumprod", {"any 3", "int32 0"}},
                                 {"EuclideanNorm", {"any 3", "int32 [0]"}}};
  for (const char* op : {"Conj", "Sign", "Square", "Exp", "Log", "Sqrt", "Rsqrt", "Reciprocal",
                         "Tanh", "Sigmoid", "Sin", "Asinh"})
    cases.push_back({op, {"small 2"}});
  for (const char* op :
       {"Mul", "RealDiv", "Pow", "Xdivy", "Xlogy", "MulNoNan", "SquaredDifference"})
    cases.push_back({op, {"any 2", "any"}});
  std::vector<RuleCase> of_real;
  for (const auto& [suffix, lengths] :
       {std::pair{"", "int32 [3]"}, {"2D", "int32 [2, 3]"}, {"3D", "int32 [1, 2, 2]"}}) {
    for (const std::string op : {"FFT", "IFFT"}) cases.push_back({op + suffix, {"any 1 2 3"}});
    cases.push_back(
        {std::string("IRFFT") + suffix, {"any 1 2 2", lengths}, {{"Treal", DType::float64}}});
    const auto transform = [op = std::string("RFFT") + suffix](const Values& x) {
      return parts_of({apply_op(op, x, {{"Tcomplex", DType::complex128}})});
    };
    of_real.push_back({"RFFT", {"any 1 2 3", lengths}, {}, transform});
  }
  for (const RuleCase& each : cases) of_real.push_back(on_complex(each));
  return of_real;
}

std::vector<RuleCase> matrix_cases() {
  std::vector<RuleCase> cases = factorisation_cases();
  for (RuleCase each : factorisation_cases()) {
    each.order = 1;
    cases.push_back(on_complex(each));
  }
  cases.push_back({"SparseMatMul", {"single 2 1", "single 2 2"}, {{"transpose_a", true}}});
  cases.push_back({"Cross", {"any 3", "any 3"}});
  return cases;
}

}  // namespace sluice::testing
