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

/// Tells whether an operation combines smaller arrays, as an outer difference does. Its result is
/// as quick to compute again as to load.
bool is_cheap_to_repeat(const Instruction& primitive) {
  const auto is_broadcast = [](const Value* operand) {
    const Instruction* const view = source_if(Opcode::view, operand);
    return view != nullptr && view->region.repeats_elements();
  };
  return !is_slow(primitive.primitive) && std::ranges::all_of(primitive.operands, is_broadcast);
}

class Fuser {
 public:
  Fuser(Function& function, bool fuses)
      : builder_(function), fuses_(fuses), facts_(function.value_count()) {}

  void run() {
    survey(builder_.function().body, nullptr);
    // From the last, so that all the demands for a value are known when its turn comes.
    for (auto at = order_.rbegin(); at != order_.rend(); ++at) {
      is_lazy(**at) ? decide(**at) : demand_operands(**at);
    }
    for (Instruction* instruction : order_) {
      if (is_lazy(*instruction) && facts(instruction->result()).is_stored) make_nest(*instruction);
      if (first_fused_operand(*instruction) < instruction->operands.size())
        fill_region(*instruction);
    }
  }

 private:
  /// A nest's need of some of a value's elements, through that many lazy instructions.
  struct Demand {
    const Instruction* nest;
    StridedRegion region;
    int depth = 0;
  };
  struct Facts {
    std::vector<Demand> demands;
    /// The positions of the instructions that would change it in place.
    std::vector<int> updated_at;
    bool is_stored = false;
  };
  struct Place {
    int position = 0;
    const Instruction* loop = nullptr;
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
      for (std::size_t i = 0; i < first; ++i) {
        Facts& operand = facts(instruction->operands[i]);
        operand.is_stored = true;
        const bool is_base = i == 0 && (instruction->opcode == Opcode::update || instruction->adds);
        if (is_base || is_loop(*instruction)) operand.updated_at.push_back(position);
      }
      for (const Region& inner : instruction->regions)
        survey(inner, is_loop(*instruction) ? instruction : loop);
    }
    for (const Value* yielded : region.yields) facts(yielded).is_stored = true;
  }

  void demand(const Value* value, const Demand& wanted) {
    if (value->source == nullptr || !is_lazy(*value->source)) return;
    std::vector<Demand>& demands = facts(value).demands;
    const auto same = std::ranges::find_if(demands, [&](const Demand& known) {
      return known.nest == wanted.nest && known.region == wanted.region;
    });
    same == demands.end() ? demands.push_back(wanted)
                          : void(same->depth = std::max(same->depth, wanted.depth));
  }

  void demand_operands(const Instruction& nest) {
    for (const Value* operand : std::span(nest.operands).subspan(first_fused_operand(nest)))
      demand(operand, {&nest, StridedRegion::whole(operand->type.shape)});
  }

  void decide(const Instruction& lazy) {
    Facts& own = facts(lazy.result());
    own.is_stored |= !can_fuse(lazy, own.demands);
    if (own.is_stored) own.demands = {{&lazy, StridedRegion::whole(lazy.result()->type.shape)}};
    for (Demand wanted : own.demands) {
      ++wanted.depth;
      if (lazy.opcode == Opcode::primitive) {
        for (const Value* operand : lazy.operands) demand(operand, wanted);
      } else if (is_integer(lazy.operands[1], 0)) {
        demand(lazy.operands[0],
               {wanted.nest, compose(wanted.region, lazy.region).value(), wanted.depth});
      } else {
        facts(lazy.operands[0]).is_stored = true;
        demand(lazy.operands[1], wanted);
      }
    }
  }

  /// A view is free, and so is read by all who can. Arithmetic must not be repeated.
  bool can_fuse(const Instruction& lazy, const std::vector<Demand>& demands) {
    constexpr int longest_chain = 128;  // Copying recurses through it.
    constexpr std::size_t most_copies = 8;
    constexpr std::int64_t most_repeats = 4;
    std::int64_t computed = 0;
    for (const Demand& wanted : demands) {
      if (wanted.depth > longest_chain || !can_read_late(lazy, wanted)) return false;
      if (lazy.opcode == Opcode::view) continue;
      if (!fuses_ || wanted.nest->once_in != lazy.once_in ||
          places_[wanted.nest].loop != places_[&lazy].loop)
        return false;
      computed += wanted.region.sizes.element_count();
    }
    return lazy.opcode == Opcode::view ||
           (demands.size() <= most_copies &&
            computed <= lazy.result()->type.size() * (is_cheap_to_repeat(lazy) ? most_repeats : 1));
  }

  /// Tells whether a nest can read the operands of an instruction for it. That must not make an
  /// update copy the whole of one.
  bool can_read_late(const Instruction& lazy, const Demand& wanted) {
    const bool is_view = lazy.opcode == Opcode::view;
    const std::optional<StridedRegion> region =
        is_view ? compose(wanted.region, lazy.region) : wanted.region;
    if (!region) return false;
    const Instruction& nest = *wanted.nest;
    const Value* const offset = is_view ? lazy.operands[1] : builder_.offset(0);
    return std::ranges::all_of(lazy.operands, [&](const Value* base) {
      const bool is_own_element = nest.opcode == Opcode::update && nest.operands[0] == base &&
                                  nest.operands[1] == offset && nest.region == *region;
      const int last = places_[&nest].position - (is_own_element ? 1 : 0);
      return base->is_machine() || std::ranges::none_of(facts(base).updated_at, [&](int position) {
               return position > places_[&lazy].position && position <= last;
             });
    });
  }

  // Building the regions.

  /// The instruction stays in its place and keeps its result. A twin takes over its work.
  void make_nest(Instruction& lazy) {
    const Type type = lazy.result()->type;
    const Instruction& twin = builder_.function().new_instruction(lazy, {&type, 1});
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
    copies_.clear();
    builder_.in(region, [&] {
      for (Value* operand : std::span(nest.operands).subspan(first)) {
        region.yields.push_back(copy_of(operand, StridedRegion::whole(operand->type.shape)));
      }
    });
    nest.operands.resize(first);
  }

  Value* copy_of(Value* value, const StridedRegion& region) {
    for (const auto& [seen, copy] : copies_[value]) {
      if (seen == region) return copy;
    }
    // What is stored comes earlier, and so has already been made a nest.
    const Instruction* const lazy = value->source;
    Value* const copy = lazy == nullptr || !is_lazy(*lazy) ? read(value, region, builder_.offset(0))
                        : lazy->opcode == Opcode::view     ? copy_of_view(*lazy, region)
                                                           : copy_of_primitive(*lazy, region);
    return copies_[value].emplace_back(region, copy).second;
  }

  Value* copy_of_primitive(const Instruction& lazy, const StridedRegion& region) {
    Values operands;
    for (Value* operand : lazy.operands) operands.push_back(copy_of(operand, region));
    return builder_.add(
        {.operands = operands, .primitive = lazy.primitive, .function = lazy.function},
        Type::of(lazy.result()->type.dtype, region.sizes));
  }

  Value* copy_of_view(const Instruction& view, const StridedRegion& region) {
    const StridedRegion both = compose(region, view.region).value();
    Value* const offset = view.operands[1];
    if (is_integer(offset, 0)) return copy_of(view.operands[0], both);
    return read(view.operands[0], both, offset->is_machine() ? offset : copy_of(offset, region));
  }

  Value* read(Value* stored, const StridedRegion& region, Value* offset) {
    return builder_.add({.opcode = Opcode::view, .operands = {stored, offset}, .region = region},
                        Type::of(stored->type.dtype, region.sizes));
  }

  Builder builder_;
  bool fuses_;
  std::deque<Facts> facts_;
  std::vector<Instruction*> order_;
  std::unordered_map<const Instruction*, Place> places_;
  /// Within the nest that is being filled: each value as it is seen through a region.
  std::unordered_map<const Value*, std::vector<std::pair<StridedRegion, Value*>>> copies_;
};

}  // namespace

void form_nests(Function& function, bool fuses) {
  Fuser(function, fuses).run();
  drop_dead_code(function);
}

}  // namespace sluice::ir
