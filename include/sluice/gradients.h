#pragma once

/// Differentiation, in reverse and forward mode. A derivative is added to the graph as more nodes,
/// in the same form of control flow, so it can be saved or differentiated again.

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/gradient_rule.h>
#include <sluice/graph.h>

namespace sluice {

/// A rule for each op that can be differentiated. Control flow needs none. A node whose attr
/// `_gradient_op_type` gives a name takes the rule of that name in place of its op's.
class GradientRules {
 public:
  /// Gives an op a rule, in place of any that it had.
  void add(const std::string& op, GradientRule rule);
  /// The op's rule, or null.
  const GradientRule* find(std::string_view op) const;

 private:
  friend GradientRules standard_gradient_rules();
  friend class RuleChooser;

  std::map<std::string, GradientRule, std::less<>> rules_;
  /// The ops whose rules are not the standard ones.
  std::set<std::string, std::less<>> custom_;
};

/// The rules of the standard ops.
GradientRules standard_gradient_rules();

/// What to give for a source on which the targets do not depend.
enum class Unconnected { absent, zeros };

/// One pass in reverse mode gives the derivatives of one number; one in forward mode gives those
/// along one direction.
enum class DerivativeMode { reverse, forward };

struct GradientOptions {
  /// The gradient with which each target starts, which is broadcast to its shape. Ones by default,
  /// or for an empty Value.
  std::vector<Value> seeds = {};
  /// Values through which no gradient passes.
  std::vector<Value> stop_at = {};
  Unconnected unconnected = Unconnected::absent;
  /// The prefix of the new nodes' names.
  std::string name = "grad";
  /// Whether an If or a Case returns the values that its gradient needs wrapped in Optionals. If
  /// false, it returns them bare, and the other branches return a FakeParam, as XLA requires.
  bool use_optionals = true;
  /// The rules to use, in place of the standard ones. They must outlive the call.
  const GradientRules* rules = nullptr;
  /// A node may name a gradient rule that is not in `rules`, such as a custom gradient that was
  /// left behind in Python. If this is true, it gets the rule of its op instead. If false, a
  /// gradient through it is an Error, except around a differentiable block such as
  /// tf.recompute_grad wraps, which gets a warning. See docs/gradients.md.
  bool ignore_missing_gradients = false;
  /// In reverse mode, the most states that a loop keeps. It then runs the trips between two of them
  /// again when it needs their values. With 0 it keeps those of every trip.
  int snapshots = 0;
  /// Other counts for some loops, by the names that loop_memory() gives them.
  std::map<std::string, int> loop_snapshots = {};
  /// The mode of a Jacobian. By default it is the one that takes fewer passes.
  std::optional<DerivativeMode> jacobian_mode = {};
};

/// Adds the gradient of the sum of all the targets' elements with respect to each source, and
/// returns those, with an empty Value for each that is absent.
///
/// A source is a float or complex tensor, a list or a variable's handle. Targets and sources must
/// be outside every finished loop, but may be in the loop body or branch that is being built.
/// Forward loops and branches are extended to save what the gradient needs; they do so only when it
/// is fetched.
///
/// A gradient that a node declares is used in place of its op's. Throws Error, and leaves the graph
/// as it was, if an op on the way has no rule.
Gradients gradients(const std::vector<Value>& targets, const std::vector<Value>& sources,
                    const GradientOptions& options = {});

/// The gradient of one target with respect to one source: zeros if it does not depend on it.
Value gradient(Value target, Value source, GradientOptions options = {});

/// Forward mode: adds the derivative of each target along a direction, which has a tangent for each
/// source, and returns those. Each tangent is broadcast to its source's shape. The options may have
/// no seeds; in all else this is like gradients().
///
/// Loops, branches and calls are extended to carry the tangents, and keep no history.
Gradients tangents(const std::vector<Value>& targets, const std::vector<Value>& sources,
                   const std::vector<Value>& direction, const GradientOptions& options = {});

/// The Jacobian times a vector: the tangent of one target, which is zeros if it is unconnected.
Value jvp(Value target, Value source, Value tangent, GradientOptions options = {});

/// The Hessian times a vector: the jvp() of the gradient(). It costs a few gradients.
Value hvp(Value target, Value source, Value vector, GradientOptions options = {});

/// For each source, the derivative of each element of the target with respect to each element of
/// the source, with the target's axes and then the source's. The options may have no seeds.
///
/// It adds one loop, whose iterations can overlap, over the rows or else the columns. The sizes
/// need not be known until the graph runs.
Gradients jacobians(Value target, const std::vector<Value>& sources,
                    const GradientOptions& options = {});

/// The Jacobian for one source: zeros if the target does not depend on it.
Value jacobian(Value target, Value source, GradientOptions options = {});

/// The jacobian() of the gradient(), with the source's axes twice.
Value hessian(Value target, Value source, GradientOptions options = {});

}  // namespace sluice
