#include "bindings/operators.h"

#include <fmt/core.h>

#include "bindings/subscripts.h"

namespace sluice::python {
namespace {

using BinaryOp = Value (*)(const Operand&, const Operand&);

/// Both operands as values, a constant taking the type of the other.
std::vector<Value> as_values(const Operand& x, const Operand& y) {
  const Value model = x.value() ? x.value() : y.value();
  return {x.in(model.graph(), model.dtype()), y.in(model.graph(), model.dtype())};
}

/// Python's `/` gives a float for integers, where that of C++ rounds down.
Value true_divide(const Operand& x, const Operand& y) {
  const auto as_float = [](const Operand& operand) -> Operand {
    const bool is_whole = operand.value() && is_integer(operand.value().dtype());
    return is_whole ? cast(operand.value(), DType::float64) : operand;
  };
  return as_float(x) / as_float(y);
}

Value floor_divide(const Operand& x, const Operand& y) {
  return apply_op("FloorDiv", as_values(x, y));
}

/// For a value whose rank only a run can tell: int32[1], which is 1 if it is a vector, and else 0.
Value one_if_vector(Value x) { return cast(equal(shape_of(shape_of(x)), 1), DType::int32); }

/// Gives x an axis of size 1, before or after its own, if it is a vector.
Value as_matrix(Value x, bool is_row) {
  if (x.shape().has_rank()) return x.shape().rank() == 1 ? expand_dims(x, is_row ? 0 : 1) : x;
  const Value added = apply_op("Fill", {one_if_vector(x), x.graph().constant(1)});
  return reshape(x, is_row ? concat({added, shape_of(x)}, 0) : concat({shape_of(x), added}, 0));
}

/// Takes from a product the axis, -2 or -1, that as_matrix() gave to one of its factors.
Value without_added_axis(Value product, Value factor, int axis) {
  if (factor.shape().has_rank())
    return factor.shape().rank() == 1 ? squeeze(product, axis) : product;
  const Value sizes = shape_of(product);
  const Value from_axis = slice(sizes, {.begin = axis});
  const Value kept = slice(from_axis, {.begin = squeeze(one_if_vector(factor), 0)});
  return reshape(product, concat({slice(sizes, {.end = axis}), kept}, 0));
}

/// As in NumPy.
Value matrix_product(const Operand& x, const Operand& y) {
  const std::vector<Value> both = as_values(x, y);
  if (both[0].shape().rank() == 2 && both[1].shape().rank() == 2) return matmul(both[0], both[1]);
  const Value left = as_matrix(both[0], true);
  const Value product = batch_matmul(left, as_matrix(both[1], false));
  return without_added_axis(without_added_axis(product, both[0], -2), both[1], -1);
}

void add_binary(nb::class_<ValueHandle>& values, const char* name, BinaryOp op, bool is_swapped) {
  values.def(name, [=](nb::pointer_and_handle<ValueHandle> self, const ValueLike& other) {
    GraphHandle& graph = self.p->graph();
    const auto [own, others] = graph.operands(self.h, other);
    return graph.wrap(is_swapped ? op(others, own) : op(own, others));
  });
}

[[noreturn]] void refuse_to_decide(const ValueHandle& value, const char* what, const char* fix) {
  throw nb::type_error(
      fmt::format("'{}' has no {} until the graph runs: use {}", value.node.name(), what, fix)
          .c_str());
}

}  // namespace

void add_operators(nb::class_<ValueHandle>& values) {
  using Named = std::pair<std::string, BinaryOp>;
  for (const auto& [name, op] :
       {Named("add", &operator+), Named("sub", &operator-), Named("mul", &operator*),
        Named("truediv", &true_divide), Named("floordiv", &floor_divide), Named("mod", &operator%),
        Named("pow", &pow), Named("matmul", &matrix_product), Named("and", &logical_and),
        Named("or", &logical_or)}) {
    add_binary(values, ("__" + name + "__").c_str(), op, false);
    add_binary(values, ("__r" + name + "__").c_str(), op, true);
  }
  for (const auto& [name, op] :
       {Named("lt", &operator<), Named("le", &operator<=), Named("gt", &operator>),
        Named("ge", &operator>=), Named("eq", &equal), Named("ne", &not_equal)}) {
    add_binary(values, ("__" + name + "__").c_str(), op, false);
  }
  values.def("__neg__", [](const ValueHandle& x) { return x.graph().wrap(-x.get()); })
      .def("__abs__", [](const ValueHandle& x) { return x.graph().wrap(abs(x.get())); })
      .def("__invert__", [](const ValueHandle& x) { return x.graph().wrap(logical_not(x.get())); })
      .def("__getitem__", &subscript, "index"_a.none())
      .def("__bool__",
           [](const ValueHandle& x) -> bool {
             refuse_to_decide(x, "truth", "cond(), while_loop(), &, | or ~");
           })
      .def("__iter__",
           [](const ValueHandle& x) { refuse_to_decide(x, "elements", "scan(), map() or [i]"); });
  // This has NumPy leave `array + value` to Value.__radd__.
  values.attr("__array_ufunc__") = nb::none();
}

}  // namespace sluice::python
