#include "executor/compiler/signature.h"

#include <algorithm>

#include "core/objects/tensor_list.h"
#include "core/objects/variable.h"
#include "core/values/tensor_buffer.h"

namespace sluice::ir {
namespace {

// What packing costs: for an element that has a Tensor of its own, and for bytes in bulk.
constexpr Cost::Time loose_element_cost(30);
constexpr std::int64_t bytes_in_a_nanosecond = 8;

/// Tells whether it could be a shape, an axis or the like.
bool is_few_integers(const RowType& type) {
  constexpr std::int64_t most = 16;
  return Indices::contains(type.dtype) && type.optionals == 0 && type.shape.element_count() <= most;
}

bool has_type(const Tensor& tensor, const RowType& type) {
  return tensor.dtype() == type.dtype && tensor.shape() == type.shape;
}

/// Through such a value a kernel could reach a TensorArray or a stack, and wait for ever for its
/// lock.
bool may_lead_to_lock(const Tensor& value) {
  return Container::handle_in(value) >= HandleKind::tensor_array;
}

bool is_natural(const Tensor& tensor) {
  if (tensor.rank() != 0) return false;
  if (tensor.dtype() == DType::int32) return tensor.item<std::int32_t>() >= 0;
  return tensor.dtype() == DType::int64 && tensor.item<std::int64_t>() >= 0;
}

}  // namespace

bool has_ample_room(MemoryBudget* budget, std::int64_t bytes) try {
  constexpr std::int64_t margin = 8;
  budget->check(std::min(bytes, std::numeric_limits<std::int64_t>::max() / margin) * margin);
  return true;
} catch (const Error&) {
  return false;
}

Entry::Entry(std::span<Tensor> inputs, MemoryBudget* budget, Cost::Time& credit,
             std::vector<Seen>& scratch)
    : inputs_(inputs), budget_(budget), credit_(credit), seen_(scratch) {}

Signature Entry::observe(const std::vector<bool>& notes_value) {
  Signature signature;
  bool may_lock = true;
  for (int input = 0; input < std::ssize(inputs_); ++input) {
    signature.push_back(observe(input, notes_value[input]));
    may_lock &=
        signature.back().kind != Assumption::Kind::none || !may_lead_to_lock(inputs_[input]);
  }
  for (Assumption& assumed : signature) {
    if (!may_lock && (assumed.is_locked() || assumed.kind == Assumption::Kind::alias)) assumed = {};
  }
  return signature;
}

Assumption Entry::observe(int input, bool notes_value) {
  const Tensor& tensor = inputs_[input];
  if (MachineTypes::contains(tensor.dtype())) {
    const RowType type{tensor.dtype(), tensor.shape()};
    const bool is_noted = notes_value && is_few_integers(type);
    return {.kind = Assumption::Kind::tensor,
            .type = type,
            .value = is_noted ? copy_of_elements(tensor, nullptr) : Tensor(),
            .is_natural = is_natural(tensor)};
  }
  if (const Tensor& value = variable_value(input); MachineTypes::contains(value.dtype())) {
    return {Assumption::Kind::variable, {value.dtype(), value.shape()}};
  }
  if (original_of(input) != input)
    return {.kind = Assumption::Kind::alias, .original = original_of(input)};
  const Sequence::Survey* const found = survey(input);
  if (found == nullptr ||
      (found->type.has_payload() && !MachineTypes::contains(found->type.dtype))) {
    return {};
  }
  Assumption assumed{.kind = Assumption::Kind::sequence,
                     .type = found->type,
                     .facts = found->facts,
                     .element_shape = found->element_shape};
  const bool is_array = found->facts.kind == SequenceFacts::Kind::array;
  assumed.access = {
      is_array || !found->facts.is_full || found->facts.element_dtype == DType::variant, false,
      false};
  // Histories hold shapes. The stacks of the oldest gradients also hold constants, such as axes.
  const int least_rank = found->facts.kind == SequenceFacts::Kind::stack ? 0 : 1;
  const int rank = found->type.shape.rank();
  if (notes_value && is_few_integers(found->type) && rank >= least_rank && rank <= 1)
    assumed.value = common_value(input);
  return assumed;
}

bool Entry::has_types_of(const Signature& signature) {
  const bool holds_locks = std::ranges::any_of(signature, &Assumption::is_locked);
  for (int input = 0; input < std::ssize(inputs_); ++input) {
    if (!has_type_of(signature[input], input, holds_locks)) return false;
  }
  return true;
}

bool Entry::has_type_of(const Assumption& assumed, int input, bool holds_locks) {
  if (assumed.kind == Assumption::Kind::tensor)
    return has_type(inputs_[input], assumed.type) &&
           (!assumed.is_natural || is_natural(inputs_[input]));
  if (assumed.kind == Assumption::Kind::none)
    return !holds_locks || !may_lead_to_lock(inputs_[input]);
  if (assumed.kind == Assumption::Kind::variable)
    return has_type(variable_value(input), assumed.type);
  if (assumed.kind == Assumption::Kind::unused) return true;
  if (assumed.kind == Assumption::Kind::alias) return original_of(input) == assumed.original;
  const Sequence::Survey* const found = original_of(input) == input ? survey(input) : nullptr;
  return found != nullptr && found->facts.satisfy(assumed.facts) &&
         unify(assumed.type, found->type) == assumed.type &&
         (assumed.type == RowType() ||
          found->element_shape.is_compatible_with(assumed.outer_shape())) &&
         (!assumed.knows_shape || found->element_shape.is_complete());
}

bool Entry::has_value_of(const Assumption& assumed, int input) {
  if (!assumed.value.has_value()) return true;
  if (assumed.kind == Assumption::Kind::tensor) return identical(inputs_[input], assumed.value);
  return survey(input)->size == 0 || identical(common_value(input), assumed.value);
}

bool Entry::has_values_of(const Signature& signature) {
  for (int input = 0; input < std::ssize(inputs_); ++input) {
    if (!has_value_of(signature[input], input)) return false;
  }
  return true;
}

bool Entry::has_empty_sequence() const {
  return std::ranges::any_of(
      seen_, [](const Seen& seen) { return seen.survey && seen.survey->size == 0; });
}

bool Entry::pack(const Signature& signature, std::span<const std::int64_t> sizes) {
  for (int input = 0; input < std::ssize(seen_); ++input) {
    const Assumption& assumed = signature[input];
    Seen& seen = seen_[input];
    if (assumed.kind != Assumption::Kind::sequence) {
      if (seen.locked != nullptr) std::exchange(seen.locked, nullptr)->unlock();
      continue;
    }
    if (assumed.step < 0 && seen.survey->size == 0) return false;
    if (!pack(input, assumed.type, assumed.access)) return false;
    if (assumed.grows && !reserve(input, assumed, sizes[input]) && !reserve(input, assumed, 0))
      return false;
  }
  return true;
}

/// One more than the likely size, so that a list with a step does not pause its loop at the very
/// end. Room grows by a factor, or a list that many instances of a frame add to would be copied by
/// each.
bool Entry::reserve(int input, const Assumption& assumed, std::int64_t likely_size) {
  PackedRows& packed = rows(input);
  const bool must_grow =
      likely_size >= packed.room() || (assumed.step > 0 && packed.size() == packed.room());
  const std::int64_t room =
      std::min(std::max(likely_size + 1, must_grow ? grown(packed.room()) : 0), capacity(input));
  const std::int64_t bytes = packed.bytes_to_reserve(assumed.type, room, assumed.access);
  if ((assumed.step > 0 && packed.size() >= capacity(input)) ||
      !has_ample_room(budget_, std::max(bytes, packed.size() * assumed.type.bytes()))) {
    return false;
  }
  packed.reserve(assumed.type, room, assumed.access, budget_);
  return true;
}

bool Entry::pack(int input, const RowType& type, PackedRows::Access access) {
  Seen& seen = seen_[input];
  if (seen.survey->facts.kind == SequenceFacts::Kind::list)
    seen.locked = &TensorList::edit(inputs_[input]);
  const bool is_loose = seen.locked->loose_count() > 0;
  const std::int64_t bytes = seen.locked->rows().bytes_to_reserve(
      type, seen.survey->size, is_loose ? PackedRows::Access{access.keeps_marks} : access);
  // Room for elements costs no time until it is written.
  const std::int64_t copied = seen.locked->rows().size() * type.bytes() + seen.survey->size * 4;
  if (bytes > 0 &&
      !(pay(Cost::Time(copied / bytes_in_a_nanosecond)) && has_ample_room(budget_, bytes))) {
    return false;
  }
  seen.rows = &seen.locked->pack(type, access, budget_);
  return true;
}

const Tensor& Entry::variable_value(int input) {
  seen_.resize(inputs_.size());
  const VariableCell* const variable = object_if<VariableCell>(inputs_[input]);
  Tensor& value = seen_[input].variable_value;
  if (variable != nullptr && !value.has_value()) value = variable->peek();
  return value;
}

void Entry::unlock() {
  for (Seen& seen : seen_) {
    if (seen.locked == nullptr) continue;
    if (seen.rows != nullptr) seen.locked->rows_changed();
    std::exchange(seen.locked, nullptr)->unlock();
  }
}

int Entry::original_of(int input) const {
  const Tensor& handle = inputs_[input];
  if (handle.dtype() != DType::resource || !may_lead_to_lock(handle)) return input;
  const auto is_same = [&](const Tensor& other) { return object_in(other) == object_in(handle); };
  return static_cast<int>(std::ranges::find_if(inputs_, is_same) - inputs_.begin());
}

const Sequence::Survey* Entry::survey(int input) {
  seen_.resize(inputs_.size());
  Seen& seen = seen_[input];
  Sequence* const sequence =
      std::exchange(seen.is_surveyed, true) ? nullptr : Sequence::in(inputs_[input]);
  if (sequence != nullptr && !sequence->try_lock()) {
    is_put_off_ = true;
  } else if (sequence != nullptr) {
    seen.locked = sequence;
    const std::int64_t marks = sequence->rows().marks() != nullptr ? sequence->rows().size() : 0;
    if (pay(sequence->loose_count() * loose_element_cost + Cost::Time(marks / 2))) {
      seen.survey = sequence->survey();
    }
  }
  return seen.survey ? &*seen.survey : nullptr;
}

/// It has no value unless the sequence is a list or a stack whose elements are all the same.
Tensor Entry::common_value(int input) {
  const Sequence::Survey& found = *survey(input);
  const bool can_compare =
      found.facts.kind != SequenceFacts::Kind::array && found.facts.is_full &&
      pay(Cost::Time(found.size * found.type.bytes() / bytes_in_a_nanosecond)) &&
      pack(input, found.type, {false, false, false});
  return can_compare ? seen_[input].rows->common_value().value_or(Tensor()) : Tensor();
}

bool Entry::pay(Cost::Time cost) {
  const bool can_pay = cost <= credit_;
  credit_ -= can_pay ? cost : Cost::Time();
  is_put_off_ |= !can_pay;
  return can_pay;
}

}  // namespace sluice::ir
