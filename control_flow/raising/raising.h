#pragma once

/// Raising turns v1 control flow into If, Case and While, in three stages:
///
/// 1. What has no counterpart as it stands is rewritten, in place: arrays as lists, refs as
///    resources, odd Merges as plain ones. What is still irregular is refused.
/// 2. Each frame becomes a While, from the innermost out.
/// 3. In each function that this gives, which has no frames, the branches become Ifs and Cases.

#include <functional>

#include "control_flow/analysis/structure.h"
#include "core/graph/function.h"

namespace sluice {

/// Tells whether a node is one whose name must stay, if the node does.
using IsNamed = std::function<bool(const Node&)>;

/// All three stages. Throws Error if a result may be dead. See without_branches() for `is_named`.
Function raised(Function function, Graph& owner, const IsNamed& is_named = {});

// Stage 1.

/// Makes resources of reference variables: those that are used inside a loop or a branch, or all.
enum class Refs { inside_control_flow, all };
void rewrite_refs_as_resources(Graph& graph, Refs which = Refs::inside_control_flow);
/// Has each loop take a predicate from outside by just one Enter, and folds the Switches on it that
/// a branch around the loop has decided. TensorFlow's backward loops have those.
void rewrite_outer_predicates(Graph& graph);
/// Leaves each Merge with no use of its value_index, and with the sides of one predicate as inputs,
/// where that can be done.
void rewrite_odd_merges(Function& function);
/// Takes away the frames that never go round.
void rewrite_frames_without_loops(Graph& graph);
/// Throws Error, naming a node, unless every Merge closes a branch and every frame is a Loop.
void check_is_regular(Structure& structure);

// Stages 2 and 3. The functions that they make join `owner`.

/// The same function, with a While for each frame, and an Identity in place of each Exit.
Function without_frames(const Function& function, const Structure& structure, Graph& owner);

/// The same function, which must have no frames, with Ifs and Cases for its branches.
///
/// Identity and NoOp nodes are dropped, as are control edges that order no effect, but not among
/// the nodes that are named and outside all branches. A named effect that is a Merge becomes an
/// Identity; one inside a branch leaves its name to a NoOp that waits for it.
Function without_branches(const Function& function, Graph& owner, const IsNamed& is_named = {});

// What the stages share.

/// Tells whether it can matter that a node runs, or when it does, apart from its results.
bool has_effect(const Node& node);

/// "add", for "while/body/add" in the scope "while" and its part "body".
std::string name_within(std::string_view name, std::string_view scope, std::string_view part);
/// "while/body" and "add".
std::string_view scope_of(std::string_view name);
std::string base_name_of(std::string_view name);

}  // namespace sluice
