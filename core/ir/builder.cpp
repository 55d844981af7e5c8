#include "core/ir/builder.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/support/containers.h"
#include "core/values/storage.h"

namespace sluice::ir {
namespace {

/// The most elements of a constant that folding makes.
constexpr std::int64_t most_folded = 64;

bool are_constant(const Values& values) { return std::ranges::all_of(values, &Value::is_constant); }

Tensor evaluate(Primitive primitive, const Values& operands, DType dtype, ScalarFunction function) {
  std::array<const void*, 3> elements = {};
  for (std::size_t i = 0; i < operands.size(); ++i) elements.at(i) = operands[i]->constant.data();
  Tensor result = Tensor::zeros(dtype, operands[0]->type.shape);
  const auto count = static_cast<int>(result.size());
  if (primitive == Primitive::shortcut) {
    run_shortcut(function, elements.data(), result.mutable_data(), count);
  } else {
    loop_of(primitive, operands.back()->type.dtype, dtype)(elements.data(), result.mutable_data(),
                                                           count);
  }
  return result;
}

/// A tensor of a shape whose element i is at address_of(i).
template <class F>
Tensor collected(DType dtype, const Shape& shape, F address_of) {
  Tensor result = Tensor::zeros(dtype, shape);
  auto* next = static_cast<std::byte*>(result.mutable_data());
  for (std::int64_t i = 0; i < result.size(); ++i, next += size_of(dtype)) {
    std::memcpy(next, address_of(i), size_of(dtype));
  }
  return result;
}

Tensor part_of(const Tensor& tensor, const StridedRegion& region) {
  return collected(tensor.dtype(), region.sizes, [&](std::int64_t i) {
    return static_cast<const std::byte*>(tensor.data()) +
           region.position_of(i) * static_cast<std::int64_t>(size_of(tensor.dtype()));
  });
}

bool is_whole(const StridedRegion& region, const Value* base) {
  return base->type.form != Form::memory && region == StridedRegion::whole(base->type.shape);
}

/// Null if no identity applies. Those of arithmetic hold only for integers.
Value* simplified(Primitive primitive, const Values& operands, DType result) {
  Value* const a = operands.front();
  Value* const b = operands.back();
  const bool is_bool = result == DType::boolean;
  const auto without = [&](std::int64_t neutral) {
    return is_integer(a, neutral) ? b : is_integer(b, neutral) ? a : nullptr;
  };
  const auto absorbed = [&](std::int64_t absorbing) {
    return is_integer(a, absorbing) ? a : is_integer(b, absorbing) ? b : nullptr;
  };
  const auto first_of = [](Value* x, Value* y) { return x != nullptr ? x : y; };
  switch (primitive) {
    case Primitive::add:
      return without(0);
    case Primitive::bit_xor:
      if (a->source != nullptr && a->source->is(primitive) && a->source->operands[1] == b)
        return a->source->operands[0];
      return without(0);
    case Primitive::multiply:
      return first_of(without(1), absorbed(0));
    case Primitive::bit_and:
      return first_of(without(is_bool ? 1 : -1), absorbed(0));
    case Primitive::bit_or:
      return first_of(without(0), absorbed(is_bool ? 1 : -1));
    case Primitive::subtract:
    case Primitive::shift_left:
    case Primitive::shift_right:
      return is_integer(b, 0) ? a : nullptr;
    case Primitive::select:
      if (a->is_constant()) return is_integer(a, 0) ? b : operands[1];
      return operands[1] == b ? b : nullptr;
    case Primitive::convert:
      return a->type.dtype == result ? a : nullptr;
    default:
      return nullptr;
  }
}

/// Turns the operands of select(!c, a, b) into those of select(c, b, a).
void drop_negation(Values& operands) {
  const Instruction* const negation = operands[0]->source;
  if (negation == nullptr || !negation->is(Primitive::bit_xor)) return;
  const Value* const other = Builder::uniform(negation->operands[1]);
  if (other != nullptr && is_integer(other, 1))
    operands = {negation->operands[0], operands[2], operands[1]};
}

}  // namespace

Instruction& Builder::add(Instruction instruction, std::span<const Type> results) {
  if (instruction.node == nullptr) instruction.node = node_;
  return *region_->code.emplace_back(&function_.new_instruction(std::move(instruction), results));
}

Value* Builder::add(Instruction instruction, const Type& result) {
  return add(std::move(instruction), {&result, 1}).result();
}

Value* Builder::number(DType dtype, std::int64_t value, int lanes) const {
  return dispatch<MachineTypes>(
      dtype, [&]<class T>() { return function_.constant(static_cast<T>(value), lanes); });
}

Value* Builder::uniform(Value* value) {
  const Instruction* const view = source_if(Opcode::view, value);
  if (value->is_machine()) return value;
  return view != nullptr && view->operands[0]->is_machine() ? view->operands[0] : nullptr;
}

// Elementwise operations.

Value* Builder::apply(Primitive primitive, Values operands, DType result, ScalarFunction function) {
  if (is_comparison(primitive)) result = DType::boolean;
  if (result == DType::unknown) result = operands.back()->type.dtype;
  const Type type = Type::of(result, operands[0]->type.shape);
  if (type.form == Form::machine)
    return apply_to_scalars(primitive, std::move(operands), result, function);
  if (is_tiny(type)) {
    Values results;
    for (std::int64_t i = 0; i < type.size(); ++i) {
      const auto element_of = [&](Value* operand) { return element(operand, i, offset(0)); };
      results.push_back(apply(primitive, map_to_vector(operands, element_of), result, function));
    }
    return pack(result, type.shape, results);
  }
  if (const Values scalars = map_to_vector(operands, uniform);
      std::ranges::count(scalars, nullptr) == 0) {
    return view(apply(primitive, scalars, result, function),
                StridedRegion::broadcast({}, type.shape));
  }
  if (are_constant(operands) && type.size() <= most_folded && primitive != Primitive::divide) {
    return constant(evaluate(primitive, operands, result, function));
  }
  if (primitive == Primitive::select) drop_negation(operands);
  return add({.operands = std::move(operands), .primitive = primitive, .function = function}, type);
}

Value* Builder::apply_to_scalars(Primitive primitive, Values operands, DType result,
                                 ScalarFunction function) {
  if (primitive == Primitive::select) drop_negation(operands);
  int lanes = 1;
  for (const Value* operand : operands) lanes = std::max(lanes, operand->type.lanes);
  for (Value*& operand : operands) operand = splat(operand, lanes);
  // A division that would trap can only be in code that never runs.
  const bool traps =
      primitive == Primitive::divide && (is_integer(operands[1], 0) || is_integer(operands[1], -1));
  if (are_constant(operands) && !traps) {
    return function_.constant(evaluate(primitive, operands, result, function), lanes);
  }
  if (primitive == Primitive::select && result == DType::boolean && is_integer(operands[2], 0)) {
    return apply(Primitive::bit_and, {operands[0], operands[1]});
  }
  if (Value* const simpler = simplified(primitive, operands, result)) return simpler;
  return add({.operands = std::move(operands), .primitive = primitive, .function = function},
             Type::vector(result, lanes));
}

Value* Builder::apply(std::string_view name, ScalarFunction function, Values scalars,
                      DType result) {
  if (are_constant(scalars)) {
    const std::uint64_t word = function(word_of(scalars.front()), word_of(scalars.back()));
    return constant(collected(result, {}, [&](std::int64_t) { return &word; }));
  }
  return add({.opcode = Opcode::function,
              .operands = std::move(scalars),
              .name = name,
              .function = function},
             Type::of(result));
}

// Arrays.

Value* Builder::pack(DType dtype, const Shape& shape, const Values& elements) {
  const Type type = Type::of(dtype, shape);
  if (shape.rank() == 0) return elements[0];
  if (are_constant(elements)) {
    return constant(
        collected(dtype, shape, [&](std::int64_t i) { return elements[i]->constant.data(); }));
  }
  if (is_tiny(type)) return add({Opcode::pack, elements}, type);
  Value* array = undefined(type);
  for (std::int64_t i = 0; i < type.size(); ++i) {
    array = update(array, {.start = i}, nullptr, elements[i]);
  }
  return array;
}

Values Builder::elements(Value* array) {
  Values scalars;
  for (std::int64_t i = 0; i < array->type.size(); ++i) {
    scalars.push_back(element(array, i, offset(0)));
  }
  return scalars;
}

Value* Builder::undefined(const Type& type) {
  if (type.form == Form::opaque || type.size() > most_scalars) {
    return add({Opcode::undefined}, type);
  }
  return constant(Tensor::zeros(type.dtype, type.shape));
}

Value* Builder::element(Value* base, std::int64_t position, Value* offset) {
  return view(base, {.start = position}, offset);
}

Value* Builder::view(Value* base, const StridedRegion& region, Value* offset) {
  const Type type = Type::of(base->type.dtype, region.sizes);
  const bool is_memory = base->type.form == Form::memory;
  if (offset == nullptr || base->is_machine()) offset = this->offset(0);
  if (Value* const scalar = uniform(offset)) offset = scalar;
  if (type.size() == 0 || (!is_memory && base->type.size() == 0)) return undefined(type);
  if (is_integer(offset, 0) && is_whole(region, base) && region.sizes.rank() > 0) return base;
  if (is_tiny(type)) {
    Values scalars;
    for (std::int64_t i = 0; i < type.size(); ++i) {
      scalars.push_back(element(base, region.position_of(i), element(offset, i, nullptr)));
    }
    return pack(type.dtype, type.shape, scalars);
  }
  if (base->is_machine()) {
    if (type.form == Form::machine) return base;
    return add_view(base, StridedRegion::broadcast({}, type.shape), offset);
  }
  if (is_memory && type.form == Form::machine) return load(type, base, offset, region.start);
  Value* simpler = is_memory ? nullptr : view_at_known_offset(base, region, offset);
  if (simpler == nullptr && type.form == Form::machine) simpler = pick(base, region.start, offset);
  if (simpler == nullptr) simpler = view_of_view(base, region, offset);
  return simpler != nullptr ? simpler : add_view(base, region, offset);
}

Value* Builder::add_view(Value* base, const StridedRegion& region, Value* offset) {
  return add({.opcode = Opcode::view, .operands = {base, offset}, .region = region},
             Type::of(base->type.dtype, region.sizes));
}

Value* Builder::view_at_known_offset(Value* base, const StridedRegion& region, Value* offset) {
  if (!offset->is_constant() || !offset->is_machine()) return nullptr;
  const std::int64_t size = base->type.size();
  const StridedRegion moved{region.sizes, region.strides,
                            region.start + std::clamp(integer_of(offset), -2 * size, 2 * size)};
  // Such a view follows a check that is sure to fail.
  if (!moved.lies_within(size)) return undefined(Type::of(base->type.dtype, region.sizes));
  if (!is_integer(offset, 0)) return view(base, moved);
  if (region.sizes.rank() > 0 && region.step() == 0) {
    return view(element(base, region.start, offset), region);
  }
  if (!base->is_constant() || region.sizes.element_count() > most_folded) return nullptr;
  return constant(part_of(base->constant, region));
}

Value* Builder::pick(Value* base, std::int64_t position, Value* offset) {
  const Instruction* const packed = source_if(Opcode::pack, base);
  if (packed == nullptr) return nullptr;
  Value* chosen = packed->operands[0];
  for (std::int64_t i = 1; i < base->type.size(); ++i) {
    Value* const is_it = apply(Primitive::equal, {offset, this->offset(i - position)});
    chosen = apply(Primitive::select, {is_it, packed->operands[i], chosen});
  }
  return chosen;
}

Value* Builder::view_of_view(Value* base, const StridedRegion& region, Value* offset) {
  const Instruction* const inner = source_if(Opcode::view, base);
  if (inner == nullptr || !inner->operands[1]->is_machine() || !offset->is_machine())
    return nullptr;
  const std::optional<std::int64_t> step = inner->region.step();
  if (!step) {
    const std::optional<StridedRegion> both =
        is_integer(offset, 0) ? compose(region, inner->region) : std::nullopt;
    return both ? view(inner->operands[0], *both, inner->operands[1]) : nullptr;
  }
  StridedRegion scaled{.start = inner->region.start + region.start * *step};
  for (int axis = 0; axis < region.sizes.rank(); ++axis) {
    scaled.add_axis(region.sizes[axis], region.strides[axis] * *step);
  }
  Value* const moved = apply(Primitive::multiply, {offset, this->offset(*step)});
  return view(inner->operands[0], scaled, apply(Primitive::add, {inner->operands[1], moved}));
}

Value* Builder::update(Value* base, const StridedRegion& region, Value* offset, Value* value) {
  const bool is_memory = base->type.form == Form::memory;
  if (offset == nullptr) offset = this->offset(0);
  if (value->type.size() == 0) return is_memory ? nullptr : base;
  if (is_whole(region, base)) return value;
  if (is_tiny(value->type) || (!is_memory && base->type.size() <= most_scalars)) {
    return update_elements(base, region, offset, value);
  }
  if (is_memory && value->is_machine()) {
    store(value, base, offset, region.start);
    return nullptr;
  }
  const Instruction update{
      .opcode = Opcode::update, .operands = {base, offset, value}, .region = region};
  if (!is_memory) return add(update, Type::of(base->type.dtype, base->type.shape));
  add(update);
  return nullptr;
}

Value* Builder::update_elements(Value* base, const StridedRegion& region, Value* offset,
                                Value* value) {
  const Values written = elements(value);
  if (base->type.form == Form::memory || base->type.size() > most_scalars) {
    for (std::int64_t i = 0; i < std::ssize(written); ++i) {
      Value* const updated = update(base, {.start = region.position_of(i)}, offset, written[i]);
      if (updated != nullptr) base = updated;
    }
    return base->type.form == Form::memory ? nullptr : base;
  }
  Values scalars = elements(base);
  for (std::int64_t at = 0; at < std::ssize(scalars); ++at) {
    for (std::int64_t i = 0; i < std::ssize(written); ++i) {
      Value* const hits =
          apply(Primitive::equal, {offset, this->offset(at - region.position_of(i))});
      scalars[at] = apply(Primitive::select, {hits, written[i], scalars[at]});
    }
  }
  return pack(base->type.dtype, base->type.shape, scalars);
}

Value* Builder::reduce(Primitive primitive, const Values& operands, int ways) {
  // A short reduction is better as elementwise operations, which fuse with those around them.
  constexpr std::int64_t longest_unrolled = 4;
  constexpr std::int64_t most_unrolled_scalars = 16;
  const Type& operand = operands[0]->type;
  const Shape shape(std::span(operand.shape.begin(), operand.shape.end() - 1));
  const Type type = Type::of(operand.dtype, shape);
  if (operand.shape[shape.rank()] <= longest_unrolled ||
      (is_tiny(type) && type.size() > 1 && operand.size() <= most_unrolled_scalars)) {
    return unrolled_reduction(primitive, operands, ways);
  }
  if (shape.rank() > 0 && type.size() == 1) {
    const auto flat = [&](Value* array) {
      return view(array, StridedRegion::whole({operand.size()}));
    };
    return pack(type.dtype, shape, {reduce(primitive, map_to_vector(operands, flat), ways)});
  }
  return add(
      {.opcode = Opcode::reduce, .operands = operands, .primitive = primitive, .number = ways},
      type);
}

Value* Builder::unrolled_reduction(Primitive primitive, const Values& operands, int ways) {
  const Type& operand = operands[0]->type;
  const int last = operand.shape.rank() - 1;
  const Shape shape(std::span(operand.shape.begin(), last));
  StridedRegion slice = StridedRegion::whole(shape);
  for (int axis = 0; axis < last; ++axis) slice.strides[axis] *= operand.shape[last];
  const bool has_products = operands.size() > 1;
  Values partials(ways, has_products ? view(number(operand.dtype, 0), slice) : nullptr);
  const auto take = [&](int way, std::int64_t index) {
    slice.start = index;
    Values terms = map_to_vector(operands, [&](Value* array) { return view(array, slice); });
    if (has_products && primitive != Primitive::multiply_add)
      terms = {apply(Primitive::multiply, terms)};
    if (partials[way] != nullptr)
      terms.insert(terms.size() > 1 ? terms.end() : terms.begin(), partials[way]);
    partials[way] = terms.size() > 1 ? apply(primitive, terms) : terms[0];
  };
  reduce_in_order(ways, 0, operand.shape[last], take, [&](int way, int other) {
    partials[way] =
        apply(has_products ? Primitive::add : primitive, {partials[way], partials[other]});
  });
  return partials[0];
}

Value* Builder::routine(std::shared_ptr<const Routine> routine, const Values& operands,
                        const Type& result) {
  Instruction call{.opcode = Opcode::routine, .name = routine->name, .routine = std::move(routine)};
  for (Value* operand : operands) {
    const Instruction* const part = source_if(Opcode::view, operand);
    if (operand->is_machine()) {
      call.operands.insert(call.operands.end(),
                           {pack(operand->type.dtype, {1}, {operand}), offset(0)});
    } else if (part != nullptr && part->region.is_contiguous() && part->operands[1]->is_machine()) {
      Value* const start = apply(Primitive::add, {part->operands[1], offset(part->region.start)});
      call.operands.insert(call.operands.end(), {part->operands[0], start});
    } else {
      call.operands.insert(call.operands.end(), {operand, offset(0)});
    }
  }
  return add(std::move(call), result);
}

// Memory and control.

Value* Builder::load(const Type& type, Value* address, Value* offset, std::int64_t start,
                     std::int64_t stride) {
  return add({.opcode = Opcode::load,
              .operands = {address, offset},
              .number = stride,
              .region = {.start = start}},
             type);
}

void Builder::store(Value* value, Value* address, Value* offset, std::int64_t start,
                    std::int64_t stride) {
  add({.opcode = Opcode::store,
       .operands = {address, offset, value},
       .number = stride,
       .region = {.start = start}});
}

Value* Builder::splat(Value* scalar, int lanes) {
  if (scalar->type.lanes == lanes) return scalar;
  if (scalar->is_constant()) return function_.constant(scalar->constant, lanes);
  return add({Opcode::splat, {scalar}}, Type::vector(scalar->type.dtype, lanes));
}

void Builder::unless(Value* condition, const std::function<void()>& build) {
  if (is_integer(condition, 1)) return;
  in(add({Opcode::unless, {condition}, {}, std::vector<Region>(1)}).regions[0], build);
}

Value* Builder::unless(Value* condition, Value* usual, const std::function<Value*()>& build) {
  if (condition->is_constant()) return is_integer(condition, 1) ? usual : build();
  Instruction& check =
      add({Opcode::unless, {condition, usual}, {}, std::vector<Region>(1)}, {&usual->type, 1});
  in(check.regions[0], [&] { check.regions[0].yields = {build()}; });
  return check.result();
}

}  // namespace sluice::ir
