#include "control_flow/analysis/trip_bound.h"

#include <algorithm>
#include <optional>

namespace sluice {
namespace {

bool is_int32_scalar(Value value) {
  return value.dtype() == DType::int32 && value.shape().rank() == 0;
}

std::optional<TripBound> bound_by(const Node& less, const Function& cond, const Function& body,
                                  std::span<const Value> inputs) {
  const auto position_of = [&](Value value) -> std::size_t {
    return std::ranges::find(cond.args, through_identities(value)) - cond.args.begin();
  };
  const std::size_t counter = position_of(less.input(0));
  if (counter == inputs.size() || !is_counter(body, counter)) return std::nullopt;
  const Tensor* first = constant_value(inputs[counter]);
  if (first == nullptr || first->size() != 1 || first->item<int>() < 0) return std::nullopt;
  if (const Tensor* number = constant_value(less.input(1)))
    return number->rank() == 0 ? std::optional(TripBound{.number = *number}) : std::nullopt;
  const std::size_t limit = position_of(less.input(1));
  if (limit == inputs.size() || !is_invariant(body, limit) || !is_int32_scalar(inputs[limit]))
    return std::nullopt;
  return TripBound{inputs[limit]};
}

}  // namespace

bool is_counter(const Function& body, std::size_t index) {
  const Value arg = body.args[index];
  const Node& step = through_identities(body.results[index]).node();
  if (!is_int32_scalar(arg) || (step.op() != "AddV2" && step.op() != "Add")) return false;
  const Tensor* amount = constant_value(step.input(1));
  return through_identities(step.input(0)) == arg && amount != nullptr &&
         identical(*amount, Tensor(1));
}

TripBound trip_bound(const Function& cond, const Function& body, std::span<const Value> inputs) {
  constexpr std::size_t most_terms = 32;  // Shared terms could otherwise multiply.
  std::vector<Value> terms = cond.results;
  for (std::size_t i = 0; i < std::min(terms.size(), most_terms); ++i) {
    const Node& term = through_identities(terms[i]).node();
    if (term.op() == "LogicalAnd") terms.insert(terms.end(), {term.input(0), term.input(1)});
    if (term.op() != "Less") continue;
    if (const std::optional<TripBound> bound = bound_by(term, cond, body, inputs)) return *bound;
  }
  return {};
}

}  // namespace sluice
