#include "bindings/operators.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include <sluice/error.h>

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

/// A bound of a slice as int32. One that does not fit is past the end of any axis.
Operand as_bound(const Operand& bound) {
  constexpr int most = std::numeric_limits<int>::max();
  const Value value = bound.value();
  if (!value) {
    const auto number = bound.number().converted(DType::int64).item<std::int64_t>();
    return static_cast<int>(std::clamp<std::int64_t>(number, -most, most));
  }
  if (value.dtype() == DType::int32 || !is_integer(value.dtype())) return value;
  return cast(maximum(minimum(cast(value, DType::int64), most), -most), DType::int32);
}

/// Applies the parts of a subscript one at a time. Those before an ellipsis count their axes from
/// the first, and those after it from the last.
class Subscript {
 public:
  Subscript(GraphHandle& graph, Value x) : graph_(graph), x_(x) {}

  Value apply(const nb::tuple& parts) && {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (!parts[i].is(nb::ellipsis())) {
        apply_part(parts[i], parts.size() == 1);
      } else if (std::exchange(is_past_ellipsis_, true)) {
        throw Error("a subscript has more than one ellipsis");
      } else {
        axis_ = static_cast<int>(i + 1) - static_cast<int>(parts.size());
        new_axes_to_come_ = count_new_axes(parts, i + 1);
      }
    }
    return x_;
  }

 private:
  static int count_new_axes(const nb::tuple& parts, std::size_t first) {
    int count = 0;
    for (std::size_t i = first; i < parts.size(); ++i) count += parts[i].is_none() ? 1 : 0;
    return count;
  }

  void apply_part(nb::handle part, bool is_alone) {
    if (part.is_none() && is_past_ellipsis_) --new_axes_to_come_;
    const int axis = axis_ + new_axes_to_come_;
    const bool keeps_axis = part.is_none() || nb::isinstance<nb::slice>(part);
    x_ = part.is_none() ? expand_dims(x_, axis)
         : keeps_axis   ? slice(x_, range_of(part), axis)
                        : pick(graph_.operand(part), axis, is_alone);
    if (keeps_axis || is_past_ellipsis_) ++axis_;
  }

  SliceRange range_of(nb::handle part) const {
    const auto bound = [&](const char* name) -> std::optional<Operand> {
      const nb::object given = part.attr(name);
      return given.is_none() ? std::nullopt : std::optional(as_bound(graph_.operand(given)));
    };
    const std::optional<Operand> step = bound("step");
    if (step && step->value()) throw Error("the step of a slice must be a number, not a Value");
    return {bound("start"), bound("stop"),
            step ? step->number().converted(DType::int32).item<int>() : 1};
  }

  Value pick(const Operand& index, int axis, bool is_alone) const {
    const Value value = index.value();
    const DType dtype = value ? value.dtype() : index.number().dtype();
    const int rank = value ? value.shape().rank() : index.number().rank();
    if (!is_integer(dtype)) throw Error(fmt::format("an index is of type {}", to_string(dtype)));
    if (rank > 0 && !is_alone)
      throw Error("an array of indices must be the whole subscript").with_fix("use gather()");
    if (rank < 0 && !is_alone) {
      const Value scalar = apply_op("EnsureShape", {value}, {{"shape", PartialShape::scalar()}});
      return gather(x_, scalar, axis);
    }
    if (value || rank > 0) return gather(x_, index, axis);
    const int place = index.number().converted(DType::int32).item<int>();
    return place >= 0 ? gather(x_, place, axis)
                      : gather(slice(x_, {.step = -1}, axis), ~place, axis);
  }

  GraphHandle& graph_;
  Value x_;
  int axis_ = 0;
  /// After the ellipsis, how many of the parts that are left have no axis yet.
  int new_axes_to_come_ = 0;
  bool is_past_ellipsis_ = false;
};

ValueHandle subscript(const ValueHandle& x, nb::handle index) {
  const nb::tuple parts =
      nb::isinstance<nb::tuple>(index) ? nb::borrow<nb::tuple>(index) : nb::make_tuple(index);
  return x.graph().wrap(Subscript(x.graph(), x.get()).apply(parts));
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
