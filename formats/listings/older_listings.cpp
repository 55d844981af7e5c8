#include "formats/listings/older_listings.h"

#include <algorithm>

#include "core/graph/op.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

/// An op that is known is listed without the attrs that follow from its inputs.
bool spells_out_input_types(const OpDef& op, const Attrs& attrs) {
  return std::ranges::any_of(op.inputs, [&](std::string_view input) {
    input.remove_prefix(input.find_last_of(" (") + 1);
    return attrs.find(input.substr(0, input.find_first_of(".)"))) != nullptr;
  });
}

}  // namespace

void GuessedOutputs::consider(const ListedLine& node, bool is_in_function, const OpRegistry& ops) {
  const std::shared_ptr<const Op> op = Op::find(ops, node.spec.op);
  if (!op || !op->is_recent()) return;
  has_recent_op_ = true;
  const auto has_rank = [](const ValueType& type) { return type.shape.has_rank(); };
  if (std::ranges::any_of(node.types, has_rank) ||
      (node.types.empty() && !op->def().outputs.empty()))
    has_later_line_ = true;
  if (is_in_function && node.types.size() > 1 && spells_out_input_types(op->def(), node.spec.attrs))
    ambiguous_node_ = node.spec.name;
}

void GuessedOutputs::expect_unambiguous() const {
  if (!ambiguous_node_.empty())
    throw error("the outputs of '{}' may be in any order", ambiguous_node_);
}

}  // namespace sluice
