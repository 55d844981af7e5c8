/// The module sluice.v1.

#include <sluice/v1.h>

#include "bindings/bindings.h"
#include "support/handles.h"

namespace sluice::python {
namespace {

using ValuePair = std::pair<ValueHandle, ValueHandle>;

ValuePair add_switch(const ValueHandle& data, const ValueHandle& predicate, std::string name) {
  GraphHandle& graph = data.graph();
  const auto [if_false, if_true] =
      v1::switch_on(data.get(), graph.unwrap(predicate), std::move(name));
  return {graph.wrap(if_false), graph.wrap(if_true)};
}

ValuePair add_merge(const ValueHandles& inputs, std::string name) {
  if (inputs.empty()) throw nb::value_error("a Merge needs an input");
  GraphHandle& graph = inputs[0].graph();
  const auto [value, index] = v1::merge(graph.unwrap(inputs), std::move(name));
  return {graph.wrap(value), graph.wrap(index)};
}

ValueHandle add_enter(const ValueHandle& data, const std::string& frame, bool is_constant,
                      int parallel_iterations, std::string name) {
  return data.graph().wrap(
      v1::enter(data.get(), frame, {is_constant, parallel_iterations, std::move(name)}));
}

void add_next_iteration(const ValueHandle& header, const ValueHandle& next, std::string name) {
  v1::next_iteration(header.get(), header.graph().unwrap(next), std::move(name));
}

ValueHandle add_tied_constant(const ArrayLike& value, const ValueHandle& pivot, std::string name) {
  const Tensor tensor = to_constant(value);
  return pivot.graph().wrap(v1::constant(tensor, pivot.get(), std::move(name)));
}

}  // namespace

void bind_primitives(nb::module_& module) {
  nb::module_ primitives = module.def_submodule("v1");
  primitives
      .def("switch", &add_switch, "data"_a, "predicate"_a, "name"_a = "",
           "Gives (if_false, if_true): `data` on the side that the predicate picks, and a dead "
           "token on the other.")
      .def("merge", &add_merge, "inputs"_a, "name"_a = "",
           "Gives the one input that is live, and its position. It is dead only if they all are.")
      .def("enter", &add_enter, "data"_a, "frame"_a, nb::kw_only(), "is_constant"_a = false,
           "parallel_iterations"_a = v1::EnterOptions().parallel_iterations, "name"_a = "",
           "Takes a value into a frame: to its first iteration, or if it is constant to every one.")
      .def("header", lifted(v1::header), "entered"_a, "name"_a = "",
           "The Merge at the head of a loop. It gives `entered`, and then what next_iteration() "
           "sends it.")
      .def("next_iteration", &add_next_iteration, "header"_a, "next"_a, "name"_a = "",
           "Closes a header's back edge. The next iteration starts only if `next` is live.")
      .def("loop_cond", lifted(v1::loop_cond), "predicate"_a, "name"_a = "",
           "Marks the bool scalar that says whether a loop goes on.")
      .def("exit", lifted(v1::exit), "data"_a, "name"_a = "", "Takes a value out of its frame.")
      .def("constant", &add_tied_constant, "value"_a, "pivot"_a, "name"_a = "",
           "A constant in the pivot's frame, which is live only when the pivot's node is.");
}

}  // namespace sluice::python
