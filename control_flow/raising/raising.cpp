#include "control_flow/raising/raising.h"

#include <algorithm>

#include "core/edit/copier.h"
#include "core/graph/variable_nodes.h"
#include "core/ops/shape_inference.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

bool remove_scope(std::string_view& name, std::string_view scope) {
  const bool is_within =
      name.size() > scope.size() + 1 && name.starts_with(scope) && name[scope.size()] == '/';
  if (is_within) name.remove_prefix(scope.size() + 1);
  return is_within;
}

void expect_outside_loops(const Node& node, const Frames& frames) {
  const int frame = frames.output_frame_of(node);
  if (frame == Frame::root) return;
  throw error_at(node, "it is inside frame '{}', which will be a function", frames[frame].name)
      .with_fix("keep the loop's Exits instead");
}

}  // namespace

Function raised(Function function, Graph& owner, const IsNamed& is_named) {
  rewrite_outer_predicates(function.body);
  rewrite_frames_without_loops(function.body);
  rewrite_refs_as_resources(function.body);  // The Merges that the next step makes take no refs.
  rewrite_odd_merges(function);
  function = pruned(function, owner);
  infer_shapes(function.body);

  Structure structure(function.body);
  for (const Value result : function.results)
    expect_outside_loops(result.node(), structure.frames());
  for (const Node* effect : function.effects) expect_outside_loops(*effect, structure.frames());
  check_is_regular(structure);
  for (const Value result : function.results) {
    if (structure.guard_of(result) == Guard::always) continue;
    throw error_at(result.node(),
                   "'{}' is in a branch, so it may be dead, but an If always gives a value",
                   result.name())
        .with_fix("keep the Merge that comes after it instead");
  }
  return without_branches(without_frames(function, structure, owner), owner, is_named);
}

bool has_effect(const Node& node) {
  const std::span<const Value> inputs = node.inputs();
  if (is_variable(node)) return false;  // It is stateful, but only names the variable.
  return op_of(node).def().stateful ||
         std::ranges::any_of(inputs, [](Value input) { return input.type().is_ref; });
}

std::string name_within(std::string_view name, std::string_view scope, std::string_view part) {
  if (remove_scope(name, scope)) remove_scope(name, part);
  return std::string(name);
}

std::string_view scope_of(std::string_view name) {
  const std::size_t slash = name.rfind('/');
  return name.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string base_name_of(std::string_view name) {
  const std::string_view base = name.substr(name.rfind('/') + 1);
  return std::string(base.empty() ? name : base);
}

}  // namespace sluice
