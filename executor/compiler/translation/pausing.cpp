#include "executor/compiler/translation/pausing.h"

#include <limits>

#include "core/ir/term.h"
#include "executor/compiler/passes/counters.h"

namespace sluice::ir::pausing {
namespace {

void set_word(Attempt& attempt, int word, Value* value) {
  attempt.builder().store(value, attempt.arena(), attempt.builder().offset(0), word);
}

void insert_before(Region& region, const Instruction& loop, const Region& added) {
  region.code.insert(std::ranges::find(region.code, &loop), added.code.begin(), added.code.end());
}

/// The trips that are left if a condition is that a counter stays below a bound; otherwise no Term.
Term trips_left(Builder& builder, const Instruction& loop, const Value* condition) {
  const Instruction* const test = condition->source;
  if (test == nullptr || !test->is(Primitive::less)) return {};
  const Values& variables = loop.regions[0].parameters;
  const auto index = std::ranges::find(variables, test->operands[0]) - variables.begin();
  Value* const bound = test->operands[1];
  const std::vector<Instruction*>& before = builder.function().body.code;
  if (index == std::ssize(variables) || step_of(loop, index) != 1 ||
      !(bound->is_constant() || std::ranges::count(before, bound->source) > 0)) {
    return {};
  }
  return Term(builder, bound).to(DType::int64) -
         Term(builder, loop.operands[index]).to(DType::int64);
}

void add_reservation(Attempt& attempt, const Instruction& loop) {
  Term trips;
  for (const Value* condition : conditions_of(loop)) {
    // The test of header::limit says nothing of the trips.
    if (condition->source != nullptr &&
        std::ranges::count(condition->source->operands, loop.regions[0].parameters[0]) > 0)
      continue;
    const Term left = trips_left(attempt.builder(), loop, condition);
    if (!left.exists()) return;
    trips = trips.exists() ? apply(Primitive::minimum, trips, left) : left;
  }
  if (!trips.exists()) return;
  const auto reserve = [](Activation& activation, KernelCall& call) {
    activation.reserve_for_trips(call.input(0).item<std::int64_t>());
  };
  attempt.builder().blame(nullptr);
  attempt.builder().add({.opcode = Opcode::call,
                         .operands = {trips.value()},
                         .name = "(growing)",
                         .callee = std::make_shared<Callee>(Callee{reserve})});
}

}  // namespace

/// A loop that has just popped its last element is better ended than paused. So a test that can
/// safely be made again, when the loop resumes, comes before the look at the limit.
Value* unless_paused(Attempt& attempt, const std::function<Value*()>& test) {
  Builder& builder = attempt.builder();
  Region testing;
  builder.in(testing, [&] { testing.yields = {test()}; });
  Value* const trips = builder.region().parameters[0];
  Region limiting;
  builder.in(limiting, [&] {
    Value* const limit =
        builder.load(trips->type, attempt.arena(), builder.offset(0), header::limit);
    limiting.yields = {builder.apply(Primitive::less, {trips, limit})};
  });
  const bool tests_first =
      std::ranges::all_of(testing.code, [](const Instruction* step) { return is_pure(*step); });
  const Region& first = tests_first ? testing : limiting;
  std::ranges::copy(first.code, std::back_inserter(builder.region().code));
  Instruction& branch =
      builder.add({Opcode::if_, first.yields, {}, {tests_first ? limiting : testing, {}}},
                  {&first.yields[0]->type, 1});
  builder.in(attempt.trips().prologue,
             [&] { set_word(attempt, header::has_paused, builder.offset(tests_first ? 1 : 0)); });
  builder.in(branch.regions[1],
             [&] { set_word(attempt, header::has_paused, builder.offset(tests_first ? 0 : 1)); });
  branch.regions[1].yields = {builder.constant(false)};
  return branch.result();
}

void reserve_for_trips(Attempt& attempt, const Instruction& loop) {
  const auto is_pushed = [](const Assumption& assumed) { return assumed.step > 0; };
  if (std::ranges::none_of(attempt.hypotheses().signature, is_pushed)) return;
  Region reserving;
  attempt.builder().in(reserving, [&] { add_reservation(attempt, loop); });
  insert_before(attempt.builder().region(), loop, reserving);
}

void end_loop(Attempt& attempt, Instruction& loop) {
  Builder& builder = attempt.builder();
  Attempt::Trips& trips = attempt.trips();
  builder.in(trips.prologue, [&] {
    Value* const endless = builder.offset(std::numeric_limits<std::int64_t>::max());
    set_word(attempt, header::limit, trips.limit != nullptr ? trips.limit : endless);
  });
  insert_before(builder.region(), loop, trips.prologue);
  set_word(attempt, header::trips, loop.results[0]);
}

}  // namespace sluice::ir::pausing
