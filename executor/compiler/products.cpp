/// The passes on matrix products.

#include <array>
#include <map>
#include <optional>
#include <tuple>

#include "executor/compiler/compiler.h"
#include "executor/runtime/run.h"

namespace sluice {
namespace {

/// A product reads its two matrices and then, if the second has been packed, that form of it.
constexpr int packed_input = 2;

const ProductForms* product_forms(const Instruction& instruction) {
  if (instruction.kind != Instruction::Kind::call) return nullptr;
  const std::optional<ProductForms>& forms = instruction.operation->traits().product;
  return forms ? &*forms : nullptr;
}

Instruction packing_for(const Instruction& product, FrameIR& ir) {
  const Operation& packing = ir.add_operation("(packing)", product.operation->node,
                                              [forms = product_forms(product)](KernelCall& call) {
                                                return forms->pack(call, call.input(0));
                                              });
  const Slot packed = ir.add_slot({.is_invariant = true});
  return {Instruction::Kind::call, product.guard, {product.reads[1]}, {packed}, &packing};
}

void use_packed(Instruction& product, Slot packed, FrameIR& ir) {
  const auto multiply = [forms = product_forms(product)](KernelCall& call) {
    return forms->multiply(call, call.input(packed_input));
  };
  product.reads.push_back(packed);
  const Operation& plain = *product.operation;
  product.operation =
      &ir.add_operation(plain.name, plain.node, with_traits(multiply, plain.traits()), {&plain});
}

/// The kernel of a product and an addition, whose other operand is the last input.
Kernel accumulating_kernel(const ProductForms& forms, const Operation& addition, int product_side) {
  return [&forms, &addition, product_side](KernelCall& call) {
    const Tensor not_packed;
    const int last = call.input_count() - 1;
    const Tensor& packed = last > packed_input ? call.input(packed_input) : not_packed;
    Tensor total = call.take(last);
    if (total.is_writable() && forms.add_to(call, packed, total)) return total;

    std::array<Tensor, 2> operands;
    operands[product_side] = forms.multiply(call, packed);
    operands[1 - product_side] = std::move(total);
    constexpr std::array<detail::InputSlot, 2> both = {{{0, true}, {1, true}}};
    Tensor sum;
    KernelCall adding(call.context(), operands.data(), both, {&sum, 1});
    try {
      addition.kernel(adding);
    } catch (...) {
      rethrow_at(addition.node, {});
    }
    return sum;
  };
}

bool is_plain_addition(const Instruction& instruction) {
  if (instruction.kind != Instruction::Kind::call) return false;
  const KernelTraits& traits = instruction.operation->traits();
  return traits.elementwise && traits.elementwise->is_addition &&
         traits.shapes != OperandShapes::last_axis;
}

/// Makes a product do the work of the addition that follows it.
void absorb(Instruction& product, const Instruction& addition, int product_side, FrameIR& ir) {
  std::vector<const Operation*> members = product.operation->members;
  if (members.empty()) members = {product.operation};
  members.push_back(addition.operation);
  product.operation = &ir.add_operation(
      product.operation->name, product.operation->node,
      accumulating_kernel(*product_forms(product), *addition.operation, product_side),
      std::move(members));
  product.reads.push_back(addition.reads[1 - product_side]);
  product.writes = addition.writes;
}

}  // namespace

void pack_invariant_matrices(FrameIR& ir) {
  std::map<std::tuple<Slot, Guard, bool>, Slot> packed_forms;
  std::vector<Instruction> instructions;
  for (Instruction& instruction : ir.instructions) {
    const ProductForms* forms = product_forms(instruction);
    if (forms != nullptr && forms->pack && !ir.is_invariant(instruction) &&
        ir.slots[instruction.reads[1]].is_invariant) {
      const auto [packed, is_new] =
          packed_forms.try_emplace({instruction.reads[1], instruction.guard, forms->transposes});
      if (is_new) {
        packed->second = instructions.emplace_back(packing_for(instruction, ir)).writes[0];
      }
      use_packed(instruction, packed->second, ir);
    }
    instructions.push_back(std::move(instruction));
  }
  ir.instructions = std::move(instructions);
}

void accumulate_products(FrameIR& ir) {
  const std::vector<int> reads = ir.count_reads();
  std::vector<int> writers(ir.slots.size(), -1);
  std::vector<Instruction> instructions;
  // The side of an addition that comes from a product which could take the other side in.
  const auto product_side_of = [&](const Instruction& addition) -> std::optional<int> {
    const int side = writers[addition.reads[0]] > writers[addition.reads[1]] ? 0 : 1;
    const Slot slot = addition.reads[side];
    const SlotInfo& total = ir.slots[addition.reads[1 - side]];
    if (writers[slot] < 0 || reads[slot] > 1 || ir.slots[slot].is_invariant || total.is_invariant ||
        total.is_pinned) {
      return std::nullopt;
    }
    const Instruction& writer = instructions[writers[slot]];
    if (product_forms(writer) == nullptr || writer.guard != addition.guard) return std::nullopt;
    return side;
  };
  for (Instruction& instruction : ir.instructions) {
    const auto side = is_plain_addition(instruction) ? product_side_of(instruction) : std::nullopt;
    const int at = side ? writers[instruction.reads[*side]] : static_cast<int>(instructions.size());
    for (const Slot slot : instruction.writes) writers[slot] = at;
    if (side) {
      absorb(instructions[at], instruction, *side, ir);
    } else {
      instructions.push_back(std::move(instruction));
    }
  }
  ir.instructions = std::move(instructions);
}

}  // namespace sluice
