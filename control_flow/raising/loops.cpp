/// Copies each frame into a graph of its own, with the frames inside it as Whiles.

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "control_flow/raising/flat_loop.h"
#include "control_flow/raising/raising.h"

namespace sluice {
namespace {

/// TensorFlow names the frame of the loop "while" as "while/while_context".
std::string loop_name_of(const Frame& frame) {
  const bool has_suffix = base_name_of(frame.name).starts_with("while_context");
  std::string name(has_suffix && !scope_of(frame.name).empty() ? scope_of(frame.name) : frame.name);
  // A frame's name is free text, but a node's is not.
  std::replace_if(
      name.begin(), name.end(), [](char c) { return c == ':' || c == '^'; }, '_');
  return name;
}

class FrameRaising {
 public:
  FrameRaising(const Function& source, const Structure& structure, Graph& owner)
      : source_(source),
        structure_(structure),
        frames_(structure.frames()),
        owner_(owner),
        twins_(source.body.nodes().size()),
        loops_(frames_.size()) {}

  Function run() && {
    for (int frame = frames_.size() - 1; frame > Frame::root; --frame) flatten(frame);
    Function result(source_.name, owner_);
    for (const Value arg : source_.args) {
      twins_[arg.node().id()] = &result.add_arg(arg.type(), arg.node().name()).node();
    }
    copy_frame({Frame::root, data_of(result.body)});
    for (const Value value : source_.results) result.results.push_back(twin_of(value));
    for (const Node* effect : source_.effects) result.effects.push_back(twins_[effect->id()]);
    return result;
  }

 private:
  /// A frame that has been flattened, and is waiting for its parent.
  struct Inner {
    std::optional<FlatLoop> loop;
    /// The Enter of each argument.
    std::vector<const Node*> enters;
    std::size_t enters_seen = 0;
  };

  /// A frame that is being copied.
  struct Target {
    int frame;
    GraphData& data;
    FlatLoop* loop = nullptr;
  };

  /// Where in an iteration something runs.
  enum class Part { test, body, end, nowhere };

  Value twin_of(Value value) const { return twins_[value.node().id()]->output(value.port()); }

  Part part_of(const Target& target, Guard guard) const {
    if (target.loop == nullptr || guard == Guard::never) return Part::nowhere;
    const Condition goes_on = structure_.loop(target.frame)->goes_on;
    const std::optional<int> side = structure_.guards().side_of(guard, goes_on.predicate);
    return !side ? Part::test : *side == goes_on.side ? Part::body : Part::end;
  }

  std::string local_name(const Target& target, const std::string& name, Guard guard) const {
    if (target.loop == nullptr) return name;
    return name_within(name, target.loop->frame.name,
                       part_of(target, guard) == Part::test ? "cond" : "body");
  }

  void flatten(int index) {
    const Frame& frame = frames_[index];
    Inner& inner = loops_[index];
    FlatLoop& loop =
        inner.loop.emplace(FlatLoop{{loop_name_of(frame), owner_}, frame.parallel_iterations});
    const auto add_arg = [&](const Node& node, const Node& enter) {
      inner.enters.push_back(&enter);
      const std::string name = base_name_of(through_identities(enter.input(0)).node().name());
      return &loop.frame.add_arg(node.output().type(), name).node();
    };
    std::vector<Value> back_edges;
    for (const Node* header : frame.headers) {
      const int back = role_of(header->input(0)) == Role::next_iteration ? 0 : 1;
      twins_[header->id()] = add_arg(*header, header->input(1 - back).node());
      back_edges.push_back(header->input(back));
    }
    std::unordered_map<Value, const Node*> constants;
    for (const Node* enter : frame.enters) {
      if (!is_constant_enter(*enter)) continue;
      const Node*& arg =
          enter->control_inputs().empty() ? constants[enter->input(0)] : twins_[enter->id()];
      if (arg == nullptr) arg = add_arg(*enter, *enter);
      twins_[enter->id()] = arg;
    }
    copy_frame({index, data_of(loop.frame.body), &loop});

    const Condition goes_on = structure_.loop(index)->goes_on;
    loop.predicate = twin_of(structure_.guards().predicate(goes_on.predicate).value);
    loop.goes_on_if = goes_on.side == 1;
    for (const Value next : back_edges) loop.next.push_back(twin_of(next));
    for (const Node* exit : frame.exits) loop.exits.push_back(twin_of(exit->output()));
  }

  void copy_frame(const Target& target) {
    for (const Node* node : frames_[target.frame].nodes) {
      if (role_of(*node) == Role::argument || is_header_merge(*node)) continue;
      const Node& twin = copy(target, *node);
      twins_[node->id()] = &twin;
      note_effect(target, twin, structure_.firing_guard(*node));
      if (role_of(*node) != Role::enter) continue;
      const int child = frames_.output_frame_of(*node);
      if (++loops_[child].enters_seen == frames_[child].enters.size()) add_loop(target, child);
    }
  }

  const Node& copy(const Target& target, const Node& node) {
    std::vector<Value> inputs;
    for (const Value input : node.inputs()) inputs.push_back(twin_of(input));
    std::vector<const Node*> controls;
    for (const Node* control : node.control_inputs()) controls.push_back(twins_[control->id()]);
    const Role role = role_of(node);
    const bool is_loop_switch =
        role == Role::switch_ && target.loop != nullptr &&
        structure_.predicate_of(node) == structure_.loop(target.frame)->goes_on.predicate;
    if (is_loop_switch && structure_.guard_of(node.input(1)) == Guard::always) {
      // What the copies of the predicate wait for is over when the While's condition is.
      inputs[1] = twin_of(structure_.guards().predicate(structure_.predicate_of(node)).value);
    }
    const std::string name = local_name(target, node.name(), structure_.firing_guard(node));
    const Node& twin = target.data.append_copy(node, name, std::move(inputs), std::move(controls));
    if (is_loop_switch) target.loop->switches.push_back(&twin);
    if (role == Role::enter || role == Role::exit || role == Role::next_iteration ||
        role == Role::loop_cond) {
      target.data.replace(twin, "Identity", {twin.input(0)}, {});
      target.data.set_type(twin.output(), node.output().type());
    }
    return twin;
  }

  void note_effect(const Target& target, const Node& twin, Guard guard) const {
    if (!has_effect(twin)) return;
    const Part part = part_of(target, guard);
    if (part == Part::test) target.loop->test_effects.push_back(&twin);
    if (part == Part::body) target.loop->body_effects.push_back(&twin);
    if (part == Part::end) target.loop->end_effects.push_back(&twin);
  }

  void add_loop(const Target& target, int child) {
    Inner inner = std::move(loops_[child]);
    const Guard guard = structure_.loop(child)->guard;
    std::vector<Value> inputs;
    inputs.reserve(inner.enters.size());
    for (const Node* enter : inner.enters) inputs.push_back(twin_of(enter->output()));
    std::string name = local_name(target, inner.loop->frame.name, guard);
    if (target.loop == nullptr) name = name_unused_in(source_.body, std::move(name));

    const std::size_t first = target.data.graph().nodes().size();
    move_test_into_body(*inner.loop, inputs, name);
    const std::vector<Value> values = add_while(*inner.loop, std::move(inputs), name, owner_);
    for (const Node* node : target.data.graph().nodes().subspan(first)) {
      note_effect(target, *node, guard);
      if (role_of(*node) == Role::while_ && part_of(target, guard) == Part::test) {
        target.loop->test_loops.push_back(node);
      }
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Node& exit = *frames_[child].exits[i];
      twins_[exit.id()] = &target.data.append(
          {"Identity", {values[i]}, {}, local_name(target, exit.name(), guard)});
    }
  }

  const Function& source_;
  const Structure& structure_;
  const Frames& frames_;
  Graph& owner_;
  /// By id, what stands for each node in the frame that is being copied. An Enter or an Exit has
  /// one twin inside its loop, and later another outside.
  std::vector<const Node*> twins_;
  std::vector<Inner> loops_;
};

}  // namespace

Function without_frames(const Function& function, const Structure& structure, Graph& owner) {
  return FrameRaising(function, structure, owner).run();
}

}  // namespace sluice
