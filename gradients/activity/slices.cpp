#include "gradients/activity/slices.h"

#include "gradients/rules/support.h"
#include "gradients/tape/layout.h"

namespace sluice {
namespace {

Value add_at_tuples(Value sum, Value tuples, Value dy, const Attrs& attrs = {}) {
  if (tuples.dtype() != DType::int64) tuples = rules::cast_to(tuples, DType::int32);
  if (tuples.shape().rank() < 2) {  // TensorFlow's scatters take no lone tuple.
    tuples = expand_dims(tuples, 0);
    dy = expand_dims(dy, 0);
  }
  return apply_op("TensorScatterAdd", {sum, tuples, dy}, attrs);
}

Value add_at_subscript(Value sum, Value begin, Value end, Value strides, Value dy,
                       const Attrs& masks = {}) {
  const Value slice = apply_op("StridedSlice", {sum, begin, end, strides}, masks);
  return apply_op("TensorStridedSliceUpdate", {sum, begin, end, strides, slice + dy}, masks);
}

}  // namespace

bool SliceAnalysis::reads_slice(const Node& node) const {
  const std::string& op = node.op();
  return role_of(node) == Role::ordinary &&
         (op == "StridedSlice" || op == "Slice" || op == "GatherNd" || gathers_rows(node)) &&
         is_floating(node.output().dtype()) && !rules_.is_custom(node);
}

Value SliceAnalysis::original(Value copy) const {
  return look_through(copy, [&](const Node& node) {
    const bool reads = role_of(node) == Role::ordinary && node.op() == "ReadVariableOp";
    return (reads || is_identity_or_switch(node)) && !rules_.is_custom(node);
  });
}

ValueSet SliceAnalysis::sliced_in(const Graph& graph) {
  ValueSet sliced;
  const auto mark = [&](Value value) {
    while (sliced.insert(value = original(value)).second && is_constant_enter(value.node())) {
      value = value.node().input(0);
    }
  };
  for (const Node* node : graph.nodes()) {
    if (reads_slice(*node)) mark(node->input(0));
    if (!is_functional(role_of(*node))) continue;
    const Mask mask = sliced_args(*node);
    for (std::size_t i = 0; i < mask.size(); ++i) {
      if (mask[i]) mark(args_of(*node)[i]);
    }
  }
  return sliced;
}

Mask SliceAnalysis::sliced_args(const Node& node) {
  Mask mask(args_of(node).size());
  if (rules_.is_custom(node)) return mask;
  const bool is_loop = role_of(node) == Role::while_;
  const std::vector<FunctionName> callees = callees_of(node);
  for (const FunctionName& callee : std::span(callees).subspan(is_loop ? 1 : 0)) {
    const Function& function = find_function(library_, callee.name);
    const Mask& more = sliced_args(function);
    for (std::size_t i = 0; i < mask.size(); ++i) {
      if (more.at(i) && (!is_loop || original(function.results[i]) == function.args[i]))
        mask[i] = true;
    }
  }
  return mask;
}

const Mask& SliceAnalysis::sliced_args(const Function& function) {
  // A recursive call finds this first answer.
  const auto [entry, is_new] = known_.try_emplace(function.name, function.args.size(), false);
  if (is_new) entry->second = mask_of(function.args, sliced_in(function.body));
  return entry->second;
}

Value add_to_slice(const Node& reader, Value sum, Value dy) {
  const Value where = reader.input(1);
  if (reader.op() == "StridedSlice") {
    return add_at_subscript(sum, where, reader.input(2), reader.input(3), dy,
                            rules::slice_masks_of(reader));
  }
  if (reader.op() == "Slice") {
    const Value end = where + rules::cast_to(sizes_of(dy), where.dtype());
    return add_at_subscript(sum, where, end, ones_like(where), dy);
  }
  if (reader.op() == "GatherNd") {
    return add_at_tuples(sum, where, dy, rules::attrs_of(reader, {"bad_indices_policy"}));
  }
  return add_at_tuples(sum, expand_dims(where, -1), dy);
}

}  // namespace sluice
