#include "executor/compiler/translation/packed_sequence.h"

namespace sluice::ir {

bool PackedSequence::knows_shape() {
  const PartialShape& shape = assumed().element_shape;
  if (!shape.is_complete()) return false;
  expect_type({facts().element_dtype, shape.sizes()});
  assumed().knows_shape = true;
  return true;
}

void PackedSequence::expect_type(const RowType& type) {
  Assumption widened = assumed();
  const std::optional<RowType> both = unify(widened.type, type);
  if (!both) throw Declined();
  widened.type = *both;
  if (facts().element_dtype != (both->optionals > 0 ? DType::variant : both->dtype) ||
      !widened.element_shape.is_compatible_with(widened.outer_shape())) {
    throw Declined();
  }
  if (both->has_payload()) Describer::machine_type(both->dtype);
  if (*both != this->type() && attempt_.was_read(input_)) attempt_.retry();
  assumed().type = *both;
}

/// Those of a list with a step do not change while the loop runs.
Term PackedSequence::field(header::Field field, const Type& type) const {
  Value* value = nullptr;
  builder().in(assumed().step != 0 ? attempt_.trips().prologue : builder().region(), [&] {
    value =
        builder().load(type, attempt_.arena(), builder().offset(0), header::word(input_, field));
  });
  return {builder(), value};
}

Term PackedSequence::size() {
  attempt_.hypotheses().irregular_lists.insert(input_);
  if (assumed().step != 0) attempt_.retry();
  return field(header::size, Type::of(DType::int64));
}

Term PackedSequence::size_in_step(int step) {
  Attempt::Trips& trips = attempt_.trips();
  if (&builder().region() != trips.body || assumed().step != 0 ||
      attempt_.hypotheses().irregular_lists.contains(input_))
    return {};
  assumed().step = step;
  const Term first = field(header::size, Type::of(DType::int64));
  builder().in(trips.prologue, [&] {
    const Term left = step > 0 ? field(header::room, Type::of(DType::int64)) - first : first;
    trips.limit = trips.limit == nullptr
                      ? left.value()
                      : apply(Primitive::minimum, left, left.with(trips.limit)).value();
  });
  const Term count(builder(), trips.body->parameters[0]);
  return step > 0 ? first + count : first - count;
}

Term PackedSequence::push() {
  assumed().grows = true;
  if (const Term index = size_in_step(1); index.exists()) return index;
  const Term index = size();
  make_room(index, {});
  set_size(index + 1);
  return index;
}

Term PackedSequence::pop() {
  if (const Term count = size_in_step(-1); count.exists()) return count - 1;
  const Term count = size();
  builder().unless((count != 0).value(), [&] { rescue_({}, {}, {}); });
  set_size(count - 1);
  return count - 1;
}

void PackedSequence::set_size(Term size) {
  builder().store(size.value(), attempt_.arena(), builder().offset(0),
                  header::word(input_, header::size));
}

void PackedSequence::make_room(Term index, const std::vector<int>& inputs) {
  assumed().grows = true;
  builder().unless(is_index(index, field(header::room, Type::of(DType::int64))).value(), [&] {
    rescue_(index, inputs, [input = input_](Activation& activation, std::int64_t at) {
      return activation.make_room(input, at);
    });
  });
}

Term PackedSequence::payload_at(Term index) const {
  if (const Tensor* value = attempt_.assumed_value(input_)) return index.constant(*value);
  const Term row =
      elements().view(StridedRegion::whole(type().shape), index * type().shape.element_count());
  if (!assumed().access.writes_elements || row.size() <= Builder::most_scalars) return row;
  // A view may be read later, by when the row could have changed or moved.
  return row.with(builder().add({Opcode::nest, {row.value()}}, row.value()->type));
}

Wrapped PackedSequence::read(Term index) {
  attempt_.was_read(input_) = true;
  if (facts().element_dtype == DType::variant) {
    if (!attempt_.hypotheses().unwraps_optionals) throw Declined();
    expect_type({.optionals = 1});
    const Term filled = apply(Primitive::maximum, mark(index) - PackedRows::set, 0);
    return {type().optionals, filled, type().has_payload() ? payload_at(index) : Term()};
  }
  if (!type().has_payload()) throw Declined();
  if (facts().is_full) return {.payload = payload_at(index)};
  return {.payload = choose((mark(index) & PackedRows::set) != 0, payload_at(index), 0)};
}

void PackedSequence::write(Term index, const Wrapped& element) {
  // A larger one is better kept in its own Tensor than copied.
  constexpr std::int64_t most_pushed_bytes = 1 << 18;
  const Term payload = element.payload;
  expect_type(payload.exists() ? RowType{payload.dtype(), payload.shape(), element.optionals}
                               : RowType{.optionals = element.optionals});
  if (assumed().grows && type().bytes() > most_pushed_bytes) throw Declined();
  if (!std::exchange(assumed().access.writes_elements, true) && attempt_.was_read(input_))
    attempt_.retry();
  assumed().value = {};
  if (payload.exists())
    elements().updated(StridedRegion::whole(payload.shape()), payload, index * payload.size());
  if (!assumed().access.keeps_marks) return;
  set_mark(index, element.filled.exists() ? element.filled + PackedRows::set
                                          : index.constant(PackedRows::set));
}

Term PackedSequence::mark(Term index) { return marks().view({}, index); }

void PackedSequence::set_mark(Term index, Term mark) {
  assumed().access.writes_marks = true;
  marks().updated({}, mark, index);
}

}  // namespace sluice::ir
