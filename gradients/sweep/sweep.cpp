#include "gradients/sweep/sweep.h"

#include <algorithm>
#include <unordered_set>

#include <sluice/distributed.h>

#include "core/support/errors.h"
#include "gradients/activity/lost_gradients.h"
#include "gradients/rules/algebra.h"
#include "gradients/tape/rule_tracer.h"
#include "gradients/v1/loop_state.h"

namespace sluice {
namespace {

void check_gradient_type(Value gradient, Value input, std::size_t index) {
  const ValueType wanted = gradient_type(input.type());
  if ((gradient.dtype() == wanted.dtype || wanted.dtype == DType::unknown) &&
      wanted.shape.is_compatible_with(gradient.shape())) {
    return;
  }
  throw error("its rule gave {}{} for input {}, which needs {}{}", gradient.dtype(),
              gradient.shape(), index, wanted.dtype, wanted.shape);
}

class Sweep {
 public:
  Sweep(Differentiation& context, Tape& root, const SweepRequest& request)
      : context_(context),
        request_(request),
        structure_(root.structure()),
        frames_(structure_.frames()),
        adjoints_(context, request, root,
                  [this](int frame) -> Tape& { return loops_.tape(frame); }),
        loops_(root, adjoints_, context) {}

  Gradients run() && {
    Tape& root = loops_.tape(Frame::root);
    for (const auto& [source, sum] : request_.running_sums) {
      adjoints_.start_running_sum(source, {sum, Guard::always});
    }
    for (std::size_t i = 0; i < request_.targets.size(); ++i) {
      const Value target = request_.targets[i];
      const Guard guard = structure_.guard_of(target);
      if (!adjoints_.is_active(target) || guard == Guard::never) continue;
      adjoints_.add(target, {root.backward().tied(request_.seeds[i], guard), guard});
      context_.log.note({ConstructionStep::Kind::seed, &target.node()});
    }
    const std::span<const Node* const> order = frames_.order();
    std::for_each(order.rbegin(), order.rend(), [&](const Node* node) { visit(*node); });
    loops_.post_process();

    Gradients gradients;
    for (const Value source : request_.sources) {
      const GradientLayout wanted = request_.layouts[gradients.size()];
      Value& gradient = gradients.emplace_back(adjoints_.total(source, wanted));
      context_.log.note({ConstructionStep::Kind::sum, &source.node()});
      if (gradient ||
          (request_.unconnected == Unconnected::absent && wanted == GradientLayout::dense))
        continue;
      const Guard guard = structure_.guard_of(source);
      gradient = zeros_for(root, source, wanted, guard == Guard::never ? Guard::always : guard,
                           adjoints_.name_for(source.node()));
    }
    return gradients;
  }

 private:
  /// Takes the gradients of a node's outputs, which are complete, and adds to those of its inputs.
  void visit(const Node& node) try {
    const Role role = role_of(node);
    const DeviceScope device(node.graph(), node.device());
    if (role == Role::exit) loops_.visit_exit(node);
    if (role == Role::exit && !context_.rules.is_custom(node)) return;
    const Values outputs = node.outputs();
    const auto is_active = [&](Value value) { return adjoints_.is_active(value); };
    if (std::ranges::none_of(outputs, is_active) || std::ranges::none_of(node.inputs(), is_active))
      return;
    Gradients incoming = map_to_vector(outputs, [&](Value y) { return adjoints_.incoming(y); });
    if (incoming == Gradients(incoming.size())) return;
    context_.log.note({ConstructionStep::Kind::sum, &node});
    pass_back(node, incoming);
    context_.log.note(
        {role == Role::merge ? ConstructionStep::Kind::branch : ConstructionStep::Kind::rule,
         &node});
  } catch (const Error& failure) {
    throw failure.at_node(node.name(), node.op());
  }

  void pass_back(const Node& node, const Gradients& incoming) {
    const Role role = role_of(node);
    if (context_.rules.is_custom(node)) return visit_op(node, incoming);
    if (is_header_merge(node)) return loops_.visit_header(node, incoming[0]);
    if (role == Role::enter) return loops_.visit_constant_enter(node, incoming[0]);
    if (role == Role::merge) return visit_merge(node, incoming[0]);
    if (is_identity_or_switch(node) || (role == Role::ordinary && adjoints_.copies_table(node))) {
      return visit_copy(node, incoming);
    }
    visit_op(node, incoming);
  }

  /// The gradient of a Switch is a Merge. Adjoints::total() adds it, on finding terms whose guards
  /// are the Switch's sides.
  void visit_copy(const Node& node, const Gradients& incoming) {
    for (const Value output : node.outputs()) {
      adjoints_.add(node.input(0), {incoming[output.port()], structure_.guard_of(output)});
    }
  }

  /// The gradient of a branch's Merge is a Switch on the same predicate.
  void visit_merge(const Node& merge, Value gradient) {
    GuardedBuilder& builder = loops_.tape(frames_.frame_of(merge)).backward();
    ValueSet seen;
    for (const Value input : merge.inputs()) {
      const Guard guard = builder.local(structure_.guard_of(input));
      if (guard == Guard::never || !adjoints_.is_active(input) || !seen.insert(input).second)
        continue;
      adjoints_.add(
          input, {builder.switch_into({gradient, structure_.firing_guard(merge)}, guard), guard});
    }
  }

  void visit_op(const Node& node, const Gradients& incoming) {
    Tape& tape = loops_.tape(frames_.frame_of(node));
    if (context_.slices.reads_slice(node) && adjoints_.running_sum_for(node.input(0)) != nullptr) {
      return visit_slice(node, tape, incoming[0]);
    }
    const Gradients outgoing = is_functional(role_of(node)) && !context_.rules.is_custom(node)
                                   ? visit_functional_op(node, tape, incoming)
                                   : apply_rule(node, tape, incoming);
    for (std::size_t i = 0; i < outgoing.size(); ++i) {
      adjoints_.add(node.inputs()[i], {outgoing[i], structure_.firing_guard(node)});
    }
  }

  void visit_slice(const Node& node, Tape& tape, Value gradient) {
    const Guard guard = structure_.firing_guard(node);
    Guarded& sum = *adjoints_.running_sum_for(node.input(0));
    sum.value = tape.backward().update(sum, guard, adjoints_.name_for(node), [&](Value so_far) {
      RuleTracer tracer(tape, guard, adjoints_.name_for(node));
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
                    adjoints_.name_for(node),
                    incoming,
                    mask_of(args, adjoints_.active()),
                    layouts_for(node),
                    Gradients(args.size())};
    const Mask is_sliced = context_.slices.sliced_args(node);
    std::unordered_set<const Guarded*> passed;
    for (std::size_t i = 0; i < args.size(); ++i) {
      const Guarded* sum =
          is_sliced[i] && op.active[i] ? adjoints_.running_sum_for(args[i]) : nullptr;
      if (sum != nullptr && passed.insert(sum).second) {
        op.running_sums[i] = tape.backward().switch_into(*sum, guard);
      }
    }
    Gradients outgoing = context_.functional_gradient(context_, op);
    for (std::size_t i = 0; i < outgoing.size(); ++i) {
      Value& gradient = outgoing[i];
      if (!op.running_sums[i] || !gradient) continue;
      Guarded& sum = *adjoints_.running_sum_for(args[i]);
      sum.value = tape.backward().update(
          sum, guard, op.name, [&](Value /*so_far*/) { return std::exchange(gradient, {}); });
    }
    outgoing.insert(outgoing.begin(), first_arg, Value());  // A selector has no gradient.
    return outgoing;
  }

  /// A loop variable is a table if it is one in any iteration, as its output tells.
  std::vector<GradientLayout> layouts_for(const Node& op) const {
    std::vector<GradientLayout> layouts;
    for (const Value arg : args_of(op)) {
      const auto position = static_cast<int>(layouts.size());
      layouts.push_back(adjoints_.layout(role_of(op) == Role::while_ ? op.output(position) : arg));
    }
    return layouts;
  }

  Gradients apply_rule(const Node& node, Tape& tape, Gradients incoming) {
    const GradientRule& rule = rule_for(context_, node, incoming, adjoints_.active());
    RuleTracer tracer(tape, structure_.firing_guard(node), adjoints_.name_for(node));
    const Node& stand_in = tracer.forward(node);
    for (const Value output : node.outputs()) {
      Value& gradient = incoming[output.port()];
      if (gradient) gradient = tracer.backward(gradient, type_of_gradient(output, gradient));
    }
    const bool gives_rows =
        !context_.rules.is_custom(node) && adjoints_.is_table(node.input(0)) && gathers_rows(node);
    return tracer.commit(gives_rows
                             ? gathered_rows_gradient(stand_in, incoming[0])
                             : checked_gradients(rule, stand_in, incoming,
                                                 mask_of(node.inputs(), adjoints_.active())));
  }

  Differentiation& context_;
  const SweepRequest& request_;
  Structure& structure_;
  const Frames& frames_;
  Adjoints adjoints_;
  GradientStateManager loops_;
};

}  // namespace

void check_is_outside_loops(Value value, const Frames& frames) {
  const int frame = frames.output_frame_of(value.node());
  if (frame == Frame::root) return;
  throw error_at(value.node(), "it is inside frame '{}', and has a value in each iteration",
                 frames[frame].name)
      .with_fix("choose a tensor from before or after the loop");
}

const GradientRule& rule_for(Differentiation& context, const Node& node, const Gradients& incoming,
                             const ValueSet& active) {
  if (context.rules.lacks_declared_rule(node) && context.rules.rule_of_op(node) != nullptr &&
      wraps_differentiable_block(node, incoming, active, context.activity)) {
    context.lost_gradients.push_back(node.name());
    return *context.rules.rule_of_op(node);
  }
  return context.rules.rule_for(node);
}

Gradients checked_gradients(const GradientRule& rule, const Node& node, const Gradients& incoming,
                            const Mask& wanted) {
  Gradients outgoing = rule(node, incoming);
  if (outgoing.size() > node.inputs().size()) {
    throw error("its rule gave {} gradients for {} inputs", outgoing.size(), node.inputs().size());
  }
  for (std::size_t i = 0; i < outgoing.size(); ++i) {
    if (!wanted[i]) outgoing[i] = {};
    if (outgoing[i]) check_gradient_type(outgoing[i], node.inputs()[i], i);
  }
  return outgoing;
}

Gradients sweep(Differentiation& context, Tape& tape, const SweepRequest& request) {
  return Sweep(context, tape, request).run();
}

}  // namespace sluice
