#include "executor/compiler/lowering/placement.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/support/containers.h"

namespace sluice::ir {

void Placement::allocate(const Value* result) {
  const Instruction& instruction = *result->source;
  Scope& scope = scopes_.back();
  const Place home = find_or(scope.homes, result, {});
  if (instruction.once_in == nullptr && scope.vacated.erase(home.offset) > 0)
    return void(of(result) = home);
  const Place allocated = of(result) = emitter_.allocate(result->type, instruction);
  if (allocated.value == nullptr && instruction.once_in == nullptr)
    scope.own.insert(allocated.offset);
}

void Placement::vacate(std::int64_t offset) {
  if (scopes_.back().own.erase(offset) > 0) return emitter_.arena().free(offset);
  scopes_.back().vacated.insert(offset);
}

Placement::Scope Placement::within(const Region& region, const std::function<void()>& lower) {
  auto& homes = scopes_.emplace_back().homes;
  for (std::size_t i = 0; i < region.parameters.size() && i < region.yields.size(); ++i) {
    // A chain of updates in place should start where it is to end.
    const Value* next = region.yields[i];
    while (source_if(Opcode::update, next) != nullptr) next = next->source->operands[0];
    if (is_array(next)) homes[next] = of(region.parameters[i]);
  }
  lower();
  Scope scope = std::move(scopes_.back());
  scopes_.pop_back();
  return scope;
}

void Placement::join(const Instruction& branch, std::array<Scope, 2> sides,
                     const std::function<void(int)>& end_side) {
  // The places that are free afterwards, unless a result takes them.
  std::set<std::int64_t> spare;
  for (const int side : {0, 1}) {
    scopes_.back().own.merge(sides.at(side).own);
    spare.merge(sides.at(side).vacated);
    for (const Value* yielded : filter_to_vector(branch.regions[side].yields, is_array))
      spare.insert(of(yielded).offset);
  }
  for (std::size_t i = 0; i < branch.results.size(); ++i) {
    if (!is_array(branch.results[i])) continue;
    Place& home = of(branch.results[i]);
    for (const Region& side : branch.regions) {
      if (home.offset < 0 && spare.erase(of(side.yields[i]).offset) > 0) home = of(side.yields[i]);
    }
    if (home.offset >= 0) continue;
    home.offset = emitter_.arena().allocate(branch.results[i]->type.bytes());
    scopes_.back().own.insert(home.offset);
  }
  for (const int side : {0, 1}) end_side(side);
  for (const std::int64_t offset : spare) vacate(offset);
}

void Placement::move_home(const Values& yields, const Instruction& join) {
  const Values& homes = join.results;
  const auto move = [&](const Type& type, const Place& from, const Place& to) {
    emitter_.copy(type, emitter_.elements_of(from, type), emitter_.elements_of(to, type), join);
  };
  std::vector<std::tuple<Type, Place, Place>> moves;
  std::vector<std::int64_t> staged;
  for (std::size_t i = 0; i < yields.size(); ++i) {
    if (!is_array(homes[i]) || of(yields[i]) == of(homes[i])) continue;
    const Type& type = homes[i]->type;
    Place from = of(yields[i]);
    // An array that lies in another's home must get out before that one moves in.
    const auto is_there = [&](const Value* home) { return is_array(home) && of(home) == from; };
    if (std::ranges::any_of(homes, is_there)) {
      const Place stage = {nullptr, staged.emplace_back(emitter_.arena().allocate(type.bytes()))};
      move(type, std::exchange(from, stage), stage);
    }
    moves.emplace_back(type, from, of(homes[i]));
  }
  for (const auto& [type, from, to] : moves) move(type, from, to);
  for (const std::int64_t offset : staged) emitter_.arena().free(offset);
}

}  // namespace sluice::ir
