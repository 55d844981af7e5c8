#include "viewer/scene/scene.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "control_flow/analysis/structure.h"
#include "control_flow/partition/devices.h"
#include "control_flow/partition/partition.h"
#include "core/graph/graph_data.h"
#include "core/support/errors.h"
#include "viewer/scene/text.h"

namespace sluice {
namespace {

using BoxKind = Scene::Box::Kind;

/// Puts each node of a scene, whose phases are known, in its box.
class BoxAssigner {
 public:
  BoxAssigner(const Structure& structure, Scene& scene)
      : structure_(structure),
        frames_(structure.frames()),
        scene_(scene),
        frame_boxes_(frames_.size()) {}

  void run() {
    if (std::ranges::any_of(frames_.order(), is_transfer)) return box_by_tasks();
    find_backward_half();
    for (int frame = 1; frame < frames_.size(); ++frame) add_frame(frame);
    for (const Node* node : frames_.order()) {
      scene_.places[node->id()].box =
          role_of(*node) == Role::enter
              ? frame_boxes_[frames_.output_frame_of(*node)]
              : box_at(frames_.frame_of(*node), structure_.firing_guard(*node),
                       is_backward_[node->id()]);
    }
  }

 private:
  /// A task does not know when a value that it receives is live, so no branches are shown.
  void box_by_tasks() {
    std::map<int, int> task_boxes;
    const auto box_of = [&](int frame, const Node& node) {
      if (frame != Frame::root) return frame_boxes_[frame];
      const std::optional<int> task = task_named_by(node);
      if (!task) return 0;
      int& box = task_boxes[*task];
      if (box == 0) box = add_box(BoxKind::task, fmt::format("task {}", *task), 0);
      return box;
    };
    for (int index = 1; index < frames_.size(); ++index) {
      const Frame& frame = frames_[index];
      frame_boxes_[index] =
          add_box(BoxKind::frame, frame.name, box_of(frame.parent, *frame.enters.front()));
    }
    for (const Node* node : frames_.order()) {
      scene_.places[node->id()].box = box_of(
          role_of(*node) == Role::enter ? frames_.output_frame_of(*node) : frames_.frame_of(*node),
          *node);
    }
  }

  /// Marks what a gradient outside all loops computes, and all that depends on it.
  void find_backward_half() {
    is_backward_.resize(scene_.places.size());
    is_frame_backward_.resize(frames_.size());
    bool has_backward_half = false;
    for (const Node* node : frames_.order()) {
      const int frame = frames_.frame_of(*node);
      bool is_backward =
          frame == Frame::root ? scene_[*node].phase == Phase::backward : is_frame_backward_[frame];
      for_each_source(*node, [&](const Node& source) {
        is_backward = is_backward || is_backward_[source.id()];
      });
      if (is_backward && role_of(*node) == Role::enter)
        is_frame_backward_[frames_.output_frame_of(*node)] = true;
      is_backward_[node->id()] = is_backward;
      has_backward_half = has_backward_half || is_backward;
    }
    if (!has_backward_half) return;
    halves_ = {add_box(BoxKind::forward, "forward", 0), add_box(BoxKind::backward, "backward", 0)};
  }

  void add_frame(int index) {
    const Frame& frame = frames_[index];
    const Guard guard = structure_.entry_guard(index);
    frame_boxes_[index] =
        add_box(BoxKind::frame, frame.name, box_at(frame.parent, guard, is_frame_backward_[index]));
  }

  int box_at(int frame, Guard guard, bool is_backward) {
    const int outer = frame == Frame::root ? halves_[is_backward ? 1 : 0] : frame_boxes_[frame];
    if (guard == Guard::always || guard == Guard::never) return outer;
    const auto [known, is_new] = by_guard_.try_emplace({outer, guard}, outer);
    int& box = known->second;
    if (!is_new) return box;
    for (const Condition condition : structure_.guards().conditions(guard)) {
      if (!is_branch(frame, condition.predicate)) continue;
      int& side = sides_[{box, condition}];
      if (side == 0) side = add_box(BoxKind::branch, label_of(condition), box);
      box = side;
    }
    return box;
  }

  /// A loop's own predicate gets no box, since the frame is one.
  bool is_branch(int frame, int index) const {
    const Predicate& predicate = structure_.guards().predicate(index);
    const std::optional<Loop>& loop = structure_.loop(frame);
    if (predicate.is_opaque()) return false;
    return loop ? loop->goes_on.predicate != index
                : role_of(predicate.first_switch->input(1)) != Role::loop_cond;
  }

  std::string label_of(Condition condition) const {
    const Value value = structure_.guards().predicate(condition.predicate).value;
    if (value.dtype() != DType::boolean)
      return fmt::format("{} is {}", value.name(), condition.side);
    return fmt::format("{} is {}", value.name(), condition.side == 1);
  }

  int add_box(BoxKind kind, std::string label, int parent) {
    scene_.boxes.push_back({kind, std::move(label), parent});
    return static_cast<int>(scene_.boxes.size()) - 1;
  }

  const Structure& structure_;
  const Frames& frames_;
  Scene& scene_;
  std::vector<bool> is_backward_, is_frame_backward_;
  std::array<int, 2> halves_ = {0, 0};
  std::vector<int> frame_boxes_;
  // By the box around them.
  std::map<std::pair<int, Guard>, int> by_guard_;
  std::map<std::pair<int, Condition>, int> sides_;
};

/// Tells whether a constant's control input decides when its consumer fires, or whether it is live.
/// Folding such a constant into the consumer would hide that edge.
bool triggers_consumer(const Node& constant, const Node& consumer) {
  const auto is_constant = [](Value input) { return role_of(input) == Role::constant; };
  return !constant.control_inputs().empty() &&
         (role_of(consumer) == Role::merge || std::ranges::all_of(consumer.inputs(), is_constant));
}

/// Tells whether a node is there only to give this constant its control input.
bool has_own_pivot(const Node& constant, const Uses& uses) {
  const auto controls = constant.control_inputs();
  return std::ranges::any_of(controls,
                             [&](const Node* control) { return uses.of(*control).size() == 1; });
}

void fold_constants(const Graph& graph, const Uses& uses, std::span<const Value> results,
                    Scene& scene) {
  constexpr std::size_t most_inputs = 6;  // Or the consumer would be wider than all the rest.
  for (const Node* node : graph.nodes()) {
    const auto consumers = uses.of(*node);
    if (role_of(*node) != Role::constant || consumers.size() != 1 ||
        consumers[0].input == Use::control)
      continue;
    const Node& host = *consumers[0].node;
    if (host.inputs().size() <= most_inputs && !triggers_consumer(*node, host) &&
        !has_own_pivot(*node, uses))
      scene.places[node->id()].host = &host;
  }
  for (const Value result : results) scene.places[result.node().id()].host = nullptr;
}

}  // namespace

Scene scene_of(const Graph& graph, std::span<const Value> results) {
  Scene scene{.places = std::vector<Scene::Place>(graph.nodes().size())};
  const Uses uses(graph);
  fold_constants(graph, uses, results, scene);
  std::optional<Structure> structure;
  try {
    structure.emplace(graph);
  } catch (const Error&) {
    return scene;  // A picture helps most when the wiring is wrong.
  }
  const std::vector<Phase> phases = find_phases(graph, structure->frames(), uses);
  for (std::size_t id = 0; id < phases.size(); ++id) scene.places[id].phase = phases[id];
  BoxAssigner(*structure, scene).run();
  return scene;
}

std::string shown_op(const Node& node) {
  return role_of(node) == Role::argument ? "input" : node.op();
}

std::string shown_constant(const Node& node) {
  if (role_of(node) != Role::constant) return "";
  const Tensor* value = constant_value(node.output());
  return value != nullptr ? brief(*value) : to_string(node.output().dtype());
}

}  // namespace sluice
