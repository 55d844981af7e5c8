#pragma once

/// Loops and branches, built from lambdas.
///
/// A lambda is called once, to add its nodes to the graph; it is not called when the graph runs. It
/// may capture any Value of an enclosing scope, and may build further loops and branches of either
/// form. A Value that it makes can be used outside only if it is returned. Loop variables and
/// results may each be a Value or a Nest of Values.

#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <sluice/nest.h>
#include <sluice/ops.h>

namespace sluice {

enum class Form {
  v1,          ///< Switch, Merge, Enter, Exit and NextIteration.
  functional,  ///< If, Case and While, with their bodies in functions.
};

struct LoopOptions {
  /// The name of its frame, and the start of its nodes' names.
  std::string name = "while";
  Form form = Form::v1;
  /// How many iterations may be under way at once.
  int parallel_iterations = 10;
  /// An int32 scalar: the loop stops after this many iterations, whatever its condition says.
  std::optional<Operand> maximum_iterations = {};
};

struct BranchOptions {
  std::string name = "cond";
  Form form = Form::v1;
};

namespace detail {

using Block = std::function<Values()>;
using ScanStep = std::function<std::pair<Values, Values>(const Values&, const Values&)>;

Values build_loop(const Values& start, const std::function<Value(const Values&)>& condition,
                  const std::function<Values(const Values&)>& body, const LoopOptions& options);
/// Block i is for side i of the selector: a bool, or else an int32.
Values build_branches(Value selector, DType dtype, const std::vector<Block>& blocks,
                      const BranchOptions& options);
Values build_call(Graph& graph, const Block& body, const std::string& name);
std::pair<Values, Values> build_scan(const Values& start, const Values& sequences,
                                     const ScanStep& step, const LoopOptions& options);

/// Returns the Values of `found`, after checking that it has the same keys as `model`.
Values in_place_of(const Contents& model, Contents found);

/// Calls f with the parts of a tuple, if it takes those, and otherwise with the whole.
template <class F, class T>
auto spread(F& f, const T& whole) {
  return f(whole);
}
template <class F, class... Ts>
requires std::invocable<F&, const Ts&...>
auto spread(F& f, const std::tuple<Ts...>& parts) { return std::apply(f, parts); }

/// Wraps `f` as a Block, and stores its first result in `model`, so that the structure can be
/// rebuilt.
template <class F, class T>
Block block(F& f, std::optional<T>& model) {
  return [&] {
    const T result = f();
    if (!model) model.emplace(result);
    return in_place_of(contents_of(*model), contents_of(result));
  };
}

}  // namespace detail

/// Builds `while (condition(state)) state = body(state);` and returns the final state.
///
/// The condition gives a bool scalar. Each variable keeps its type, but may change its shape. If
/// the state is a tuple, the lambdas may take its parts as separate arguments.
template <Nested State, class Condition, class Body>
State while_loop(const State& start, Condition condition, Body body,
                 const LoopOptions& options = {}) {
  const auto test = [&](const Values& now) {
    return detail::spread(condition, unflatten(start, now));
  };
  const auto step = [&](const Values& now) {
    const State next = detail::spread(body, unflatten(start, now));
    return detail::in_place_of(detail::contents_of(start), detail::contents_of(next));
  };
  return unflatten(start, detail::build_loop(flatten(start), test, step, options));
}

/// Builds `predicate ? if_true() : if_false()`, for a bool scalar. Only one of them runs. Their
/// results must agree in type, but not in shape.
template <class IfTrue, class IfFalse>
auto cond(Value predicate, IfTrue if_true, IfFalse if_false, const BranchOptions& options = {}) {
  std::optional<std::decay_t<decltype(if_true())>> model;
  const Values results = detail::build_branches(
      predicate, DType::boolean, {detail::block(if_false, model), detail::block(if_true, model)},
      options);
  return unflatten(*model, results);
}

/// Builds `branches[index]()`, for an int32 scalar. An index out of range takes the last branch.
template <Nested Result = Value>
Result switch_case(Value index, const std::vector<std::function<Result()>>& branches,
                   const BranchOptions& options = {.name = "case"}) {
  std::optional<Result> model;
  std::vector<detail::Block> blocks;
  blocks.reserve(branches.size());
  for (const auto& branch : branches) blocks.push_back(detail::block(branch, model));
  const Values results = detail::build_branches(index, DType::int32, blocks, options);
  return unflatten(*model, results);
}

/// Builds `for (x : sequence) { tie(state, y) = step(state, x); ys.push_back(y); }` over the first
/// axis, and returns the final state and the ys, stacked. The Values of a nested sequence must be
/// equally long. With no steps, any size of y that is not known beforehand is 0.
template <Nested State, Nested Sequence, class Step>
auto scan(const State& start, const Sequence& sequence, Step step,
          const LoopOptions& options = {.name = "scan"}) {
  std::optional<std::decay_t<std::tuple_element_t<1, decltype(step(start, sequence))>>> model;
  const auto flat_step = [&](const Values& state, const Values& x) {
    const auto both = step(unflatten(start, state), unflatten(sequence, x));
    const detail::Contents next = detail::contents_of<State>(std::get<0>(both));
    return std::pair(detail::in_place_of(detail::contents_of(start), next),
                     flatten(model.emplace(std::get<1>(both))));
  };
  const auto results = detail::build_scan(flatten(start), flatten(sequence), flat_step, options);
  return std::pair(unflatten(start, results.first), unflatten(*model, results.second));
}

/// Builds f(x) for each x along the first axis, and stacks the results. The iterations can overlap.
template <Nested Sequence, class F>
auto map(const Sequence& sequence, F f, const LoopOptions& options = {.name = "map"}) {
  const auto step = [&](std::tuple<> none, const Sequence& x) {
    return std::pair(none, detail::spread(f, x));
  };
  return scan(std::tuple<>(), sequence, step, options).second;
}

/// Builds body() as a function of the graph, and returns the results of one call of it.
template <class Body>
auto call(Graph& graph, Body body, const std::string& name = "call") {
  std::optional<std::decay_t<decltype(body())>> model;
  const Values results = detail::build_call(graph, detail::block(body, model), name);
  return unflatten(*model, results);
}

}  // namespace sluice
