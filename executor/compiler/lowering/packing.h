#pragma once

#include "executor/compiler/lowering/loop_nest.h"

namespace sluice::ir {

/// A pass for after fusion. Where a nest would gather the same elements again and again, it gives
/// the nest a copy in which they are neighbours. If it `hoists`, an invariant copy is made once.
void pack_strided_reads(Function& function, const VectorUnit& unit, bool hoists);

}  // namespace sluice::ir
