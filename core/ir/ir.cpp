#include "core/ir/ir.h"

#include <algorithm>

#include "core/values/storage.h"

namespace sluice::ir {

Value* Function::new_value(Type type, Instruction* source) {
  return &values_.emplace_back(Value{std::move(type), value_count(), source});
}

Instruction& Function::new_instruction(Instruction instruction, std::span<const Type> results) {
  Instruction& added = instructions_.emplace_back(std::move(instruction));
  added.results.clear();
  for (const Type& type : results) added.results.push_back(new_value(type, &added));
  return added;
}

Value* Function::constant(const Tensor& tensor, int lanes) {
  const auto make = [&](Type type) {
    Value* const value = new_value(std::move(type));
    value->constant = tensor;
    return value;
  };
  if (!MachineTypes::contains(tensor.dtype())) return make({Form::opaque, tensor.dtype()});
  if (tensor.rank() > 0) return make(Type::of(tensor.dtype(), tensor.shape()));
  std::uint64_t word = 0;
  std::memcpy(&word, tensor.data(), size_of(tensor.dtype()));
  Value*& known = scalars_[{tensor.dtype(), lanes, word}];
  if (known == nullptr) known = make(Type::vector(tensor.dtype(), lanes));
  return known;
}

std::uint64_t word_of(const Value* constant) {
  std::uint64_t word = 0;
  std::memcpy(&word, constant->constant.data(), size_of(constant->type.dtype));
  return word;
}

std::int64_t integer_of(const Value* constant) {
  const std::uint64_t word = word_of(constant);
  return size_of(constant->type.dtype) == 4 ? from_word<std::int32_t>(word)
                                            : from_word<std::int64_t>(word);
}

void for_each_instruction(const Region& region, const std::function<void(Instruction&)>& visit) {
  for (Instruction* instruction : region.code) {
    visit(*instruction);
    for (const Region& inner : instruction->regions) for_each_instruction(inner, visit);
  }
}

void for_each_use(const Instruction& instruction, const std::function<void(Value*)>& visit) {
  for (Value* operand : instruction.operands) visit(operand);
  for (const Region& region : instruction.regions) {
    for (const Instruction* inner : region.code) for_each_use(*inner, visit);
    for (Value* yielded : region.yields) visit(yielded);
  }
}

Value* donor_of(const Instruction& instruction, std::size_t result) {
  if (instruction.opcode == Opcode::update || instruction.adds) return instruction.operands[0];
  const std::vector<bool>& consumes = instruction.consumes;
  if (instruction.opcode == Opcode::call || result >= consumes.size() || !consumes[result])
    return nullptr;
  const auto earlier = consumes.begin() + static_cast<std::ptrdiff_t>(result);
  return instruction.operands[std::count(consumes.begin(), earlier, true)];
}

bool is_pure(const Instruction& instruction) {
  switch (instruction.opcode) {
    case Opcode::primitive:
    case Opcode::function:
    case Opcode::pack:
    case Opcode::undefined:
    case Opcode::view:
    case Opcode::reduce:
    case Opcode::nest:
    case Opcode::routine:
    case Opcode::splat:
    case Opcode::half:
      return true;
    case Opcode::update:
      return !instruction.results.empty();
    default:
      return false;
  }
}

}  // namespace sluice::ir
