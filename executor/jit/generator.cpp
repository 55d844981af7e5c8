#include "executor/jit/generator.h"

#include <algorithm>

namespace sluice::ir {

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
      registers_(function.value_count()) {}

asmjit::Label Generator::generate() {
  asmjit::FuncNode* const node =
      cc_.addFunc(asmjit::FuncSignatureT<std::uint32_t, std::uint64_t, std::uint64_t>());
  node->frame().setAvxEnabled();
  node->frame().setAvxCleanup();
  for (const std::size_t i : {0, 1}) node->setArg(i, in_register(function_.body.parameters[i]));
  fuel_ = cc_.newInt64();
  cc_.mov(fuel_, poll_interval);
  failed_ = cc_.newLabel();
  const auto leave = [&](int result) {
    const x86::Gp succeeded = cc_.newUInt32();
    cc_.mov(succeeded, result);
    cc_.ret(succeeded);
  };
  emit(function_.body);
  leave(1);
  for (; !out_of_line_.empty(); out_of_line_.pop_front())
    out_of_line_.front()();  // It may add more.
  cc_.bind(failed_);
  leave(0);
  cc_.endFunc();
  return node->label();
}

void Generator::emit(const Region& region) {
  for (const Instruction* instruction : region.code) {
    if (instruction->results.empty() || !liveness_.is_folded(instruction->result()))
      emit(*instruction);
  }
}

void Generator::emit(const Instruction& instruction) {
  switch (instruction.opcode) {
    case Opcode::primitive:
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
      return emit_out_of_line(instruction, [&](const asmjit::Label& rare) {
        jump_if(instruction.operands[0], false, rare);
      });
    case Opcode::poll:
      return emit_out_of_line(instruction, [&](const asmjit::Label& rare) {
        cc_.sub(fuel_, std::min(instruction.number, 2 * poll_interval));
        cc_.js(rare);
      });
    default:
      return emit_host(instruction);
  }
}

void Generator::emit_branch(const Instruction& branch) {
  const asmjit::Label otherwise = cc_.newLabel();
  const asmjit::Label end = cc_.newLabel();
  jump_if(branch.operands[0], false, otherwise);
  emit(branch.regions[0]);
  assign(branch.results, branch.regions[0].yields);
  cc_.jmp(end);
  cc_.bind(otherwise);
  emit(branch.regions[1]);
  assign(branch.results, branch.regions[1].yields);
  cc_.bind(end);
}

void Generator::emit_loop(const Instruction& loop) {
  const asmjit::Label head = cc_.newLabel();
  const asmjit::Label end = cc_.newLabel();
  for (const Region& region : loop.regions) share_registers(region.parameters, loop.results);
  assign(loop.results, loop.operands);
  cc_.align(asmjit::AlignMode::kCode, 16);
  cc_.bind(head);
  emit(loop.regions[0]);
  jump_if(loop.regions[0].yields[0], false, end);
  emit(loop.regions[1]);
  assign(loop.results, loop.regions[1].yields);
  cc_.jmp(head);
  cc_.bind(end);
}

void Generator::emit_counted_loop(const Instruction& loop) {
  const Region& body = loop.regions[0];
  const asmjit::Label head = cc_.newLabel();
  const x86::Gp counter = general(body.parameters[0]);
  share_registers(std::span(body.parameters).subspan(1), loop.results);
  move(counter, loop.operands[0]);
  assign(loop.results, std::span(loop.operands).subspan(2));
  cc_.bind(head);
  emit(body);
  assign(loop.results, body.yields);
  cc_.add(counter, loop.number);
  cc_.emit(inst::kIdCmp, counter, source(loop.operands[1]));
  cc_.jle(head);
}

void Generator::emit_out_of_line(const Instruction& instruction,
                                 const std::function<void(const asmjit::Label&)>& jump) {
  const asmjit::Label rare = cc_.newLabel();
  const asmjit::Label back = cc_.newLabel();
  jump(rare);
  cc_.bind(back);
  out_of_line_.emplace_back([this, &instruction, rare, back] {
    cc_.bind(rare);
    emit(instruction.regions[0]);
    if (instruction.opcode == Opcode::poll) cc_.mov(fuel_, poll_interval);
    cc_.jmp(back);
  });
}

void Generator::emit_host(const Instruction& host) {
  const x86::Gp succeeded = cc_.newUInt8();
  asmjit::InvokeNode* call = nullptr;
  cc_.invoke(&call, trampolines_.to(reinterpret_cast<std::uintptr_t>(&Activation::call_host), cc_),
             asmjit::FuncSignatureT<std::uint8_t, std::uint64_t, std::int64_t>());
  call->setArg(0, in_register(function_.body.parameters[0]));
  call->setArg(1, asmjit::Imm(host.number));
  call->setRet(0, succeeded);
  cc_.test(succeeded, succeeded);
  cc_.jz(failed_);
}

/// Its operands are floats.
void Generator::emit_function(const Instruction& call) {
  std::vector<x86::Gp> words;
  for (const Value* operand : call.operands)
    cc_.vmovq(words.emplace_back(cc_.newUInt64()), unspilled(operand));
  const x86::Gp word = cc_.newUInt64();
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
  if (logic == nullptr || is_comparison(logic->primitive)) {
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
    registers_[parameters[i]->id] = in_register(results[i]);
}

}  // namespace sluice::ir
