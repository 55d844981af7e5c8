/// Fusion. Views and elementwise operations on arrays are *lazy*: they need no storage, since a
/// nest can compute each element where it uses it. A nest's region gets a copy of the lazy
/// instructions behind it, with the views pushed down through the arithmetic to what is stored.

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "executor/compiler/passes/passes.h"

namespace sluice::ir {
namespace {

bool is_lazy(const Instruction& instruction) {
  return (instruction.opcode == Opcode::primitive || instruction.opcode == Opcode::view) &&
         !instruction.result()->is_machine();
}

/// The operands from this one on become its region, if it is a nest of some kind; otherwise none
/// do.
std::size_t first_fused_operand(const Instruction& instruction) {
  if (instruction.opcode == Opcode::nest || instruction.opcode == Opcode::reduce) return 0;
  const bool writes_array =
      instruction.opcode == Opcode::update && !instruction.operands[2]->is_machine();
  return writes_array ? 2 : instruction.operands.size();
}

class Fuser {
 public:
  Fuser(Function& function, bool fuses)
      : builder_(function), fuses_(fuses), facts_(function.value_count()) {}

  void run() {
    survey(builder_.function().body, nullptr);
    for (auto at = order_.rbegin(); at != order_.rend(); ++at) {
      if (is_lazy(**at)) choose_group(**at);
    }
    // From the last, so that a nest has settled all that it stores before that is made a nest.
    for (auto at = order_.rbegin(); at != order_.rend(); ++at) {
      Instruction& instruction = **at;
      if (is_lazy(instruction) && facts(instruction.result()).is_stored) make_nest(instruction);
      if (first_fused_operand(instruction) < instruction.operands.size()) fill_region(instruction);
    }
  }

 private:
  struct Facts {
    /// The instructions that could compute it for themselves, and the positions of those that
    /// would change it in place.
    std::vector<const Instruction*> users;
    std::vector<int> updated_at;
    bool is_stored = false;
    /// For a lazy value: the one nest that computes it, or null if several do.
    const Instruction* group = nullptr;
  };
  /// A value seen through a region, within the nest that is being filled.
  struct Seen {
    StridedRegion region;
    Value* copy;
  };

  Facts& facts(const Value* value) {
    if (value->id >= std::ssize(facts_)) facts_.resize(value->id + 1);
    return facts_[value->id];
  }

  // Deciding what is stored.

  void survey(const Region& region, const Instruction* loop) {
    for (Instruction* instruction : region.code) {
      const int position = static_cast<int>(order_.size());
      order_.push_back(instruction);
      places_[instruction] = {position, loop};
      const std::size_t first = is_lazy(*instruction) ? 0 : first_fused_operand(*instruction);
      for (std::size_t i = 0; i < instruction->operands.size(); ++i) {
        Facts& operand = facts(instruction->operands[i]);
        i >= first ? operand.users.push_back(instruction) : void(operand.is_stored = true);
        const bool is_base = i == 0 && (instruction->opcode == Opcode::update || instruction->adds);
        if (is_base || is_loop(*instruction)) operand.updated_at.push_back(position);
      }
      for (const Region& inner : instruction->regions)
        survey(inner, is_loop(*instruction) ? instruction : loop);
    }
    for (const Value* yielded : region.yields) facts(yielded).is_stored = true;
  }

  const Instruction* group_of(const Instruction* user) {
    return is_lazy(*user) && !facts(user->result()).is_stored ? facts(user->result()).group : user;
  }

  /// A view is free, and so is computed by all its users. Arithmetic belongs to one nest.
  void choose_group(const Instruction& lazy) {
    Facts& own = facts(lazy.result());
    own.group = own.users.empty() ? nullptr : group_of(own.users[0]);
    for (const Instruction* user : own.users) {
      if (group_of(user) != own.group) own.group = nullptr;
    }
    if (lazy.opcode == Opcode::view || own.users.empty()) return;
    const auto reads_each_once = [&](const Instruction* user) {
      if (user->opcode != Opcode::view) return true;
      return own.users.size() == 1 && !user->region.repeats_elements() &&
             (user->operands[1] == lazy.result() || is_integer(user->operands[1], 0));
    };
    own.is_stored |= !fuses_ || own.group == nullptr || own.group->once_in != lazy.once_in ||
                     places_[own.group].loop != places_[&lazy].loop ||
                     !std::ranges::all_of(own.users, reads_each_once);
  }

  /// Tells whether reading a view as late as `nest` would make an update copy the whole base.
  bool is_in_the_way(const Instruction& view, const StridedRegion& region,
                     const Instruction& nest) {
    const Value* const base = view.operands[0];
    const bool is_own_element = nest.opcode == Opcode::update && nest.operands[0] == base &&
                                nest.operands[1] == view.operands[1] && nest.region == region;
    const int last = places_[&nest].position - (is_own_element ? 1 : 0);
    return std::ranges::any_of(facts(base).updated_at, [&](int position) {
      return position > places_[&view].position && position <= last;
    });
  }

  // Building the regions.

  /// The instruction stays in its place and keeps its result. A twin takes over its work.
  void make_nest(Instruction& lazy) {
    const Type type = lazy.result()->type;
    Instruction& twin = builder_.function().new_instruction(lazy, {&type, 1});
    places_[&twin] = places_[&lazy];
    lazy = {.opcode = Opcode::nest,
            .operands = {twin.result()},
            .results = lazy.results,
            .node = lazy.node,
            .once_in = lazy.once_in};
  }

  void fill_region(Instruction& nest) {
    const std::size_t first = first_fused_operand(nest);
    if (nest.opcode != Opcode::update)
      nest.region = StridedRegion::whole(nest.result()->type.shape);
    Region& region = nest.regions.emplace_back();
    seen_.clear();
    builder_.in(region, [&] {
      for (Value* operand : std::span(nest.operands).subspan(first)) {
        region.yields.push_back(copy_of(operand, StridedRegion::whole(operand->type.shape), nest));
      }
    });
    nest.operands.resize(first);
  }

  /// Arithmetic that is wanted through a second region is stored, or a chain of such values would
  /// double the code at each link. So is a link in a chain that is too long to recurse through.
  bool may_copy(const Value* value) {
    constexpr int longest_chain = 128;
    return value->source != nullptr && is_lazy(*value->source) && !facts(value).is_stored &&
           depth_ < longest_chain &&
           (value->source->opcode == Opcode::view || seen_[value].empty());
  }

  Value* copy_of(Value* value, const StridedRegion& region, const Instruction& nest) {
    for (const Seen& seen : seen_[value]) {
      if (seen.region == region) return seen.copy;
    }
    Value* copy = nullptr;
    if (may_copy(value)) {
      ++depth_;
      copy = value->source->opcode == Opcode::view
                 ? copy_of_view(*value->source, region, nest)
                 : copy_of_primitive(*value->source, region, nest);
      --depth_;
    }
    if (copy == nullptr) copy = read(value, region, builder_.offset(0));
    seen_[value].push_back({region, copy});
    return copy;
  }

  Value* copy_of_primitive(const Instruction& lazy, const StridedRegion& region,
                           const Instruction& nest) {
    Values operands;
    for (Value* operand : lazy.operands) operands.push_back(copy_of(operand, region, nest));
    return builder_.add({.operands = operands, .primitive = lazy.primitive},
                        Type::of(lazy.result()->type.dtype, region.sizes));
  }

  /// Null if the view has to be stored.
  Value* copy_of_view(const Instruction& view, const StridedRegion& region,
                      const Instruction& nest) {
    const std::optional<StridedRegion> both = compose(region, view.region);
    if (!both || is_in_the_way(view, *both, nest)) return nullptr;
    Value* const offset = view.operands[1];
    if (is_integer(offset, 0)) return copy_of(view.operands[0], *both, nest);
    return read(view.operands[0], *both,
                offset->is_machine() ? offset : copy_of(offset, region, nest));
  }

  Value* read(Value* stored, const StridedRegion& region, Value* offset) {
    facts(stored).is_stored = true;
    return builder_.add({.opcode = Opcode::view, .operands = {stored, offset}, .region = region},
                        Type::of(stored->type.dtype, region.sizes));
  }

  struct Place {
    int position = 0;
    const Instruction* loop = nullptr;
  };

  Builder builder_;
  bool fuses_;
  int depth_ = 0;
  std::deque<Facts> facts_;
  std::vector<Instruction*> order_;
  std::unordered_map<const Instruction*, Place> places_;
  std::unordered_map<const Value*, std::vector<Seen>> seen_;
};

}  // namespace

void form_nests(Function& function, bool fuses) {
  Fuser(function, fuses).run();
  drop_dead_code(function);
}

}  // namespace sluice::ir
