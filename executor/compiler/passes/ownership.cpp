/// Each region *owns* its parameters and the arrays and Tensors that it makes, and must consume or
/// release them. A branch also takes over what dies in it. All else is *borrowed*: constants, what
/// lives on outside the region, and what is computed once for a whole loop.

#include <algorithm>
#include <set>
#include <unordered_map>

#include "core/support/containers.h"
#include "executor/compiler/passes/passes.h"

namespace sluice::ir {
namespace {

struct ById {
  bool operator()(const Value* a, const Value* b) const { return a->id < b->id; }
};
using ValueSet = std::set<Value*, ById>;

bool has_storage(const Value* value) {
  return !value->is_machine() && value->type.form != Form::memory && !value->is_constant();
}

bool is_in_tensor(const Type& type) {
  return type.form == Form::boxed || type.form == Form::opaque;
}

/// Boxes the arrays that are large, and those that a kernel will need.
void choose_forms(const Region& region, bool is_rare) {
  const auto box_if_large = [](Value* value) {
    if (value->type.form == Form::array && value->type.bytes() > most_arena_bytes)
      value->type.form = Form::boxed;
  };
  std::ranges::for_each(region.parameters, box_if_large);
  for (const Instruction* instruction : region.code) {
    std::ranges::for_each(instruction->results, box_if_large);
    for (Value* operand : instruction->operands) {
      const bool is_fresh = source_if(Opcode::nest, operand) != nullptr ||
                            source_if(Opcode::reduce, operand) != nullptr;
      if (instruction->opcode == Opcode::call && !is_rare && is_fresh && !operand->is_machine()) {
        operand->type.form = Form::boxed;
      }
    }
    if (is_fused_nest(*instruction)) continue;
    for (const Region& inner : instruction->regions)
      choose_forms(inner, instruction->opcode == Opcode::unless);
  }
}

/// Tells whether a nest reads an array, if at all, only at the place that it is about to write.
bool reads_only_in_place(const Instruction& nest, const Value* array, const Value* offset) {
  return nest.regions.empty() ||
         std::ranges::all_of(nest.regions[0].code, [&](const Instruction* read) {
           return read->operands[0] != array ||
                  (read->operands[1] == offset && read->region == nest.region);
         });
}

/// Follows a chain of changes in place back to its start.
const Value* first_in_its_storage(const Value* value) {
  while (const Instruction* const source = value->source) {
    const auto index = std::ranges::find(source->results, value) - source->results.begin();
    const Value* const donor = donor_of(*source, index);
    if (donor == nullptr) break;
    value = donor;
  }
  return value;
}

class Owner {
 public:
  explicit Owner(Function& function) : builder_(function), uses_(count_uses(function)) {}

  /// The region's yields are consumed, and must have the forms of `targets`.
  void assign(Region& region, ValueSet owned, std::span<const Type> targets) {
    Scope scope{region, std::move(owned), last_uses_in(region)};
    std::vector<Instruction*> old = std::exchange(region.code, {});
    builder_.in(region, [&] {
      release_dead(scope, Values(scope.owned.begin(), scope.owned.end()), nullptr);
      for (Instruction* instruction : old) visit(scope, *instruction);
      consume_all(scope, region.yields, targets, nullptr);
      for (Value* left : scope.owned) builder_.add({Opcode::release, {left}});
    });
  }

 private:
  struct Scope {
    const Region& region;
    ValueSet owned;
    /// Null for a value that is yielded.
    std::unordered_map<const Value*, const Instruction*> last_uses;

    bool dies_at(Value* value, const Instruction* user) const {
      return owned.contains(value) && last_uses.at(value) == user;
    }
  };

  static std::unordered_map<const Value*, const Instruction*> last_uses_in(const Region& region) {
    std::unordered_map<const Value*, const Instruction*> last_uses;
    for (const Instruction* instruction : region.code) {
      for_each_use(*instruction, [&](const Value* value) {
        if (has_storage(value)) last_uses[value] = instruction;
      });
    }
    for (const Value* yielded : region.yields) last_uses[yielded] = nullptr;
    return last_uses;
  }

  void visit(Scope& scope, Instruction& instruction) {
    builder_.blame(instruction.node);
    Values touched = instruction.results;
    for_each_use(instruction, [&](Value* value) {
      if (has_storage(value)) touched.push_back(value);
    });
    if (instruction.opcode == Opcode::loop) visit_loop(scope, instruction);
    if (instruction.opcode == Opcode::if_) visit_branch(scope, instruction, touched);
    if (instruction.opcode == Opcode::unless) assign(instruction.regions[0], {}, {});
    if (instruction.opcode == Opcode::call) visit_call(scope, instruction);
    if (instruction.opcode == Opcode::nest) reuse_operands(scope, instruction, touched);
    if (instruction.opcode == Opcode::routine) reuse_first_operand(scope, instruction);
    if (instruction.adds ||
        (instruction.opcode == Opcode::update && !instruction.results.empty())) {
      visit_update(scope, instruction);
    }
    builder_.region().code.push_back(&instruction);
    for (Value* result : instruction.results) {
      if (has_storage(result) && instruction.once_in == nullptr) scope.owned.insert(result);
    }
    release_dead(scope, touched, &instruction);
  }

  void release_dead(Scope& scope, const Values& candidates, const Instruction* after) {
    for (Value* value : candidates) {
      const auto last = scope.last_uses.find(value);
      const bool is_dead =
          last == scope.last_uses.end() || (after != nullptr && last->second == after);
      if (is_dead && scope.owned.erase(value) > 0) builder_.add({Opcode::release, {value}});
    }
  }

  /// Gives the value itself if it may be given up in that form, and otherwise a copy.
  Value* consume(Scope& scope, Value* value, const Type& target, const Instruction* user,
                 bool is_needed) {
    if (target.form == Form::machine) return value;
    const bool has_form = is_in_tensor(value->type) == is_in_tensor(target) && has_storage(value);
    const Instruction* const once_in = user != nullptr ? user->once_in : nullptr;
    if (has_form && !is_needed) {
      if (once_in == nullptr && scope.dies_at(value, user) && scope.owned.erase(value) > 0)
        return value;
      const bool is_made_with_it =
          once_in != nullptr && value->source != nullptr && value->source->once_in == once_in;
      if (is_made_with_it && uses_[value->id] == 1 && user->opcode == Opcode::update) return value;
    }
    return builder_.add({.opcode = Opcode::copy, .operands = {value}, .once_in = once_in}, target);
  }

  /// Of a value that occurs twice, only the last may be the original.
  void consume_all(Scope& scope, Values& values, std::span<const Type> targets,
                   const Instruction* user, const ValueSet& needed = {}) {
    for (std::size_t i = 0; i < targets.size(); ++i) {
      const bool is_needed =
          needed.contains(values[i]) ||
          (has_storage(values[i]) && std::count(values.begin() + i, values.end(), values[i]) > 1);
      values[i] = consume(scope, values[i], targets[i], user, is_needed);
    }
  }

  void visit_loop(Scope& scope, Instruction& loop) {
    const std::vector<Type> types = map_to_vector(loop.results, &Value::type);
    ValueSet needed;
    Values first_values = std::exchange(loop.operands, {});
    for_each_use(loop, [&](Value* value) {
      if (has_storage(value)) needed.insert(value);
    });
    consume_all(scope, first_values, types, &loop, needed);
    loop.operands = std::move(first_values);
    const Values variables = filter_to_vector(loop.regions[1].parameters, has_storage);
    assign(loop.regions[0], {}, {});
    assign(loop.regions[1], {variables.begin(), variables.end()}, types);
  }

  void visit_branch(Scope& scope, Instruction& branch, const Values& touched) {
    ValueSet dying;
    for (Value* value : touched) {
      if (scope.dies_at(value, &branch)) dying.insert(value);
    }
    for (Value* value : dying) scope.owned.erase(value);
    for (Region& side : branch.regions)
      assign(side, dying, map_to_vector(branch.results, &Value::type));
  }

  static void visit_call(Scope& scope, Instruction& call) {
    for (Value* operand : call.operands) {
      call.consumes.push_back(
          call.once_in == nullptr && is_in_tensor(operand->type) && scope.dies_at(operand, &call) &&
          std::ranges::count(call.operands, operand) == 1 && scope.owned.erase(operand) > 0);
    }
  }

  void visit_update(Scope& scope, Instruction& update) {
    Value* const base = update.operands[0];
    const bool is_needed = std::ranges::count(update.operands, base) > 1 ||
                           !reads_only_in_place(update, base, update.operands[1]);
    update.operands[0] = consume(scope, base, update.result()->type, &update, is_needed);
  }

  static bool can_donate(const Scope& scope, Value* value, const Instruction& user,
                         const Type& type) {
    return user.once_in == nullptr && value->type.form == type.form &&
           value->type.dtype == type.dtype && value->type.size() == type.size() &&
           scope.dies_at(value, &user) &&
           (type.form == Form::array || value->type.shape == type.shape);
  }

  /// The loop variable of which a value is the next one; or null.
  static const Value* variable_for(const Region& body, const Value* value) {
    const auto index = std::ranges::find(body.yields, value) - body.yields.begin();
    return index < std::min(std::ssize(body.yields), std::ssize(body.parameters))
               ? body.parameters[index]
               : nullptr;
  }

  /// A nest writes over what dies in it. The next value of a loop variable has first call on that
  /// variable, which saves a copy at the end of the trip.
  void reuse_operands(Scope& scope, Instruction& nest, const Values& touched) {
    Values donors(nest.results.size());
    const auto choose = [&](const auto& suits) {
      for (std::size_t i = 0; i < donors.size(); ++i) {
        const auto donor = std::ranges::find_if(touched, [&](Value* value) {
          return donors[i] == nullptr &&
                 suits(value, variable_for(scope.region, nest.results[i])) &&
                 can_donate(scope, value, nest, nest.results[i]->type) &&
                 reads_only_in_place(nest, value, builder_.offset(0));
        });
        if (donor != touched.end()) scope.owned.erase(donors[i] = *donor);
      }
    };
    choose([](const Value* donor, const Value* variable) {
      return variable != nullptr && first_in_its_storage(donor) == variable;
    });
    choose([](const Value* donor, const Value* variable) {
      return variable == nullptr || donor->type.form != Form::array;
    });
    for (Value* donor : donors) {
      nest.consumes.push_back(donor != nullptr);
      if (donor != nullptr) nest.operands.push_back(donor);
    }
  }

  static void reuse_first_operand(Scope& scope, Instruction& call) {
    Value* const first = call.operands[0];
    if (!call.routine->works_in_place || !can_donate(scope, first, call, call.result()->type) ||
        std::ranges::count(call.operands, first) > 1)
      return;
    call.consumes = {true};
    scope.owned.erase(first);
  }

  Builder builder_;
  std::vector<int> uses_;
};

}  // namespace

void assign_ownership(Function& function) {
  choose_forms(function.body, false);
  const Values inputs = filter_to_vector(function.body.parameters, has_storage);
  Owner(function).assign(function.body, {inputs.begin(), inputs.end()},
                         std::vector<Type>(function.body.yields.size()));
}

}  // namespace sluice::ir
