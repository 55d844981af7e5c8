#pragma once

/// Lets a transform write loops and branches once, with the public builders, for both forms.

#include <functional>
#include <string>

#include <sluice/control_flow.h>

#include "control_flow/build/guarded_builder.h"

namespace sluice {

/// Where a block of nodes goes: its frame, when it is to be live there, and its form.
struct BlockSite {
  GuardedBuilder& builder;
  Guard guard;
  Form form;
  /// What the names of its nodes and frames start with.
  std::string name;
};

/// Calls `build` on stand-ins for the arguments, in a scratch function, and copies in the nodes
/// that its results need. It must use the functional form, which is lowered if the site is v1.
///
/// The arguments must be live under the guard, and perhaps at other times too. The results are live
/// exactly then.
Values add_block(const BlockSite& site, const Values& args,
                 const std::function<Values(const Values&)>& build);

/// The form that new loops should have: functional if that is all that the graph has, or else v1.
Form form_of(const Graph& graph);

}  // namespace sluice
