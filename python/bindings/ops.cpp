/// The functions of <sluice/ops.h> that are not operators.

#include "bindings/bindings.h"
#include "support/handles.h"

namespace sluice::python {
namespace {

using Axes = std::optional<std::variant<int, std::vector<int>>>;

/// Adapts a function of operands, of which at least one must be a Value.
auto lifted_binary(Value (*op)(const Operand&, const Operand&)) {
  return [op](const ValueLike& x, const ValueLike& y) {
    GraphHandle& graph = graph_among({x, y});
    const auto [left, right] = graph.operands(x, y);
    return graph.wrap(op(left, right));
  };
}

/// Adapts a function that joins values. A constant among them takes the type of the first Value.
auto lifted_join(Value (*op)(std::vector<Value>, int)) {
  return [op](const std::vector<ValueLike>& parts, int axis) {
    GraphHandle& graph = graph_among(parts);
    return graph.wrap(op(graph.values_of_one_type(parts), axis));
  };
}

/// Adapts argmax or argmin. Without an axis, it is over all the elements, as in NumPy.
auto lifted_search(Value (*op)(Value, int)) {
  return [op](const ValueHandle& x, std::optional<int> axis) {
    return x.graph().wrap(axis ? op(x.get(), *axis) : op(reshape(x.get(), {-1}), 0));
  };
}

/// The mean of integers is not rounded.
Value as_floats(Value x) { return is_integer(x.dtype()) ? cast(x, DType::float64) : x; }
Value mean_of_all(Value x) { return mean(as_floats(x)); }
Value mean_along(Value x, const std::vector<int>& axes, bool keep_dims) {
  return mean(as_floats(x), axes, keep_dims);
}

ValueHandle add_transpose(const ValueHandle& handle, const std::optional<std::vector<int>>& axes) {
  const Value x = handle.get();
  if (axes) return handle.graph().wrap(transpose(x, *axes));
  const Value last = x.graph().constant(-1);
  const Value reversed = apply_op("Range", {apply_op("Rank", {x}) - 1, last, last});
  return handle.graph().wrap(apply_op("Transpose", {x, reversed}));
}

void bind_elementwise(nb::module_& module) {
  struct Unary {
    const char* name;
    Value (*op)(Value);
    const char* doc;
  };
  for (const auto& [name, op, doc] : std::initializer_list<Unary>{
           {"square", square, "The square of each element."},
           {"sqrt", sqrt, "The square root of each element."},
           {"exp", exp, "e to the power of each element."},
           {"log", log, "The natural logarithm of each element."},
           {"sin", sin, "The sine of each element."},
           {"cos", cos, "The cosine of each element."},
           {"tanh", tanh, "The hyperbolic tangent of each element."},
           {"sigmoid", sigmoid, "1 / (1 + exp(-x))."},
           {"relu", relu, "maximum(x, 0)."},
           {"softmax", softmax, "exp(x), scaled to add up to 1 along the last axis."},
           {"stop_gradient", stop_gradient, "x, through which no derivative passes."},
           {"shape_of", shape_of, "The sizes of the axes when the graph runs, as int32."},
           {"zeros_like", zeros_like, "Zeros of the same type and shape."},
           {"ones_like", ones_like, "Ones of the same type and shape."}}) {
    module.def(name, lifted(op), "x"_a, doc);
  }
  module
      .def("maximum", lifted_binary(maximum), "x"_a, "y"_a, "The greater of each pair of elements.")
      .def("minimum", lifted_binary(minimum), "x"_a, "y"_a, "The lesser of each pair of elements.")
      .def(
          "cast",
          [](const ValueHandle& x, const DTypeLike& dtype) {
            const DType type = to_dtype(dtype);
            return x.graph().wrap(cast(x.get(), type));
          },
          "x"_a, "dtype"_a, "The elements in another type.")
      .def(
          "where",
          [](const ValueHandle& condition, const ValueLike& x, const ValueLike& y) {
            GraphHandle& graph = condition.graph();
            const std::vector<Value> choices = graph.values_of_one_type({x, y});
            return graph.wrap(where(condition.get(), choices[0], choices[1]));
          },
          "condition"_a, "x"_a, "y"_a,
          "Elements of x where the condition holds, and of y elsewhere. Both are computed.");
}

void bind_reductions(nb::module_& module) {
  struct Reduction {
    const char* name;
    Value (*of_all)(Value);
    Value (*along)(Value, const std::vector<int>&, bool);
    const char* doc;
  };
  for (const Reduction& reduction : std::initializer_list<Reduction>{
           {"sum", sum, sum, "The sum over the given axes, or over all."},
           {"mean", mean_of_all, mean_along, "The mean over the given axes, or over all."},
           {"max", reduce_max, reduce_max, "The greatest along the given axes, or of all."},
           {"min", reduce_min, reduce_min, "The least along the given axes, or of all."}}) {
    const auto reduce = [reduction](const ValueHandle& x, const Axes& axis, bool keepdims) {
      if (!axis && keepdims) throw nb::value_error("keepdims needs an axis");
      if (!axis) return x.graph().wrap(reduction.of_all(x.get()));
      const int* one = std::get_if<int>(&*axis);
      return x.graph().wrap(
          reduction.along(x.get(), one ? std::vector{*one} : std::get<1>(*axis), keepdims));
    };
    module.def(reduction.name, reduce, "x"_a, "axis"_a = nb::none(), "keepdims"_a = false,
               reduction.doc);
  }
  module
      .def("argmax", lifted_search(argmax), "x"_a, "axis"_a = nb::none(),
           "The position of the first greatest element, along an axis or of all, as int32.")
      .def("argmin", lifted_search(argmin), "x"_a, "axis"_a = nb::none(),
           "The position of the first least element, along an axis or of all, as int32.");
}

void bind_layout(nb::module_& module) {
  module
      .def(
          "reshape",
          [](const ValueHandle& x, const ValueLike& shape) {
            return x.graph().wrap(reshape(x.get(), x.graph().value(shape, DType::int32)));
          },
          "x"_a, "shape"_a, "The same elements in another shape. One size may be -1.")
      .def("expand_dims", lifted(expand_dims), "x"_a, "axis"_a, "Adds an axis of size 1.")
      .def("squeeze", lifted(squeeze), "x"_a, "axis"_a, "Removes an axis of size 1.")
      .def("transpose", &add_transpose, "x"_a, "axes"_a = nb::none(),
           "Puts the axes in the given order, or reverses them.")
      .def("concat", lifted_join(concat), "parts"_a, "axis"_a = 0, "Joins values along an axis.")
      .def("stack", lifted_join(stack), "parts"_a, "axis"_a = 0, "Joins values along a new axis.")
      .def("split", lifted(split), "x"_a, "parts"_a, "axis"_a = 0, "Cuts x into equal parts.")
      .def(
          "gather",
          [](const ValueHandle& x, const ValueLike& indices, int axis) {
            const Operand places = x.graph().operand(indices);
            return x.graph().wrap(gather(x.get(), places, axis));
          },
          "x"_a, "indices"_a, "axis"_a = 0, "The slices of x along an axis at the given indices.");
}

}  // namespace

void bind_ops(nb::module_& module) {
  bind_elementwise(module);
  bind_reductions(module);
  bind_layout(module);
  module
      .def("identity", lifted(identity), "x"_a, "name"_a = "",
           "The same value, under a name by which it can be fetched from a saved graph.")
      .def(
          "after",
          [](const DependencyHandles& nodes, const ValueHandle& x) {
            return x.graph().wrap(after(x.graph().unwrap(nodes), x.get()));
          },
          "nodes"_a, "x"_a, "A copy of x that is there only once those nodes have run.");
}

}  // namespace sluice::python
