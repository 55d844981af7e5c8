#include "executor/compiler/lowering/emitter.h"

#include <algorithm>

namespace sluice::ir {
namespace {

constexpr std::int64_t word_bytes = sizeof(std::uint64_t);

/// Its parameters are the arena and the index of a piece.
Function& add_function(LoweredFrame& frame) {
  Function& function = *frame.functions.emplace_back(std::make_unique<Function>());
  function.body.parameters = {function.new_value(Type::of(DType::int64)),
                              function.new_value(Type::of(DType::int64))};
  return function;
}

std::int64_t bytes_of(DType dtype) { return static_cast<std::int64_t>(size_of(dtype)); }

Value* advanced(Builder& builder, Value* address, Value* count, std::int64_t bytes_each) {
  return builder.apply(
      Primitive::add,
      {address, builder.apply(Primitive::multiply, {count, builder.offset(bytes_each)})});
}

}  // namespace

Emitter::Emitter(LoweredFrame& frame, const Target& target, int header_words)
    : frame_(frame),
      target_(target),
      builder_(add_function(frame)),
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
  return advanced(builder_, access.address, start, bytes_of(dtype));
}

Value* Emitter::emit(LoopNest nest, const Instruction& blamed) {
  // A piece must repay waking a thread, and moving its data to that thread's cache.
  constexpr std::int64_t least_piece_cost = 25'000;
  constexpr std::int64_t pieces_for_each_thread = 4;
  nest.coalesce();
  cost_ += nest.cost();
  const std::int64_t wanted =
      std::min(nest.cost() / least_piece_cost, pieces_for_each_thread * target_.threads);
  int axis = 0;
  while (axis < nest.outer_rank() && nest.sizes[axis] < wanted) ++axis;
  if (target_.threads == 1 || wanted < 2 || axis == nest.outer_rank())
    return emit_nest(builder_, std::move(nest), target_.vectors);

  constexpr std::int64_t whole_vectors = 16;
  std::int64_t length = nest.sizes[axis] / wanted;
  if (length > 4 * whole_vectors) length -= length % whole_vectors;
  emit_in_pieces(nest, axis, length, blamed);
  const std::int64_t done = nest.sizes[axis] - nest.sizes[axis] % length;
  nest.sizes[axis] -= done;
  nest.for_each_access([&](LoopNest::Access& access, DType /*dtype*/) {
    access.start += done * access.strides[axis];
  });
  return nest.sizes[axis] > 0 ? emit_nest(builder_, std::move(nest), target_.vectors) : nullptr;
}

/// Makes a function for `length` positions along an axis, and runs that for as many as fit. It gets
/// what it needs of this function's values through words of the arena.
void Emitter::emit_in_pieces(LoopNest nest, int axis, std::int64_t length,
                             const Instruction& blamed) {
  const auto index = static_cast<int>(frame_.functions.size());
  Builder piece(add_function(frame_));
  const Values parameters = piece.region().parameters;
  const std::int64_t block =
      allocator_.allocate((std::ssize(nest.steps) + std::ssize(nest.outs)) * word_bytes);
  std::int64_t next_word = block / word_bytes;
  const auto import = [&](Value* value) {
    if (value == base_) return parameters[0];
    if (value->is_constant()) return piece.constant(value->constant);
    store_word(value, next_word);
    return piece.load(value->type, parameters[0], piece.offset(0),
                      next_word++ * word_bytes / bytes_of(value->type.dtype));
  };
  for (LoopNest::Step& step : nest.steps) {
    if (step.scalar != nullptr) step.scalar = import(step.scalar);
  }
  std::map<Value*, Value*> imported;
  nest.for_each_access([&](LoopNest::Access& access, DType dtype) {
    Value*& address = imported[access.address];
    if (address == nullptr) address = import(access.address);
    access.address =
        advanced(piece, address, parameters[1], length * access.strides[axis] * bytes_of(dtype));
  });
  const std::int64_t count = std::exchange(nest.sizes[axis], length) / length;
  emit_nest(piece, std::move(nest), target_.vectors);
  const Instruction unnamed{.node = blamed.node};
  call_host([=](Activation& activation,
                std::uint64_t* /*words*/) { activation.run_pieces(index, count); },
            {}, {}, &unnamed);
  allocator_.free(block);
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
