#pragma once

#include <unordered_map>
#include <vector>

#include "core/graph/function.h"
#include "core/graph/scope.h"

namespace sluice {

/// What the functions of one If, Case, While or call take from around it.
struct Captures {
  /// Values of the scope around the op, each once, in the order in which they were first used.
  std::vector<Value> values;
  std::unordered_map<Value, std::size_t> positions;
  /// The nodes that the op must wait for.
  Dependencies controls;
};

/// The body of a function that is being built. Values come in as further arguments.
class FunctionScope : public Scope {
 public:
  /// The function must outlive the scope, and so must `captures`, which it shares with its
  /// siblings.
  FunctionScope(Scope& outer, Function& function, Captures& captures)
      : Scope(outer, function.body, ""), function_(function), captures_(captures) {}

  /// Gives the function an argument for every captured value, its siblings' too, after `own_args`
  /// and in the order of Captures::values.
  void arrange_args(std::vector<Value> own_args);

 protected:
  Value capture(Value outer) override;
  const Node* capture(const Node& outer) override;

 private:
  Function& function_;
  Captures& captures_;
  std::unordered_map<Value, Value> args_;
};

}  // namespace sluice
