#pragma once

/// The passes, which compiler.cpp puts in order. None changes a bit of any result.

#include "core/ir/builder.h"

namespace sluice::ir {

/// Drops what is pure and unused.
void drop_dead_code(Function& function);

/// Computes equal pure expressions once.
void share_expressions(Function& function);

/// Finds the ranges of integers, and drops the comparisons and the checks that those settle.
void propagate_ranges(Function& function);

/// Turns a branch whose sides are a few scalar operations into selects, which cannot be
/// mispredicted.
void convert_branches(Function& function);

/// Has a routine take a loop-invariant operand in its packed form, which hoisting then makes once.
void pack_invariant_operands(Function& function);

/// Turns `total + routine(...)` into a routine that adds to the total in place.
void accumulate_in_place(Function& function);

/// Moves invariant scalar work that cannot fail out of loops.
void hoist_scalars(Function& function);

/// Has other invariant work run only the first time that a loop reaches it. It is not moved, so a
/// loop of no trips, or a branch that is never taken, computes nothing and cannot fail.
void hoist_arrays(Function& function);

/// Gives each array that needs storage a loop nest. If it `fuses`, as few do as possible: views and
/// elementwise operations are computed inside the nests that use them.
void form_nests(Function& function, bool fuses);

/// Stores an array whose last axis is short with its longest axis last, if only nests read it.
void choose_layouts(Function& function);

/// Makes one nest, with several results, of those that go through the same elements.
void merge_nests(Function& function);

/// Decides which arrays are boxed, and makes ownership explicit. Afterwards each array and Tensor
/// is consumed or released exactly once on every path, so whatever consumes one may change it in
/// place. A `copy` is added only where the old value is still needed.
void assign_ownership(Function& function);

// These two are for lowered code.

/// Replaces the load of a vector that has just been stored by that vector.
void forward_stores(Function& function);

/// Steps each loop counter at the end of the trip, where its register is free to take the result.
void delay_steps(Function& function);

// What the passes share.

/// Visits the instructions of a region in order, having applied each Value::replacement to their
/// operands. `builder` adds instructions before the one that is visited, which is dropped if
/// visit() gives false. The regions inside it are left to visit().
void rewrite(Builder& builder, Region& region, const std::function<bool(Instruction&)>& visit);
/// Likewise for all regions, the inner ones first.
void rewrite_all(Builder& builder, Region& region, const std::function<bool(Instruction&)>& visit);

/// Applies each Value::replacement.
void apply_replacements(Values& values);

/// How often each value is used, by its id.
std::vector<int> count_uses(const Function& function);

/// Tells whether an instruction on machine values may run where it otherwise would not.
bool can_speculate(const Instruction& instruction);

inline bool is_loop(const Instruction& instruction) {
  return instruction.opcode == Opcode::loop || instruction.opcode == Opcode::for_;
}

/// Tells whether its region gives the elements that it stores or reduces.
inline bool is_fused_nest(const Instruction& instruction) {
  return !instruction.regions.empty() &&
         (is_pure(instruction) || instruction.opcode == Opcode::update);
}

}  // namespace sluice::ir
