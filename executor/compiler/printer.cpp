#include "executor/compiler/printer.h"

#include <array>
#include <unordered_map>

#include "core/support/errors.h"

namespace sluice::ir {
namespace {

std::string_view name_of(Opcode opcode) {
  constexpr std::array names = {"",      "function", "if",        "loop", "unless",  "load",
                                "store", "pack",     "undefined", "view", "update",  "reduce",
                                "nest",  "routine",  "call",      "copy", "release", "splat",
                                "half",  "for",      "host",      "poll"};
  static_assert(names.size() == static_cast<std::size_t>(Opcode::poll) + 1);
  return names.at(static_cast<std::size_t>(opcode));
}

std::string text_of(const Type& type) {
  switch (type.form) {
    case Form::machine:
      return type.lanes == 1 ? fmt::format("{}", type.dtype)
                             : fmt::format("{}x{}", type.dtype, type.lanes);
    case Form::array:
      return fmt::format("{}{}", type.dtype, type.shape);
    case Form::boxed:
      return fmt::format("boxed {}{}", type.dtype, type.shape);
    default:
      return fmt::format("{} {}", type.form == Form::opaque ? "opaque" : "memory", type.dtype);
  }
}

std::string attributes_of(const Instruction& instruction) {
  const StridedRegion& region = instruction.region;
  std::string text =
      instruction.name.empty() ? "" : fmt::format(" '{}'", escape_controls(instruction.name));
  if (instruction.opcode == Opcode::reduce)
    text += fmt::format(" by {} in {} ways", to_string(instruction.primitive), instruction.number);
  if (region.start != 0) text += fmt::format(" at {}", region.start);
  if (!region.is_contiguous()) text += fmt::format(" strides {}", region.strides);
  const bool is_access = instruction.opcode == Opcode::load || instruction.opcode == Opcode::store;
  const Value* const moved = !is_access                    ? nullptr
                             : instruction.results.empty() ? instruction.operands[2]
                                                           : instruction.result();
  if (is_access ? moved->type.lanes > 1 && instruction.number != 1
                : instruction.opcode > Opcode::splat) {
    text += fmt::format(" #{}", instruction.number);
  }
  return text + (instruction.adds ? " adding" : "") +
         (instruction.once_in != nullptr ? " once" : "");
}

class Printer {
 public:
  std::string print(const Region& body) && {
    text_ = "function ";
    print_region(body, 0);
    return text_ + "\n";
  }

 private:
  void print_region(const Region& region, int depth) {
    if (!region.parameters.empty()) text_ += fmt::format("({}) ", declared(region.parameters));
    text_ += "{\n";
    const std::string indent(2 * (depth + std::size_t{1}), ' ');
    for (const Instruction* instruction : region.code) {
      text_ += indent;
      print_instruction(*instruction, depth + 1);
    }
    if (!region.yields.empty()) text_ += fmt::format("{}yield {}\n", indent, used(region.yields));
    text_ += indent.substr(2) + "}";
  }

  void print_instruction(const Instruction& instruction, int depth) {
    if (!instruction.results.empty()) text_ += declared(instruction.results) + " = ";
    text_ += instruction.opcode == Opcode::primitive ? to_string(instruction.primitive)
                                                     : name_of(instruction.opcode);
    if (!instruction.operands.empty()) text_ += " " + used(instruction.operands);
    text_ += attributes_of(instruction);
    for (const Region& region : instruction.regions) {
      text_ += " ";
      print_region(region, depth);
    }
    text_ += "\n";
  }

  std::string name(const Value* value) {
    constexpr std::int64_t most_shown = 8;
    if (!value->is_constant())
      return fmt::format("%{}", numbers_.try_emplace(value, numbers_.size()).first->second);
    const Tensor& constant = value->constant;
    return constant.size() <= most_shown && is_plain(constant.dtype()) ? sluice::to_string(constant)
                                                                       : describe(constant);
  }

  std::string used(const Values& values) {
    return joined(map_to_vector(values, [&](const Value* value) { return name(value); }));
  }

  std::string declared(const Values& values) {
    return joined(map_to_vector(
        values, [&](const Value* value) { return name(value) + ": " + text_of(value->type); }));
  }

  std::string text_;
  std::unordered_map<const Value*, std::size_t> numbers_;
};

}  // namespace

std::string to_string(const Function& function) { return Printer().print(function.body); }

}  // namespace sluice::ir
