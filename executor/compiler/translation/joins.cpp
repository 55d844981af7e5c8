#include "executor/compiler/translation/joins.h"

namespace sluice::ir {
namespace {

RowType row_type_of(const Symbol& symbol) {
  if (symbol.value == nullptr) return {.optionals = symbol.optionals};
  return {symbol.value->type.dtype, symbol.value->type.shape, symbol.optionals};
}

}  // namespace

Joined Joined::of(Attempt& attempt, const Symbol& a, const Symbol& b) {
  if (a.kind == Symbol::Kind::missing && b.kind == Symbol::Kind::missing) return {};
  if (a.kind == Symbol::Kind::missing) return of(attempt, b, b);
  if (b.kind == Symbol::Kind::missing) return of(attempt, a, a);
  if (a.kind != b.kind || a.input != b.input || a.is_opaque() || b.is_opaque()) return opaque(a);
  Joined joined;
  joined.kind_ = a.kind;
  joined.input_ = a.input;
  if (a.kind == Symbol::Kind::variable) joined.variable_value_ = a.value;
  if (a.kind == Symbol::Kind::variable || a.kind == Symbol::Kind::sequence) return joined;
  const std::optional<RowType> both = unify(row_type_of(a), row_type_of(b));
  if (!both) return opaque(a);
  joined.optionals_ = both->optionals;
  if (both->has_payload()) joined.type_ = Type::of(both->dtype, both->shape);
  return joined;
}

Joined Joined::opaque(const Symbol& symbol) {
  Joined joined;
  joined.kind_ = Symbol::Kind::value;
  joined.type_ = {Form::opaque,
                  symbol.kind == Symbol::Kind::value ? symbol.value->type.dtype : DType::variant};
  return joined;
}

bool Joined::suits(Attempt& attempt, const Symbol& symbol) const {
  if (type_ && type_->form == Form::opaque) return true;
  const Joined own = of(attempt, symbol, symbol);
  const bool is_none = kind_ == Symbol::Kind::optional && own.kind_ == kind_ && !own.type_;
  return is_none ? own.optionals_ <= optionals_ : own == *this;
}

void Joined::flatten(Attempt& attempt, const Symbol& symbol, Values& values) const {
  Builder& builder = attempt.builder();
  if (optionals_ > 0)
    values.push_back(symbol.filled != nullptr ? symbol.filled : builder.constant(0));
  if (!type_) return;
  if (type_->form == Form::opaque) return values.push_back(attempt.boxed(symbol));
  Value* const value = symbol.value != nullptr ? symbol.value : builder.undefined(*type_);
  if (!Builder::is_tiny(*type_)) return values.push_back(value);
  for (Value* element : builder.elements(value)) values.push_back(element);
}

Symbol Joined::make(Attempt& attempt, Values& values, Instruction* source) const {
  const auto add = [&](const Type& type) {
    return values.emplace_back(attempt.builder().function().new_value(type, source));
  };
  Symbol symbol{kind_, variable_value_, nullptr, optionals_, input_};
  if (kind_ == Symbol::Kind::sequence) symbol.version = attempt.versions()[input_];
  if (optionals_ > 0) symbol.filled = add(Type::of(DType::int32));
  if (type_ && Builder::is_tiny(*type_)) {
    Values elements(type_->size());
    for (Value*& element : elements) element = add(Type::of(type_->dtype));
    symbol.value = attempt.builder().pack(type_->dtype, type_->shape, elements);
  } else if (type_) {
    symbol.value = add(*type_);
  }
  return symbol;
}

}  // namespace sluice::ir
