#include "executor/compiler/lowering/lowering.h"

#include <algorithm>
#include <unordered_map>

#include "core/support/containers.h"
#include "executor/compiler/lowering/chains.h"
#include "executor/compiler/lowering/placement.h"

namespace sluice::ir {
namespace {

/// Nothing is known of a kernel's time. This has a loop poll after every few calls.
constexpr std::int64_t kernel_cost = 5'000;

Type lowered_type(const Type& type) {
  return type.form == Form::machine ? type : Type::of(DType::int64);
}

class Lowerer {
 public:
  Lowerer(const Function& function, LoweredFrame& frame, const Target& target)
      : source_(function),
        target_(target),
        emitter_(frame, target,
                 header::word(static_cast<int>(std::max(function.body.parameters.size(),
                                                        function.body.yields.size())),
                              header::cell)),
        builder_(emitter_.builder()),
        places_(emitter_, function.value_count()) {
    for_each_instruction(function.body, [&](const Instruction& instruction) {
      if (instruction.once_in != nullptr)
        once_flags_[instruction.once_in][&instruction] = new_lasting_word();
    });
  }

  /// Gives the size of the arena.
  std::int64_t run() {
    const Values& inputs = source_.body.parameters;
    place(inputs[0]) = {builder_.region().parameters[0]};
    for (int i = 1; i < std::ssize(inputs); ++i) {
      place(inputs[i]) = {emitter_.load_word(header::word(i - 1, header::cell))};
      if (inputs[i]->type.form == Form::boxed) known_elements_[inputs[i]] = elements(inputs[i]);
    }
    reserve_lasting_cells();
    lower(source_.body);
    for (int i = 0; i < std::ssize(source_.body.yields); ++i) {
      emitter_.store_word(machine(source_.body.yields[i]), header::word(i, header::cell));
    }
    return emitter_.arena().size();
  }

 private:
  Place& place(const Value* value) { return places_.of(value); }
  Value* machine(const Value* value) {
    return value->is_constant() ? builder_.constant(value->constant) : place(value).value;
  }
  Values machine(const Values& values) {
    return map_to_vector(values, [&](const Value* value) { return machine(value); });
  }
  LoopNest::Access elements(const Value* value) {
    if (const auto known = known_elements_.find(value); known != known_elements_.end())
      return known->second;
    return value->is_constant() ? emitter_.elements_of(value->constant)
                                : emitter_.elements_of(place(value), value->type);
  }
  Value* new_value(const Type& type, Instruction* source = nullptr) {
    return builder_.function().new_value(lowered_type(type), source);
  }

  void lower(const Region& region) {
    for (std::span<Instruction* const> code = region.code; !code.empty();) {
      const Chain chain = target_.mines_strips ? chain_at(code, target_.threads) : Chain();
      const std::size_t size = std::max<std::size_t>(chain.size(), 1);
      chain.strips ? lower_chain(chain, *chain.strips) : lower_each(code.first(size));
      code = code.subspan(size);
    }
  }

  void lower_each(std::span<const Instruction* const> code) {
    for (const Instruction* instruction : code) {
      ++emitter_.cost();
      instruction->once_in != nullptr ? lower_once(*instruction) : lower(*instruction);
    }
  }

  void lower(const Instruction& instruction) {
    switch (instruction.opcode) {
      case Opcode::if_:
        return lower_branch(instruction);
      case Opcode::loop:
        return lower_loop(instruction);
      case Opcode::unless:
        return lower_check(instruction);
      case Opcode::pack:
        return lower_pack(instruction);
      case Opcode::undefined:
        return lower_undefined(instruction);
      case Opcode::view:
        return lower_element(instruction);
      case Opcode::update:
        return lower_update(instruction);
      case Opcode::reduce:
      case Opcode::nest:
        return lower_nest(instruction);
      case Opcode::routine:
        return lower_routine(instruction);
      case Opcode::call:
        return lower_call(instruction);
      case Opcode::copy:
        return lower_copy(instruction);
      case Opcode::release:
        return lower_release(instruction.operands[0]);
      default:
        return keep(instruction);
    }
  }

  /// For an instruction that is on machine values already.
  void keep(const Instruction& instruction) {
    Instruction same = instruction;
    same.operands = machine(instruction.operands);
    const auto type_of = [](const Value* result) { return lowered_type(result->type); };
    const Instruction& added =
        builder_.add(std::move(same), map_to_vector(instruction.results, type_of));
    if (!added.results.empty()) place(instruction.result()) = {added.result()};
  }

  void rarely(Value* unless, const std::function<void()>& build) {
    const std::int64_t cost = emitter_.cost();
    builder_.unless(unless, build);
    emitter_.cost() = cost;
  }

  void lower_check(const Instruction& check) {
    const Value* const condition = check.operands[0];
    const Region& rare = check.regions[0];
    if (check.results.empty()) return rarely(machine(condition), [&] { lower(rare); });
    const std::int64_t cost = emitter_.cost();
    place(check.result()) = {builder_.unless(machine(condition), machine(check.operands[1]), [&] {
      lower(rare);
      return machine(rare.yields[0]);
    })};
    emitter_.cost() = cost;
  }

  // What runs once in a loop has a flag, and keeps its scalars and Cells in words of the arena.

  std::int64_t new_lasting_word() { return emitter_.arena().allocate_unused(1) / word_bytes; }

  void reserve_lasting_cells() {
    for_each_instruction(source_.body, [&](const Instruction& instruction) {
      if (instruction.once_in == nullptr) return;
      const Value* const base = instruction.opcode == Opcode::update || instruction.adds
                                    ? instruction.operands[0]
                                    : nullptr;
      for (const Value* result : instruction.results) {
        if (is_array(result)) continue;
        // An update gives the Cell that it consumed.
        const std::int64_t word = lasting_words_[result] =
            base != nullptr ? lasting_words_.at(base) : new_lasting_word();
        emitter_.store_word(builder_.offset(0), word);
      }
    });
  }

  void lower_once(const Instruction& instruction) {
    const std::int64_t flag = once_flags_[instruction.once_in][&instruction];
    const Values lasting = filter_to_vector(instruction.results,
                                            [](const Value* result) { return !is_array(result); });
    rarely(builder_.apply(Primitive::not_equal, {emitter_.load_word(flag), builder_.offset(0)}),
           [&] {
             for (const Value* result : lasting) {
               if (result->is_machine() || instruction.opcode == Opcode::update || instruction.adds)
                 continue;
               emitter_.call_host(releasing_host(), {emitter_.load_word(lasting_words_[result])},
                                  {}, nullptr);
             }
             lower(instruction);
             for (const Value* result : lasting)
               emitter_.store_word(place(result).value, lasting_words_[result]);
             emitter_.store_word(builder_.offset(1), flag);
           });
    for (const Value* result : lasting)
      place(result) = {emitter_.load_word(lasting_words_[result], lowered_type(result->type))};
  }

  // Control flow.

  /// Lowers a region, but for its yields.
  Placement::Scope lower_into(Region& lowered, const Region& region) {
    return places_.within(region, [&] { builder_.in(lowered, [&] { lower(region); }); });
  }

  /// Ends a region: yields its machine values and Cells, and moves its arrays to their homes.
  void yield(Region& lowered, const Values& yields, const Instruction& join) {
    builder_.in(lowered, [&] {
      for (std::size_t i = 0; i < yields.size(); ++i) {
        if (!is_array(join.results[i])) lowered.yields.push_back(machine(yields[i]));
      }
      places_.move_home(yields, join);
    });
  }

  void add_results(const Instruction& instruction, Instruction& lowered) {
    for (const Value* result : instruction.results) {
      if (!is_array(result))
        place(result) = {lowered.results.emplace_back(new_value(result->type, &lowered))};
    }
  }

  void lower_branch(const Instruction& branch) {
    Instruction& lowered =
        builder_.add({Opcode::if_, machine(branch.operands), {}, std::vector<Region>(2)});
    std::vector<Region>& sides = lowered.regions;
    places_.join(branch,
                 {lower_into(sides[0], branch.regions[0]), lower_into(sides[1], branch.regions[1])},
                 [&](int side) { yield(sides[side], branch.regions[side].yields, branch); });
    add_results(branch, lowered);
  }

  void lower_loop(const Instruction& loop) {
    for (const auto& [instruction, flag] : once_flags_[&loop])
      emitter_.store_word(builder_.offset(0), flag);
    Values first;
    for (std::size_t i = 0; i < loop.operands.size(); ++i) {
      is_array(loop.results[i]) ? void(place(loop.results[i]) = place(loop.operands[i]))
                                : first.push_back(machine(loop.operands[i]));
    }
    Instruction& lowered = builder_.add({.opcode = Opcode::loop,
                                         .operands = first,
                                         .regions = std::vector<Region>(2),
                                         .name = loop.name});
    const std::int64_t cost_before = std::exchange(emitter_.cost(), 1);
    lower_iteration(loop, lowered, 0);
    lowered.regions[0].yields = machine(loop.regions[0].yields);
    emitter_.leave_loop();
    const Placement::Scope scope = lower_iteration(loop, lowered, 1);
    end_iteration(loop, lowered.regions[1]);
    for (const std::int64_t offset : scope.own) emitter_.arena().free(offset);
    emitter_.leave_loop();
    emitter_.cost() = cost_before;
    add_results(loop, lowered);
  }

  Placement::Scope lower_iteration(const Instruction& loop, Instruction& lowered, int index) {
    Values& parameters = lowered.regions[index].parameters;
    for (std::size_t i = 0; i < loop.results.size(); ++i) {
      const Value* const parameter = loop.regions[index].parameters[i];
      place(parameter) = is_array(parameter)
                             ? place(loop.results[i])
                             : Place{parameters.emplace_back(new_value(parameter->type))};
    }
    emitter_.enter_loop(loop.name, parameters[0]);
    return lower_into(lowered.regions[index], loop.regions[index]);
  }

  void end_iteration(const Instruction& loop, Region& body) {
    yield(body, loop.regions[1].yields, loop);
    builder_.in(body, [&] {
      Instruction& poll = builder_.add(
          {.opcode = Opcode::poll, .regions = std::vector<Region>(1), .number = emitter_.cost()});
      const Instruction no_node;
      builder_.in(poll.regions[0], [&] {
        emitter_.call_host(
            [](Activation& activation, std::uint64_t* /*words*/) { activation.poll(); }, {}, {},
            &no_node);
      });
    });
  }

  // Arrays.

  void lower_pack(const Instruction& pack) {
    places_.allocate(pack.result());
    const LoopNest::Access out = elements(pack.result());
    for (std::int64_t i = 0; i < std::ssize(pack.operands); ++i) {
      builder_.store(machine(pack.operands[i]), out.address, builder_.offset(0), out.start + i);
    }
  }

  void lower_undefined(const Instruction& undefined) {
    if (undefined.result()->type.form != Form::opaque) return places_.allocate(undefined.result());
    place(undefined.result()) = {emitter_.new_cell(boxing_host({}), {}, nullptr)};
  }

  void lower_element(const Instruction& view) {
    const LoopNest::Access base = elements(view.operands[0]);
    place(view.result()) = {builder_.load(view.result()->type, base.address,
                                          machine(view.operands[1]),
                                          base.start + view.region.start)};
  }

  /// Gives the result of an instruction the storage of an operand that it consumes.
  void take_over(const Value* result, const Value* operand) {
    known_elements_.erase(operand);  // They may be about to move.
    Value* const cell = (place(result) = place(operand)).value;
    if (cell == nullptr) return;
    Value* const is_writable =
        builder_.load(Type::of(DType::int64), cell, builder_.offset(0), Cell::is_writable_word);
    rarely(builder_.apply(Primitive::not_equal, {is_writable, builder_.offset(0)}), [&] {
      const Instruction unnamed{.node = result->source->node};
      emitter_.call_host(unsharing_host(), {cell}, {}, &unnamed);
    });
  }

  LoopNest::Access access(const Value* base, const StridedRegion& region, const Value* offset) {
    const LoopNest::Access first = elements(base);
    Value* const address = emitter_.address_of({first.address}, base->type.dtype,
                                               offset != nullptr ? machine(offset) : nullptr);
    return {address, first.start + region.start, region.strides};
  }

  /// A chain's temporaries have their places already.
  void place_results(const Instruction& instruction) {
    for (std::size_t i = 0; i < instruction.results.size(); ++i) {
      const Value* const result = instruction.results[i];
      if (result->is_machine() || known_elements_.contains(result)) continue;
      const Value* const donor = donor_of(instruction, i);
      donor != nullptr ? take_over(result, donor) : places_.allocate(result);
    }
  }

  void lower_update(const Instruction& update) {
    if (!update.regions.empty()) return lower_nest(update);
    place_results(update);
    const LoopNest::Access base = elements(update.operands[0]);
    builder_.store(machine(update.operands[2]), base.address, machine(update.operands[1]),
                   base.start + update.region.start);
  }

  void lower_nest(const Instruction& nest) {
    place_results(nest);
    Value* const scalar = emitter_.emit(nest_of(nest), nest);
    if (scalar != nullptr) place(nest.result()) = {scalar};
  }

  std::vector<LoopNest::Access> outs_of(const Instruction& nest) {
    if (nest.opcode == Opcode::update)
      return {access(nest.operands[0], nest.region, nest.operands[1])};
    return map_to_vector(nest.results, [&](const Value* result) {
      return result->is_machine() ? LoopNest::Access() : access(result, nest.region, nullptr);
    });
  }

  LoopNest nest_of(const Instruction& instruction) {
    std::map<Values, LoopNest::Access> origins;
    const auto read = [&](const Instruction& view) {
      const Value* const offset = view.operands[1];
      LoopNest::Access& origin = origins[view.operands];
      if (origin.address == nullptr)
        origin = access(view.operands[0], {}, offset->is_machine() ? offset : nullptr);
      return LoopNest::Access{origin.address, origin.start + view.region.start,
                              view.region.strides};
    };
    return LoopNest::of(
        instruction, outs_of(instruction), [&](const Value* scalar) { return machine(scalar); },
        read);
  }

  void lower_routine(const Instruction& call) {
    place_results(call);
    Values addresses = {emitter_.address_of(elements(call.result()), call.result()->type.dtype)};
    for (std::size_t i = call.adds ? 2 : 0; i < call.operands.size(); i += 2) {
      const Value* const base = call.operands[i];
      addresses.push_back(
          emitter_.address_of(elements(base), base->type.dtype, machine(call.operands[i + 1])));
    }
    emitter_.cost() += call.routine->cost;
    emitter_.call_host(routine_host(call.routine, addresses.size() - 1), addresses, {}, &call);
  }

  // Strip mining.

  void lower_chain(const Chain& chain, Strips strips) {
    lower_each(chain.prelude);
    Value* const scratch = new_value(Type::of(DType::int64));
    for (const auto& [array, offset] : chain.temporaries)
      known_elements_[array] = {scratch, offset / bytes_of(array->type.dtype)};
    // Taking an array over may move it, so that must be done before any address is taken.
    for (const Instruction* step : chain.steps) place_results(*step);
    StripLoop loop = emitter_.strip_loop(strips, {scratch, chain.scratch_bytes});
    for (const Instruction* step : chain.steps) add_to(loop, *step);
    emitter_.emit(loop, chain.costliest());
    for (const Instruction* step : chain.steps) {
      if (step->opcode == Opcode::release && !chain.temporaries.contains(step->operands[0]))
        lower_release(step->operands[0]);
    }
  }

  void add_to(StripLoop& loop, const Instruction& step) {
    if (step.opcode == Opcode::routine) return loop.add(*step.routine, operands_by_rows(step));
    if (step.regions.empty()) return;
    LoopNest nest = nest_of(step);
    nest.coalesce();
    loop.add(std::move(nest), 0);
  }

  std::vector<StripLoop::Operand> operands_by_rows(const Instruction& call) {
    const RowWise& rows = call.routine->by_rows.value();
    std::vector<StripLoop::Operand> operands;
    const auto add = [&](const Value* array, const Value* offset, std::int64_t row) {
      operands.push_back({access(array, {.strides = {row}}, offset), array->type.dtype});
    };
    add(call.result(), nullptr, call.result()->type.size() / rows.count);
    for (std::size_t i = call.adds ? 2 : 0; i < call.operands.size(); i += 2)
      add(call.operands[i], call.operands[i + 1], operands.size() == 1 ? rows.operand_row : 0);
    return operands;
  }

  // Tensors.

  Passing pass(const Value* value, bool is_consumed, Values& words) {
    if (value->is_constant()) return {.constant = value->constant};
    if (is_array(value)) {
      words.push_back(emitter_.address_of(elements(value), value->type.dtype));
      return {Passing::Kind::array, value->type};
    }
    words.push_back(machine(value));
    if (value->is_machine()) return {Passing::Kind::scalar, value->type};
    return {is_consumed ? Passing::Kind::consumed : Passing::Kind::shared};
  }

  void lower_call(const Instruction& call) {
    Values words;
    std::vector<Passing> operands;
    operands.reserve(call.operands.size());
    for (std::size_t i = 0; i < call.operands.size(); ++i)
      operands.push_back(pass(call.operands[i], call.consumes[i], words));
    const std::vector<Type> types = map_to_vector(call.results, &Value::type);
    emitter_.cost() += kernel_cost;
    const Values results = emitter_.call_host(kernel_host(call.callee, std::move(operands), types),
                                              words, map_to_vector(types, lowered_type), &call);
    for (std::size_t port = 0; port < results.size(); ++port)
      place(call.results[port]) = {results[port]};
  }

  void lower_copy(const Instruction& copy) {
    const Value* const from = copy.operands[0];
    if (is_array(copy.result())) {
      places_.allocate(copy.result());
      return emitter_.copy(copy.result()->type, elements(from), elements(copy.result()), copy);
    }
    Values words;
    Passing passing = pass(from, false, words);
    place(copy.result()) = {emitter_.new_cell(boxing_host(std::move(passing)), words, &copy)};
  }

  void lower_release(const Value* value) {
    if (is_array(value)) return places_.release(value);
    // The Cells of the function's inputs are emptied when it returns.
    if (std::ranges::count(source_.body.parameters, value) > 0) return;
    emitter_.call_host(releasing_host(), {machine(value)}, {}, nullptr);
  }

  const Function& source_;
  const Target& target_;
  Emitter emitter_;
  Builder& builder_;
  Placement places_;
  /// Those of the inputs, whose addresses are loaded just once, and of the temporaries of chains.
  std::unordered_map<const Value*, LoopNest::Access> known_elements_;
  /// By loop, the word of each instruction that runs once in it.
  std::unordered_map<const Instruction*, std::map<const Instruction*, std::int64_t>> once_flags_;
  std::unordered_map<const Value*, std::int64_t> lasting_words_;
};

}  // namespace

LoweredFrame lower(const Function& function, const Target& target) {
  LoweredFrame frame;
  frame.arena_bytes = Lowerer(function, frame, target).run();
  return frame;
}

}  // namespace sluice::ir
