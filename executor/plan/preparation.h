#pragma once

#include <sluice/executor.h>

#include "core/graph/function.h"

namespace sluice {

/// A pruned function made ready for planning: lowered, unless calls are strict, with an Identity
/// wherever a ref is read, and with shapes that follow from those of its arguments alone.
///
/// Throws one Error that lists every op that is missing, or else every placeholder that is not fed.
Function prepared_for_planning(Function function, Graph& owner, Calls calls);

}  // namespace sluice
