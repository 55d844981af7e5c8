/// Liveness analysis, and the generation of bytecode.

#include <algorithm>
#include <numeric>
#include <optional>

#include <boost/container/static_vector.hpp>

#include "executor/baseline/program.h"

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
    return std::ranges::any_of(guards_,
                               [&](Guard later) { return !guards.excludes(guard, later); });
  }

 private:
  static constexpr std::size_t most_guards = 5;
  boost::container::static_vector<Guard, most_guards> guards_;
};

class Assembler {
 public:
  Assembler(const CallList& list, const Guards& guards)
      : list_(list),
        guards_(guards),
        is_last_read_(list_.steps.size()),
        is_dead_move_(list_.steps.size()),
        later_(list_.slots.size()),
        storage_(list_.slots.size()) {
    std::iota(storage_.begin(), storage_.end(), 0);
  }

  Program run() && {
    analyse_backwards();
    for (std::size_t i = 0; i < list_.steps.size(); ++i) {
      if (!is_dead_move_[i]) emit(list_.steps[i], is_last_read_[i]);
    }
    end_once();
    enter_block(Guard::always);
    add({Bytecode::Kind::stop});
    describe_slots();
    return std::move(program_);
  }

 private:
  // Liveness.

  void analyse_backwards() {
    for (std::size_t i = list_.steps.size(); i-- > 0;) {
      const Step& step = list_.steps[i];
      is_dead_move_[i] = step.kind == Step::Kind::move && !is_needed(step.writes[0]);
      if (is_dead_move_[i]) continue;
      // A new value cannot share its variable's slot if the old value is still to be read.
      for (const Slot slot : step.writes) {
        if (later_[storage_[slot]].can_follow(step.guard, guards_)) storage_[slot] = slot;
      }
      if (is_update(step)) storage_[step.reads[0]] = step.writes[0];
      for (const Slot slot : step.reads) {
        is_last_read_[i].push_back(!list_.slots[slot].is_pinned &&
                                   !later_[slot].can_follow(step.guard, guards_));
      }
      for (const Slot slot : step.reads) later_[slot].add(step.guard);
    }
  }

  bool is_needed(Slot slot) const {
    return slot < list_.input_count + list_.output_count || list_.slots[slot].is_pinned ||
           !later_[slot].is_empty();
  }

  /// Tells whether a step gives a loop variable a value that might be computed in its slot.
  bool is_update(const Step& step) const {
    if (step.kind != Step::Kind::move) return false;
    const Slot from = step.reads[0];
    const Slot to = step.writes[0];
    return to < list_.input_count && from >= list_.input_count && !list_.slots[from].is_pinned &&
           !list_.slots[to].is_pinned && later_[from].is_empty();
  }

  // Jumps.

  /// Makes a jump go to the next code that is added.
  void patch_jump(std::size_t jump) {
    program_.code[jump].index = static_cast<std::uint32_t>(program_.code.size());
  }

  void begin_once() {
    if (!open_once_) open_once_ = add({Bytecode::Kind::once, program_.once_count++});
  }

  void end_once() {
    if (open_once_) patch_jump(*std::exchange(open_once_, std::nullopt));
  }

  /// Ends the blocks that `guard` is not in, and begins those that it is.
  void enter_block(Guard guard) {
    std::vector<Guard> to_open;
    while (guard != current_) {
      if (guards_.depth(guard) > guards_.depth(current_)) {
        to_open.push_back(guard);
        guard = guards_.parent(guard);
      } else {
        patch_jump(open_jumps_.back());
        open_jumps_.pop_back();
        current_ = guards_.parent(current_);
      }
    }
    for (auto block = to_open.rbegin(); block != to_open.rend(); ++block) {
      const Condition condition = guards_.last(*block);
      const Slot slot = list_.predicates.at(condition.predicate);
      const int sides = guards_.predicate(condition.predicate).sides;
      open_jumps_.push_back(
          add({Bytecode::Kind::skip_unless, slot, static_cast<Slot>(condition.side), 0, sides}));
      current_ = *block;
    }
  }

  // Steps.

  std::size_t add(const Bytecode& code) {
    program_.code.push_back(code);
    return program_.code.size() - 1;
  }

  void add(Bytecode code, Call call) {
    code.index = static_cast<std::uint32_t>(program_.calls.size());
    program_.calls.push_back(std::move(call));
    add(code);
  }

  void emit(const Step& step, const std::vector<bool>& is_last_read) {
    if (!step.is_once || step.guard != current_) end_once();
    // Only an iteration that does not repeat gets past `repeat`, so no test is needed there.
    enter_block(has_repeated_ ? Guard::always : step.guard);
    if (step.is_once) begin_once();
    switch (step.kind) {
      case Step::Kind::call:
        return emit_call(step, is_last_read);
      case Step::Kind::move:
        return emit_move(storage_[step.reads[0]], storage_[step.writes[0]], is_last_read[0]);
      case Step::Kind::check_scalar:
        return add({Bytecode::Kind::check_scalar, step.reads[0]}, {step.operation});
      case Step::Kind::repeat:
        add({Bytecode::Kind::repeat});
        has_repeated_ = true;
    }
  }

  void emit_move(Slot from, Slot to, bool is_last_read) {
    if (from != to) add({is_last_read ? Bytecode::Kind::move : Bytecode::Kind::copy, from, to});
  }

  void emit_call(const Step& step, const std::vector<bool>& is_last_read) {
    Call call{step.operation};
    std::vector<Slot> sorted = step.reads;
    std::sort(sorted.begin(), sorted.end());
    for (std::size_t i = 0; i < step.reads.size(); ++i) {
      const Slot slot = step.reads[i];
      // A kernel that took one of two inputs in the same slot would lose the other.
      const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), slot);
      call.inputs.push_back({storage_[slot], is_last_read[i] && last - first == 1});
      if (is_last_read[i] && !list_.slots[slot].is_scalar) call.last_uses.push_back(storage_[slot]);
    }
    for (const Slot slot : step.writes) {
      call.outputs.push_back(is_needed(slot) ? storage_[slot] : Program::unused);
    }
    const bool is_wanted = call.outputs.size() == 1 && call.outputs[0] != Program::unused;
    if (is_wanted) call.scalar = step.operation->scalar_function();
    add({Bytecode::Kind::call}, std::move(call));
  }

  void describe_slots() {
    program_.frame = list_.frame;
    program_.exits = list_.exits;
    program_.input_count = list_.input_count;
    program_.passed_count = list_.passed_count;
    program_.handles = list_.handles;
    program_.output_count = list_.output_count;
    program_.slot_count = static_cast<Slot>(list_.slots.size());
    for (Slot slot = 0; slot < program_.slot_count; ++slot) {
      const SlotInfo& info = list_.slots[slot];
      if (info.constant.has_value()) {
        program_.constants.emplace_back(slot, info.constant);
      } else if (!info.is_scalar && storage_[slot] == slot) {
        program_.temporaries.push_back(slot);
      }
    }
  }

  const CallList& list_;
  const Guards& guards_;
  std::vector<std::vector<bool>> is_last_read_;
  /// Moves into slots that nothing reads, such as those of a Merge's value_index.
  std::vector<bool> is_dead_move_;
  std::vector<LaterReads> later_;
  /// Where each slot's value is stored: in that slot, or coalesced with the variable it updates.
  std::vector<Slot> storage_;

  Program program_;
  Guard current_ = Guard::always;
  std::vector<std::size_t> open_jumps_;
  std::optional<std::size_t> open_once_;
  bool has_repeated_ = false;
};

}  // namespace

Program assemble(const CallList& list, const Guards& guards) {
  return Assembler(list, guards).run();
}

}  // namespace sluice
