#pragma once

/// The v1 primitives, for wiring loops and branches by hand.
///
/// These add exactly one node each. A value from outside a loop must pass through enter(), and a
/// constant inside one must come from v1::constant(); so `i + 1` does not work. The wiring is
/// checked when a run is planned.

#include <string>
#include <vector>

#include <sluice/graph.h>

namespace sluice::v1 {

struct Switched {
  Value if_false, if_true;
};
/// Sends `data` to the side that a bool scalar picks, and a dead token to the other.
Switched switch_on(Value data, Value predicate, std::string name = {});

struct Merged {
  Value value;
  Value index;  ///< The position of the live input, as int32.
};
/// Passes on the one input that is live. It is dead only if they all are.
Merged merge(std::vector<Value> inputs, std::string name = {});

struct EnterOptions {
  /// Whether the value goes to every iteration, or just to the first.
  bool is_constant = false;
  int parallel_iterations = 10;
  std::string name = {};
};
/// Takes a value into a frame.
Value enter(Value data, const std::string& frame, EnterOptions options = {});

/// The Merge at the head of a loop: it gives `entered` in the first iteration, and afterwards what
/// next_iteration() sends it.
Value header(Value entered, std::string name = {});
/// Adds the NextIteration that closes a header's back edge. `next` is the header's value in the
/// next iteration, which starts only if `next` is live.
void next_iteration(Value header, Value next, std::string name = {});

/// Marks the bool scalar that says whether a loop goes on.
Value loop_cond(Value predicate, std::string name = {});
/// Takes a value out of its frame.
Value exit(Value data, std::string name = {});

/// A constant with a control edge from `pivot`, which puts it in the same frame and makes it live
/// only when that node is. A Switch node is live whichever side it takes, so to put a constant on
/// one side, pass an identity() of that output.
Value constant(const Tensor& value, Dependency pivot, std::string name = {});
/// A node that waits for others, and is live even if they are dead.
const Node& control_trigger(Dependencies after, std::string name = {});

}  // namespace sluice::v1
