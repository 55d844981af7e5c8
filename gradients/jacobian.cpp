#include <sluice/gradients.h>
#include <sluice/nest.h>
#include <sluice/ops.h>

#include "core/edit/transaction.h"
#include "core/graph/scope.h"
#include "core/support/errors.h"
#include "gradients/rules/algebra.h"

namespace sluice {
namespace {

/// A row costs a copy of the backward graph, and so there is a limit to them.
constexpr std::int64_t most_jacobian_rows = 10'000;

/// The shape of a value that has a row of a Jacobian for each element.
Shape shape_of_rows(Value value) {
  PartialShape shape = value.shape();
  if (value.node().op() == "VarHandleOp" || value.node().op() == "VariableV2") {
    shape = value.node().attr<PartialShape>("shape");
  }
  if (!shape.is_complete()) {
    throw error("a row is built for each element of '{}', but its shape {} is not known",
                value.name(), shape)
        .with_fix("reshape() it to its sizes");
  }
  if (shape.sizes().element_count() > most_jacobian_rows) {
    throw error("a row is built for each element of '{}', but the shape {} has more than {}",
                value.name(), shape, most_jacobian_rows)
        .with_fix("take the part that you need, or give gradients() a seed for a product with it");
  }
  return shape.sizes();
}

/// Calls build(), and leaves the graph as it was if that throws.
template <class F>
Value all_or_nothing(Value target, Value source, const GradientOptions& options, F build) {
  Scope& scope = data_of(target.graph()).current_scope();
  for (const Values& values : {Values{target, source}, options.seeds, options.stop_at}) {
    for (const Value value : values) {
      if (value) scope.import(value);
    }
  }
  scope.add_pivot();
  Transaction transaction(scope.graph());
  const Value result = build();
  transaction.commit();
  return result;
}

Value stacked_gradients(Value target, Value source, GradientOptions options) {
  if (!options.seeds.empty()) throw Error("a Jacobian takes no seeds");
  if (source.dtype() == DType::variant) {
    throw error("'{}' is a list or an optional, and so has no Jacobian", source.name());
  }
  const Shape shape = shape_of_rows(target);
  const auto count = static_cast<int>(shape.element_count());
  if (shape.rank() == 0) return gradient(target, source, std::move(options));

  Graph& graph = target.graph();
  const Value sizes = graph.constant(shape_operand(shape));
  const std::vector<Value> how = {graph.constant(count), Operand(1).in(graph, target.dtype()),
                                  Operand(0).in(graph, target.dtype())};
  std::vector<Value> rows;
  for (int row = 0; row < count; ++row) {
    const Value unit = apply_op("OneHot", {graph.constant(row), how[0], how[1], how[2]});
    options.seeds = {reshape(unit, sizes)};
    rows.push_back(gradient(target, source, options));
  }
  const Value model = rows.empty() ? zero_gradient(source) : rows[0];
  const Value all = rows.empty() ? graph.constant(Tensor::zeros(model.dtype(), {0})) : stack(rows);
  if (!source.shape().is_complete() || source.dtype() == DType::resource) {
    return reshape(all, concat({sizes, shape_of(model)}, 0));
  }
  Shape both = shape;
  for (const std::int64_t size : source.shape().sizes()) both.push_back(size);
  return reshape(all, graph.constant(shape_operand(both)));
}

}  // namespace

Value jacobian(Value target, Value source, GradientOptions options) {
  return all_or_nothing(target, source, options,
                        [&] { return stacked_gradients(target, source, std::move(options)); });
}

Value hessian(Value target, Value source, GradientOptions options) {
  return all_or_nothing(target, source, options, [&] {
    const Value sizes = source.graph().constant(shape_operand(shape_of_rows(source)));
    const Value slope = reshape(gradient(target, source, options), sizes);
    options.seeds.clear();
    return stacked_gradients(slope, source, std::move(options));
  });
}

}  // namespace sluice
