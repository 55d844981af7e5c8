#include <algorithm>

#include "core/support/errors.h"
#include "executor/compiler/printer.h"

namespace sluice::ir {
namespace {

/// Until ownership is assigned, a value need not yet be in the form that it is yielded in.
bool can_become(const Value* from, const Value* to) {
  const Type& a = from->type;
  const Type& b = to->type;
  return b.form == Form::opaque ||
         (a.form != Form::opaque && a.dtype == b.dtype && a.shape == b.shape && a.lanes == b.lanes);
}

bool can_all_become(std::span<Value* const> from, std::span<Value* const> to) {
  return std::ranges::equal(from, to, can_become);
}

bool has_right_types(const Instruction& instruction) {
  const std::span<Value* const> operands = instruction.operands;
  const std::vector<Region>& regions = instruction.regions;
  const auto is_flag = [](const Value* value) { return value->type == Type::of(DType::boolean); };
  switch (instruction.opcode) {
    case Opcode::primitive:
      return std::ranges::all_of(operands, [&](const Value* operand) {
        const Type& result = instruction.result()->type;
        const bool is_condition = operand == operands[0] && (instruction.is(Primitive::select) ||
                                                             instruction.is(Primitive::shortcut));
        return operand->type.shape == result.shape && operand->type.lanes == result.lanes &&
               operand->type.dtype == (is_condition ? DType::boolean : operands.back()->type.dtype);
      });
    case Opcode::if_:
      return is_flag(operands[0]) && can_all_become(regions[0].yields, instruction.results) &&
             can_all_become(regions[1].yields, instruction.results);
    case Opcode::loop:
      return is_flag(regions[0].yields.at(0)) && can_all_become(operands, instruction.results) &&
             can_all_become(regions[1].yields, instruction.results) &&
             can_all_become(regions[0].parameters, instruction.results) &&
             can_all_become(regions[1].parameters, instruction.results);
    case Opcode::for_:
      return can_all_become(operands.subspan(2), instruction.results) &&
             can_all_become(regions[0].yields, instruction.results);
    case Opcode::unless:
      return is_flag(operands[0]) && can_all_become(operands.subspan(1), instruction.results) &&
             can_all_become(regions[0].yields, instruction.results);
    case Opcode::nest:
      return regions.empty() || regions[0].yields.size() == instruction.results.size();
    case Opcode::view:
    case Opcode::update:
      return operands[1]->type.dtype == DType::int64 &&
             (operands[0]->type.form == Form::memory ||
              instruction.region.lies_within(operands[0]->type.size()));
    default:
      return true;
  }
}

class Verifier {
 public:
  explicit Verifier(const Function& function)
      : function_(function), is_defined_(function.value_count()) {}

  void verify(const Region& region) {
    define(region.parameters, true);
    for (const Instruction* instruction : region.code) {
      expect_defined(instruction->operands);
      for (const Region& inner : instruction->regions) verify(inner);
      if (!has_right_types(*instruction))
        fail(fmt::format("the types of instruction {} disagree", position_));
      define(instruction->results, true);
      ++position_;
    }
    expect_defined(region.yields);
    define(region.parameters, false);
    for (const Instruction* instruction : region.code) define(instruction->results, false);
  }

 private:
  void define(const Values& values, bool is_defined) {
    for (const Value* value : values) is_defined_[value->id] = is_defined;
  }

  void expect_defined(const Values& values) const {
    const auto is_defined = [&](const Value* value) {
      return value != nullptr && (value->is_constant() || is_defined_[value->id]);
    };
    if (!std::ranges::all_of(values, is_defined))
      fail(fmt::format("instruction {} uses an undefined value", position_));
  }

  [[noreturn]] void fail(std::string_view problem) const {
    throw error("the compiler has a fault: {} in\n{}", problem, to_string(function_));
  }

  const Function& function_;
  std::vector<bool> is_defined_;
  int position_ = 0;
};

}  // namespace

void verify(const Function& function) { Verifier(function).verify(function.body); }

}  // namespace sluice::ir
