#include <algorithm>
#include <numeric>

#include <boost/container/static_vector.hpp>

#include "executor/listing.h"

namespace sluice {
namespace {

/// The guards under which a slot is read further on in the iteration.
class LaterReads {
 public:
  void add(Guard guard) {
    if (std::find(guards_.begin(), guards_.end(), guard) != guards_.end()) return;
    // Past a few, it is taken to be read whatever happens, which keeps the analysis linear.
    if (guards_.size() == most_guards) guards_ = {Guard::always};
    guards_.push_back(guard);
  }
  bool is_empty() const { return guards_.empty(); }
  bool can_follow(Guard guard, const Guards& guards) const {
    return std::any_of(guards_.begin(), guards_.end(),
                       [&](Guard later) { return !guards.excludes(guard, later); });
  }

 private:
  static constexpr std::size_t most_guards = 5;
  boost::container::static_vector<Guard, most_guards> guards_;
};

class Assembler {
 public:
  Assembler(Listing listing, const Guards& guards)
      : listing_(std::move(listing)),
        guards_(guards),
        is_last_read_(listing_.instructions.size()),
        is_useless_(listing_.instructions.size()),
        later_(listing_.slots.size()),
        home_(listing_.slots.size()) {
    std::iota(home_.begin(), home_.end(), 0);
  }

  Program run() && {
    analyse_backwards();
    for (std::size_t i = 0; i < listing_.instructions.size(); ++i) {
      if (!is_useless_[i]) emit(listing_.instructions[i], is_last_read_[i]);
    }
    end_once();
    enter_block(Guard::always);
    program_.steps.push_back({Step::Code::stop});
    describe_slots();
    return std::move(program_);
  }

 private:
  // Lifetimes.

  void analyse_backwards() {
    for (std::size_t i = listing_.instructions.size(); i-- > 0;) {
      const Instruction& instruction = listing_.instructions[i];
      is_useless_[i] =
          instruction.kind == Instruction::Kind::move && !is_needed(instruction.writes[0]);
      if (is_useless_[i]) continue;
      // A value stays in a variable's slot only if no write of it comes before a read of the old
      // one.
      for (const Slot slot : instruction.writes) {
        if (later_[home_[slot]].can_follow(instruction.guard, guards_)) home_[slot] = slot;
      }
      if (is_update(instruction)) home_[instruction.reads[0]] = instruction.writes[0];
      for (const Slot slot : instruction.reads) {
        is_last_read_[i].push_back(!listing_.slots[slot].is_pinned &&
                                   !later_[slot].can_follow(instruction.guard, guards_));
      }
      for (const Slot slot : instruction.reads) later_[slot].add(instruction.guard);
    }
  }

  bool is_needed(Slot slot) const {
    return slot < listing_.input_count + listing_.output_count || listing_.slots[slot].is_pinned ||
           !later_[slot].is_empty();
  }

  /// Tells whether an instruction gives a loop variable a value that might be computed in its slot.
  bool is_update(const Instruction& instruction) const {
    if (instruction.kind != Instruction::Kind::move) return false;
    const Slot from = instruction.reads[0];
    const Slot to = instruction.writes[0];
    return to < listing_.input_count && from >= listing_.input_count &&
           !listing_.slots[from].is_pinned && !listing_.slots[to].is_pinned &&
           later_[from].is_empty();
  }

  // Jumps.

  /// Makes a jump go to the next step that is emitted.
  void land(std::size_t jump) {
    program_.steps[jump].index = static_cast<std::uint32_t>(program_.steps.size());
  }

  void begin_once() {
    if (open_once_) return;
    open_once_ = program_.steps.size();
    program_.steps.push_back({.code = Step::Code::once, .a = program_.once_count++});
  }

  void end_once() {
    if (open_once_) land(*std::exchange(open_once_, std::nullopt));
  }

  /// Ends the blocks that `guard` is not in, and begins those that it is.
  void enter_block(Guard guard) {
    std::vector<Guard> to_open;
    while (guard != current_) {
      if (guards_.depth(guard) > guards_.depth(current_)) {
        to_open.push_back(guard);
        guard = guards_.parent(guard);
      } else {
        land(open_jumps_.back());
        open_jumps_.pop_back();
        current_ = guards_.parent(current_);
      }
    }
    for (auto block = to_open.rbegin(); block != to_open.rend(); ++block) {
      const Condition condition = guards_.last(*block);
      const Slot slot = listing_.predicates.at(condition.predicate);
      open_jumps_.push_back(program_.steps.size());
      program_.steps.push_back({Step::Code::skip_unless, listing_.slots[slot].dtype, slot,
                                static_cast<Slot>(condition.side),
                                static_cast<Slot>(guards_.predicate(condition.predicate).sides)});
      current_ = *block;
    }
  }

  // Steps.

  void emit(const Instruction& instruction, const std::vector<bool>& is_last_read) {
    if (!instruction.is_once || instruction.guard != current_) end_once();
    // Only an iteration that does not repeat gets past `repeat`, so no test is needed there.
    enter_block(has_repeated_ ? Guard::always : instruction.guard);
    if (instruction.is_once) begin_once();
    switch (instruction.kind) {
      case Instruction::Kind::call:
        return emit_call(instruction, is_last_read);
      case Instruction::Kind::move:
        return emit_move(home_[instruction.reads[0]], home_[instruction.writes[0]],
                         is_last_read[0]);
      case Instruction::Kind::check_scalar:
        program_.steps.push_back({.code = Step::Code::check_scalar,
                                  .a = instruction.reads[0],
                                  .index = add_call({instruction.operation})});
        return;
      case Instruction::Kind::repeat:
        program_.steps.push_back({Step::Code::repeat});
        has_repeated_ = true;
    }
  }

  void emit_move(Slot from, Slot to, bool is_last_read) {
    if (from == to) return;
    program_.steps.push_back({is_last_read ? Step::Code::move : Step::Code::copy,
                              listing_.slots[from].dtype, from, 0, to});
  }

  void emit_call(const Instruction& instruction, const std::vector<bool>& is_last_read) {
    Call call{instruction.operation};
    std::vector<Slot> sorted = instruction.reads;
    std::sort(sorted.begin(), sorted.end());
    for (std::size_t i = 0; i < instruction.reads.size(); ++i) {
      const Slot slot = instruction.reads[i];
      // A kernel that took one of two inputs in the same slot would lose the other.
      const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), slot);
      call.inputs.push_back({home_[slot], is_last_read[i] && last - first == 1});
      if (is_last_read[i] && !listing_.slots[slot].is_scalar) call.spent.push_back(home_[slot]);
    }
    for (const Slot slot : instruction.writes) {
      call.outputs.push_back(is_needed(slot) ? home_[slot] : Program::unused);
    }
    Step step{Step::Code::call};
    if (may_be_scalar(instruction) && call.outputs[0] != Program::unused) {
      step = {Step::Code::scalar,
              listing_.slots[instruction.writes[0]].dtype,
              call.inputs.front().index,
              call.inputs.back().index,
              call.outputs[0],
              0,
              instruction.operation->traits().scalar};
    }
    step.index = add_call(std::move(call));
    program_.steps.push_back(step);
  }

  bool may_be_scalar(const Instruction& instruction) const {
    const auto is_number = [&](Slot slot) { return listing_.slots[slot].dtype != DType::unknown; };
    const std::vector<Slot>& reads = instruction.reads;
    return instruction.operation->traits().scalar != nullptr &&
           (reads.size() == 1 || reads.size() == 2) && instruction.writes.size() == 1 &&
           is_number(instruction.writes[0]) && std::all_of(reads.begin(), reads.end(), is_number) &&
           instruction.operation->node->output().shape().rank() <= 0;
  }

  std::uint32_t add_call(Call call) {
    program_.calls.push_back(std::move(call));
    return static_cast<std::uint32_t>(program_.calls.size()) - 1;
  }

  void describe_slots() {
    program_.frame = listing_.frame;
    program_.operations = std::move(listing_.operations);
    program_.input_count = listing_.input_count;
    program_.output_count = listing_.output_count;
    program_.slot_count = static_cast<Slot>(listing_.slots.size());
    for (Slot slot = 0; slot < program_.slot_count; ++slot) {
      const SlotFacts& facts = listing_.slots[slot];
      if (facts.constant.has_value()) {
        program_.constants.emplace_back(slot, facts.constant);
      } else if (!facts.is_scalar && home_[slot] == slot) {
        program_.temporaries.push_back(slot);
      }
    }
  }

  Listing listing_;
  const Guards& guards_;
  std::vector<std::vector<bool>> is_last_read_;
  /// Moves into slots that nothing reads, such as those of a Merge's value_index.
  std::vector<bool> is_useless_;
  std::vector<LaterReads> later_;
  /// The slot that each value really lives in: its own, or that of the variable that it updates.
  std::vector<Slot> home_;

  Program program_;
  Guard current_ = Guard::always;
  std::vector<std::size_t> open_jumps_;
  std::optional<std::size_t> open_once_;
  bool has_repeated_ = false;
};

}  // namespace

Program assemble(Listing listing, const Guards& guards) {
  return Assembler(std::move(listing), guards).run();
}

}  // namespace sluice
