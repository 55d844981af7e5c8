#include <limits>

#include <sluice/masked.h>

#include "core/support/errors.h"
#include "gradients/composites/checks.h"

namespace sluice {
namespace {

/// Any function is likelier to be smooth at 1 than at 0, or at whatever was there.
Value harmless(Value values, Value mask) { return where(mask, values, 1); }

Value ones_that_count(const Masked& x) { return cast(x.mask(), x.values().dtype()); }

Masked cleared(const Masked& x) { return x.with_values(x.to_dense()); }

}  // namespace

Masked::Masked(Value values, Value mask) : values_(values) {
  if (mask.dtype() != DType::boolean || !mask.shape().is_compatible_with(values.shape())) {
    throw error("the mask must be bool{}, like the values, but '{}' is {}{}", values.shape(),
                mask.name(), mask.dtype(), mask.shape());
  }
  mask_ = checks::only_if_same(shape_of(mask), shape_of(values), mask,
                               "the mask has the shape {} but the values have {}");
}

Masked Masked::placeholder(Graph& graph, const std::string& name, DType dtype,
                           const PartialShape& shape) {
  const Value values = graph.placeholder(name + "/values", dtype, shape);
  return {values, graph.placeholder<bool>(name + "/mask", shape)};
}

Masked Masked::with_values(Value values) const {
  checks::expect_shape_of(values_, values);
  Masked copy = *this;
  copy.values_ = values;
  return copy;
}

Masked Masked::map_values(const std::function<Value(Value)>& f) const {
  return cleared({f(harmless(values_, mask_)), mask_});
}

Masked Masked::map_values(const Masked& other, const std::function<Value(Value, Value)>& f) const {
  const Value both = logical_and(mask_, other.mask_);
  const Value mine = harmless(values_, both);
  return cleared({f(mine, harmless(other.values_, both)), both});
}

Value Masked::to_dense(const Operand& fill) const { return where(mask_, values_, fill); }

Value sum(const Masked& x) { return sum(x.to_dense()); }

Value sum(const Masked& x, const std::vector<int>& axes, bool keep_dims) {
  return sum(x.to_dense(), axes, keep_dims);
}

Value mean(const Masked& x) {
  const Value count = sum(ones_that_count(x));
  return sum(x) / maximum(count, 1);
}

Value mean(const Masked& x, const std::vector<int>& axes, bool keep_dims) {
  const Value counts = sum(ones_that_count(x), axes, keep_dims);
  return sum(x, axes, keep_dims) / maximum(counts, 1);
}

Masked softmax(const Masked& x) {
  Graph& graph = x.values().graph();
  const Value has_any = apply_op("Any", {x.mask(), graph.constant(-1)}, {{"keep_dims", true}});
  const Value never =
      Operand(-std::numeric_limits<double>::infinity()).in(graph, x.values().dtype());
  // A row of nothing but -infinity would give NaN.
  return cleared(x.with_values(softmax(x.to_dense(where(has_any, never, 0)))));
}

}  // namespace sluice
