#include "executor/jit/generator.h"

#include <algorithm>

#include "core/values/storage.h"

namespace sluice::ir {
namespace {

void call_on_lanes(ScalarFunction function, float* lanes, std::int64_t count) {
  for (float& x : std::span(lanes, count)) x = from_word<float>(function(to_word(x), 0));
}

}  // namespace

asmjit::Label Trampolines::to(std::uint64_t address, x86::Compiler& compiler) {
  asmjit::Label& label = labels_[address];
  return label.isValid() ? label : label = compiler.newLabel();
}

void Trampolines::emit(x86::Compiler& compiler) const {
  for (const auto& [address, label] : labels_) {
    compiler.bind(label);
    compiler.vzeroupper();
    compiler.mov(x86::rax, address);
    compiler.jmp(x86::rax);
  }
}

Generator::Generator(x86::Compiler& compiler, const Function& function, Trampolines& trampolines)
    : cc_(compiler),
      function_(function),
      trampolines_(trampolines),
      liveness_(function),
      registers_(compiler, function.value_count()) {}

asmjit::Label Generator::generate(const VectorUnit& unit) {
  asmjit::FuncNode* const node =
      cc_.addFunc(asmjit::FuncSignatureT<std::uint32_t, std::uint64_t>());
  node->frame().setAvxEnabled();
  if (unit.most_bytes == wide_bytes) node->frame().setAvx512Enabled();
  node->frame().setAvxCleanup();
  node->setArg(0, in_register(function_.body.parameters[0]));
  fuel_ = cc_.newInt64();
  cc_.mov(fuel_, poll_interval);
  lanes_ = cc_.newStack(wide_bytes, sizeof(float));
  failed_ = cc_.newLabel();
  const auto leave = [&](int result) {
    const x86::Gp succeeded = new_general(4);
    cc_.mov(succeeded, result);
    cc_.ret(succeeded);
  };
  emit(function_.body);
  leave(1);
  while (!out_of_line_.empty()) {
    registers_.end_instruction();
    registers_.start_afresh();
    for (const auto& emit_rare : std::exchange(out_of_line_, {})) emit_rare();  // It may add more.
  }
  cc_.bind(failed_);
  leave(0);
  cc_.endFunc();
  return node->label();
}

void Generator::emit(const Region& region) {
  for (const Instruction* instruction : region.code) {
    if (!instruction->results.empty() && liveness_.is_folded(instruction->result())) continue;
    emit(*instruction);
    registers_.end_instruction();
    for (const Value* value : liveness_.last_used_in(*instruction)) registers_.retire(value);
  }
}

void Generator::emit(const Instruction& instruction) {
  switch (instruction.opcode) {
    case Opcode::primitive:
      if (instruction.is(Primitive::shortcut)) return emit_shortcut(instruction);
      return is_general(instruction.result()->type) ? emit_integer(instruction)
                                                    : emit_vector(instruction);
    case Opcode::function:
      return emit_function(instruction);
    case Opcode::load:
      return emit_load(instruction);
    case Opcode::store:
      return emit_store(instruction);
    case Opcode::splat:
      return emit_splat(instruction);
    case Opcode::half:
      return emit_half(instruction);
    case Opcode::if_:
      return emit_branch(instruction);
    case Opcode::loop:
      return emit_loop(instruction);
    case Opcode::for_:
      return emit_counted_loop(instruction);
    case Opcode::unless:
      return emit_check(instruction);
    case Opcode::poll:
      return emit_poll(instruction);
    default:
      return emit_host(instruction);
  }
}

void Generator::emit_branch(const Instruction& branch) {
  const asmjit::Label otherwise = cc_.newLabel();
  const asmjit::Label end = cc_.newLabel();
  const auto emit_side = [&](int side) {
    emit(branch.regions[side]);
    assign(branch.results, branch.regions[side].yields);
  };
  if (const int idle = branch.regions[0].code.empty() ? 0 : 1; branch.regions[idle].code.empty()) {
    emit_side(idle);
    jump_if(branch.operands[0], idle == 0, end);
    emit_side(1 - idle);
  } else {
    jump_if(branch.operands[0], false, otherwise);
    emit_side(0);
    cc_.jmp(end);
    cc_.bind(otherwise);
    emit_side(1);
  }
  cc_.bind(end);
}

/// The condition comes last, so that a trip takes one jump.
void Generator::emit_loop(const Instruction& loop) {
  const asmjit::Label body = cc_.newLabel();
  const asmjit::Label condition = cc_.newLabel();
  for (const Region& region : loop.regions) share_registers(region.parameters, loop.results);
  assign(loop.results, loop.operands);
  cc_.jmp(condition);
  cc_.align(asmjit::AlignMode::kCode, 64);
  cc_.bind(body);
  ++depth_;
  emit(loop.regions[1]);
  assign(loop.results, loop.regions[1].yields);
  cc_.bind(condition);
  emit(loop.regions[0]);
  jump_if(loop.regions[0].yields[0], true, body);
  --depth_;
}

void Generator::emit_counted_loop(const Instruction& loop) {
  const Region& body = loop.regions[0];
  const asmjit::Label head = cc_.newLabel();
  const x86::Gp counter = general(body.parameters[0]);
  share_registers(std::span(body.parameters).subspan(1), loop.results);
  move(counter, loop.operands[0]);
  assign(loop.results, std::span(loop.operands).subspan(2));
  cc_.bind(head);
  ++depth_;
  favour(counter);
  emit(body);
  --depth_;
  assign(loop.results, body.yields);
  cc_.add(counter, loop.number);
  cc_.emit(inst::kIdCmp, counter, source(loop.operands[1]));
  cc_.jle(head);
}

void Generator::emit_check(const Instruction& check) {
  assign(check.results, std::span(check.operands).subspan(1));
  emit_out_of_line([&](const asmjit::Label& rare) { jump_if(check.operands[0], false, rare); },
                   [this, &check] {
                     emit(check.regions[0]);
                     assign(check.results, check.regions[0].yields);
                   });
}

void Generator::emit_poll(const Instruction& poll) {
  const auto count = [&](const asmjit::Label& rare) {
    favour(fuel_);
    cc_.sub(fuel_, std::min(poll.number, 2 * poll_interval));
    cc_.jl(rare);
  };
  emit_out_of_line(count, [this, &poll] {
    emit(poll.regions[0]);
    cc_.mov(fuel_, poll_interval);
  });
}

void Generator::emit_out_of_line(const std::function<void(const asmjit::Label&)>& jump,
                                 std::function<void()> rare) {
  const asmjit::Label away = cc_.newLabel();
  const asmjit::Label back = cc_.newLabel();
  jump(away);
  cc_.bind(back);
  out_of_line_.emplace_back([this, rare = std::move(rare), away, back] {
    cc_.bind(away);
    rare();
    cc_.jmp(back);
  });
}

/// If any lane needs the function, all of them go through it.
void Generator::emit_shortcut(const Instruction& shortcut) {
  const x86::Vec out = vector(shortcut.result());
  move(out, shortcut.operands[1]);
  const auto call = [this, &shortcut, out] {
    const x86::Gp address = new_general(8);
    cc_.emit(inst::kIdVmovups, lanes_, vector(shortcut.operands[2]));
    cc_.lea(address, lanes_);
    asmjit::InvokeNode* node = nullptr;
    cc_.invoke(&node, trampolines_.to(reinterpret_cast<std::uintptr_t>(&call_on_lanes), cc_),
               asmjit::FuncSignatureT<void, std::uint64_t, std::uint64_t, std::int64_t>());
    node->setArg(0, asmjit::Imm(reinterpret_cast<std::uintptr_t>(shortcut.function)));
    node->setArg(1, address);
    node->setArg(2, asmjit::Imm(shortcut.result()->type.lanes));
    cc_.emit(inst::kIdVmovups, out, lanes_);
    registers_.end_instruction();
  };
  emit_out_of_line([&](const asmjit::Label& rare) { jump_unless_all(shortcut.operands[0], rare); },
                   call);
}

void Generator::emit_host(const Instruction& host) {
  const x86::Gp succeeded = new_general(4);
  asmjit::InvokeNode* call = nullptr;
  cc_.invoke(&call, trampolines_.to(reinterpret_cast<std::uintptr_t>(&Activation::call_host), cc_),
             asmjit::FuncSignatureT<std::uint32_t, std::uint64_t, std::int64_t>());
  call->setArg(0, in_register(function_.body.parameters[0]));
  call->setArg(1, asmjit::Imm(host.number));
  call->setRet(0, succeeded);
  cc_.test(succeeded.r8(), succeeded.r8());
  cc_.jz(failed_);
}

/// Its operands are floats.
void Generator::emit_function(const Instruction& call) {
  std::vector<x86::Gp> words;
  for (const Value* operand : call.operands)
    cc_.vmovq(words.emplace_back(new_general(8)), unspilled(operand));
  const x86::Gp word = new_general(8);
  asmjit::InvokeNode* node = nullptr;
  cc_.invoke(&node, trampolines_.to(reinterpret_cast<std::uintptr_t>(call.function), cc_),
             asmjit::FuncSignatureT<std::uint64_t, std::uint64_t, std::uint64_t>());
  node->setArg(0, words.front());
  node->setArg(1, words.back());
  node->setRet(0, word);
  cc_.vmovq(vector(call.result()).xmm(), word);
}

void Generator::jump_if(const Value* condition, bool wanted, const asmjit::Label& target) {
  const Instruction* const logic = liveness_.is_folded(condition) ? condition->source : nullptr;
  if (condition->is_constant()) {
    if (is_integer(condition, wanted ? 1 : 0)) cc_.jmp(target);
  } else if (logic != nullptr && logic->opcode == Opcode::if_) {
    jump_on_branch(*logic, wanted, target);
  } else if (logic == nullptr || is_comparison(logic->primitive)) {
    const x86::CondCode holds = set_flags(condition);
    cc_.j(wanted ? holds : x86::negateCond(holds), target);
  } else if (logic->is(Primitive::bit_xor)) {
    jump_if(logic->operands[0], !wanted, target);
  } else {
    const asmjit::Label past = wanted ? cc_.newLabel() : target;
    jump_if(logic->operands[0], false, past);
    jump_if(logic->operands[1], wanted, target);
    if (wanted) cc_.bind(past);
  }
}

/// Each side jumps on what it yields.
void Generator::jump_on_branch(const Instruction& branch, bool wanted,
                               const asmjit::Label& target) {
  const asmjit::Label otherwise = cc_.newLabel();
  const asmjit::Label end = cc_.newLabel();
  jump_if(branch.operands[0], false, otherwise);
  emit(branch.regions[0]);
  jump_if(branch.regions[0].yields[0], wanted, target);
  cc_.jmp(end);
  cc_.bind(otherwise);
  emit(branch.regions[1]);
  jump_if(branch.regions[1].yields[0], wanted, target);
  cc_.bind(end);
}

/// As if all at once.
void Generator::assign(std::span<Value* const> to, std::span<Value* const> from) {
  std::vector<x86::Reg> saved(to.size());
  for (std::size_t i = 0; i < to.size(); ++i) {
    if (from[i]->is_constant()) continue;
    saved[i] = in_register(from[i]);
    const auto is_source = [&](const Value* earlier) {
      return in_register(earlier).id() == saved[i].id();
    };
    if (std::ranges::any_of(to.first(i), is_source))
      move(saved[i] = new_register(to[i]->type), from[i]);
  }
  for (std::size_t i = 0; i < to.size(); ++i) {
    from[i]->is_constant() ? move(in_register(to[i]), from[i]) : move(in_register(to[i]), saved[i]);
  }
}

void Generator::share_registers(std::span<Value* const> parameters, const Values& results) {
  for (std::size_t i = 0; i < results.size(); ++i)
    registers_.give(parameters[i], in_register(results[i]));
}

}  // namespace sluice::ir
