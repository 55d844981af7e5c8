#pragma once

/// A frame put in order: a list of guarded kernel calls on numbered slots. An iteration writes each
/// slot at most once. The baseline runs it as it is, and the compiler translates it.

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "executor/baseline/block_order.h"
#include "executor/runtime/blocks.h"

namespace sluice {

/// An index into the array of tensors that holds a frame's values.
using Slot = std::uint32_t;

struct Step {
  enum class Kind {
    call,          ///< writes = operation(reads).
    move,          ///< writes[0] = reads[0].
    check_scalar,  ///< Fails unless reads[0], the predicate of the Switch `operation`, is a scalar.
    repeat,        ///< Starts the next iteration.
  };

  Kind kind = Kind::call;
  /// The step runs only when this holds.
  Guard guard = Guard::always;
  std::vector<Slot> reads = {}, writes = {};
  const Operation* operation = nullptr;
  /// For a call of an inner loop, its frame.
  int frame = -1;
  /// It is hoisted: it runs only in the first iteration in which its guard holds.
  bool is_once = false;
  /// It is idempotent, on an invariant handle, and writes slots that are inputs of its loop. So
  /// compiled code that finds its results there can assume as much of them as of any input.
  bool leaves_inputs = false;
};

struct SlotInfo {
  /// The type at run time; unknown unless it is plain.
  DType dtype = DType::unknown;
  bool is_scalar = false;
  /// A constant or a predicate, which no reader may move from.
  bool is_pinned = false;
  /// It is in a loop, and has the same value in every iteration.
  bool is_invariant = false;
  /// The value of a Const.
  Tensor constant = {};
};

struct CallList {
  /// A loop variable: the input that holds it, and the slot of its next value.
  struct Variable {
    Slot slot, next;
  };

  /// Empty for the root.
  std::string_view frame;
  /// Where its inputs come from. They are the first slots, and its outputs the next.
  std::vector<Value> inputs;
  /// Only the first `passed_count` are passed to it. In the root, the rest are the handles that
  /// these variables' nodes give. In a loop, they are empty until a step `leaves_inputs`.
  std::vector<const Operation*> handles;
  Slot passed_count = 0, input_count = 0, output_count = 0;
  std::vector<SlotInfo> slots;
  /// The first `node_steps` do the work of the nodes. In a loop, the rest move each variable's next
  /// value into its slot, repeat, and at the end move each of `exits` into its output.
  std::vector<Step> steps;
  std::size_t node_steps = 0;
  std::vector<Variable> variables;
  std::vector<Slot> exits;
  /// The guard of a loop's body.
  Guard goes_on = Guard::always;
  /// The slot of each predicate that the guards mention, by its index.
  std::unordered_map<int, Slot> predicates;
};

/// Lists a frame, which must be the root or a Loop. Gives nothing if only dataflow can run it:
/// above all, its guards must say exactly when each node is live. One `order` serves the whole
/// graph.
std::optional<CallList> list_calls(const ExecutableGraph& graph, int frame,
                                   const BlockOrder& order);

/// Lists a block as if it were a root frame.
CallList list_calls(const ExecutableGraph& graph, const LoopBlock& block);

/// Makes each loop-invariant call run only in the first iteration that reaches it. It is not moved
/// before the loop, so a loop of no trips, or a branch that is never taken, still computes nothing.
void run_invariants_once(CallList& list);

}  // namespace sluice
