#pragma once

/// What the form of a loop shows of its integer variables.

#include <optional>
#include <vector>

#include "core/ir/ir.h"

namespace sluice::ir {

/// The constant that each trip adds to a variable, if there is one.
std::optional<std::int64_t> step_of(const Instruction& loop, std::size_t variable);

/// The values that are all true whenever a loop goes on. They are taken apart at each `and`, and at
/// each branch that stands for one.
Values conditions_of(const Instruction& loop);

}  // namespace sluice::ir
