#include "core/ops/shape_inference.h"

#include <map>
#include <set>

#include "core/graph/function.h"
#include "core/graph/traversal.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

using ValueTypes = std::vector<ValueType>;

ValueTypes generalize_each(ValueTypes a, const ValueTypes& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = generalize(a[i], b.at(i));
  return a;
}

/// Propagates shapes forward to a fixed point, through loops and into the bodies of functions.
class Inference {
 public:
  explicit Inference(Graph& root) : root_(root) {}

  /// Starts each loop from the types that enter it, and widens them until the back edges fit.
  void run(Graph& graph, int first) {
    const std::vector<const Node*> order = topological_order(graph, first);
    const Uses uses(graph, first);
    std::vector<std::size_t> position(order.size());
    for (std::size_t i = 0; i < order.size(); ++i) position[order[i]->id() - first] = i;

    std::set<std::size_t> stale;  // Visited positions whose inputs have changed since.
    for (std::size_t visited = 0; visited < order.size() || !stale.empty();) {
      const bool again = !stale.empty();
      const Node& node = *order[again ? stale.extract(stale.begin()).value() : visited++];
      const auto is_visited = [&](const Node& other) {
        return other.id() < first || position[other.id() - first] < visited;
      };
      if (!update(node, again, is_visited) && again) continue;
      for (const Use use : uses.of(node)) {
        if (is_visited(*use.node)) stale.insert(position[use.node->id() - first]);
      }
    }
  }

 private:
  /// Each level of calls copies a body, so shapes are followed only so deep.
  static constexpr int max_depth = 32;
  /// And each function is followed for only so many different arguments.
  static constexpr std::size_t max_variants = 16;

  /// Tells whether the node's types changed.
  bool update(const Node& node, bool again, const std::function<bool(const Node&)>& is_visited) {
    if (role_of(node) == Role::argument || role_of(node) == Role::unknown) return false;
    const std::vector<Value> outputs = node.outputs();
    const ValueTypes former = types_of(outputs);
    ValueTypes types = is_header_merge(node) ? header_types(node, is_visited) : types_by_rule(node);
    // Types only ever widen on a second visit, so this ends whatever the rules do.
    if (again) types = generalize_each(std::move(types), former);
    if (types == former) return false;
    for (const Value output : outputs) {
      data_of(node.graph()).set_type(output, std::move(types[output.port()]));
    }
    return true;
  }

  static ValueTypes header_types(const Node& merge,
                                 const std::function<bool(const Node&)>& is_visited) {
    ValueTypes types = op_of(merge).output_types(merge.attrs());
    bool is_first = true;
    for (const Value input : merge.inputs()) {
      if (!is_visited(input.node())) continue;
      ValueType type = input.type();
      type.dtype = types[0].dtype;
      type.is_ref = types[0].is_ref;
      types[0] = std::exchange(is_first, false) ? type : generalize(types[0], type);
    }
    types[1].shape = Shape{};
    return types;
  }

  ValueTypes types_by_rule(const Node& node) {
    const ValueTypes bare = op_of(node).output_types(node.attrs());
    ValueTypes types = bare;
    try {
      if (!is_functional(role_of(node))) {
        op_of(node).def().shape(node, types);
      } else if (depth_ < max_depth) {
        check_callees(node, data_of(root_).library());
        types = role_of(node) == Role::while_ ? loop_types(node) : branch_types(node);
      }
    } catch (const Error&) {
      return bare;
    }
    for (std::size_t i = 0; i < types.size(); ++i) {
      types[i].dtype = bare[i].dtype;
      types[i].is_ref = bare[i].is_ref;
    }
    return types;
  }

  ValueTypes branch_types(const Node& node) {
    const ValueTypes args = types_of(args_of(node));
    const std::vector<FunctionName> callees = callees_of(node);
    ValueTypes types = result_types(callees[0], args);
    for (const FunctionName& callee : std::span(callees).subspan(1)) {
      types = generalize_each(std::move(types), result_types(callee, args));
    }
    return types;
  }

  ValueTypes loop_types(const Node& node) {
    ValueTypes types = types_of(node.inputs());
    for (ValueTypes former; types != former;) {
      former = types;
      types = generalize_each(std::move(types), result_types(callees_of(node)[1], former));
    }
    return types;
  }

  ValueTypes result_types(const FunctionName& name, const ValueTypes& args) {
    const Function& original = find_function(data_of(root_).library(), name.name);
    auto& variants = known_[name.name];
    for (const auto& [known_args, results] : variants) {
      if (known_args == args) return results;
    }
    ValueTypes unknown;
    for (const Value result : original.results) unknown.push_back({.dtype = result.dtype()});
    if (variants.size() == max_variants) return unknown;
    const std::size_t index = variants.size();
    variants.emplace_back(args, unknown);  // This is what a recursive call finds.

    Function function(original, root_);
    for (std::size_t i = 0; i < args.size(); ++i) {
      ValueType type = args[i];
      type.is_ref = false;
      data_of(function.body).set_type(function.args[i], std::move(type));
    }
    ++depth_;
    run(function.body, 0);
    --depth_;
    return variants[index].second = types_of(function.results);
  }

  Graph& root_;
  std::map<std::string, std::vector<std::pair<ValueTypes, ValueTypes>>> known_;
  int depth_ = 0;
};

}  // namespace

ValueType generalize(const ValueType& a, const ValueType& b) {
  ValueType type = a;
  type.shape = generalize(a.shape, b.shape);
  type.held_dtype = a.held_dtype == b.held_dtype ? a.held_dtype : DType::unknown;
  type.held_shape = generalize(a.held_shape, b.held_shape);
  return type;
}

void infer_shapes(Graph& graph, int first) { Inference(graph).run(graph, first); }

}  // namespace sluice
