#pragma once

/// Runs one op, and holds its shape rule to the result.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/formats.h>
#include <sluice/sluice.h>

#include "checks.h"

namespace sluice::testing {

/// Tensors from literals: `floats("[[1, 2.5]]")`.
inline Tensor floats(std::string_view text) { return parse_tensor(text, DType::float32); }
inline Tensor ints(std::string_view text) { return parse_tensor(text, DType::int32); }
inline Tensor longs(std::string_view text) { return parse_tensor(text, DType::int64); }

inline Graph new_graph() {
  static const OpRegistry ops = standard_ops();
  return Graph(ops);
}

/// Fetches values, and checks that each has the shape that the graph claims for it.
inline std::vector<Tensor> fetch(const std::vector<Value>& values,
                                 const std::vector<Feed>& feeds = {},
                                 const ExecutorOptions& options = {.threads = 1}) {
  std::vector<Tensor> results =
      Executor(values.at(0).graph(), options).run(feeds, {values.begin(), values.end()});
  for (std::size_t i = 0; i < values.size(); ++i) {
    BOOST_TEST(values[i].shape().is_compatible_with(results[i].shape()),
               values[i].name() << " is " << describe(results[i]) << ", not " << values[i].shape());
  }
  return results;
}

/// Every output of an op on constants.
inline std::vector<Tensor> run_outputs(const std::string& op, const std::vector<Tensor>& inputs,
                                       const Attrs& attrs = {}) {
  Graph graph = new_graph();
  std::vector<Value> constants;
  constants.reserve(inputs.size());
  for (const Tensor& input : inputs) constants.push_back(graph.constant(input));
  return fetch(graph.add({op, constants, attrs}).outputs());
}

/// The first output of an op on constants.
inline Tensor run_op(const std::string& op, const std::vector<Tensor>& inputs,
                     const Attrs& attrs = {}) {
  return run_outputs(op, inputs, attrs)[0];
}

}  // namespace sluice::testing
