#pragma once

/// Forward mode puts a *tangent* beside each active value: its derivative along one direction. The
/// tangent goes through the same control flow, so a loop gains variables but keeps no history.

#include "gradients/forward/transposition.h"

namespace sluice {

/// Visits the nodes between the sources and the targets, in order, and adds their tangents. The
/// request's seeds are those of the sources, and the tape is that of the graph's root frame.
///
/// The tangent of a value is live exactly when that value is. Returns that of each target.
Gradients forward_sweep(ForwardMode mode, TopTape& root, const SweepRequest& request);

}  // namespace sluice
