#include "gradients/forward/forward_sweep.h"

#include <algorithm>
#include <deque>

#include <sluice/distributed.h>

#include "control_flow/build/functional_ops.h"
#include "core/graph/specs.h"
#include "core/support/errors.h"
#include "gradients/functional/callee.h"
#include "gradients/rules/algebra.h"
#include "gradients/sweep/sweep.h"
#include "gradients/tape/rule_tracer.h"

namespace sluice {
namespace {

/// Gives a function the tangents of the chosen arguments, which are like `models`, as further
/// arguments, and those of the chosen results as further results.
void add_tangents(ForwardMode mode, Function& function, const Mask& args, const Values& models,
                  const Mask& results) {
  SweepRequest request{
      chosen_by(results, function.results), {}, chosen_by(args, function.args), {}};
  for (std::size_t i = 0; i < models.size(); ++i) {
    const ValueType type = type_of_gradient(request.sources[i], models[i]);
    request.seeds.push_back(function.add_arg(type, "tangent"));
  }
  Structure structure(function.body);
  TopTape tape(function.body, structure, "tangent");
  for (const Value tangent : forward_sweep(mode, tape, request))
    function.results.push_back(tangent);
}

class ForwardSweep {
 public:
  ForwardSweep(ForwardMode mode, TopTape& root, const SweepRequest& request)
      : mode_(mode),
        context_(mode.context),
        request_(request),
        root_(root),
        structure_(root.structure()),
        frames_(structure_.frames()),
        active_(context_.activity.between(request.sources, request.targets, request.stops)) {}

  Gradients run() && {
    for (std::size_t i = 0; i < request_.sources.size(); ++i)
      seeds_[request_.sources[i]].push_back(request_.seeds[i]);
    for (const Value source : request_.sources) {
      if (!frames_.covers(source.node())) add_seeds(source);
    }
    for (const Node* node : frames_.order()) visit(*node);
    for (const auto& [header, twin] : headers_) close_back_edges(*header, *twin);
    return map_to_vector(request_.targets, [&](Value target) {
      return request_.unconnected == Unconnected::zeros ? tangent_or_zeros(target)
                                                        : tangent(target);
    });
  }

 private:
  Value tangent(Value value) const { return find_or(tangents_, value, Value()); }
  std::string name_for(const Node& node) const {
    return context_.prefix + "/" + node.name() + "_tangent";
  }

  /// Tangents share a frame with their values, so its tape has nothing to save.
  Tape& tape_of(int index) {
    if (index == Frame::root) return root_;
    const auto [tape, is_new] =
        tapes_.try_emplace(index, root_.forward().graph(), structure_, context_.prefix);
    const Frame& frame = frames_[index];
    const Node* pivot = frame.headers.empty() ? frame.enters.front() : frame.headers.front();
    if (is_new) tape->second.forward().set_pivot(Guard::always, *pivot);
    return tape->second;
  }

  /// Tells the tape of a value's frame when it and its tangent are live, to spare it some pivots.
  Tape& introduce(Value value) {
    Tape& tape = tape_of(frames_.output_frame_of(value.node()));
    for (const Value each : {value, tangent(value)}) {
      if (each) tape.forward().note(each, structure_.guard_of(value));
    }
    return tape;
  }

  /// Zeros are made only where control flow needs a value. An Enter or a NextIteration may feed
  /// nothing but a header, so they are made before it.
  Value tangent_or_zeros(Value value) {
    if (const Value known = tangent(value)) return known;
    const Node& node = value.node();
    if (is_variable_enter(node) || role_of(node) == Role::next_iteration)
      return add_twin(node, {tangent_or_zeros(node.input(0))}).output();
    Tape& tape = introduce(value);
    const Guard guard = structure_.guard_of(value);
    if (guard == Guard::never)
      tape.forward().set_pivot(guard,
                               data_of(node.graph()).append(pivot_spec(value, name_for(node))));
    return zeros_for(tape, value, GradientLayout::dense, guard, name_for(node));
  }

  void add_seeds(Value source) {
    const auto seeds = seeds_.find(source);
    const Guard guard = structure_.guard_of(source);
    if (seeds == seeds_.end() || !active_.contains(source) || guard == Guard::never) return;
    Values terms = seeds->second;
    if (const Value incoming = tangent(source)) terms.push_back(incoming);
    const Value sum = sum_of(introduce(source), source, GradientLayout::dense, terms, guard,
                             name_for(source.node()));
    tangents_[source] = root_.forward().tied(sum, guard);
  }

  void visit(const Node& node) try {
    const DeviceScope device(node.graph(), node.device());
    const Values outputs = node.outputs();  // A functional op will gain more.
    const Mask wanted = map_to_vector(
        outputs, [&](Value y) { return active_.contains(y) && !request_.stops.contains(y); });
    const bool has_tangent = std::ranges::any_of(node.inputs(), [&](Value x) {
      return tangent(x) || (is_back_edge(x.node(), node) && active_.contains(x));
    });
    if (has_tangent && wanted != Mask(wanted.size()) &&
        structure_.firing_guard(node) != Guard::never) {
      const Gradients found = tangents_of(node, wanted);
      for (const Value y : chosen_by(wanted, outputs)) tangents_[y] = found[y.port()];
    }
    for (const Value output : outputs) add_seeds(output);
  } catch (const Error& failure) {
    throw failure.at_node(node.name(), node.op());
  }

  Gradients tangents_of(const Node& node, const Mask& wanted) {
    const Role role = role_of(node);
    if (context_.rules.is_custom(node)) return apply_rule(node, wanted);
    if (role == Role::merge) return {merge_tangents(node)};
    if (is_v1_primitive(role)) return add_twin(node, {tangent(node.input(0))}).outputs();
    if (role == Role::identity)
      return {introduce(node.input(0))
                  .forward()
                  .tied(tangent(node.input(0)), structure_.firing_guard(node))};
    return is_functional(role) ? extend(node, wanted) : apply_rule(node, wanted);
  }

  /// A v1 primitive's tangent is the same primitive, with tangents for its first inputs.
  const Node& add_twin(const Node& node, Values inputs) {
    inputs.insert(inputs.end(), node.inputs().begin() + std::ssize(inputs), node.inputs().end());
    Attrs attrs;
    for (const auto& [key, value] : node.attrs()) {
      if (key != "T" && !key.starts_with('_')) attrs.set(key, value);
    }
    const std::string op = node.op().starts_with("Ref") ? node.op().substr(3) : node.op();
    return data_of(node.graph())
        .append({op, std::move(inputs), std::move(attrs), name_for(node), controls_of(node)});
  }

  Value merge_tangents(const Node& merge) {
    const bool is_header = is_header_merge(merge);
    if (!is_header) check_is_decided(merge);
    Values inputs = map_to_vector(merge.inputs(), [&](Value input) {
      return is_back_edge(input.node(), merge) ? Value() : tangent_or_zeros(input);
    });
    // Until the sweep is over, a value that enters stands for each back edge.
    const Value first = *std::ranges::find_if(inputs, [](Value x) { return x != Value(); });
    std::ranges::replace(inputs, Value(), first);
    const Node& twin = add_twin(merge, std::move(inputs));
    data_of(merge.graph()).set_type(twin.output(), type_of_gradient(merge.output(), first));
    if (is_header) headers_.emplace_back(&merge, &twin);
    return twin.output();
  }

  /// If two inputs could be live at once, a Merge and its twin might take different ones.
  void check_is_decided(const Node& merge) const {
    for (const Value a : merge.inputs()) {
      for (const Value b : merge.inputs()) {
        if (a == b || structure_.guards().excludes(structure_.guard_of(a), structure_.guard_of(b)))
          continue;
        throw error("its inputs '{}' and '{}' may both be live, so its tangent is not known",
                    a.name(), b.name())
            .with_fix("merge the sides of one predicate");
      }
    }
  }

  void close_back_edges(const Node& header, const Node& twin) {
    const DeviceScope device(header.graph(), header.device());
    for (int i = 0; i < std::ssize(header.inputs()); ++i) {
      if (is_back_edge(header.input(i).node(), header))
        data_of(twin.graph()).set_input(twin, i, tangent_or_zeros(header.input(i)));
    }
  }

  Gradients apply_rule(const Node& node, const Mask& wanted) {
    Gradients outputs = node.outputs();
    for (Value& output : outputs) output = wanted[output.port()] ? output : Value();
    for (const Value input : node.inputs()) introduce(input);
    for (const Value output : node.outputs()) introduce(output);
    const TangentOp op{node,
                       tape_of(frames_.frame_of(node)),
                       structure_.firing_guard(node),
                       name_for(node),
                       map_to_vector(node.inputs(), [&](Value input) { return tangent(input); }),
                       wanted};
    return apply_transposed(rule_for(context_, node, outputs, active_), op, mode_);
  }

  /// An If, Case, While or call gains inputs and outputs for the tangents, and calls new copies of
  /// its functions. A loop needs one for each variable that is active in any trip.
  Gradients extend(const Node& op, const Mask& wanted) {
    using enum ActivityAnalysis::Direction;
    const bool is_loop = role_of(op) == Role::while_;
    Mask args = mask_of_present(map_to_vector(args_of(op), [&](Value x) { return tangent(x); }));
    const Mask reached = context_.activity.across(op, forward, args);
    args = intersection(is_loop ? reached : args, context_.activity.across(op, backward, wanted));
    const Mask results = is_loop ? args : intersection(reached, wanted);
    if (results == Mask(results.size())) return Gradients(results.size());
    const Values inputs = map_to_vector(chosen_by(args, args_of(op)),
                                        [&](Value arg) { return tangent_or_zeros(arg); });

    std::deque<Function> functions;
    Callees callees;
    for (std::size_t i = 0; i < callees_of(op).size(); ++i) {
      Function& function = functions.emplace_back(specialised_callee(op, i));
      const bool is_condition = is_loop && i == 0;
      inside_callee(context_, op, i, [&] {
        add_tangents(mode_, function, args, inputs,
                     is_condition ? Mask(function.results.size()) : results);
        return Values();
      });
      callees.push_back(&function);
    }
    std::vector<ValueType> types;
    for (const Value output : chosen_by(results, op.outputs())) {
      const Value model = functions.back().results[results.size() + types.size()];
      types.push_back(type_of_gradient(output, model));
    }
    extend_functional_op(op, callees, inputs, types);
    const Values outputs = op.outputs();
    return spread_over(results, std::span(outputs).subspan(results.size()));
  }

  ForwardMode mode_;
  Differentiation& context_;
  const SweepRequest& request_;
  TopTape& root_;
  Structure& structure_;
  const Frames& frames_;
  ValueSet active_;
  std::map<int, TopTape> tapes_;  // By frame.
  std::unordered_map<Value, Values> seeds_;
  std::unordered_map<Value, Value> tangents_;
  std::vector<std::pair<const Node*, const Node*>> headers_;
};

}  // namespace

Gradients forward_sweep(ForwardMode mode, TopTape& root, const SweepRequest& request) {
  return ForwardSweep(mode, root, request).run();
}

}  // namespace sluice
