#pragma once

#include <functional>
#include <string>
#include <vector>

#include <sluice/composite.h>
#include <sluice/ops.h>

namespace sluice {

/// A tensor with a bool mask. Elements whose mask is false are ignored: they may hold anything,
/// even NaN, without affecting the functions here, and their gradient is 0.
///
/// As a Nest it is its values and its mask.
class Masked {
 public:
  /// The mask is bool. A run fails unless it has the shape of the values.
  Masked(Value values, Value mask);
  /// Adds placeholders, named `name`/values and `name`/mask.
  static Masked placeholder(Graph& graph, const std::string& name, DType dtype,
                            const PartialShape& shape = {});

  Value values() const { return values_; }
  Value mask() const { return mask_; }
  /// The same mask over other values, which must have the same shape. Adds no node.
  Masked with_values(Value values) const;
  /// Applies an elementwise function. Masked-out elements are replaced by 1 before f, and are 0
  /// after it.
  Masked map_values(const std::function<Value(Value)>& f) const;
  /// Likewise for two operands, which broadcast. The result is masked out wherever either is.
  Masked map_values(const Masked& other, const std::function<Value(Value, Value)>& f) const;

  Value to_dense(const Operand& fill = 0) const;

 private:
  friend struct Nest<Masked>;

  Value values_, mask_;
};

/// Reductions of the unmasked elements, over every axis or over the given ones. If there are none,
/// the result is 0.
Value sum(const Masked& x);
Value sum(const Masked& x, const std::vector<int>& axes, bool keep_dims = false);
Value mean(const Masked& x);
Value mean(const Masked& x, const std::vector<int>& axes, bool keep_dims = false);
/// Softmax along the last axis, over the unmasked elements. The others become 0.
Masked softmax(const Masked& x);

template <>
struct CompositeGradient<Masked> : GradientOfValues<Masked> {};

template <>
struct Nest<Masked> {
  template <class F>
  static Masked map(Masked x, F& f) {
    for (Value* part : {&x.values_, &x.mask_}) *part = f(*part);
    return x;
  }
};

}  // namespace sluice
