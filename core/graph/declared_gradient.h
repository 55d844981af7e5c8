#pragma once

/// The attrs by which a node declares a gradient other than that of its op: the name of a rule, or
/// a function to call. Transforms must keep them.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/graph.h>

namespace sluice {

/// TensorFlow's attr for the op, or the name registered in Python, whose rule a node takes.
inline constexpr std::string_view declared_rule_attr = "_gradient_op_type";

/// The name of the rule that a node declares, or null.
const std::string* declared_rule(const Node& node);

/// A function that gives the gradients of a node's inputs, and how to call it.
struct PullbackCall {
  struct Arg {
    enum class Kind { input, output, output_gradient };
    Kind kind = Kind::input;
    int index = 0;
  };

  FunctionName function;
  std::vector<Arg> args = {};
  /// For each result, the input of which it is the gradient.
  std::vector<int> results = {};

  /// Passes `count` consecutive inputs, outputs or output gradients.
  void add_args(Arg::Kind kind, int first, int count);
  /// Takes the gradients of `count` consecutive inputs.
  void add_results(int first, int count);
};

bool has_pullback(const Node& node);
const FunctionName& pullback_name_of(const Node& node);
/// The pullback of a node that has one. Throws Error if it does not fit the node or the function.
PullbackCall pullback_of(const Node& node, const Graph& owner);
/// A node's inputs, without those for which its pullback is known to give nothing.
std::vector<Value> inputs_with_gradients(const Node& node);
void set_pullback(Attrs& attrs, const PullbackCall& pullback);

inline bool declares_gradient(const Node& node) {
  return declared_rule(node) != nullptr || has_pullback(node);
}

}  // namespace sluice
