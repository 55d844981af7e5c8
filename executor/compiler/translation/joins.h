#pragma once

/// How symbols pass through the places where control flow joins: the end of a branch, and the head
/// of a loop.

#include "executor/compiler/translation/translation.h"

namespace sluice::ir {

/// The form in which a symbol passes: as the values of these types, in this order.
class Joined {
 public:
  /// The form that suits both. Where they have none but a Tensor, that is opaque.
  static Joined of(Attempt& attempt, const Symbol& a, const Symbol& b);
  static Joined opaque(const Symbol& symbol);

  /// Tells whether a symbol can pass in this form as it is.
  bool suits(Attempt& attempt, const Symbol& symbol) const;
  /// Adds a symbol's values to `values`. One that is missing gives undefined ones.
  void flatten(Attempt& attempt, const Symbol& symbol, Values& values) const;
  /// The symbol for new values, which are added to `values` and come from `source`.
  Symbol make(Attempt& attempt, Values& values, Instruction* source) const;

  friend bool operator==(const Joined&, const Joined&) = default;

 private:
  Symbol::Kind kind_ = Symbol::Kind::missing;
  /// That of the value, or of an optional's payload.
  std::optional<Type> type_;
  int optionals_ = 0, input_ = 0;
  Value* variable_value_ = nullptr;
};

}  // namespace sluice::ir
