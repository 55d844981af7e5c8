#pragma once

/// The v1 primitives, for wiring loops and branches by hand.
///
/// Nothing is added for you here. A value from outside a loop needs an enter(), and a constant
/// inside one must come from v1::constant(), so `i + 1` will not do. The wiring is checked when a
/// run is planned.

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
/// Closes a header's back edge: `next` is its value in the next iteration, which a live token
/// opens.
void next_iteration(Value header, Value next, std::string name = {});

/// Marks the bool scalar that says whether a loop goes on.
Value loop_cond(Value predicate, std::string name = {});
/// Takes a value out of its frame.
Value exit(Value data, std::string name = {});

/// A constant that is in the same frame as `pivot`, and live when that node is. All of a Switch is
/// live whichever side it takes, so to follow one side, pass an identity() of that side.
Value constant(const Tensor& value, Dependency pivot, std::string name = {});
/// A node that waits for others, and is live even if they are dead.
const Node& control_trigger(Dependencies after, std::string name = {});

}  // namespace sluice::v1
