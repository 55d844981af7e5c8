#pragma once

/// The interfaces behind while_loop(), cond() and call(), which each form implements.

#include <memory>
#include <string>

#include <sluice/control_flow.h>

#include "core/graph/scope.h"

namespace sluice {

/// The name of a loop, branch or call that is about to be built in a scope.
struct BlockName {
  /// Picks one that is not taken.
  BlockName(Scope& outer, const std::string& wanted);

  std::string full;   ///< "outer/inner"
  std::string local;  ///< "inner", as Scope::add takes it.
};

/// What the nodes on one side of a branch are named after: "then", "else" or "case_2".
std::string side_name(DType selector, int side);

/// The type of a loop variable while its body is being built: any shape may yet come round.
inline ValueType without_shapes(const ValueType& type) {
  return {.dtype = type.dtype, .held_dtype = type.held_dtype};
}

/// Builds a loop: first its condition, then its body. Variables may be added until it is finished.
class LoopBuilder {
 public:
  virtual ~LoopBuilder() = default;

  /// Adds a variable that starts from a value of the scope around the loop, and returns its index.
  virtual int add_variable(Value start) = 0;
  /// A variable's value as the condition and the body see it.
  virtual Value in_condition(int variable) = 0;
  virtual Value in_body(int variable) = 0;

  virtual Scope& condition() = 0;
  /// Ends the condition, with a bool that belongs to its scope.
  virtual void set_predicate(Value goes_on) = 0;
  virtual Scope& body() = 0;
  /// Ends the body, with each variable's next value, and returns their final values. The shapes
  /// inside the loop are known only from then on.
  virtual Values finish(const Values& next) = 0;
};

/// Builds the branches of a cond or a switch_case.
class BranchBuilder {
 public:
  virtual ~BranchBuilder() = default;

  virtual Scope& branch(int side) = 0;
  /// Takes the results of each branch, which belong to its scope, and returns those of the whole.
  virtual Values finish(const std::vector<Values>& results) = 0;
};

std::unique_ptr<LoopBuilder> v1_loop(Scope& outer, const LoopOptions& options);
std::unique_ptr<LoopBuilder> functional_loop(Scope& outer, const LoopOptions& options);

/// The selector is a bool, for two sides, or an int32.
std::unique_ptr<BranchBuilder> v1_branches(Scope& outer, Value selector, int sides,
                                           const std::string& name);
std::unique_ptr<BranchBuilder> functional_branches(Scope& outer, Value selector, int sides,
                                                   const std::string& name);
/// A call, built as a single branch.
std::unique_ptr<BranchBuilder> functional_call(Scope& outer, const std::string& name);

}  // namespace sluice
