#include "control_flow/rewrites/flow_threading.h"

#include <algorithm>
#include <map>

#include "control_flow/analysis/array_flows.h"
#include "control_flow/build/frame_builder.h"
#include "core/graph/graph_data.h"
#include "core/graph/specs.h"

namespace sluice {
namespace {

/// An array, and the nodes that use its handle.
struct UsedArray {
  const Node* array;
  HandleUses handle;

  /// The flows that the array and its writers give.
  Values flows() const {
    Values values = {array->output(1)};
    for (const Node* op : handle.ops) {
      if (writes_array(*op)) values.push_back(op->output());
    }
    std::ranges::sort(values, {}, [](Value value) { return value.node().id(); });
    return values;
  }
};

/// Tells whether a flow, or a float made from it, comes to a node that alters gradients.
bool meets_marker(const UsedArray& used, const Uses& uses) {
  std::unordered_set<const Node*> seen = used.handle.ops;
  for (Values pending = used.flows(); !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    for (const Use use : uses.of(value.node())) {
      if (use.value() != value || !seen.insert(use.node).second) continue;
      if (role_of(*use.node) == Role::marker) return true;
      for (const Value output : use.node->outputs()) {
        if (output.dtype() == DType::float32) pending.push_back(output);
      }
    }
  }
  return false;
}

class FlowThreading {
 public:
  FlowThreading(Structure& structure, const UsedArray& used)
      : structure_(structure),
        frames_(structure.frames()),
        used_(used),
        data_(data_of(used.array->graph())),
        home_(frames_.frame_of(*used.array)),
        name_(used.array->name() + "/flow") {}

  /// Finds the loops that use the array, and tells whether a flow can be threaded through them.
  bool plan() {
    const auto leaves_iteration = [&](const Node* carrier) {
      const bool leaves =
          role_of(*carrier) == Role::exit || role_of(*carrier) == Role::next_iteration;
      return leaves && frames_.covers(*carrier) && frames_.frame_of(*carrier) == home_;
    };
    return structure_.is_structured(home_) &&
           std::ranges::none_of(used_.handle.carriers, leaves_iteration) &&
           std::ranges::all_of(used_.handle.ops, [&](const Node* op) { return plan_for(*op); });
  }

  void run() {
    detach_old_flows();
    GuardedBuilder builder(data_.graph(), structure_.guards(), name_);
    const Guard guard = structure_.firing_guard(*used_.array);
    const Guarded start{builder.note(used_.array->output(1), guard), guard};
    thread_frame(home_, builder, start, start);
  }

 private:
  bool plan_for(const Node& op) {
    Guard guard = structure_.firing_guard(op);
    for (int frame = frames_.frame_of(op); frame != home_; frame = frames_[frame].parent) {
      const std::optional<Loop>& loop = structure_.loop(frame);
      if (!loop || !structure_.is_structured(frame) || guard == Guard::never) return false;
      const bool is_in_body =
          structure_.guards().side_of(guard, loop->goes_on.predicate) == loop->goes_on.side;
      if (writes_array(op) && !is_in_body) return false;
      is_written_in_[frame] |= writes_array(op);
      guard = loop->guard;
    }
    return guard != Guard::never;
  }

  /// Whatever took an old flow takes a constant that comes at the same time.
  void detach_old_flows() {
    const Uses uses(data_.graph());
    for (const Value flow : used_.flows()) {
      const Node& source = flow.node();
      const Value stand_in =
          data_.append(constant_spec(0.0F, source.name() + "/done", {source})).output();
      for (const Use use : uses.of(source)) {
        if (use.value() == flow) data_.set_input(*use.node, use.input, stand_in);
      }
    }
  }

  /// Threads `flow` through a frame's ops and inner loops in order, and returns what it has become.
  /// What runs when `flow` is not live, as a loop's condition does, reads `first` instead.
  Value thread_frame(int frame, GuardedBuilder& builder, Guarded first, Guarded flow) {
    const auto step = [&](Guard guard, bool writes, const std::function<Value(Value)>& use) {
      if (writes) {
        flow.value = builder.update(flow, guard, name_, use);
      } else {
        use(builder.switch_into(structure_.guards().implies(guard, flow.guard) ? flow : first,
                                guard));
      }
    };
    std::map<int, std::size_t> enters_seen;
    for (const Node* node : frames_[frame].nodes) {
      if (used_.handle.ops.contains(node)) {
        step(structure_.firing_guard(*node), writes_array(*node),
             [&](Value given) { return thread_op(*node, builder, given); });
      }
      if (role_of(*node) != Role::enter) continue;
      // A loop comes in the order where its last Enter does.
      const int inner = frames_.output_frame_of(*node);
      if (++enters_seen[inner] < frames_[inner].enters.size()) continue;
      if (!is_written_in_.contains(inner)) continue;
      step(structure_.loop(inner).value().guard, is_written_in_.at(inner),
           [&](Value given) { return thread_loop(inner, builder, given); });
    }
    return flow.value;
  }

  Value thread_op(const Node& op, GuardedBuilder& builder, Value flow) {
    const int last = static_cast<int>(op.inputs().size()) - 1;
    // The old flow may wait for other effects, so the op still waits for it.
    data_.add_control_input(op, data_.append(pivot_spec(op.input(last), op.name() + "/ready")));
    data_.set_input(op, last, flow);
    return writes_array(op) ? builder.note(op.output(), structure_.firing_guard(op)) : flow;
  }

  Value thread_loop(int frame, GuardedBuilder& outer, Value flow) {
    FrameBuilder builder = FrameBuilder::of_frame(structure_, frame, outer, name_);
    builder.set_pivot(Guard::always, *frames_[frame].headers.at(0));
    if (!is_written_in_.at(frame)) {
      const Guarded constant{builder.add_constant(flow), Guard::always};
      thread_frame(frame, builder, constant, constant);
      return flow;
    }
    const LoopVariable variable = builder.add_variable(flow, name_, flow.type());
    variable.close(thread_frame(frame, builder, {variable.in_condition(), Guard::always},
                                {variable.in_body(), builder.body()}));
    return variable.exit();
  }

  Structure& structure_;
  const Frames& frames_;
  const UsedArray& used_;
  GraphData& data_;
  int home_;
  std::string name_;
  /// For each loop inside the array's own frame that uses it, whether it is written there.
  std::map<int, bool> is_written_in_;
};

}  // namespace

bool thread_flows(Graph& graph, const std::vector<const Node*>& arrays,
                  const std::vector<bool>& included) {
  const Uses uses(graph);
  std::vector<UsedArray> candidates;
  std::vector<const Node*> roots;
  for (const Node* array : arrays) {
    std::optional<HandleUses> handle = trace_handle(*array, uses, included);
    if (!handle || handle->ops.empty()) continue;
    UsedArray used{array, std::move(*handle)};
    if (meets_marker(used, uses)) continue;
    roots.insert(roots.end(), used.handle.ops.begin(), used.handle.ops.end());
    candidates.push_back(std::move(used));
  }
  if (candidates.empty()) return false;
  std::optional<Structure> structure = structure_of_ancestors(graph, std::move(roots));
  if (!structure) return false;
  bool has_changed = false;
  for (const UsedArray& used : candidates) {
    FlowThreading threading(*structure, used);
    if (!threading.plan()) continue;
    threading.run();
    has_changed = true;
  }
  return has_changed;
}

}  // namespace sluice
