/// The classes Graph, Node, Value and Variable.

#include <fmt/core.h>

#include <sluice/formats.h>
#include <sluice/summary.h>
#include <sluice/viewer.h>

#include "bindings/bindings.h"
#include "bindings/operators.h"
#include "support/attrs.h"
#include "support/errors.h"
#include "support/handles.h"
#include "support/released_gil.h"

namespace sluice::python {
namespace {

template <class Values>
ValueHandles values_beside(const NodeHandle& node, const Values& values) {
  ValueHandles handles;
  for (const Value value : values) handles.push_back({node.neighbour(value.node()), value.port()});
  return handles;
}

nb::str describe_value(const ValueHandle& handle) {
  if (!handle.node.is_usable())
    return to_text(fmt::format("<Value '{}' of a finished body>", handle.node.name()));
  const Value value = handle.get();
  return to_text(fmt::format("<Value '{}': {}{}>", value.name(), to_string(value.dtype()),
                             to_string(value.shape())));
}

void add_node_methods(nb::class_<NodeHandle>& nodes) {
  nodes.def_prop_ro("name", &NodeHandle::name)
      .def_prop_ro("op", [](const NodeHandle& node) { return node.get().op(); })
      .def_prop_ro("inputs",
                   [](const NodeHandle& node) { return values_beside(node, node.get().inputs()); })
      .def_prop_ro("outputs",
                   [](const NodeHandle& node) { return values_beside(node, node.get().outputs()); })
      .def(
          "__eq__", [](const NodeHandle& a, const NodeHandle& b) { return a.is(b); },
          nb::is_operator())
      .def("__hash__", [](const NodeHandle& node) { return std::hash<std::string>()(node.name()); })
      .def("__repr__",
           [](const NodeHandle& node) { return to_text("<Node '" + node.name() + "'>"); });
}

void add_value_methods(nb::class_<ValueHandle>& values) {
  values
      .def_prop_ro(
          "name", [](const ValueHandle& value) { return value.get().name(); },
          "'node' for a node's first output, and 'node:1' and so on for the others.")
      .def_prop_ro("node", [](const ValueHandle& value) { return value.node; })
      .def_prop_ro("graph", [](const ValueHandle& x) { return x.graph().shared_from_this(); })
      .def_prop_ro(
          "dtype", [](const ValueHandle& value) { return from_dtype(value.get().dtype()); },
          "NumPy's type, or a name such as 'string' if NumPy has none.")
      .def_prop_ro(
          "shape", [](const ValueHandle& value) { return from_shape(value.get().shape()); },
          "What is known before the graph runs. None is an unknown size, or an unknown rank.")
      .def("__hash__", [](const ValueHandle& value) { return std::hash<const void*>()(&value); })
      .def("__repr__", &describe_value);
}

NodeHandle add_node(GraphHandle& graph, std::string op, const std::vector<ValueLike>& inputs,
                    std::string name, const DependencyHandles& after, const nb::kwargs& attrs) {
  NodeSpec spec{.op = std::move(op), .attrs = to_attrs(attrs), .name = std::move(name)};
  for (const nb::handle input : inputs) spec.inputs.push_back(graph.value(input));
  spec.after = graph.unwrap(after);
  return graph.wrap(graph.get().add(std::move(spec)));
}

void add_building_methods(nb::class_<GraphHandle>& graphs) {
  // nb::new_, so that a shared_ptr owns it, for its handles to share.
  graphs.def(nb::new_([] { return std::make_shared<GraphHandle>(Graph(shared_ops())); }))
      .def(
          "placeholder",
          [](GraphHandle& graph, std::string name, const DTypeLike& dtype, const Sizes& shape) {
            const DType type = to_dtype(dtype);
            return graph.wrap(graph.get().placeholder(std::move(name), type, to_shape(shape)));
          },
          "name"_a, "dtype"_a, "shape"_a = nb::none(),
          "Adds a value that each run must be fed. By default it may have any shape; a scalar's is "
          "().")
      .def(
          "constant",
          [](GraphHandle& graph, const ArrayLike& value, const DTypeLike& dtype, std::string name) {
            const Tensor tensor = to_constant(value, dtype.is_none() ? DType() : to_dtype(dtype));
            return graph.wrap(graph.get().constant(tensor, std::move(name)));
          },
          "value"_a, "dtype"_a = nb::none(), "name"_a = "",
          "Adds a constant. By default Python's integers are int32, and its floats float64.")
      .def("add", &add_node, "op"_a, "inputs"_a = nb::tuple(), nb::kw_only(), "name"_a = "",
           "after"_a = nb::tuple(), "attrs"_a,
           R"(Adds a node of any op, which waits for the nodes and values in `after`.

Other keywords are attrs: numbers, strings, NumPy's types, lists of those, or an ndarray for a
tensor. One named `shape` or `..._shape` is a shape, and one such as `T` or `dtype` may be a type's
name. Those that the inputs imply may be left out.)");
}

/// Calls draw(graph) on a copy, so that other threads may go on building.
template <class Draw>
nb::str drawing(GraphHandle& handle, Draw draw) {
  const Graph graph = handle.finished();
  return to_text(without_gil([&] { return draw(graph); }));
}

void add_reading_methods(nb::class_<GraphHandle>& graphs) {
  graphs
      .def(
          "__getitem__",
          [](GraphHandle& graph, std::string_view name) {
            const Value value = graph.finished().value(name);
            return ValueHandle{graph.wrap_at_top(value.node()), value.port()};
          },
          "name"_a, "The value named 'node' or 'node:port'.")
      .def("__contains__", [](GraphHandle& graph,
                              std::string_view name) { return graph.get().find(name) != nullptr; })
      .def_prop_ro(
          "nodes",
          [](GraphHandle& graph) {
            std::vector<NodeHandle> nodes;
            for (const Node* node : graph.finished().nodes())
              nodes.push_back(graph.wrap_at_top(*node));
            return nodes;
          },
          "The nodes outside functions, in the order in which they were added.")
      .def_prop_ro(
          "op_counts", [](GraphHandle& graph) { return summarize(graph.finished()).op_counts; },
          "How many nodes of each op there are, those in functions included.")
      .def("__str__", [](GraphHandle& graph) { return to_text(list_nodes(graph.finished())); })
      .def("__repr__",
           [](GraphHandle& graph) {
             return fmt::format("<Graph of {} nodes>", graph.get().nodes().size());
           })
      .def(
          "to_dot", [](GraphHandle& graph) { return drawing(graph, draw_dot); },
          "A drawing in Graphviz's language.")
      .def(
          "to_html",
          [](GraphHandle& graph) {
            return drawing(graph, [](const Graph& own) { return draw_page(own); });
          },
          "The viewer's page for the graph, without a run.")
      .def("_repr_html_", [](nb::pointer_and_handle<GraphHandle> graph) {
        return nb::module_::import_("sluice.display").attr("draw_in_cell")(graph.h);
      });
}

struct VariableHandle {
  /// Throws as ValueHandle::get() does.
  const Variable& get() const {
    handle.get();
    return variable;
  }

  Variable variable;
  ValueHandle handle;
};

void make_variable(VariableHandle* self, GraphHandle& graph, const std::string& name,
                   const ArrayLike& initial, const DTypeLike& dtype) {
  const Tensor value = to_constant(initial, dtype.is_none() ? DType() : to_dtype(dtype));
  const Variable variable(graph.get(), name, value);
  graph.initialisers.push_back(variable.initializer().name());
  new (self) VariableHandle{variable, {graph.wrap_at_top(variable.handle().node())}};
}

void bind_variables(nb::module_& module) {
  nb::class_<VariableHandle> variables(module, "Variable",
                                       R"(A value that a model keeps from one run to the next.

Reads and writes are ordered only by edges, and run only if a fetch or a target needs them. So each
method takes what must run first.)");
  variables
      .def("__init__", &make_variable, "graph"_a, "name"_a, "initial"_a, "dtype"_a = nb::none())
      .def_prop_ro(
          "handle", [](const VariableHandle& self) { return self.handle; },
          "What stands for the variable in gradients() and minimize().")
      .def(
          "read",
          [](const VariableHandle& self, const DependencyHandles& after) {
            GraphHandle& graph = self.handle.graph();
            return graph.wrap(self.get().read(graph.unwrap(after)));
          },
          "after"_a = nb::tuple(), "A snapshot, which later writes do not change.");
  for (const auto& [name, method] :
       {std::pair("assign", &Variable::assign), std::pair("assign_add", &Variable::assign_add),
        std::pair("assign_sub", &Variable::assign_sub)}) {
    const auto write = [method = method](const VariableHandle& self, const ValueLike& value,
                                         const DependencyHandles& after) {
      GraphHandle& graph = self.handle.graph();
      const Operand operand = graph.operand(value);
      return graph.wrap((self.get().*method)(operand, graph.unwrap(after)));
    };
    variables.def(name, write, "value"_a, "after"_a = nb::tuple(), "Adds a node that writes it.");
  }
}

}  // namespace

void bind_graphs(nb::module_& module) {
  nb::class_<GraphHandle> graphs(module, "Graph", R"(A dataflow graph, to which nodes can be added.

Operators and functions such as while_loop() add to the graph of their arguments. Model(graph) runs
it. str() lists its nodes, and in a notebook it draws itself.)");
  nb::class_<NodeHandle> nodes(module, "Node", "An op with its inputs. It keeps its graph alive.");
  nb::class_<ValueHandle> values(module, "Value", R"(One output of a node. It keeps its graph alive.

Operators and subscripts add nodes, and broadcast as in NumPy. A number or an array takes the type
of the other operand.)");
  add_node_methods(nodes);
  add_value_methods(values);
  add_operators(values);
  add_building_methods(graphs);
  add_reading_methods(graphs);
  bind_variables(module);
  // So that a Variable will do for its handle.
  values.def("__init__", [](ValueHandle* self, const VariableHandle& variable) {
    new (self) ValueHandle(variable.handle);
  });
  nb::implicitly_convertible<VariableHandle, ValueHandle>();
}

}  // namespace sluice::python
