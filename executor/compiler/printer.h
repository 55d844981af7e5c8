#pragma once

#include <string>

#include "core/ir/ir.h"

namespace sluice::ir {

/// An instruction to a line. Values are numbered in the order in which they appear.
std::string to_string(const Function& function);

/// Throws Error, with the listing, if a value is used where it is not defined, or if types
/// disagree.
void verify(const Function& function);

}  // namespace sluice::ir
