#pragma once

#include <sluice/graph.h>

namespace sluice {

/// Breaks the cycles in which an Enter waits for an Exit of its own loop, so that the loop can run,
/// or become a While, as a unit.
///
/// TensorFlow writes such graphs when a gradient is built under a control dependency on the loop's
/// result, as with batch norm's updates: the counter and the stacks that it adds to the forward
/// loop wait for the update. Here they stop waiting, and their Exits wait instead.
///
/// A frame is left for Frames to refuse if the Enter needs a value that comes from the Exit, if
/// that Exit needs the Enter, or if what waits has an effect other than a push. Tells whether the
/// graph has changed.
bool release_late_enters(Graph& graph);

}  // namespace sluice
