#include "executor/compiler/translation/pausing.h"

#include "core/ir/term.h"

namespace sluice::ir::pausing {
namespace {

/// Gives the number of trips, and whether to go on.
std::pair<Term, Term> add_variables(Builder& builder, Values& values,
                                    Instruction* source = nullptr) {
  for (const DType dtype : {DType::int64, DType::boolean}) {
    values.push_back(builder.function().new_value(Type::of(dtype), source));
  }
  return {{builder, values.end()[-2]}, {builder, values.back()}};
}

/// The trips that are left if a condition is only that counters stay within bounds; otherwise no
/// Term.
Term trips_left(Builder& builder, const Instruction& loop, const Value* condition) {
  const Instruction* const test = source_if(Opcode::primitive, condition);
  if (test != nullptr && test->is(Primitive::bit_and)) {
    const Term a = trips_left(builder, loop, test->operands[0]);
    const Term b = trips_left(builder, loop, test->operands[1]);
    return a.exists() && b.exists() ? apply(Primitive::minimum, a, b) : Term();
  }
  if (test == nullptr || !test->is(Primitive::less) || is_floating(test->operands[0]->type.dtype))
    return {};
  const Values& variables = loop.regions[0].parameters;
  const auto index = std::ranges::find(variables, test->operands[0]) - variables.begin();
  const Instruction* const next =
      index < std::ssize(variables) ? loop.regions[1].yields[index]->source : nullptr;
  Value* const bound = test->operands[1];
  const std::vector<Instruction*>& before = builder.function().body.code;
  if (next == nullptr || !next->is(Primitive::add) ||
      next->operands[0] != loop.regions[1].parameters[index] || !is_integer(next->operands[1], 1) ||
      !(bound->is_constant() || std::ranges::count(before, bound->source) > 0)) {
    return {};
  }
  return Term(builder, bound).to(DType::int64) -
         Term(builder, loop.operands[index]).to(DType::int64);
}

/// A history that is given all its room at once is never copied.
void reserve_for_trips(Attempt& attempt, const Instruction& loop) {
  const auto is_pushed = [](const Assumption& assumed) { return assumed.step > 0; };
  if (std::ranges::none_of(attempt.hypotheses().signature, is_pushed)) return;
  const Instruction& unless_paused = *loop.regions[0].yields[0]->source;
  const Term trips = trips_left(attempt.builder(), loop, unless_paused.regions[0].yields[0]);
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

void add_first_values(Attempt& attempt, Instruction& loop) {
  loop.number = 1;
  loop.operands.insert(loop.operands.end(),
                       {attempt.builder().offset(0), attempt.builder().constant(true)});
}

void build_condition(Attempt& attempt, const std::function<Value*()>& test) {
  Builder& builder = attempt.builder();
  Value* const goes_on = add_variables(builder, builder.region().parameters).second.value();
  Instruction& branch =
      builder.add({Opcode::if_, {goes_on}, {}, std::vector<Region>(2)}, {&goes_on->type, 1});
  builder.in(branch.regions[0], [&] { branch.regions[0].yields = {test()}; });
  branch.regions[1].yields = {builder.constant(false)};
  builder.region().yields = branch.results;
}

void begin_body(Attempt& attempt) {
  Region& body = attempt.builder().region();
  attempt.trips().body = &body;
  attempt.trips().count = add_variables(attempt.builder(), body.parameters).first.value();
}

void end_body(Attempt& attempt) {
  Builder& builder = attempt.builder();
  const Attempt::Trips& trips = attempt.trips();
  const Term count = Term(builder, trips.count) + 1;
  Term goes_on = count.with(builder.load(Type::of(DType::int64), attempt.arena(), builder.offset(0),
                                         header::pause)) == 0;
  if (trips.limit != nullptr) goes_on = goes_on && count < count.with(trips.limit);
  builder.region().yields.insert(builder.region().yields.end(), {count.value(), goes_on.value()});
}

void end_loop(Attempt& attempt, Instruction& loop) {
  Builder& builder = attempt.builder();
  std::vector<Instruction*>& code = builder.region().code;
  Region reserving;
  builder.in(reserving, [&] { reserve_for_trips(attempt, loop); });
  for (const Region* before : {&reserving, &attempt.trips().prologue}) {
    code.insert(std::ranges::find(code, &loop), before->code.begin(), before->code.end());
  }
  const Term went_on = add_variables(builder, loop.results, &loop).second;
  builder.store((!went_on).to(DType::int64).value(), attempt.arena(), builder.offset(0),
                header::pause);
}

}  // namespace sluice::ir::pausing
