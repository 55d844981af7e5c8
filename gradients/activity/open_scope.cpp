#include "gradients/activity/open_scope.h"

#include "core/graph/traversal.h"
#include "core/support/errors.h"

namespace sluice {

std::vector<bool> ancestors_in(const Scope& scope, const Values& targets) {
  const auto is_outside = [&](const Node& node) {
    if (scope.parent() == nullptr) return false;
    if (!scope.encloses(node)) return true;
    // A loop's condition owns the Enters of its variables, though they fire outside it.
    return role_of(node) == Role::enter && !scope.owns(node.input(0).node()) &&
           !scope.encloses(node.input(0).node());
  };
  std::vector<bool> marked = mark_ancestors(scope.graph(), sources_of(targets));
  for (const Node* node : scope.graph().nodes()) {
    if (is_outside(*node)) marked[node->id()] = false;
  }
  return marked;
}

void check_captured_sources(Scope& scope, Values sources, Values targets,
                            ActivityAnalysis& activity) {
  for (Scope* inner = &scope; inner->parent() != nullptr; inner = inner->parent()) {
    std::erase_if(sources, [&](Value source) { return inner->owns(source.node()); });
    if (sources.empty()) return;
    Values stand_ins;
    for (const auto& [outside, inside] : inner->imports()) stand_ins.push_back(inside);
    const ValueSet used = activity.between(stand_ins, targets);
    targets.clear();
    for (const auto& [outside, inside] : inner->imports()) {
      if (used.contains(inside)) targets.push_back(outside);
    }
    for (const Value source : sources) {
      const Value given = inner->parent()->import(source);
      const ValueSet downstream = activity.between({given}, targets);
      for (const Value other : targets) {
        if (other == given || !downstream.contains(other)) continue;
        throw error(
            "the gradient with respect to '{}' is asked for inside a loop body or branch, but '{}' "
            "depends on it outside",
            source.name(), other.name())
            .with_fix("compute that inside as well, or differentiate with respect to it instead");
      }
    }
  }
}

}  // namespace sluice
