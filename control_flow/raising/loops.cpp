/// Copies each frame into a graph of its own, with the frames inside it as Whiles.

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "control_flow/raising/flat_loop.h"
#include "control_flow/raising/raising.h"
#include "core/edit/copier.h"

namespace sluice {
namespace {

/// TensorFlow names the frame of the loop "while" as "while/while_context".
std::string loop_name_of(const Frame& frame) {
  const bool has_suffix = base_name_of(frame.name).starts_with("while_context");
  std::string name(has_suffix && !scope_of(frame.name).empty() ? scope_of(frame.name) : frame.name);
  // A frame's name is free text, but a node's is not.
  std::ranges::replace_if(
      name, [](char c) { return c == ':' || c == '^'; }, '_');
  return name;
}

class FrameRaising {
 public:
  FrameRaising(const Function& source, const Structure& structure, Graph& owner)
      : source_(source),
        structure_(structure),
        frames_(structure.frames()),
        owner_(owner),
        result_(source.name, owner),
        copier_(source.body, result_.body),
        loops_(frames_.size()) {}

  Function run() && {
    for (int frame = frames_.size() - 1; frame > Frame::root; --frame) flatten(frame);
    copier_.copy_args(source_, result_);
    copy_frame({Frame::root, data_of(result_.body)});
    result_.results = copier_(source_.results);
    result_.effects = copier_(source_.effects);
    return std::move(result_);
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
      copier_.map(*header, *add_arg(*header, header->input(1 - back).node()));
      back_edges.push_back(header->input(back));
    }
    std::unordered_map<Value, const Node*> constants;
    for (const Node* enter : frame.enters) {
      if (!is_constant_enter(*enter)) continue;
      const Node* unshared = nullptr;
      const Node*& arg = enter->control_inputs().empty() ? constants[enter->input(0)] : unshared;
      if (arg == nullptr) arg = add_arg(*enter, *enter);
      copier_.map(*enter, *arg);
    }
    copy_frame({index, data_of(loop.frame.body), &loop});

    const Condition goes_on = structure_.loop(index)->goes_on;
    loop.predicate = copier_(structure_.guards().predicate(goes_on.predicate).value);
    loop.goes_on_if = goes_on.side == 1;
    loop.next = copier_(back_edges);
    for (const Node* exit : frame.exits) loop.exits.push_back(copier_(exit->output()));
  }

  void copy_frame(const Target& target) {
    copier_.set_target(target.data.graph());
    for (const Node* node : frames_[target.frame].nodes) {
      if (role_of(*node) == Role::argument || is_header_merge(*node)) continue;
      const Node& twin = copy(target, *node);
      note_effect(target, twin, structure_.firing_guard(*node));
      if (role_of(*node) != Role::enter) continue;
      const int child = frames_.output_frame_of(*node);
      if (++loops_[child].enters_seen == frames_[child].enters.size()) add_loop(target, child);
    }
  }

  const Node& copy(const Target& target, const Node& node) {
    const Node& twin =
        copier_.copy(node, local_name(target, node.name(), structure_.firing_guard(node)));
    const Role role = role_of(node);
    const bool is_loop_switch =
        role == Role::switch_ && target.loop != nullptr &&
        structure_.predicate_of(node) == structure_.loop(target.frame)->goes_on.predicate;
    if (is_loop_switch && structure_.guard_of(node.input(1)) == Guard::always) {
      // What the copies of the predicate wait for is over when the While's condition is.
      const Value predicate = structure_.guards().predicate(structure_.predicate_of(node)).value;
      target.data.set_input(twin, 1, copier_(predicate));
    }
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
    std::vector<Value> inputs =
        map_to_vector(inner.enters, [&](const Node* enter) { return copier_(enter->output()); });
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
      copier_.map(exit, target.data.append(
                            {"Identity", {values[i]}, {}, local_name(target, exit.name(), guard)}));
    }
  }

  const Function& source_;
  const Structure& structure_;
  const Frames& frames_;
  Graph& owner_;
  Function result_;
  /// It maps an Enter or an Exit first to a node inside its loop, and later to another outside.
  Copier copier_;
  std::vector<Inner> loops_;
};

}  // namespace

Function without_frames(const Function& function, const Structure& structure, Graph& owner) {
  return FrameRaising(function, structure, owner).run();
}

}  // namespace sluice
