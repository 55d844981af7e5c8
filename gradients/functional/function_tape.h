#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "gradients/functional/functional_gradient.h"

namespace sluice {

/// The forward values that the gradient of a functional op takes as inputs, after the gradients.
/// All of its functions take the same ones, and so share one list.
class CaptureList {
 public:
  /// The position of a value of the backward pass around the op.
  std::size_t of_value(Value value);
  /// The position of an output of the forward op, which need not exist yet.
  std::size_t of_output(int port);

  /// The values themselves, once the forward op has all its outputs.
  Values resolve(const FunctionalOp& op) const;

 private:
  std::size_t size() const { return values_.size() + ports_.size(); }

  std::unordered_map<Value, std::size_t> values_;
  std::map<int, std::size_t> ports_;
};

/// A copy of a function, which may be edited, and its gradient, which is being built.
struct FunctionPair {
  /// For the function at that position in callees_of(op).
  FunctionPair(const Node& op, std::size_t index);

  std::size_t index;
  Function forward, backward;
  Structure structure;
};

/// The tape between a function and its gradient function, which gets an argument for each value
/// that is recalled.
class FunctionTape : public NestedTape {
 public:
  GuardedBuilder& forward() final { return forward_; }
  GuardedBuilder& backward() final { return backward_; }

  /// Gives the gradient function an argument for the gradient of a result, which is like `model`.
  void add_seed(int result, Value model);
  /// Likewise, for a running sum to which the gradient of an argument is to be added.
  void add_running_sum(int arg, Value model);
  /// Returns the gradients of the chosen forward arguments.
  Values differentiate(Differentiation& context, const Mask& chosen);
  /// Puts the gradient function's last arguments in the order of the captures, which has grown to
  /// these, and adds those that only its siblings use.
  void arrange_args(const Values& captured);

 protected:
  FunctionTape(const FunctionalOp& op, FunctionPair& functions, CaptureList& captures, Runs runs);

  const FunctionalOp& op() const { return op_; }
  const Node& node() const { return op_.node; }
  FunctionPair& functions() const { return functions_; }
  /// The position of a forward argument, or nothing for any other value.
  std::optional<std::size_t> position_of_arg(Value value) const;
  /// The backward argument that takes an output of the forward op.
  Value arg_for_output(int port, const ValueType& type);
  /// A forward value that may be dead, merged with fakes so that it can leave the function.
  Value always_live(Value value);
  Value bring_in(Value outer) final;

 private:
  Value arg_at(std::size_t position, const ValueType& type);

  const FunctionalOp& op_;
  FunctionPair& functions_;
  CaptureList& captures_;
  GuardedBuilder forward_, backward_;
  SweepRequest request_;
  std::unordered_map<Value, std::size_t> arg_positions_;
  std::map<std::size_t, Value> captured_args_;
};

/// The arguments on which the outputs that have gradients depend.
Mask needed_args(Differentiation& context, const FunctionalOp& op);

}  // namespace sluice
