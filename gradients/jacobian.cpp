/// A Jacobian is one loop, which applies one derivative to each unit vector in turn: of the target
/// for its rows, in reverse mode, or of the sources for its columns, in forward mode.

#include <algorithm>

#include <sluice/gradients.h>

#include "control_flow/lowering/block.h"
#include "core/edit/transaction.h"
#include "core/support/errors.h"
#include "gradients/derivation.h"
#include "gradients/forward/linear_map.h"
#include "gradients/rules/support.h"
#include "gradients/tape/rule_tracer.h"

namespace sluice {
namespace {

DType element_type_of(Value x) { return gradient_type(x.type()).dtype; }

PartialShape dense_shape_of(Value x) {
  return x.dtype() == DType::resource ? x.type().held_shape : x.shape();
}

Value count_of(Value x) { return rules::product_of(dense_sizes_of(x)); }

/// Gives a matrix of derivatives the target's axes and then the source's.
Value with_axes_of(Value target, Value source, Value matrix) {
  if (!target.shape().is_complete() || !gradient_type(source.type()).shape.is_complete())
    return reshape(matrix, concat({sizes_of(target), dense_sizes_of(source)}, 0));
  Shape both = target.shape().sizes();
  for (const std::int64_t size : source.shape().sizes()) both.push_back(size);
  return reshape(matrix, matrix.graph().constant(shape_operand(both)));
}

/// Applies a map to each unit vector of the `inputs`, taken as one long vector. Returns a matrix
/// for each of the `outputs`, with a row for each unit vector.
Values apply_to_units(const LinearMap& product, const Values& captured, const Values& inputs,
                      const Values& outputs, const std::string& name) {
  Graph& graph = inputs.front().graph();
  const Values counts = map_to_vector(inputs, count_of);
  const Values sizes = map_to_vector(inputs, dense_sizes_of);
  const Value total = sum(stack(counts));
  const auto apply = [&](Value position) {
    Values units;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const DType dtype = element_type_of(inputs[i]);
      const Value unit = apply_op("OneHot", {position, counts[i], Operand(1).in(graph, dtype),
                                             Operand(0).in(graph, dtype)});
      units.push_back(reshape(unit, sizes[i]));
      position = position - counts[i];
    }
    return map_to_vector(product(units, captured),
                         [](Value result) { return reshape(result, std::vector{-1}); });
  };
  Values matrices = map(rules::range(0, total), apply, {.name = name, .form = Form::functional});
  for (std::size_t i = 0; i < outputs.size(); ++i)
    matrices[i] = reshape(matrices[i], stack({total, count_of(outputs[i])}));
  return matrices;
}

/// Builds the Jacobians of one target with respect to sources on which it depends.
class JacobianBuilder {
 public:
  JacobianBuilder(Derivation& derivation, SweepRequest request)
      : derivation_(derivation), request_(std::move(request)), guard_(derivation.common_guard()) {}

  Values build(std::optional<DerivativeMode> mode) && {
    make_maps(mode);
    Values args = request_.sources;
    args.push_back(request_.targets[0]);
    for (const auto* map : {&pullback_, &pushforward_}) {
      if (*map) args.insert(args.end(), (*map)->captured.begin(), (*map)->captured.end());
    }
    GuardedBuilder& builder = derivation_.tape().forward();
    return add_block({builder, guard_, form_of(builder.graph()), builder.prefix()}, args,
                     [&](const Values& given) { return in_block(given); });
  }

 private:
  /// If the sizes are not known yet, there is a map of each kind, and the run chooses.
  void make_maps(std::optional<DerivativeMode> mode) {
    const bool is_demanded = mode == DerivativeMode::forward;
    if (is_demanded) return make_pushforward();
    if (!mode) mode = cheaper_mode();
    if (mode != DerivativeMode::reverse && modes_agree()) try_pushforward();
    if (mode != DerivativeMode::forward || !pushforward_) {
      pullback_ = pullback_map(derivation_.context(), derivation_.tape(), request_, guard_);
      derivation_.context().snapshots.check_names();
    }
  }

  /// On a tie reverse mode is cheaper, as its rows share one forward pass.
  std::optional<DerivativeMode> cheaper_mode() const {
    std::int64_t columns = 0;
    bool is_known = true;
    for (const Value source : request_.sources) {
      const PartialShape shape = dense_shape_of(source);
      is_known = is_known && shape.is_complete();
      columns += shape.is_complete() ? shape.sizes().element_count() : 1;
    }
    const PartialShape& rows = request_.targets[0].shape();
    if (!rows.is_complete()) return std::nullopt;
    if (rows.sizes().element_count() <= columns) return DerivativeMode::reverse;
    return is_known ? std::optional(DerivativeMode::forward) : std::nullopt;
  }

  /// They need not with a custom gradient, and a complex source has more than one kind of column.
  bool modes_agree() const {
    Differentiation& context = derivation_.context();
    bool is_custom = false;
    const auto leads = [&](const Node& node) {
      is_custom = is_custom || context.rules.is_custom(node);
      return context.rules.passes_gradients(node);
    };
    const Library& library = data_of(request_.targets[0].graph()).library();
    ActivityAnalysis(leads, context.rules, library).upstream(request_.targets, request_.stops);
    return !is_custom && std::ranges::none_of(request_.sources, [](Value x) {
      return is_complex(element_type_of(x));
    });
  }

  void make_pushforward() {
    std::vector<ValueType> types;
    for (const Value source : request_.sources) {
      types.push_back(gradient_type(source.type()));
      if (!is_complex(types.back().dtype)) continue;
      throw error_at(source.node(), "it is complex, so its Jacobian needs reverse mode");
    }
    pushforward_ =
        pushforward_map(derivation_.forward_mode(), derivation_.tape(), request_, types, guard_);
  }

  /// Forward mode is only an economy here, and refuses some graphs that reverse mode takes.
  void try_pushforward() try { make_pushforward(); } catch (const Error&) {
    pushforward_.reset();
  }

  /// `given` has the sources, the target, and what each map has captured.
  Values in_block(const Values& given) const {
    const auto target = given.begin() + std::ssize(request_.sources);
    const auto middle = target + 1 + (pullback_ ? std::ssize(pullback_->captured) : 0);
    const Values sources(given.begin(), target);
    const auto by_rows = [&] {
      return apply_to_units(*pullback_, {target + 1, middle}, {*target}, sources, "rows");
    };
    const auto by_columns = [&] {
      return split_columns(
          apply_to_units(*pushforward_, {middle, given.end()}, sources, {*target}, "columns")[0],
          sources);
    };
    Values results;
    if (pullback_ && pushforward_) {
      const Value columns = sum(stack(map_to_vector(sources, count_of)));
      results = cond(columns < count_of(*target), by_columns, by_rows,
                     {.name = "cheaper_mode", .form = Form::functional});
    } else {
      results = pullback_ ? by_rows() : by_columns();
    }
    for (std::size_t i = 0; i < results.size(); ++i)
      results[i] = with_axes_of(*target, sources[i], results[i]);
    return results;
  }

  /// Gives each source its own columns, which are rows of `all`.
  static Values split_columns(Value all, const Values& sources) {
    const Values args = {all, stack(map_to_vector(sources, count_of)), all.graph().constant(0)};
    Values parts = all.graph().add({"SplitV", args, {{"num_split", sources.size()}}}).outputs();
    for (std::size_t i = 0; i < parts.size(); ++i)
      parts[i] = rules::cast_to(transpose(parts[i], {1, 0}), element_type_of(sources[i]));
    return parts;
  }

  Derivation& derivation_;
  SweepRequest request_;
  Guard guard_;
  std::optional<LinearMap> pullback_, pushforward_;
};

Value zero_jacobian(Derivation& derivation, Value target, Value source) {
  RuleTracer tracer(derivation.tape(), derivation.common_guard(), derivation.context().prefix);
  const Value y = tracer.forward(target);
  const Value x = tracer.forward(source);
  const Value zero = Operand(0).in(y.graph(), element_type_of(x));
  return tracer.commit(
      with_axes_of(y, x, apply_op("Fill", {stack({count_of(y), count_of(x)}), zero})));
}

Gradients add_jacobians(Derivation& derivation, std::optional<DerivativeMode> mode) {
  const SweepRequest& request = derivation.request();
  const ValueSet active =
      derivation.context().activity.between(request.sources, request.targets, request.stops);
  SweepRequest connected = request;
  std::erase_if(connected.sources, [&](Value source) { return !active.contains(source); });
  connected.layouts.assign(connected.sources.size(), GradientLayout::dense);
  const Values found =
      connected.sources.empty() ? Values() : JacobianBuilder(derivation, connected).build(mode);
  auto next = found.begin();
  return map_to_vector(request.sources, [&](Value source) {
    if (active.contains(source)) return *next++;
    if (request.unconnected == Unconnected::absent) return Value();
    return zero_jacobian(derivation, request.targets[0], source);
  });
}

}  // namespace

Gradients jacobians(Value target, const std::vector<Value>& sources,
                    const GradientOptions& options) {
  if (!options.seeds.empty()) throw Error("a Jacobian takes no seeds");
  check_target(target, {});
  for (const Value source : sources) {
    check_source(source);
    if (source.dtype() == DType::variant)
      throw error("'{}' is a list or an optional, and so has no Jacobian", source.name());
  }
  if (sources.empty() ||
      (target.shape().rank() == 0 && options.jacobian_mode != DerivativeMode::forward)) {
    return gradients({target}, sources, options);
  }
  return derive({{target}, {}, sources, {}}, options, [&](Derivation& derivation) {
    return add_jacobians(derivation, options.jacobian_mode);
  });
}

Value jacobian(Value target, Value source, GradientOptions options) {
  options.unconnected = Unconnected::zeros;
  return jacobians(target, {source}, options)[0];
}

Value hessian(Value target, Value source, GradientOptions options) {
  return all_or_nothing({target, source}, options, [&] {
    const Value slope = gradient(target, source, options);
    options.seeds.clear();
    // The loops of the gradient have other names, and there are as many rows as columns.
    options.loop_snapshots.clear();
    options.jacobian_mode = options.jacobian_mode.value_or(DerivativeMode::reverse);
    return jacobian(slope, source, options);
  });
}

}  // namespace sluice
