#include "executor/compiler/lowering/hosts.h"

#include <array>

#include "core/support/errors.h"
#include "core/values/tensor_buffer.h"

namespace sluice::ir {
namespace {

Tensor passed(Activation& activation, const Passing& passing, const std::uint64_t*& words) {
  if (passing.kind == Passing::Kind::constant) return passing.constant;
  const std::uint64_t word = *words++;
  Tensor tensor;
  if (passing.kind == Passing::Kind::scalar) {
    std::uint64_t bits = 0;  // Only the low bytes have been written.
    std::memcpy(&bits, &word, size_of(passing.type.dtype));
    TensorAccess::set_word(tensor, passing.type.dtype, bits);
  } else if (passing.kind == Passing::Kind::array) {
    tensor = allocate_tensor(passing.type.dtype, passing.type.shape, activation.context().memory());
    std::memcpy(tensor.mutable_data(), from_address<const void>(word), passing.type.bytes());
  } else if (passing.kind == Passing::Kind::shared) {
    from_address<Cell>(word)->is_writable = 0;
    tensor = from_address<Cell>(word)->tensor;
  } else {
    tensor = activation.take(from_address<Cell>(word));
  }
  return tensor;
}

void expect_result(std::size_t port, const Tensor& result, const Type& type) {
  if (result.dtype() != type.dtype && type.dtype != DType::unknown) {
    throw error("output {} should be {}, but the kernel gave {}", port, type.dtype,
                describe(result));
  }
  if (type.form != Form::opaque && result.shape() != type.shape) {
    throw error("the shape rule gives output {} the shape {}, but the kernel gave {}", port,
                type.shape, describe(result));
  }
}

}  // namespace

HostFunction kernel_host(std::shared_ptr<const Callee> callee, std::vector<Passing> operands,
                         std::vector<Type> results) {
  std::vector<detail::InputSlot> slots = consecutive_slots(operands.size());
  return [callee = std::move(callee), operands = std::move(operands), results = std::move(results),
          slots = std::move(slots)](Activation& activation, std::uint64_t* words) {
    activation.context().check();
    const std::span<Tensor> tensors = activation.scratch(operands.size() + results.size());
    const std::uint64_t* next = words;
    for (std::size_t i = 0; i < operands.size(); ++i)
      tensors[i] = passed(activation, operands[i], next);
    const std::span<Tensor> outputs = tensors.last(results.size());
    KernelCall call(activation.context(), tensors.data(), slots, outputs);
    callee->run(activation, call);
    for (std::size_t port = 0; port < results.size(); ++port) {
      expect_result(port, outputs[port], results[port]);
      words[port] = results[port].form == Form::machine
                        ? TensorAccess::word(outputs[port])
                        : to_address(activation.new_cell(std::move(outputs[port])));
    }
    for (Tensor& tensor : tensors) TensorAccess::clear(tensor);
  };
}

HostFunction boxing_host(Passing value) {
  return [value = std::move(value)](Activation& activation, std::uint64_t* words) {
    const std::uint64_t* next = words;
    words[0] = to_address(activation.new_cell(passed(activation, value, next)));
  };
}

HostFunction allocating_host(Type type) {
  return [type = std::move(type)](Activation& activation, std::uint64_t* words) {
    Tensor tensor = allocate_tensor(type.dtype, type.shape, activation.context().memory());
    words[0] = to_address(activation.new_cell(std::move(tensor), /*is_writable=*/true));
  };
}

HostFunction unsharing_host() {
  return [](Activation& activation, const std::uint64_t* words) {
    Cell& cell = *from_address<Cell>(words[0]);
    if (!cell.tensor.is_writable())
      cell.tensor = copy_of_elements(cell.tensor, activation.context().memory());
    cell.elements = cell.tensor.data();
    cell.is_writable = 1;
  };
}

HostFunction releasing_host() {
  return [](Activation& activation, const std::uint64_t* words) {
    if (words[0] != 0) activation.take(from_address<Cell>(words[0]));
  };
}

HostFunction routine_host(std::shared_ptr<const Routine> routine, std::size_t count) {
  return [routine = std::move(routine), count](Activation& activation, const std::uint64_t* words) {
    constexpr std::int64_t long_enough_to_check = 5'000;
    if (routine->cost > long_enough_to_check) activation.context().check();
    std::array<const void*, Routine::most_operands> operands = {};
    for (std::size_t i = 0; i < count; ++i) operands.at(i) = from_address<const void>(words[1 + i]);
    routine->run(KernelCall(activation.context(), nullptr, {}, {}), operands.data(),
                 from_address<void>(words[0]));
  };
}

}  // namespace sluice::ir
