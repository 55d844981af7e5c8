#include "executor/compiler/lowering/emitter.h"

#include <algorithm>

namespace sluice::ir {

Emitter::Emitter(LoweredFrame& frame, const Target& target, int header_words)
    : frame_(frame),
      target_(target),
      builder_(frame.add_function()),
      base_(builder_.region().parameters[0]),
      allocator_(header_words * word_bytes) {}

Value* Emitter::load_word(std::int64_t word, const Type& type) {
  return builder_.load(type, base_, builder_.offset(0), word * word_bytes / bytes_of(type.dtype));
}

void Emitter::store_word(Value* value, std::int64_t word) {
  builder_.store(value, base_, builder_.offset(0), word * word_bytes / bytes_of(value->type.dtype));
}

Values Emitter::call_host(HostFunction function, const Values& arguments,
                          std::span<const Type> results, const Instruction* blamed) {
  const auto count =
      static_cast<std::int64_t>(loops_.size() + std::max(arguments.size(), results.size()));
  const std::int64_t block = allocator_.allocate(count * word_bytes);
  Host host{std::move(function), block / word_bytes};
  if (blamed != nullptr) {
    host.node = blamed->node;
    if (blamed->opcode == Opcode::call || blamed->opcode == Opcode::routine)
      host.name = blamed->name;
    for (const auto& [frame, iteration] : loops_) {
      host.frames.push_back(frame);
      store_word(iteration, host.first_word++);
    }
  }
  for (std::int64_t i = 0; i < std::ssize(arguments); ++i)
    store_word(arguments[i], host.first_word + i);
  builder_.add({.opcode = Opcode::host, .number = std::ssize(frame_.hosts), .name = host.name});
  Values values;
  for (const Type& type : results)
    values.push_back(load_word(host.first_word + std::ssize(values), type));
  frame_.hosts.push_back(std::move(host));
  allocator_.free(block);
  return values;
}

Value* Emitter::new_cell(HostFunction function, const Values& arguments,
                         const Instruction* blamed) {
  const Type address = Type::of(DType::int64);
  return call_host(std::move(function), arguments, {&address, 1}, blamed)[0];
}

Place Emitter::allocate(const Type& type, const Instruction& instruction) {
  if (type.form != Form::array) {
    const Instruction unnamed{.node = instruction.node};
    return {new_cell(allocating_host(type), {}, &unnamed)};
  }
  return {nullptr, instruction.once_in != nullptr ? allocator_.allocate_unused(type.bytes())
                                                  : allocator_.allocate(type.bytes())};
}

LoopNest::Access Emitter::elements_of(const Place& place, const Type& type) {
  if (type.form == Form::array) return {base_, place.offset / bytes_of(type.dtype)};
  if (type.form == Form::memory) return {place.value};
  return {
      builder_.load(Type::of(DType::int64), place.value, builder_.offset(0), Cell::elements_word)};
}

LoopNest::Access Emitter::elements_of(const Tensor& constant) {
  return {builder_.offset(
      static_cast<std::int64_t>(to_address(frame_.constants.emplace_back(constant).data())))};
}

Value* Emitter::address_of(const LoopNest::Access& access, DType dtype, Value* offset) {
  Value* const start = builder_.apply(
      Primitive::add,
      {offset != nullptr ? offset : builder_.offset(0), builder_.offset(access.start)});
  return builder_.apply(
      Primitive::add, {access.address, builder_.apply(Primitive::multiply,
                                                      {start, builder_.offset(bytes_of(dtype))})});
}

Value* Emitter::emit(LoopNest nest, const Instruction& blamed) {
  // A piece must repay waking a thread, and moving its data to that thread's cache.
  constexpr std::int64_t least_piece_cost = 25'000;
  constexpr std::int64_t pieces_for_each_thread = 4;
  nest.coalesce();
  const std::int64_t wanted =
      std::min(nest.cost() / least_piece_cost, pieces_for_each_thread * target_.threads);
  int axis = 0;
  while (axis < nest.outer_rank() && nest.sizes[axis] < wanted) ++axis;
  if (target_.threads == 1 || wanted < 2 || axis == nest.outer_rank()) {
    cost_ += nest.cost();
    return emit_nest(builder_, std::move(nest), target_.vectors);
  }
  constexpr std::int64_t whole_vectors = 16;
  StripLoop loop = strip_loop(Strips::cut(nest.sizes[axis], wanted, whole_vectors));
  loop.add(std::move(nest), axis);
  emit(loop, {.node = blamed.node});
  return nullptr;
}

void Emitter::emit(const StripLoop& loop, const Instruction& blamed) {
  cost_ += loop.cost();
  call_host(loop.host(), loop.arguments(), {}, &blamed);
}

void Emitter::copy(const Type& type, LoopNest::Access from, LoopNest::Access to,
                   const Instruction& blamed) {
  from.strides = to.strides = {1};
  emit({{type.size()},
        {{LoopNest::Step::Kind::read, type.dtype, nullptr, std::move(from)}},
        {0},
        {std::move(to)}},
       blamed);
}

}  // namespace sluice::ir
