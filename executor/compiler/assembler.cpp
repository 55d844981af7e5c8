/// The compiler's last stage: liveness analysis, and code generation for the interpreter.

#include <algorithm>
#include <numeric>
#include <optional>

#include <boost/container/static_vector.hpp>

#include "executor/compiler/compiler.h"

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
  Assembler(FrameIR ir, const Guards& guards, bool list_steps)
      : ir_(std::move(ir)),
        guards_(guards),
        list_steps_(list_steps),
        is_last_read_(ir_.instructions.size()),
        is_dead_move_(ir_.instructions.size()),
        later_(ir_.slots.size()),
        storage_(ir_.slots.size()) {
    std::iota(storage_.begin(), storage_.end(), 0);
  }

  Program run() && {
    analyse_backwards();
    for (std::size_t i = 0; i < ir_.instructions.size(); ++i) {
      if (!is_dead_move_[i]) emit(ir_.instructions[i], is_last_read_[i]);
    }
    end_once();
    enter_block(Guard::always);
    add(interpreter_step(StepCode::stop));
    describe_slots();
    return std::move(program_);
  }

 private:
  // Liveness.

  void analyse_backwards() {
    for (std::size_t i = ir_.instructions.size(); i-- > 0;) {
      const Instruction& instruction = ir_.instructions[i];
      is_dead_move_[i] =
          instruction.kind == Instruction::Kind::move && !is_needed(instruction.writes[0]);
      if (is_dead_move_[i]) continue;
      // A new value cannot share its variable's slot if the old value is still to be read.
      for (const Slot slot : instruction.writes) {
        if (later_[storage_[slot]].can_follow(instruction.guard, guards_)) storage_[slot] = slot;
      }
      if (is_update(instruction)) storage_[instruction.reads[0]] = instruction.writes[0];
      for (const Slot slot : instruction.reads) {
        is_last_read_[i].push_back(!ir_.slots[slot].is_pinned &&
                                   !later_[slot].can_follow(instruction.guard, guards_));
      }
      for (const Slot slot : instruction.reads) later_[slot].add(instruction.guard);
    }
  }

  bool is_needed(Slot slot) const {
    return slot < ir_.input_count + ir_.output_count || ir_.slots[slot].is_pinned ||
           !later_[slot].is_empty();
  }

  /// Tells whether an instruction gives a loop variable a value that might be computed in its slot.
  bool is_update(const Instruction& instruction) const {
    if (instruction.kind != Instruction::Kind::move) return false;
    const Slot from = instruction.reads[0];
    const Slot to = instruction.writes[0];
    return to < ir_.input_count && from >= ir_.input_count && !ir_.slots[from].is_pinned &&
           !ir_.slots[to].is_pinned && later_[from].is_empty();
  }

  // Jumps.

  /// A step that may jump, and the length of the longest chain of calls that leads to it.
  struct Jump {
    std::size_t from;
    int chain;
  };

  Jump add_jump(const Step& step) {
    add(step);
    return {program_.steps.size() - 1, chain_};
  }

  /// Makes a jump go to the next step that is added.
  void patch_jump(const Jump& jump) {
    program_.steps[jump.from].index = static_cast<std::uint32_t>(program_.steps.size() - jump.from);
    chain_ = std::max(chain_, jump.chain);
  }

  void begin_once() {
    if (open_once_) return;
    Step once = interpreter_step(StepCode::once);
    once.a = program_.once_count++;
    open_once_ = add_jump(once);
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
      const Slot slot = ir_.predicates.at(condition.predicate);
      const int sides = guards_.predicate(condition.predicate).sides;
      open_jumps_.push_back(
          add_jump(skip_unless_step(slot, ir_.slots[slot].dtype, condition.side, sides)));
      current_ = *block;
    }
  }

  // Steps.

  /// Each step calls the next, so in a build that does not turn those calls into jumps a long chain
  /// would overflow the stack.
  void add(const Step& step) {
    constexpr int longest_chain = 100;
    if (++chain_ > longest_chain) {
      program_.steps.push_back(interpreter_step(StepCode::yield));
      chain_ = 1;
    }
    program_.steps.push_back(step);
  }

  void add(Step step, Call call) {
    step.index = static_cast<std::uint32_t>(program_.calls.size());
    program_.calls.push_back(std::move(call));
    add(step);
  }

  void emit(const Instruction& instruction, const std::vector<bool>& is_last_read) {
    if (!instruction.is_once || instruction.guard != current_) end_once();
    // Only an iteration that does not repeat gets past `repeat`, so no test is needed there.
    enter_block(has_repeated_ ? Guard::always : instruction.guard);
    if (instruction.is_once) begin_once();
    switch (instruction.kind) {
      case Instruction::Kind::call:
        return emit_call(instruction, is_last_read);
      case Instruction::Kind::move:
        return emit_move(storage_[instruction.reads[0]], storage_[instruction.writes[0]],
                         is_last_read[0]);
      case Instruction::Kind::check_scalar:
        return add(check_scalar_step(instruction.reads[0]), {instruction.operation});
      case Instruction::Kind::repeat:
        add(interpreter_step(StepCode::repeat));
        has_repeated_ = true;
    }
  }

  void emit_move(Slot from, Slot to, bool is_last_read) {
    if (from != to) add(move_step(from, to, ir_.slots[from].dtype, is_last_read));
  }

  void emit_call(const Instruction& instruction, const std::vector<bool>& is_last_read) {
    Call call{instruction.operation};
    std::vector<Slot> sorted = instruction.reads;
    std::sort(sorted.begin(), sorted.end());
    for (std::size_t i = 0; i < instruction.reads.size(); ++i) {
      const Slot slot = instruction.reads[i];
      // A kernel that took one of two inputs in the same slot would lose the other.
      const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), slot);
      call.inputs.push_back({storage_[slot], is_last_read[i] && last - first == 1});
      if (is_last_read[i] && !ir_.slots[slot].is_scalar) call.last_uses.push_back(storage_[slot]);
    }
    for (const Slot slot : instruction.writes) {
      call.outputs.push_back(is_needed(slot) ? storage_[slot] : Program::unused);
    }
    const Step step = step_for(instruction, call);
    add(step, std::move(call));
  }

  /// The step for a call: the kernel's fast path for scalars if it may apply, or else a plain call.
  Step step_for(const Instruction& instruction, Call& call) {
    const KernelTraits& traits = instruction.operation->traits();
    const bool wastes_output = std::ranges::count(call.outputs, Program::unused) > 0;
    if (traits.scalar && !wastes_output && may_be_scalar(instruction)) {
      return {traits.scalar.step,
              StepCode::call,
              ir_.slots[instruction.writes[0]].dtype,
              call.inputs.front().index,
              call.inputs.back().index,
              call.outputs[0]};
    }
    if (list_steps_ && traits.update != nullptr && !wastes_output) {
      const Slot other =
          instruction.writes.size() > 1 ? instruction.writes[1] : instruction.reads[1];
      const Slot subject = call.outputs[0];
      if (is_number(other) && call.inputs[0].is_last_use) {
        emit_move(std::exchange(call.inputs[0].index, subject), subject, true);
        return {traits.update, StepCode::call, ir_.slots[other].dtype, subject, storage_[other]};
      }
    }
    return interpreter_step(StepCode::call);
  }

  bool is_number(Slot slot) const { return ir_.slots[slot].dtype != DType::unknown; }

  bool may_be_scalar(const Instruction& instruction) const {
    const std::vector<Slot>& reads = instruction.reads;
    return (reads.size() == 1 || reads.size() == 2) && instruction.writes.size() == 1 &&
           is_number(instruction.writes[0]) && is_number(reads.front()) &&
           is_number(reads.back()) && instruction.operation->node->output().shape().rank() <= 0;
  }

  void describe_slots() {
    program_.frame = ir_.frame;
    program_.operations = std::move(ir_.operations);
    program_.input_count = ir_.input_count;
    program_.output_count = ir_.output_count;
    program_.slot_count = static_cast<Slot>(ir_.slots.size());
    for (Slot slot = 0; slot < program_.slot_count; ++slot) {
      const SlotInfo& info = ir_.slots[slot];
      if (info.constant.has_value()) {
        program_.constants.emplace_back(slot, info.constant);
      } else if (!info.is_scalar && storage_[slot] == slot) {
        program_.temporaries.push_back(slot);
      }
    }
  }

  FrameIR ir_;
  const Guards& guards_;
  bool list_steps_;
  std::vector<std::vector<bool>> is_last_read_;
  /// Moves into slots that nothing reads, such as those of a Merge's value_index.
  std::vector<bool> is_dead_move_;
  std::vector<LaterReads> later_;
  /// Where each slot's value is stored: in that slot, or coalesced with the variable it updates.
  std::vector<Slot> storage_;

  Program program_;
  Guard current_ = Guard::always;
  std::vector<Jump> open_jumps_;
  std::optional<Jump> open_once_;
  int chain_ = 0;
  bool has_repeated_ = false;
};

}  // namespace

Program assemble(FrameIR ir, const Guards& guards, bool list_steps) {
  return Assembler(std::move(ir), guards, list_steps).run();
}

}  // namespace sluice
