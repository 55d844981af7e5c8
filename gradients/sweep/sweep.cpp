#include "gradients/sweep/sweep.h"

#include <algorithm>

#include <sluice/distributed.h>

#include "core/support/errors.h"
#include "gradients/activity/lost_gradients.h"
#include "gradients/rules/algebra.h"
#include "gradients/tape/rule_tracer.h"
#include "gradients/v1/state_manager.h"

namespace sluice {
namespace {

/// A rule may be a user's, so what it gives is checked.
void check_gradient_type(Value gradient, Value input, std::size_t index) {
  const ValueType wanted = gradient_type(input.type());
  if ((gradient.dtype() == wanted.dtype || wanted.dtype == DType::unknown) &&
      wanted.shape.is_compatible_with(gradient.shape())) {
    return;
  }
  throw error("its rule gave {}{} for input {}, which needs {}{}", gradient.dtype(),
              gradient.shape(), index, wanted.dtype, wanted.shape);
}

/// A sum goes where its value is, or else with a term, so that it does not draw them all to task 0.
const std::string& device_for_sum(Value value, const std::vector<Guarded>& terms) {
  if (!value.node().device().empty()) return value.node().device();
  const auto is_placed = [](const Guarded& term) { return !term.value.node().device().empty(); };
  const auto placed = std::find_if(terms.begin(), terms.end(), is_placed);
  return (placed != terms.end() ? placed->value : value).node().device();
}

/// The sources whose gradients are wanted in rows, and all their copies.
ValueSet find_tables(ActivityAnalysis& copies, const SweepRequest& request) {
  Values sources;
  for (std::size_t i = 0; i < request.sources.size(); ++i) {
    if (request.layouts[i] == GradientLayout::rows) sources.push_back(request.sources[i]);
  }
  ValueSet tables = copies.downstream(sources);
  std::erase_if(tables, [](Value copy) { return !is_floating(gradient_type(copy.type()).dtype); });
  return tables;
}

class Sweep {
 public:
  Sweep(Differentiation& context, Tape& root, const SweepRequest& request)
      : context_(context),
        request_(request),
        structure_(root.structure()),
        frames_(structure_.frames()),
        active_(context.activity.between(request.sources, request.targets, request.stops)),
        tables_(find_tables(context.copies, request)),
        sliced_(context.slices.sliced_in(root.forward().graph())),
        state_(root, context.prefix) {}

  Gradients run() && {
    Tape& root = state_.tape(Frame::root);
    for (const auto& [source, sum] : request_.running_sums) {
      running_sums_.emplace(source, Guarded{sum, Guard::always});
    }
    for (std::size_t i = 0; i < request_.targets.size(); ++i) {
      const Value target = request_.targets[i];
      const Guard guard = structure_.guard_of(target);
      if (!active_.contains(target) || guard == Guard::never) continue;
      send(target, {root.backward().tied(request_.seeds[i], guard), guard});
    }
    const std::span<const Node* const> order = frames_.order();
    std::for_each(order.rbegin(), order.rend(), [&](const Node* node) { visit(*node); });
    state_.post_process();

    Gradients gradients;
    for (const Value source : request_.sources) {
      const GradientLayout wanted = request_.layouts[gradients.size()];
      Value& gradient = gradients.emplace_back(total_in(wanted, source));
      if (gradient ||
          (request_.unconnected == Unconnected::absent && wanted == GradientLayout::dense))
        continue;
      const Guard guard = structure_.guard_of(source);
      gradient = zeros_for(root, source, wanted, guard == Guard::never ? Guard::always : guard,
                           name_for(source.node()));
    }
    return gradients;
  }

 private:
  std::string name_for(const Node& node) const {
    return context_.prefix + "/" + node.name() + "_grad";
  }

  // Gradients on their way.

  GradientLayout layout(Value value) const {
    return tables_.contains(value) ? GradientLayout::rows : GradientLayout::dense;
  }
  Tape& tape_of(Value value) { return state_.tape(frames_.output_frame_of(value.node())); }

  /// Adds a term to a value's gradient. Its guard is that of the consumer, and may be narrower.
  void send(Value value, Guarded term) {
    if (term.value && active_.contains(value)) terms_[value].push_back(term);
  }

  /// The running sum to which a gradient of `copy` may be added, or null. See slices.h.
  Guarded* running_sum_for(Value copy) {
    if (running_sums_.empty()) return nullptr;
    const auto found = running_sums_.find(context_.slices.original(copy));
    return found != running_sums_.end() ? &found->second : nullptr;
  }

  bool needs_running_sum(Value value) const {
    return sliced_.contains(value) && active_.contains(value) && !tables_.contains(value);
  }

  /// The whole gradient of a value whose consumers have all been visited; empty if none sent any.
  /// The sides of a branch are merged, with zeros live only on those that sent nothing.
  Value total(Value value) {
    if (const auto running = running_sums_.extract(value)) {
      terms_[value].insert(terms_[value].begin(), running.mapped());
    }
    const auto found = terms_.find(value);
    if (found == terms_.end()) return {};
    Tape& tape = tape_of(value);
    const Guard guard = structure_.guard_of(value);
    const std::string name = name_for(value.node());
    const DeviceScope device(value.graph(), device_for_sum(value, found->second));
    const Value sum = tape.backward().merge_out(
        found->second, guard, name + "/Merge", [&](const Values& terms, Guard side) {
          return sum_of(tape, value, layout(value), terms, side, name);
        });
    found->second = {{sum, guard}};
    return sum;
  }

  Value total_in(GradientLayout wanted, Value value) {
    const Value sum = total(value);
    if (!sum || wanted == layout(value)) return sum;
    return sum_of(tape_of(value), value, wanted, {sum}, structure_.guard_of(value),
                  name_for(value.node()));
  }

  /// The gradient that passes through an output to its node. Rules take only dense ones.
  Value passing(Value output) {
    if (request_.stops.contains(output)) return {};
    const Node& node = output.node();
    const bool takes_rows =
        !context_.rules.is_custom(node) && (is_functional(role_of(node)) || copies_table(node));
    return total_in(takes_rows ? layout(output) : GradientLayout::dense, output);
  }

  bool copies_table(const Node& node) const {
    const auto is_table = [&](Value input) { return tables_.contains(input); };
    return std::any_of(node.inputs().begin(), node.inputs().end(), is_table) && is_copy(node);
  }

  // Nodes.

  void visit(const Node& node) try {
    const Role role = role_of(node);
    const DeviceScope device(node.graph(), node.device());
    if (role == Role::exit) visit_exit(node);
    const bool is_custom = context_.rules.is_custom(node);
    if (role == Role::exit && !is_custom) return;
    const Values outputs = node.outputs();
    const auto is_active = [&](Value value) { return active_.contains(value); };
    if (std::none_of(outputs.begin(), outputs.end(), is_active) ||
        std::none_of(node.inputs().begin(), node.inputs().end(), is_active)) {
      return;
    }
    Gradients incoming;
    for (const Value output : outputs) incoming.push_back(passing(output));
    if (incoming == Gradients(incoming.size())) return;

    if (is_custom) return visit_op(node, incoming);
    if (role == Role::identity || role == Role::switch_ ||
        (role == Role::ordinary && copies_table(node))) {
      for (const Value output : outputs)
        send(node.input(0), {incoming[output.port()], structure_.guard_of(output)});
    } else if (role == Role::merge) {
      visit_merge(node, incoming[0]);
    } else if (role == Role::enter) {
      LoopState& loop = state_.loop(frames_.output_frame_of(node));
      const DeviceScope with_its_term(node.graph(), incoming[0].node().device());
      send(node.input(0), {loop.accumulate(node, incoming[0]), loop.guard()});
    } else {
      visit_op(node, incoming);
    }
  } catch (const Error& failure) {
    throw failure.at_node(node.name(), node.op());
  }

  void visit_op(const Node& node, const Gradients& incoming) {
    Tape& tape = state_.tape(frames_.frame_of(node));
    if (context_.slices.reads_slice(node) && running_sum_for(node.input(0)) != nullptr) {
      return visit_slice(node, tape, incoming[0]);
    }
    const Gradients outgoing = is_functional(role_of(node)) && !context_.rules.is_custom(node)
                                   ? visit_functional_op(node, tape, incoming)
                                   : apply_rule(node, tape, incoming);
    for (std::size_t i = 0; i < outgoing.size(); ++i) {
      send(node.inputs()[i], {outgoing[i], structure_.firing_guard(node)});
    }
  }

  void visit_slice(const Node& node, Tape& tape, Value gradient) {
    const Guard guard = structure_.firing_guard(node);
    Guarded& sum = *running_sum_for(node.input(0));
    sum.value = tape.backward().update(sum, guard, name_for(node), [&](Value so_far) {
      RuleTracer tracer(tape, guard, name_for(node));
      const Node& reader = tracer.forward(node);
      const Value before = tracer.backward(so_far, type_of_gradient(node.input(0), so_far));
      const Value dy = tracer.backward(gradient, type_of_gradient(node.output(), gradient));
      return tracer.commit(add_to_slice(reader, before, dy));
    });
  }

  /// Returns the gradients of its inputs, but for those that went into running sums.
  Gradients visit_functional_op(const Node& node, Tape& tape, const Gradients& incoming) {
    const Values args(args_of(node).begin(), args_of(node).end());  // The op may gain inputs.
    const std::size_t first_arg = node.inputs().size() - args.size();
    const Guard guard = structure_.firing_guard(node);
    FunctionalOp op{node,
                    tape,
                    guard,
                    name_for(node),
                    incoming,
                    mask_of(args, active_),
                    layouts_for(node),
                    Gradients(args.size())};
    const Mask is_sliced = context_.slices.sliced_args(node);
    std::unordered_set<const Guarded*> passed;
    for (std::size_t i = 0; i < args.size(); ++i) {
      const Guarded* sum = is_sliced[i] && op.active[i] ? running_sum_for(args[i]) : nullptr;
      if (sum != nullptr && passed.insert(sum).second) {
        op.running_sums[i] = tape.backward().switch_into(*sum, guard);
      }
    }
    Gradients outgoing = context_.functional_gradient(context_, op);
    for (std::size_t i = 0; first_arg + i < outgoing.size(); ++i) {
      Value& gradient = outgoing[first_arg + i];
      if (!op.running_sums[i] || !gradient) continue;
      Guarded& sum = *running_sum_for(args[i]);
      sum.value = tape.backward().update(
          sum, guard, op.name, [&](Value /*so_far*/) { return std::exchange(gradient, {}); });
    }
    return outgoing;
  }

  /// A loop variable is a table if it is one in any iteration, as its output tells.
  std::vector<GradientLayout> layouts_for(const Node& op) const {
    std::vector<GradientLayout> layouts;
    for (const Value arg : args_of(op)) {
      const auto position = static_cast<int>(layouts.size());
      layouts.push_back(layout(role_of(op) == Role::while_ ? op.output(position) : arg));
    }
    return layouts;
  }

  const GradientRule& rule_for(const Node& node, const Gradients& incoming) {
    if (context_.rules.lacks_declared_rule(node) && context_.rules.rule_of_op(node) != nullptr &&
        wraps_differentiable_block(node, incoming, active_, context_.activity)) {
      context_.lost_gradients.push_back(node.name());
      return *context_.rules.rule_of_op(node);
    }
    const bool gives_rows =
        !context_.rules.is_custom(node) && tables_.contains(node.input(0)) && gathers_rows(node);
    return gives_rows ? rows_rule_ : context_.rules.rule_for(node);
  }

  Gradients apply_rule(const Node& node, Tape& tape, Gradients incoming) {
    const GradientRule& rule = rule_for(node, incoming);
    RuleTracer tracer(tape, structure_.firing_guard(node), name_for(node));
    const Node& stand_in = tracer.forward(node);
    for (const Value output : node.outputs()) {
      Value& gradient = incoming[output.port()];
      if (gradient) gradient = tracer.backward(gradient, type_of_gradient(output, gradient));
    }
    Gradients outgoing = rule(stand_in, incoming);
    if (outgoing.size() > node.inputs().size()) {
      throw error("its rule gave {} gradients for {} inputs", outgoing.size(),
                  node.inputs().size());
    }
    for (std::size_t i = 0; i < outgoing.size(); ++i) {
      if (!active_.contains(node.inputs()[i])) outgoing[i] = {};
      if (outgoing[i] && &rule != &rows_rule_)
        check_gradient_type(outgoing[i], node.inputs()[i], i);
    }
    return tracer.commit(std::move(outgoing));
  }

  void visit_merge(const Node& merge, Value gradient) {
    const int frame = frames_.frame_of(merge);
    if (is_header_merge(merge)) return state_.loop(frame).visit_switch_from_body(merge, gradient);
    GuardedBuilder& builder = state_.tape(frame).backward();
    ValueSet seen;
    for (const Value input : merge.inputs()) {
      const Guard guard = builder.local(structure_.guard_of(input));
      if (guard == Guard::never || !active_.contains(input) || !seen.insert(input).second) continue;
      send(input, {builder.switch_into({gradient, structure_.firing_guard(merge)}, guard), guard});
    }
  }

  /// One variable can feed another, so a backward loop starts only when all the Exits are ready.
  void visit_exit(const Node& last_visited) {
    const int index = frames_.frame_of(last_visited);
    const Frame& frame = frames_[index];
    if (&last_visited != frame.exits.front()) return;
    std::vector<std::pair<const Node*, Value>> arrivals;
    for (const Node* exit : frame.exits) {
      if (!active_.contains(exit->input(0))) continue;
      if (const Value gradient = passing(exit->output())) arrivals.emplace_back(exit, gradient);
    }
    if (arrivals.empty()) return;

    LoopState& loop = state_.enter_loop(index);
    std::unordered_map<const Node*, Values> by_header;
    for (const auto& [exit, gradient] : arrivals) {
      const Node& origin = origin_of(exit->input(0)).node();
      if (is_header_merge(origin)) {
        by_header[&origin].push_back(gradient);
      } else if (is_constant_enter(origin)) {
        send(origin.input(0), {gradient, loop.guard()});
      } else {
        throw error_at(*exit,
                       "a gradient comes to it, but it gives '{}', which is not a loop variable",
                       origin.name())
            .with_fix("let the variables leave the loop, and compute it from them afterwards");
      }
    }
    for (const Node* header : frame.headers) {
      if (active_.contains(header->output())) start_variable(loop, *header, by_header[header]);
    }
    for (const Node* enter : frame.enters) {
      if (is_constant_enter(*enter) && needs_running_sum(enter->output()))
        start_running_sum(loop, *enter);
    }
  }

  /// A loop constant's running sum goes on from that of the frame around, if there is one.
  void start_running_sum(LoopState& loop, const Node& enter) {
    const auto through_loop = [&](Value start) {
      const auto [so_far, total] = loop.open_accumulator(enter, start);
      running_sums_.emplace(enter.output(), Guarded{so_far, loop.body()});
      return total;
    };
    if (Guarded* outer = running_sum_for(enter.input(0))) {
      GuardedBuilder& builder = state_.tape(frames_.frame_of(enter)).backward();
      outer->value = builder.update(*outer, loop.guard(), name_for(enter), through_loop);
    } else {
      const Value zeros = loop.zeros_for_accumulator(enter, GradientLayout::dense);
      send(enter.input(0), {through_loop(zeros), loop.guard()});
    }
  }

  void start_variable(LoopState& loop, const Node& header, const Values& of_exits) {
    Tape& outer = state_.tape(frames_[frames_.frame_of(header)].parent);
    const Value variable = header.output();
    const Value of_exit = of_exits.empty() ? Value()
                                           : sum_of(outer, variable, layout(variable), of_exits,
                                                    loop.guard(), name_for(header));
    const auto [of_next_iteration, of_enter] =
        loop.visit_switch_from_exit(header, layout(variable), of_exit);
    const Value next = next_value_of(header);
    const bool is_fixed = context_.slices.original(next) == variable;
    if (is_fixed && needs_running_sum(variable)) {
      running_sums_.emplace(variable, Guarded{of_next_iteration, loop.body()});
    } else {
      // The rows so far go straight round, to be the first term of their sum.
      const bool is_fixed_table = tables_.contains(variable) && loop.outer_value(variable);
      send(is_fixed_table ? variable : next, {of_next_iteration, loop.body()});
    }
    send(first_value_of(header), {of_enter, loop.guard()});
  }

  Differentiation& context_;
  const SweepRequest& request_;
  Structure& structure_;
  const Frames& frames_;
  /// The values that have gradients.
  ValueSet active_;
  /// Those whose gradients are held in rows.
  ValueSet tables_;
  ValueSet sliced_;
  GradientStateManager state_;
  GradientRule rows_rule_ = gathered_rows_gradient;
  std::unordered_map<Value, std::vector<Guarded>> terms_;
  std::unordered_map<Value, Guarded> running_sums_;
};

}  // namespace

void check_is_outside_loops(Value value, const Frames& frames) {
  const int frame = frames.output_frame_of(value.node());
  if (frame == Frame::root) return;
  throw error_at(value.node(), "it is inside frame '{}', and has a value in each iteration",
                 frames[frame].name)
      .with_fix("choose a tensor from before or after the loop");
}

Gradients sweep(Differentiation& context, Tape& tape, const SweepRequest& request) {
  return Sweep(context, tape, request).run();
}

}  // namespace sluice
