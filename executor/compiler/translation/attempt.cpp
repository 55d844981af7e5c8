#include "executor/compiler/translation/translation.h"

namespace sluice::ir {

Attempt::Attempt(Hypotheses& hypotheses, Function& function, Run& run)
    : hypotheses_(hypotheses),
      builder_(function),
      run_(run),
      versions_(hypotheses.signature.size()),
      was_read_(versions_.size()),
      is_used_(versions_.size()),
      is_given_up_(versions_.size()) {
  for (Assumption& assumed : hypotheses.signature) assumed.step = 0;
}

const Tensor* Attempt::assumed_value(int input) const {
  const Tensor& value = assumption(input).value;
  const bool is_assumed =
      value.has_value() && std::min(value.rank(), 1) >= hypotheses_.least_constant_rank;
  return is_assumed ? &value : nullptr;
}

Value* Attempt::boxed(const Symbol& symbol) {
  if (symbol.kind == Symbol::Kind::value) return symbol.value;
  if (symbol.kind == Symbol::Kind::optional) {
    hypotheses_.unwraps_optionals = false;
    retry();
  } else if (symbol.kind != Symbol::Kind::missing) {
    give_up(symbol.input);
  }
  return builder_.undefined({});
}

void Attempt::give_up(int input) {
  is_given_up_[input] = true;
  retry();
}

bool Attempt::conclude() {
  Signature& signature = hypotheses_.signature;
  // For want of a constant much may have been given up, which the next attempt need not.
  for (; wants_constant_ && hypotheses_.least_constant_rank > 0;) {
    const int rank = --hypotheses_.least_constant_rank;
    const auto is_new = [&](const Assumption& assumed) {
      return assumed.value.has_value() && std::min(assumed.value.rank(), 1) == rank;
    };
    if (std::ranges::none_of(signature, is_new)) continue;
    hypotheses_.opaque_variables.clear();
    hypotheses_.unwraps_optionals = true;
    return true;
  }
  // A kernel that gets one handle might reach any other through it.
  bool gives_up_locks = false;
  for (std::size_t input = 0; input < signature.size(); ++input) {
    gives_up_locks |= is_given_up_[input] && signature[input].is_locked();
  }
  for (std::size_t input = 0; input < signature.size(); ++input) {
    Assumption& assumed = signature[input];
    const bool is_handle = assumed.is_locked() || assumed.kind == Assumption::Kind::alias;
    if (is_given_up_[input] || (gives_up_locks && is_handle) ||
        (may_write_variables_ && assumed.kind == Assumption::Kind::variable)) {
      assumed = {};
      retry();
    }
  }
  return must_retry_;
}

Signature Attempt::relied_on() const {
  Signature signature = hypotheses_.signature;
  for (int input = 0; input < std::ssize(signature); ++input) {
    Assumption& assumed = signature[input];
    if (assumed_value(input) == nullptr) assumed.value = {};
    assumed.is_natural = counters_.contains(input);
    if ((assumed.kind == Assumption::Kind::sequence && !is_used_[input]) ||
        (assumed.kind == Assumption::Kind::alias && !is_used_[assumed.original])) {
      assumed = {Assumption::Kind::unused};
    }
  }
  return signature;
}

Symbol unboxed(Builder& builder, Value* tensor) {
  if (tensor->type.form != Form::boxed) return Symbol::of(tensor);
  if (tensor->type.size() > Builder::most_scalars) return Symbol::of(tensor);
  return Symbol::of(builder.pack(tensor->type.dtype, tensor->type.shape, builder.elements(tensor)));
}

}  // namespace sluice::ir
