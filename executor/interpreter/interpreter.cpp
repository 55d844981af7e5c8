#include "executor/interpreter/interpreter.h"

#include <algorithm>
#include <cstring>

#include <boost/container/small_vector.hpp>

#include "executor/interpreter/bytecode.h"

namespace sluice::ir {
namespace {

using BytecodeStep = Bytecode::Step;

template <std::int64_t bytes>
void copy_lanes(int lanes, const std::byte* from, std::int64_t from_stride, std::byte* to,
                std::int64_t to_stride) {
  if (lanes > 1 && from_stride == 1 && to_stride == 1)
    return void(std::memcpy(to, from, lanes * bytes));
  for (int lane = 0; lane < lanes; ++lane)
    std::memcpy(to + lane * to_stride * bytes, from + lane * from_stride * bytes, bytes);
}

void copy_lanes(const BytecodeStep& step, const std::byte* from, std::int64_t from_stride,
                std::byte* to, std::int64_t to_stride) {
  if (step.element_bytes == 4) return copy_lanes<4>(step.lanes, from, from_stride, to, to_stride);
  if (step.element_bytes == 8) return copy_lanes<8>(step.lanes, from, from_stride, to, to_stride);
  copy_lanes<1>(step.lanes, from, from_stride, to, to_stride);
}

/// The registers are bytes, since each holds elements of its own type.
bool interpret(const std::vector<BytecodeStep>& steps, std::byte* registers, std::uint64_t* arena) {
  const auto at = [=](Bytecode::Register index) {
    return registers + std::size_t{index} * sizeof(std::uint64_t);
  };
  const auto word = [=](Bytecode::Register index) {
    std::int64_t value = 0;
    std::memcpy(&value, at(index), sizeof value);
    return value;
  };
  const auto set_word = [=](Bytecode::Register index, auto value) {
    std::memcpy(at(index), &value, sizeof value);
  };
  const auto operands = [=](const BytecodeStep& step) {
    return std::array<const void*, 3>{at(step.in[0]), at(step.in[1]), at(step.in[2])};
  };
  const auto memory = [=](const BytecodeStep& step) {
    return from_address<std::byte>(word(step.in[0]) +
                                   (word(step.in[1]) + step.number) * step.element_bytes);
  };
  std::int64_t fuel = poll_interval;
  for (const BytecodeStep* next = steps.data();;) {
    const BytecodeStep& step = *next++;
    bool jumps = false;
    switch (step.kind) {
      case BytecodeStep::Kind::primitive:
        step.loop(operands(step).data(), at(step.out), step.lanes);
        break;
      case BytecodeStep::Kind::shortcut:
        run_shortcut(step.function, operands(step).data(), at(step.out), step.lanes);
        break;
      case BytecodeStep::Kind::function:
        set_word(step.out, step.function(word(step.in[0]), word(step.in[1])));
        break;
      case BytecodeStep::Kind::load:
        copy_lanes(step, memory(step), step.stride, at(step.out), 1);
        break;
      case BytecodeStep::Kind::store:
        copy_lanes(step, at(step.out), 1, memory(step), step.stride);
        break;
      case BytecodeStep::Kind::copy:
        copy_lanes(step, at(step.in[0]) + step.number * step.element_bytes, step.stride,
                   at(step.out), 1);
        break;
      case BytecodeStep::Kind::jump:
        jumps = true;
        break;
      case BytecodeStep::Kind::jump_unless:
        jumps = *at(step.in[0]) == std::byte{0};
        break;
      case BytecodeStep::Kind::count:
        set_word(step.in[0], word(step.in[0]) + step.stride);
        jumps = word(step.in[0]) <= word(step.in[1]);
        break;
      case BytecodeStep::Kind::poll:
        jumps = (fuel -= step.stride) >= 0;
        if (!jumps) fuel = poll_interval;
        break;
      case BytecodeStep::Kind::host:
        if (!Activation::call_host(arena, step.number)) return false;
        break;
      case BytecodeStep::Kind::stop:
        return true;
    }
    if (jumps) next = steps.data() + step.number;
  }
}

class InterpretedCode final : public Code {
 public:
  explicit InterpretedCode(const LoweredFrame& frame) {
    for (const std::unique_ptr<Function>& function : frame.functions)
      functions_.emplace_back(*function);
  }

  bool run(int function, std::uint64_t* words) const override {
    const Bytecode& bytecode = functions_[function];
    boost::container::small_vector<std::uint64_t, 32> registers(bytecode.word_count,
                                                                boost::container::default_init);
    std::ranges::copy(bytecode.first_words, registers.begin());
    registers[0] = to_address(words);
    return interpret(bytecode.steps, reinterpret_cast<std::byte*>(registers.data()), words);
  }

 private:
  std::vector<Bytecode> functions_;
};

}  // namespace

std::unique_ptr<Code> interpreted_code(const LoweredFrame& frame) {
  return std::make_unique<InterpretedCode>(frame);
}

}  // namespace sluice::ir
