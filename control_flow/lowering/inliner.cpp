#include "control_flow/lowering/inliner.h"

#include <algorithm>
#include <map>

#include "core/edit/copier.h"
#include "core/graph/specs.h"
#include "core/graph/traversal.h"
#include "core/ops/shape_inference.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

bool starts_v1_region(const Node& node) {
  return role_of(node) == Role::switch_ || role_of(node) == Role::enter;
}

bool has_v1_control_flow(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node* node) {
    return starts_v1_region(*node) || role_of(*node) == Role::merge;
  });
}

const std::string& frame_name_of(const Node& enter) try {
  return enter.attr<std::string>("frame_name");
} catch (const Error& failure) {
  throw failure.at_node(enter.name(), enter.op());
}

}  // namespace

Inliner::Nodes Inliner::Caller::controls_for(bool is_loose) const {
  Nodes all = controls;
  if (is_loose && pivot != nullptr) all.push_back(pivot);
  return all;
}

Inliner::Inliner(const Function& source, Graph& owner, LowerOp lower_op)
    : source_(source),
      library_(data_of(owner).library()),
      lower_op_(lower_op),
      calls_(source.body, library_),
      target_(source.name, owner),
      data_(data_of(target_.body)) {}

Function Inliner::run() && {
  calls_.check_limits();
  CallSite top;
  for (const Value arg : source_.args) {
    top.args.push_back({target_.add_arg(arg.type(), arg.node().name())});
  }
  for (const Node* node : source_.body.nodes()) {
    if (role_of(*node) == Role::enter) taken_frames_.insert(frame_name_of(*node));
  }
  Outcome outcome = inline_body(source_, top);
  target_.results = std::move(outcome.results);
  target_.effects = std::move(outcome.effects);
  infer_shapes(target_.body);
  bypass_needless_conversions();
  return std::move(target_);
}

// Adding nodes.

std::string Inliner::fresh_frame(const std::string& stem) {
  std::string name = stem;
  for (int suffix = 1; !taken_frames_.insert(name).second; ++suffix) {
    name = fmt::format("{}_{}", stem, suffix);
  }
  return name;
}

const Node& Inliner::add(NodeSpec spec) {
  spec.name = name_unused_in(source_.body, std::move(spec.name));
  spec.device = device_;
  return data_.append(std::move(spec), GraphData::Shapes::leave_unknown);
}

const Node& Inliner::add(const std::string& name, const char* op, std::vector<Value> inputs,
                         const Nodes& controls) {
  return add({op, std::move(inputs), {}, name, dependencies_on(controls)});
}

Value Inliner::gated(const std::string& name, Value value, const Nodes& controls) {
  return controls.empty() ? value : add(name, "Identity", {value}, controls).output();
}

Value Inliner::as_predicate(const std::string& name, Value value) {
  return conversions_.emplace_back(&add(name + "/ToBool", "ToBool", {value}))->output();
}

void Inliner::bypass_needless_conversions() {
  const Uses uses(target_.body);
  for (const Node* conversion : conversions_) {
    const Value input = conversion->input(0);
    if (input.dtype() != DType::boolean || input.shape().rank() != 0 || input.type().is_ref)
      continue;
    for (const Use use : uses.of(*conversion)) data_.set_input(*use.node, use.input, input);
  }
}

// Inlining.

/// The state of one function's inlining.
struct Inliner::Body {
  const CallSite& site;
  Copier copier;
  std::vector<bool> is_loose;      // By node id; only arguments can be.
  std::vector<bool> is_in_region;  // By node id: downstream of a Switch or an Enter of the body.
  std::map<std::string, std::string> frames = {};
};

const Function& Inliner::callee(const Caller& caller, std::size_t index) const {
  return find_function(library_, callees_of(caller.node)[index].name);
}

Inliner::Outcome Inliner::inline_body(const Function& function, const CallSite& site) {
  const std::size_t count = function.body.nodes().size();
  Body state{site, Copier(function.body, target_.body), std::vector<bool>(count),
             std::vector<bool>(count)};
  const bool has_v1 = has_v1_control_flow(function.body);
  for (std::size_t i = 0; i < function.args.size(); ++i) {
    // A control edge cannot kill a Merge, so a body that has its own gets no loose arguments.
    pass_argument(state, function.args[i], site.args[i], has_v1);
  }
  for (const Node* node : topological_order(function.body)) {
    if (role_of(*node) != Role::argument) inline_node(state, *node);
  }
  state.copier.close_back_edges();

  Outcome outcome{state.copier(function.results), state.copier(function.effects)};
  for (std::size_t i = 0; i < function.results.size(); ++i) {
    if (!state.is_loose[function.results[i].node().id()]) continue;
    outcome.results[i] = gated(site.prefix + "result", outcome.results[i], {site.pivot});
  }
  if (has_v1 && &function != &source_ && !outcome.effects.empty()) {
    // An effect in a branch that was not taken is dead, and must not kill the caller.
    outcome.effects = {&add(site.prefix + "effects", "ControlTrigger", {}, outcome.effects)};
  }
  return outcome;
}

void Inliner::pass_argument(Body& state, Value arg, const Argument& given, bool tie_now) {
  const CallSite& site = state.site;
  bool is_loose = given.is_loose && site.pivot != nullptr;
  Value value = given.value;
  const auto copy = [&] {
    const Nodes controls = is_loose ? Nodes{site.pivot} : Nodes{};
    return add(site.prefix + arg.node().name(), "Identity", {value}, controls).output();
  };
  if (value.type().is_ref || (is_loose && tie_now)) {
    value = copy();
    is_loose = false;
  }
  state.copier.map(arg, value);
  // A control edge from a Switch would not follow one port, so it leaves from a copy.
  const bool is_top = site.prefix.empty();
  state.copier.map(arg.node(), is_top ? value.node() : copy().node());
  state.is_loose[arg.node().id()] = is_loose;
}

void Inliner::inline_node(Body& state, const Node& node) {
  bool is_tied = !node.control_inputs().empty();
  bool is_in_region = starts_v1_region(node);
  for_each_source(node, [&](const Node& source) {
    is_tied = is_tied || !state.is_loose[source.id()];
    is_in_region = is_in_region || state.is_in_region[source.id()];
  });
  state.is_in_region[node.id()] = is_in_region;
  if (calls_.can_inline(node)) return inline_op(state, node);

  const bool is_top = state.site.prefix.empty();
  const Node& copy = state.copier.copy(
      node, is_top ? node.name() : name_unused_in(source_.body, state.site.prefix + node.name()),
      is_tied ? nullptr : state.site.pivot);
  if (node.device().empty()) data_.set_device(copy, device_);
  if (role_of(node) != Role::enter || is_top) return;
  // Each copy of a loop needs a frame of its own.
  const auto [frame, is_new] = state.frames.try_emplace(frame_name_of(node));
  if (is_new) frame->second = fresh_frame(state.site.prefix + frame->first);
  data_.set_attr(copy, "frame_name", frame->second);
}

void Inliner::inline_op(Body& state, const Node& node) {
  const std::string outer_device = device_;
  if (!node.device().empty()) device_ = node.device();
  Caller caller{node,
                state.site.prefix + node.name(),
                {},
                state.copier(node.control_inputs()),
                state.site.pivot};
  for (const Value input : node.inputs()) {
    caller.inputs.push_back({state.copier(input), state.is_loose[input.node().id()]});
    // Such an input places the op in a frame, or makes all of it dead, even if it is ignored.
    if (!state.is_in_region[input.node().id()]) continue;
    caller.controls.push_back(&add(pivot_spec(state.copier(input), caller.name + "/input")));
  }
  // These tie the op to the body, whose own pivot may be in another frame.
  if (!caller.controls.empty()) caller.pivot = nullptr;
  if (caller.controls.size() > 1) {
    caller.controls = {&add(caller.name + "/start", "NoOp", {}, caller.controls)};
  }
  const Outcome outcome = lower_op_(*this, caller);
  for (const Value output : node.outputs())
    state.copier.map(output, outcome.results[output.port()]);
  state.copier.map(node, *outcome.effects.front());
  device_ = outer_device;
}

}  // namespace sluice
