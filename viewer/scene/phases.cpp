#include "viewer/scene/phases.h"

#include <algorithm>
#include <set>

#include "core/graph/annotations.h"

namespace sluice {
namespace {

/// The prefixes under which gradients have put their nodes.
class GradientScopes {
 public:
  explicit GradientScopes(const Graph& graph) {
    for (const Node* node : graph.nodes()) {
      if (const std::string* scope = find_annotation(*node, gradient_scope_annotation))
        scopes_.insert(*scope);
    }
  }

  /// The outermost scope that a name is in; empty if there is none.
  std::string_view of(std::string_view name) const {
    for (std::size_t start = 0, end = 0; (end = name.find('/', start)) != std::string_view::npos;
         start = end + 1) {
      const std::string_view scope = name.substr(0, end);
      if (scopes_.contains(scope) || is_tensorflows(scope.substr(start))) return scope;
    }
    return {};
  }

 private:
  static bool is_tensorflows(std::string_view part) {
    return part == "gradients" || part == "gradient_tape" || part.starts_with("gradients_");
  }

  std::set<std::string, std::less<>> scopes_;
};

}  // namespace

std::vector<Phase> find_phases(const Graph& graph, const Frames& frames, const Uses& uses) {
  const GradientScopes scopes(graph);
  std::vector<Phase> phases(graph.nodes().size(), Phase::forward);
  const auto order = frames.order();
  for (auto place = order.rbegin(); place != order.rend(); ++place) {
    const Node& node = **place;
    const std::string_view scope = scopes.of(node.name());
    if (scope.empty()) continue;
    // A gradient that was taken inside a loop's body is in that loop's frame, and named after it.
    const int frame = std::max(frames.frame_of(node), frames.output_frame_of(node));
    const std::string& frame_name = frames[frame].name;
    const bool is_in_forward_loop = frame != Frame::root && scopes.of(frame_name).empty() &&
                                    !scope.starts_with(frame_name + "/");
    const auto serves_forward_loop = [&](Use use) {
      const Phase phase = phases[use.node->id()];
      return phase == Phase::saving ||
             (phase == Phase::forward && role_of(*use.node) == Role::enter);
    };
    const auto consumers = uses.of(node);
    const bool starts_saving = frame == Frame::root && !consumers.empty() &&
                               std::ranges::all_of(consumers, serves_forward_loop);
    phases[node.id()] = is_in_forward_loop || starts_saving ? Phase::saving : Phase::backward;
  }
  return phases;
}

const Node* forward_switch_of(const Node& node) {
  const std::string* name = find_annotation(node, forward_switch_annotation);
  if (name == nullptr) return nullptr;
  // Inlining a function puts the same prefix on both names.
  for (std::size_t end = node.name().size(); end > 0;) {
    end = end > 1 ? node.name().rfind('/', end - 2) + 1 : 0;
    const Node* found = node.graph().find(node.name().substr(0, end) + *name);
    if (found != nullptr && role_of(*found) == Role::switch_) return found;
  }
  return nullptr;
}

}  // namespace sluice
