/// Loops, branches and custom gradients, on flat lists of values. The module sluice.control_flow
/// puts nests and documentation on top.

#include <sluice/control_flow.h>
#include <sluice/custom_gradient.h>

#include "bindings/bindings.h"
#include "support/handles.h"
#include "support/released_gil.h"

namespace sluice::python {
namespace {

using ValueLikes = std::vector<ValueLike>;
using Step = Callback<ValueLikes(ValueHandles)>;
using Branch = Callback<ValueLikes()>;
using ScanResults = std::pair<ValueLikes, ValueLikes>;
using ScanStep = Callback<ScanResults(ValueHandles, ValueHandles)>;
using Pullback = Callback<ValueLikes(ValueHandles, ValueHandles, ValueHandles)>;

/// A number among them takes the type of the value in its place in `like`, if there is one.
Values as_values_like(GraphHandle& graph, const ValueLikes& given, const Values& like = {}) {
  Values values;
  for (std::size_t i = 0; i < given.size(); ++i)
    values.push_back(graph.value(given[i], i < like.size() ? like[i].dtype() : DType::unknown));
  return values;
}

ValueHandles build_while(const Step& condition, const Step& body, const ValueLikes& start,
                         LoopOptions options, const ValueLike& maximum_iterations) {
  GraphHandle& graph = graph_among(start);
  if (!maximum_iterations.is_none()) options.maximum_iterations = graph.operand(maximum_iterations);
  const auto test = [&](const Values& now) {
    const GraphHandle::Body scope(graph);
    return graph.value(call_back<ValueLikes>(condition, graph.wrap(now)).at(0));
  };
  const auto step = [&](const Values& now) {
    const GraphHandle::Body scope(graph);
    return as_values_like(graph, call_back<ValueLikes>(body, graph.wrap(now)), now);
  };
  return graph.wrap(while_loop(as_values_like(graph, start), test, step, options));
}

std::vector<std::function<Values()>> in_bodies(GraphHandle& graph,
                                               const std::vector<Branch>& branches) {
  std::vector<std::function<Values()>> blocks;
  blocks.reserve(branches.size());
  for (const Branch& branch : branches) {
    blocks.emplace_back([&] {
      const GraphHandle::Body scope(graph);
      return as_values_like(graph, call_back<ValueLikes>(branch));
    });
  }
  return blocks;
}

ValueHandles build_cond(const ValueHandle& predicate, const Branch& if_true, const Branch& if_false,
                        const std::string& name, Form form) {
  const std::vector<Branch> branches = {if_true, if_false};
  const auto sides = in_bodies(predicate.graph(), branches);
  return predicate.graph().wrap(cond(predicate.get(), sides[0], sides[1], {name, form}));
}

ValueHandles build_case(const ValueHandle& index, const std::vector<Branch>& branches,
                        const std::string& name, Form form) {
  return index.graph().wrap(
      switch_case<Values>(index.get(), in_bodies(index.graph(), branches), {name, form}));
}

std::pair<ValueHandles, ValueHandles> build_scan(const ScanStep& step, const ValueLikes& start,
                                                 const ValueLikes& sequences,
                                                 const LoopOptions& options) {
  ValueLikes all = sequences;
  all.insert(all.end(), start.begin(), start.end());
  GraphHandle& graph = graph_among(all);
  const auto flat_step = [&](const Values& state, const Values& row) {
    const GraphHandle::Body scope(graph);
    const auto [next, ys] = call_back<ScanResults>(step, graph.wrap(state), graph.wrap(row));
    Values next_state = as_values_like(graph, next, state);
    return std::pair(std::move(next_state), as_values_like(graph, ys));
  };
  const Values first = as_values_like(graph, start);
  const auto [last, stacked] = scan(first, as_values_like(graph, sequences), flat_step, options);
  return {graph.wrap(last), graph.wrap(stacked)};
}

/// A number stands for a gradient that has it in every element.
Value gradient_for(Value x, const Operand& dx) {
  return dx.value() ? dx.value() : zeros_like(x) + dx;
}

ValueHandles attach_pullback(const ValueHandles& x, const ValueHandles& y, const Pullback& pullback,
                             const std::string& name) {
  if (x.empty()) throw nb::value_error("a custom gradient needs an argument");
  GraphHandle& graph = x[0].graph();
  const auto flat_pullback = [&](const Values& xs, const Values& ys, const Values& dys) {
    const GraphHandle::Body scope(graph);
    Values dxs;
    for (const nb::handle dx :
         call_back<ValueLikes>(pullback, graph.wrap(xs), graph.wrap(ys), graph.wrap(dys))) {
      dxs.push_back(dx.is_none() ? Value() : gradient_for(xs.at(dxs.size()), graph.operand(dx)));
    }
    return dxs;
  };
  const auto forward = [&](const Values&) { return graph.unwrap(y); };
  return graph.wrap(custom_gradient(graph.unwrap(x), forward, flat_pullback, name));
}

}  // namespace

void bind_control_flow(nb::module_& module) {
  nb::class_<LoopOptions>(module, "LoopOptions")
      .def(nb::init<std::string, Form, int>(), "name"_a, "form"_a, "parallel_iterations"_a);
  module
      .def("while_loop", &build_while, "condition"_a, "body"_a, "start"_a, "options"_a,
           "maximum_iterations"_a = nb::none())
      .def("cond", &build_cond)
      .def("switch_case", &build_case)
      .def("scan", &build_scan)
      .def("custom_gradient", &attach_pullback);
}

}  // namespace sluice::python
