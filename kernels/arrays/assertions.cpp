/// Ops that stop a run when a value is wrong.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/support/arguments.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// A message as it is, or else a tensor's first `limit` elements; all of them if that is negative.
std::string summary_of(const Tensor& tensor, std::int64_t limit) {
  if (tensor.dtype() == DType::string && tensor.rank() == 0) return tensor.item<std::string>();
  if (tensor.rank() == 0 || limit < 0 || tensor.size() <= limit) {
    return to_string(tensor, tensor.size());
  }
  return to_string(tensor.view(0, {limit}), limit) + "...";
}

void check_assertion(KernelCall& call, std::int64_t limit) {
  if (call.input(0).size() != 1) expect_rank(call.input(0), 0, "the condition");
  if (call.input(0).item<bool>()) return;
  std::string message = "assertion failed:";
  for (int i = 1; i < call.input_count(); ++i) message += " " + summary_of(call.input(i), limit);
  throw Error(message);
}

void describe_assertion(Describer& op, std::int64_t /*limit*/) {
  std::vector<int> inputs(op.input_count());
  std::iota(inputs.begin(), inputs.end(), 0);
  op.expect(op.input(0).reshaped({}), inputs);
}

Term describe_numerics_check(Describer& op, const std::string& /*message*/) {
  const Term input = op.input(0);
  expect_type<Floats>(input.dtype());
  op.expect((input * 0 == 0).all(), {0});
  return input;
}

Tensor check_numerics(KernelCall& call, const std::string& message) {
  const Tensor& input = call.input(0);
  dispatch<Floats>(input.dtype(), [&]<class T>() {
    const auto values = input.values<T>();
    const auto bad = std::ranges::find_if(values, [](T x) { return !std::isfinite(x); });
    if (bad == values.end()) return;
    throw error("{}: element {} of {} is {}", message, bad - values.begin(), describe(input),
                std::isnan(*bad) ? "NaN" : "infinite");
  });
  return call.take(0);
}

}  // namespace

void add_assertion_ops(OpRegistry& ops) {
  ops.add({.name = "Assert",
           .inputs = {"condition: bool", "data: T..."},
           .defaults = {{"summarize", 3}},
           .stateful = true,
           .kernel = described_with_attrs<check_assertion, describe_assertion>("summarize")});
  for (const char* name : {"CheckNumerics", "CheckNumericsV2"}) {
    ops.add({.name = name,
             .inputs = {"tensor: T"},
             .outputs = {"output: T"},
             .stateful = true,
             .shape = same_shape_as<0>,
             .kernel = described_with_attrs<check_numerics, describe_numerics_check>("message")});
  }
}

}  // namespace sluice
