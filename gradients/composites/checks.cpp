#include "gradients/composites/checks.h"

#include "core/graph/graph_data.h"
#include "core/support/errors.h"
#include "gradients/rules/support.h"

namespace sluice::checks {
namespace {

Value as_long_vector(Value x) {
  return rules::cast_to(x.shape().rank() == 1 ? x : reshape(x, std::vector{-1}), DType::int64);
}

bool is_step_of_check(const Node& node) {
  if (node.op() == "Cast")
    return is_integer(node.output().dtype()) && is_integer(node.input(0).dtype());
  return node.op() == "EnsureShape" || (node.op() == "Identity" && !node.control_inputs().empty());
}

}  // namespace

Value only_if(Value holds, Value x, std::string_view problem, const Values& evidence) {
  constexpr std::string_view gap = " {}";
  Graph& graph = x.graph();
  Values inputs = {holds};
  const auto say = [&](std::string_view words) {
    if (words.starts_with(' ')) words.remove_prefix(1);  // Assert puts spaces between its data.
    if (!words.empty())
      inputs.push_back(graph.constant(Tensor::of<std::string>({}, {std::string(words)})));
  };
  for (const Value tensor : evidence) {
    const std::size_t end = problem.find(gap);
    say(problem.substr(0, end));
    inputs.push_back(tensor);
    problem.remove_prefix(end + gap.size());
  }
  say(problem);
  return after({graph.add({"Assert", inputs, {{"summarize", 12}}, "check"})}, x);
}

Value only_if_same(Value found, Value wanted, Value x, std::string_view problem) {
  const Value a = as_long_vector(found);
  const Value b = as_long_vector(wanted);
  const Value agree = equal(shape_of(a), shape_of(b));
  // The two sides are equally long even if a and b are not, so nothing is broadcast.
  const Value match = equal(concat({a, b}, 0), concat({b, a}, 0));
  const Value holds = apply_op("All", {concat({agree, match}, 0), x.graph().constant(0)});
  return only_if(holds, x, problem, {found, wanted});
}

Value only_if_none(Value offenders, Value x, std::string_view problem, Values evidence) {
  const Value count = rules::size_along(offenders, 0);
  const Value first = gather(offenders, rules::range(0, minimum(count, 1)));
  evidence.insert(evidence.begin(), reshape(first, std::vector{-1}));
  return only_if(equal(count, 0), x, problem, evidence);
}

Value is_outside(Value indices, Value limit) {
  const Value is_negative = indices < 0;
  return logical_or(is_negative, indices >= limit);
}

Value positions_of(Value is_chosen) { return gather(apply_op("Where", {is_chosen}), 0, 1); }

Value as_indices(Value x, int rank, std::string_view what) {
  const PartialShape shape = PartialShape::of_rank(rank);
  if ((x.dtype() != DType::int32 && x.dtype() != DType::int64) ||
      !x.shape().is_compatible_with(shape)) {
    throw error("{} must be an int32 or int64 {}, but '{}' is {}{}", what,
                rank == 1 ? "vector" : "matrix", x.name(), x.dtype(), x.shape());
  }
  if (!x.shape().has_rank()) x = apply_op("EnsureShape", {x}, {{"shape", shape}});
  return rules::cast_to(x, DType::int64);
}

PartialShape rows_like(const PartialShape& row) {
  if (!row.has_rank()) return row;
  Shape sizes = {PartialShape::unknown_size};
  for (const std::int64_t size : row.sizes()) sizes.push_back(size);
  return sizes;
}

void expect_shape_of(Value old_values, Value values) {
  if (values.shape().is_compatible_with(old_values.shape())) return;
  throw error("'{}' has the shape {}, and cannot take the place of values of the shape {}",
              values.name(), values.shape(), old_values.shape());
}

Value unchecked(Value value) {
  const Value source = look_through(value, is_step_of_check);
  return role_of(source) == Role::placeholder ? source : value;
}

}  // namespace sluice::checks
