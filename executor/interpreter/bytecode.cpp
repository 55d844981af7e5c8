#include "executor/interpreter/bytecode.h"

#include <cstring>

#include "core/ops/ranges.h"
#include "core/support/containers.h"

namespace sluice::ir {
namespace {

class Flattener {
 public:
  Flattener(const Function& function, Bytecode& bytecode)
      : bytecode_(bytecode), registers_(function.value_count(), none) {
    for (const Value* parameter : function.body.parameters) register_of(parameter);
    bytecode.first_words.resize(bytecode.word_count);
    for (const Instruction* instruction : function.body.code) {
      for_each_use(*instruction, [&](const Value* value) { add_constant(value); });
    }
    flatten(function.body);
    add({Kind::stop});
  }

 private:
  using Kind = Bytecode::Step::Kind;
  using Register = Bytecode::Register;

  static constexpr Register none = ~Register{0};

  static int element_bytes(const Value* value) {
    return static_cast<int>(size_of(value->type.dtype));
  }

  Register new_register(const Value* like) {
    const std::int64_t words =
        divide_up(std::int64_t{element_bytes(like)} * like->type.lanes, sizeof(std::uint64_t));
    return static_cast<Register>(std::exchange(bytecode_.word_count, bytecode_.word_count + words));
  }

  Register register_of(const Value* value) {
    Register& known = registers_[value->id];
    return known != none ? known : known = new_register(value);
  }

  void add_constant(const Value* value) {
    if (!value->is_constant() || registers_[value->id] != none) return;
    const Register first = register_of(value);
    bytecode_.first_words.resize(bytecode_.word_count);
    auto* lane = reinterpret_cast<std::byte*>(&bytecode_.first_words[first]);
    for (int i = 0; i < value->type.lanes; ++i, lane += element_bytes(value)) {
      std::memcpy(lane, value->constant.data(), element_bytes(value));
    }
  }

  std::size_t add(const Bytecode::Step& step) {
    bytecode_.steps.push_back(step);
    return bytecode_.steps.size() - 1;
  }
  std::int64_t here() const { return std::ssize(bytecode_.steps); }
  void land(std::size_t jump) { bytecode_.steps[jump].number = here(); }

  void copy(const Value* like, Register from, Register to) {
    if (from != to) add({Kind::copy, like->type.lanes, element_bytes(like), to, {from}, 0, 1});
  }

  /// As if all at once.
  void assign(std::span<Value* const> to, std::span<Value* const> from) {
    std::vector<Register> sources =
        map_to_vector(from, [&](const Value* value) { return register_of(value); });
    for (std::size_t i = 0; i < to.size(); ++i) {
      const auto is_source = [&](const Value* earlier) {
        return register_of(earlier) == sources[i];
      };
      if (std::ranges::none_of(to.first(i), is_source)) continue;
      const Register saved = new_register(to[i]);
      copy(to[i], std::exchange(sources[i], saved), saved);
    }
    for (std::size_t i = 0; i < to.size(); ++i) copy(to[i], sources[i], register_of(to[i]));
  }

  void share_registers(std::span<Value* const> parameters, const Values& results) {
    for (std::size_t i = 0; i < results.size(); ++i)
      registers_[parameters[i]->id] = register_of(results[i]);
  }

  void flatten(const Region& region) {
    for (const Instruction* instruction : region.code) {
      instruction->regions.empty() ? flatten_simple(*instruction) : flatten_nested(*instruction);
    }
  }

  void flatten_simple(const Instruction& instruction) {
    if (instruction.opcode == Opcode::host)
      return void(add({.kind = Kind::host, .number = instruction.number}));
    const Values& operands = instruction.operands;
    const Value* const moved = instruction.results.empty() ? operands.back() : instruction.result();
    Bytecode::Step step{Kind::copy, moved->type.lanes, element_bytes(moved), register_of(moved)};
    for (std::size_t i = 0; i < step.in.size(); ++i)
      step.in.at(i) = register_of(operands[std::min(i, operands.size() - 1)]);
    if (instruction.function != nullptr) {
      step.kind = instruction.opcode == Opcode::function ? Kind::function : Kind::shortcut;
      step.function = instruction.function;
    } else if (instruction.opcode == Opcode::primitive) {
      step.kind = Kind::primitive;
      step.loop = loop_of(instruction.primitive, operands.back()->type.dtype, moved->type.dtype);
    } else if (instruction.opcode == Opcode::half) {
      step.number = instruction.number * step.lanes;
      step.stride = 1;
    } else if (instruction.opcode != Opcode::splat) {
      step.kind = instruction.opcode == Opcode::load ? Kind::load : Kind::store;
      step.number = instruction.region.start;
      step.stride = instruction.number;
    }
    add(step);
  }

  void flatten_nested(const Instruction& instruction) {
    if (instruction.opcode == Opcode::if_) return flatten_branch(instruction);
    if (instruction.opcode == Opcode::loop) return flatten_loop(instruction);
    if (instruction.opcode == Opcode::for_) return flatten_counted_loop(instruction);
    if (instruction.opcode == Opcode::unless) {
      assign(instruction.results, std::span(instruction.operands).subspan(1));
      add({.kind = Kind::jump_unless,
           .in = {register_of(instruction.operands[0])},
           .number = here() + 2});
    }
    const std::size_t past =
        add({.kind = instruction.opcode == Opcode::poll ? Kind::poll : Kind::jump,
             .stride = instruction.number});
    flatten(instruction.regions[0]);
    assign(instruction.results, instruction.regions[0].yields);
    land(past);
  }

  void flatten_branch(const Instruction& branch) {
    std::size_t jump = add({.kind = Kind::jump_unless, .in = {register_of(branch.operands[0])}});
    for (const Region& side : branch.regions) {
      flatten(side);
      assign(branch.results, side.yields);
      land(&side == &branch.regions.back() ? jump : std::exchange(jump, add({Kind::jump})));
    }
  }

  void flatten_loop(const Instruction& loop) {
    for (const Region& region : loop.regions) share_registers(region.parameters, loop.results);
    assign(loop.results, loop.operands);
    const std::int64_t head = here();
    flatten(loop.regions[0]);
    const std::size_t exit =
        add({.kind = Kind::jump_unless, .in = {register_of(loop.regions[0].yields[0])}});
    flatten(loop.regions[1]);
    assign(loop.results, loop.regions[1].yields);
    add({.kind = Kind::jump, .number = head});
    land(exit);
  }

  void flatten_counted_loop(const Instruction& loop) {
    const Region& body = loop.regions[0];
    const Register counter = register_of(body.parameters[0]);
    share_registers(std::span(body.parameters).subspan(1), loop.results);
    copy(loop.operands[0], register_of(loop.operands[0]), counter);
    assign(loop.results, std::span(loop.operands).subspan(2));
    const std::int64_t head = here();
    flatten(body);
    assign(loop.results, body.yields);
    add({.kind = Kind::count,
         .in = {counter, register_of(loop.operands[1])},
         .number = head,
         .stride = loop.number});
  }

  Bytecode& bytecode_;
  std::vector<Register> registers_;
};

}  // namespace

Bytecode::Bytecode(const Function& function) { Flattener(function, *this); }

}  // namespace sluice::ir
