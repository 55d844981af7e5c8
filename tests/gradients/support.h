#pragma once

#include <string>
#include <utility>
#include <vector>

#include <sluice/gradient_check.h>
#include <sluice/summary.h>

#include "kernels/run_op.h"
#include "ways.h"

namespace sluice::testing {

inline Tensor doubles(std::string_view text) { return parse_tensor(text, DType::float64); }

/// Applies step(i, state) as many times as `trips` says.
template <class State, class Step>
State repeat(const Operand& trips, const State& start, Step step, Form form) {
  Graph& graph = flatten(start).front().graph();
  const auto goes_on = [&](Value i, const State& /*state*/) { return i < trips; };
  const auto body = [&](Value i, const State& state) {
    return std::tuple(i + 1, State(step(i, state)));
  };
  return std::get<1>(
      while_loop(std::tuple(graph.constant(0), start), goes_on, body, {.form = form}));
}

/// x to the power n, by a loop.
inline Value power_by_loop(Value x, const Operand& n, Form form) {
  return repeat(
      n, ones_like(x), [&](Value /*i*/, Value p) { return p * x; }, form);
}

inline double number(Value value, const std::vector<Feed>& feeds = {}) {
  return fetch({value}, feeds)[0].item<double>();
}

/// How many nodes have the op, those in functions included.
inline std::size_t count_of(const std::string& op, const Graph& graph) {
  return summarize(graph).op_counts[op];
}

/// Holds if the first and second derivatives agree with finite differences.
inline Verdict has_true_derivatives(Value target, const Values& sources,
                                    const std::vector<Feed>& feeds) {
  for (const int order : {1, 2}) {
    const GradientCheck check = check_gradient({target}, sources, feeds, {.order = order});
    Verdict verdict(static_cast<bool>(check));
    verdict.message() << "at order " << order << ": " << check;
    if (!verdict) return verdict;
  }
  return true;
}

}  // namespace sluice::testing
