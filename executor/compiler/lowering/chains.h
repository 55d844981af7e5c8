#pragma once

/// Finds the instructions that can share a StripLoop.

#include <map>
#include <span>
#include <vector>

#include "executor/compiler/lowering/strips.h"

namespace sluice::ir {

/// Consecutive instructions, among which are nests and routines that work row by row: a row of a
/// result needs no other row of what the chain writes.
struct Chain {
  /// The other instructions, which are independent of the steps, and so may run before them all.
  std::vector<const Instruction*> prelude;
  /// The nests and routines, and the `undefined`s and `release`s of what they use.
  std::vector<const Instruction*> steps;
  /// Nothing if strip mining would not pay.
  std::optional<Strips> strips;
  /// An array that lives only within the chain needs room for just one strip. This is its offset in
  /// the scratch memory.
  std::map<const Value*, std::int64_t> temporaries;
  std::int64_t scratch_bytes = 0;

  std::size_t size() const { return prelude.size() + steps.size(); }
  /// The step that errors and the profile name: the costliest routine, if there is one.
  const Instruction& costliest() const;
};

/// The longest chain at the start of some code whose ownership is assigned. It may be empty.
Chain chain_at(std::span<Instruction* const> code, int threads);

}  // namespace sluice::ir
