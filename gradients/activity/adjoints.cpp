#include "gradients/activity/adjoints.h"

#include <algorithm>

#include <sluice/distributed.h>

#include "gradients/rules/algebra.h"
#include "gradients/tape/rule_tracer.h"

namespace sluice {
namespace {

/// A sum goes where its value is, or else with a term, so that it does not draw them all to task 0.
const std::string& device_for_sum(Value value, const std::vector<Guarded>& terms) {
  if (!value.node().device().empty()) return value.node().device();
  const auto is_placed = [](const Guarded& term) { return !term.value.node().device().empty(); };
  const auto placed = std::ranges::find_if(terms, is_placed);
  return (placed != terms.end() ? placed->value : value).node().device();
}

ValueSet find_tables(ActivityAnalysis& copies, const SweepRequest& request) {
  Values sources;
  for (std::size_t i = 0; i < request.sources.size(); ++i) {
    if (request.layouts[i] == GradientLayout::rows) sources.push_back(request.sources[i]);
  }
  ValueSet tables = copies.downstream(sources);
  std::erase_if(tables, [](Value copy) { return !is_floating(gradient_type(copy.type()).dtype); });
  return tables;
}

}  // namespace

Adjoints::Adjoints(Differentiation& context, const SweepRequest& request, Tape& root,
                   TapeOfFrame tape_of)
    : context_(context),
      stops_(request.stops),
      structure_(root.structure()),
      tape_of_(std::move(tape_of)),
      active_(context.activity.between(request.sources, request.targets, request.stops)),
      tables_(find_tables(context.copies, request)),
      sliced_(context.slices.sliced_in(root.forward().graph())) {}

bool Adjoints::copies_table(const Node& node) const {
  return std::ranges::any_of(node.inputs(), [&](Value input) { return is_table(input); }) &&
         is_copy(node);
}

void Adjoints::add(Value value, Guarded term) {
  if (term.value && is_active(value)) terms_[value].push_back(term);
}

Value Adjoints::total(Value value, GradientLayout wanted) {
  if (const auto running = running_sums_.extract(value)) {
    terms_[value].insert(terms_[value].begin(), running.mapped());
  }
  const auto found = terms_.find(value);
  if (found == terms_.end()) return {};
  Tape& tape = tape_of_(structure_.frames().output_frame_of(value.node()));
  const Guard guard = structure_.guard_of(value);
  const std::string name = name_for(value.node());
  Value sum;
  {
    // Terms from inside a branch are merged out of it, with zeros on the sides that gave none.
    const DeviceScope device(value.graph(), device_for_sum(value, found->second));
    sum = tape.backward().merge_out(found->second, guard, name + "/Merge",
                                    [&](const Values& terms, Guard side) {
                                      return sum_of(tape, value, layout(value), terms, side, name);
                                    });
  }
  found->second = {{sum, guard}};
  return wanted == layout(value) ? sum : sum_of(tape, value, wanted, {sum}, guard, name);
}

Value Adjoints::incoming(Value output) {
  if (stops_.contains(output)) return {};
  // Rules take only dense gradients.
  const Node& node = output.node();
  const bool takes_rows =
      !context_.rules.is_custom(node) && (is_functional(role_of(node)) || copies_table(node));
  return total(output, takes_rows ? layout(output) : GradientLayout::dense);
}

Guarded* Adjoints::running_sum_for(Value copy) {
  if (running_sums_.empty()) return nullptr;
  const auto found = running_sums_.find(context_.slices.original(copy));
  return found != running_sums_.end() ? &found->second : nullptr;
}

}  // namespace sluice
