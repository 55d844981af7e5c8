#pragma once

#include <sluice/graph.h>

#include "sluice_model.pb.h"

namespace sluice {

/// Puts into a graph what its MetaGraph says about its gradients, so that transforms keep it.
///
/// A loop with `back_prop: false` gets a StopGradient after each Exit, under the Exit's name. A
/// node whose custom gradient was saved as a function gets that as its pullback, and takes what the
/// function captured as further inputs. If a capture cannot be found, the node is left as it is,
/// and a gradient that comes to it is refused.
void apply_declared_gradients(const proto::MetaGraph& message, Graph& graph);

}  // namespace sluice
