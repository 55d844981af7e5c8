/// The parts of while_loop(), cond(), scan() and call() that are the same in both forms.

#include "control_flow/build/builders.h"

#include "core/support/errors.h"

namespace sluice {
namespace {

Scope& scope_around(const Values& values, const std::string& name) {
  if (values.empty()) throw error("'{}' has no values to work on", name);
  return data_of(values.front().graph()).current_scope();
}

void expect_scalar(Value value, DType dtype, const std::string& what) {
  if (value.dtype() == dtype && value.shape().is_compatible_with(Shape{})) return;
  throw error("{} must be a scalar of type {}, but '{}' is {}{}", what, dtype, value.name(),
              value.dtype(), value.shape());
}

void expect_same_types(const Values& found, const Values& model, const std::string& what,
                       const char* model_is) {
  if (found.size() != model.size()) {
    throw error("{} has {} results, but {} {}", what, found.size(), model_is, model.size());
  }
  for (std::size_t i = 0; i < model.size(); ++i) {
    if (found[i].dtype() == model[i].dtype()) continue;
    throw error("result {} of {} is {}, but {} {}", i, what, found[i].dtype(), model_is,
                model[i].dtype())
        .with_fix("cast one of them, since only shapes may differ");
  }
}

/// Calls `build` with a scope current, and returns its results as values of that scope.
Values build_in(Scope& scope, const detail::Block& build) {
  const Scope::Active active(scope);
  Values results = build();
  for (Value& result : results) result = scope.import(result);
  return results;
}

/// A loop under construction, which also counts its iterations if they are limited.
class LimitedLoop {
 public:
  LimitedLoop(Scope& outer, const Values& start, const LoopOptions& options)
      : options_(options), start_(start) {
    if (options.parallel_iterations < 1) {
      throw error("the loop '{}' has parallel_iterations {}", options.name,
                  options.parallel_iterations)
          .with_fix("make it at least 1");
    }
    builder_ = options.form == Form::v1 ? v1_loop(outer, options) : functional_loop(outer, options);
    for (const Value value : start) builder_->add_variable(value);
    if (!options.maximum_iterations) return;
    limit_ = options.maximum_iterations->in(outer.graph(), DType::int32);
    expect_scalar(limit_, DType::int32, "maximum_iterations");
    counter_ = builder_->add_variable(outer.graph().constant(0));
  }

  LoopBuilder& builder() { return *builder_; }

  void build_condition(const std::function<Value(const Values&)>& condition) {
    builder_->set_predicate(build_in(builder_->condition(), [&]() -> Values {
      const Value goes_on = condition(variables(&LoopBuilder::in_condition));
      expect_scalar(goes_on, DType::boolean, fmt::format("the condition of '{}'", options_.name));
      return {limit_ ? logical_and(builder_->in_condition(counter_) < limit_, goes_on) : goes_on};
    })[0]);
  }

  /// The body gives the next value of each variable that the loop started with, and `added` those
  /// of any that it has added since. Returns their final values likewise.
  Values build_body(const std::function<Values(const Values&)>& body, const Values& added = {}) {
    Values results = builder_->finish(build_in(builder_->body(), [&] {
      Values next = body(variables(&LoopBuilder::in_body));
      expect_same_types(next, start_, fmt::format("the body of '{}'", options_.name),
                        "the loop starts with");
      if (limit_) next.push_back(builder_->in_body(counter_) + 1);
      next.insert(next.end(), added.begin(), added.end());
      return next;
    }));
    if (limit_) results.erase(results.begin() + counter_);
    return results;
  }

 private:
  Values variables(Value (LoopBuilder::*view)(int)) {
    Values values;
    for (int i = 0; i < std::ssize(start_); ++i) values.push_back((*builder_.*view)(i));
    return values;
  }

  const LoopOptions& options_;
  Values start_;
  std::unique_ptr<LoopBuilder> builder_;
  Value limit_;
  int counter_ = 0;
};

/// What list ops take for an element of any shape.
Value any_shape(Graph& graph) { return graph.constant(-1); }

/// What they take for a row of `sequence`.
Value row_shape(Value sequence) {
  const Shape& sizes = sequence.shape().sizes();
  if (sizes.rank() == 0) return any_shape(sequence.graph());
  return sequence.graph().constant(Tensor::of(std::vector<int>(sizes.begin() + 1, sizes.end())));
}

Value length_of(Value sequence, const std::string& name) {
  if (sequence.shape().rank() == 0) {
    throw error("a sequence of '{}' must have at least one axis, but '{}' is a scalar", name,
                sequence.name());
  }
  return gather(shape_of(sequence), 0);
}

/// The length that the sequences share. A run fails if they do not.
Value common_length(const Values& sequences, const std::string& name) {
  Value length = length_of(sequences[0], name);
  for (const Value other : std::span(sequences).subspan(1)) {
    Graph& graph = other.graph();
    const Value message = graph.constant(Tensor::of<std::string>(
        {}, {fmt::format("the sequences of '{}' differ in length:", name)}));
    const Value other_length = length_of(other, name);
    length =
        after({graph.add({"Assert", {equal(length, other_length), message, length, other_length}})},
              length);
  }
  return length;
}

/// Gives a loop a list that collects `value` from each iteration, and returns its next value.
Value collect(LoopBuilder& loop, Scope& outer, Value value) {
  const Value empty = build_in(outer, [&]() -> Values {
    const Value no_limit = outer.graph().constant(-1);
    return {apply_op("EmptyTensorList", {any_shape(outer.graph()), no_limit},
                     {{"element_dtype", value.dtype()}})};
  })[0];
  return apply_op("TensorListPushBack", {loop.in_body(loop.add_variable(empty)), value});
}

/// The element shape with which to stack a list of `count` values of a shape. An empty list has no
/// element to say what is unknown of it, so then a size is 0 and a rank is that of a scalar.
Value stacking_shape(const PartialShape& shape, Value count) {
  Graph& graph = count.graph();
  const Value sizes =
      graph.constant(Tensor::of(std::vector<int>(shape.sizes().begin(), shape.sizes().end())));
  if (shape.is_complete()) return sizes;
  if (shape.has_rank()) return where(count > 0, sizes, maximum(sizes, 0));
  const Value has_any = reshape(minimum(count, 1), {1});
  return reshape(apply_op("Fill", {has_any, any_shape(graph)}),
                 apply_op("Fill", {1 - has_any, graph.constant(0)}));
}

}  // namespace

BlockName::BlockName(Scope& outer, const std::string& wanted) {
  if (wanted.empty()) throw Error("a loop, branch or call was given an empty name");
  full = data_of(outer.graph()).unique_scope_name(outer.prefix() + wanted);
  local = full.substr(outer.prefix().size());
}

std::string side_name(DType selector, int side) {
  if (selector != DType::boolean) return fmt::format("case_{}", side);
  return side == 0 ? "else" : "then";
}

Values detail::in_place_of(const Contents& model, Contents found) {
  if (found.names == model.names) return std::move(found.values);
  throw error("a loop body or branch gives parts named [{}] in place of [{}]", joined(found.names),
              joined(model.names))
      .with_fix("give the same keys and fields in every iteration and branch");
}

Values detail::build_loop(const Values& start, const std::function<Value(const Values&)>& condition,
                          const std::function<Values(const Values&)>& body,
                          const LoopOptions& options) {
  LimitedLoop loop(scope_around(start, options.name), start, options);
  loop.build_condition(condition);
  return loop.build_body(body);
}

Values detail::build_branches(Value selector, DType dtype, const std::vector<Block>& blocks,
                              const BranchOptions& options) {
  if (blocks.empty()) throw error("'{}' has no branches", options.name);
  expect_scalar(selector, dtype, fmt::format("what '{}' branches on", options.name));
  const auto make = options.form == Form::v1 ? v1_branches : functional_branches;
  const auto sides = static_cast<int>(blocks.size());
  const auto builder = make(scope_around({selector}, options.name), selector, sides, options.name);
  std::vector<Values> results;
  for (int side = 0; side < sides; ++side) {
    results.push_back(build_in(builder->branch(side), blocks[side]));
    expect_same_types(results.back(), results.front(),
                      fmt::format("'{}/{}'", options.name, side_name(dtype, side)),
                      "another branch gives");
  }
  return builder->finish(results);
}

Values detail::build_call(Graph& graph, const Block& body, const std::string& name) {
  const auto builder = functional_call(data_of(graph).current_scope(), name);
  return builder->finish({build_in(builder->branch(0), body)});
}

std::pair<Values, Values> detail::build_scan(const Values& start, const Values& sequences,
                                             const ScanStep& step, const LoopOptions& options) {
  Scope& outer = scope_around(sequences, options.name);
  Graph& graph = outer.graph();
  const Value length = common_length(sequences, options.name);
  // Rows are read from lists, since the gradient of each index into a tensor costs all of it.
  const Values sources = map_to_vector(sequences, [&](Value sequence) {
    return apply_op("TensorListFromTensor", {sequence, row_shape(sequence)});
  });
  Values variables = start;
  variables.push_back(graph.constant(0));
  LimitedLoop loop(outer, variables, options);
  loop.build_condition([&](const Values& now) { return now.back() < length; });

  Values ys;
  Values sinks;
  Values results = loop.build_body(
      [&](const Values& now) {
        Values rows;
        for (std::size_t i = 0; i < sources.size(); ++i) {
          rows.push_back(apply_op("TensorListGetItem", {sources[i], now.back(), any_shape(graph)},
                                  {{"element_dtype", sequences[i].dtype()}}));
        }
        Values next;
        std::tie(next, ys) = step({now.begin(), now.end() - 1}, rows);
        for (const Value y : ys) sinks.push_back(collect(loop.builder(), outer, y));
        next.push_back(now.back() + 1);
        return next;
      },
      sinks);

  Values stacked;
  for (std::size_t i = 0; i < ys.size(); ++i) {
    const Value shape = stacking_shape(ys[i].shape(), results[start.size()]);
    stacked.push_back(apply_op("TensorListStack", {results[variables.size() + i], shape},
                               {{"element_dtype", ys[i].dtype()}}));
  }
  results.resize(start.size());
  return {results, stacked};
}

}  // namespace sluice
