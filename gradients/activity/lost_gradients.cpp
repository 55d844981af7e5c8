#include "gradients/activity/lost_gradients.h"

#include <algorithm>

#include "core/graph/declared_gradient.h"
#include "core/support/errors.h"
#include "gradients/tape/layout.h"

namespace sluice {

bool wraps_differentiable_block(const Node& node, const Gradients& incoming, const ValueSet& active,
                                ActivityAnalysis& activity) {
  const std::string* rule = declared_rule(node);
  if (node.op() != "IdentityN" || rule == nullptr || !rule->starts_with("CustomGradient")) {
    return false;
  }
  Values results;
  Values args;
  ValueSet borders;
  for (const Value output : node.outputs()) {
    const Value input = node.input(output.port());
    if (active.contains(input)) (incoming[output.port()] ? results : args).push_back(input);
    borders.insert(output);
  }
  borders.insert(args.begin(), args.end());
  const ValueSet block = activity.between(args, results, borders);

  std::unordered_set<const Node*> ops;
  for (const Value value : block) {
    if (!borders.contains(value) && !is_copy(value.node())) ops.insert(&value.node());
  }
  const auto is_in_block = [&](Value value) { return block.contains(value); };
  return ops.size() > 1 && std::ranges::all_of(args, is_in_block) &&
         std::ranges::all_of(results, is_in_block);
}

void warn_of_lost_gradients(const std::vector<std::string>& nodes) {
  if (nodes.empty()) return;
  warn(fmt::format(
      "the file does not hold the custom gradient of '{}'{}. The ops that it wraps are "
      "differentiated instead, which is right for tf.recompute_grad and tf.nn.silu; if it was "
      "meant to differ, export a SavedModel with its custom gradients.",
      nodes[0], nodes.size() > 1 ? fmt::format(" (nor of {} more)", nodes.size() - 1) : ""));
}

}  // namespace sluice
