/// Merges nests of one shape, so that what they share is loaded once and what only passes between
/// them is never stored. The earlier one moves down to the later, and all that must follow it moves
/// past both.

#include <algorithm>
#include <unordered_set>

#include "executor/compiler/passes/passes.h"

namespace sluice::ir {
namespace {

using InstructionList = std::vector<Instruction*>;

bool can_merge_at_all(const Instruction& nest) {
  return nest.opcode == Opcode::nest && nest.once_in == nullptr;
}

bool is_result_of(const Instruction& instruction, const Value* value) {
  return value->source == &instruction;
}

/// Tells whether `second` gains from running with `first`, and needs of it only the element in
/// hand.
bool suit_each_other(const Instruction& first, const Instruction& second) {
  constexpr std::size_t most_steps = 256;
  const InstructionList& steps = first.regions[0].code;
  if (first.region != second.region || steps.size() + second.regions[0].code.size() > most_steps)
    return false;
  bool shares = false;
  for (const Instruction* read : second.regions[0].code) {
    const Value* const base = read->operands[0];
    if (read->opcode != Opcode::view || base->is_machine()) continue;
    const bool is_passed = is_result_of(first, base);
    if (is_passed && !(is_integer(read->operands[1], 0) && read->region == first.region))
      return false;
    shares = shares || is_passed || std::ranges::any_of(steps, [&](const Instruction* other) {
               return other->operands == read->operands && other->region == read->region;
             });
  }
  return shares;
}

/// Some instructions that are moving down past others.
class Followers {
 public:
  explicit Followers(const Instruction& nest) : nest_(nest) { note_reads(nest); }

  void add(const Instruction& instruction) {
    moving_.insert(&instruction);
    note_reads(instruction);
    has_effects_ |= !is_pure(instruction);
    has_checks_ |= !is_pure(instruction) && instruction.opcode != Opcode::update &&
                   instruction.opcode != Opcode::store;
  }

  /// Tells whether an instruction has to stay after the nest, or after one of the others.
  bool hold_back(const Instruction& later) const {
    bool uses_nest = false;
    for_each_use(later, [&](const Value* value) { uses_nest |= is_result_of(nest_, value); });
    return uses_nest || hold_back_apart_from_nest(later);
  }

  bool hold_back_apart_from_nest(const Instruction& later) const {
    bool must = false;
    for_each_use(later, [&](const Value* value) { must |= moving_.contains(value->source); });
    if (!is_pure(later)) return must || has_effects_ || may_change_what_is_read(later);
    return must || may_change_what_is_read(later) || (has_effects_ && reads_memory(later)) ||
           (has_checks_ && relies_on_checks(later));
  }

 private:
  void note_reads(const Instruction& instruction) {
    for_each_use(instruction, [&](const Value* value) {
      if (!value->is_machine()) read_.insert(value);
    });
    reads_memory_ |= reads_memory(instruction);
  }

  static bool reads_memory(const Instruction& instruction) {
    bool reads = false;
    for_each_use(instruction,
                 [&](const Value* value) { reads |= value->type.form == Form::memory; });
    return reads;
  }

  /// An offset or a divisor is known to be valid only after its check.
  static bool relies_on_checks(const Instruction& instruction) {
    if (instruction.opcode == Opcode::primitive)
      return instruction.is(Primitive::divide) && !is_floating(instruction.result()->type.dtype);
    if (instruction.opcode == Opcode::view) return !is_integer(instruction.operands[1], 0);
    if (instruction.opcode != Opcode::nest && instruction.opcode != Opcode::reduce) return true;
    return std::ranges::any_of(instruction.regions[0].code,
                               [](const Instruction* step) { return relies_on_checks(*step); });
  }

  /// Memory may be written or moved. An array would have to be copied before it was updated.
  bool may_change_what_is_read(const Instruction& later) const {
    if (later.opcode == Opcode::load) return false;
    if (is_pure(later))
      return (later.opcode == Opcode::update || later.adds) && read_.contains(later.operands[0]);
    return reads_memory_ || is_loop(later) || later.opcode == Opcode::if_;
  }

  const Instruction& nest_;
  std::unordered_set<const Instruction*> moving_;
  std::unordered_set<const Value*> read_;
  bool reads_memory_ = false, has_effects_ = false, has_checks_ = false;
};

/// Puts the work and the results of `first` before those of `second`.
void absorb(Instruction& second, Instruction& first) {
  Region& from = first.regions[0];
  Region& into = second.regions[0];
  std::erase_if(into.code, [&](const Instruction* read) {
    const auto index = std::ranges::find(first.results, read->operands[0]) - first.results.begin();
    if (index < std::ssize(first.results)) read->result()->replacement = from.yields[index];
    return index < std::ssize(first.results);
  });
  for (Instruction* step : into.code) apply_replacements(step->operands);
  apply_replacements(into.yields);
  into.code.insert(into.code.begin(), from.code.begin(), from.code.end());
  into.yields.insert(into.yields.begin(), from.yields.begin(), from.yields.end());
  second.results.insert(second.results.begin(), first.results.begin(), first.results.end());
  for (Value* result : first.results) result->source = &second;
}

/// Tries to merge code[first] into code[second], and then gives the new position of that.
std::optional<std::size_t> merge(InstructionList& code, std::size_t first, std::size_t second) {
  Followers followers(*code[first]);
  InstructionList staying;
  InstructionList following;
  for (Instruction* between : std::span(code).subspan(first + 1, second - first - 1)) {
    const bool follows = followers.hold_back(*between);
    (follows ? following : staying).push_back(between);
    if (follows) followers.add(*between);
  }
  if (followers.hold_back_apart_from_nest(*code[second])) return std::nullopt;
  absorb(*code[second], *code[first]);
  staying.push_back(code[second]);
  const auto start = code.begin() + static_cast<std::ptrdiff_t>(first);
  code.erase(std::ranges::copy(following, std::ranges::copy(staying, start).out).out);
  return first + staying.size() - 1;
}

void merge_in(Region& region) {
  constexpr std::size_t farthest = 128;
  InstructionList& code = region.code;
  for (Instruction* instruction : code) {
    for (Region& inner : instruction->regions) merge_in(inner);
  }
  for (std::size_t second = 0; second < code.size(); ++second) {
    for (std::size_t back = 1;
         can_merge_at_all(*code[second]) && back <= std::min(second, farthest); ++back) {
      const Instruction& first = *code[second - back];
      if (!can_merge_at_all(first) || !suit_each_other(first, *code[second])) continue;
      if (const std::optional<std::size_t> merged = merge(code, second - back, second)) {
        second = *merged;
        back = 0;
      }
    }
  }
}

}  // namespace

void merge_nests(Function& function) {
  merge_in(function.body);
  drop_dead_code(function);
}

}  // namespace sluice::ir
