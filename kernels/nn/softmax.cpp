/// Softmax along the last axis, and the cross entropies that are computed with it.

#include <cmath>

#include "kernels/math/arithmetic.h"
#include "kernels/math/reductions.h"
#include "kernels/support/broadcast.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// Softmax and its relatives, on one row of logits.
template <class T>
class SoftmaxRow {
 public:
  explicit SoftmaxRow(std::int64_t length) : length_(length) {}

  /// Logits are measured from their greatest, so that no exponential overflows.
  struct Scale {
    T greatest;
    T total;
  };

  /// Writes the probabilities. Their logarithms are `logit - greatest - log(total)`.
  Scale probabilities(const T* logits, T* out) const {
    Scale scale{};
    maximum_.fold(logits, length_, &scale.greatest);
    vectorized_for(length_, [=](std::int64_t i) { out[i] = logits[i] - scale.greatest; });
    exp_.run(out, out, out, length_);
    sum_.fold(out, length_, &scale.total);
    vectorized_for(length_, [=](std::int64_t i) { out[i] /= scale.total; });
    return scale;
  }

  void log_probabilities(const T* logits, T* out) const {
    const Scale scale = probabilities(logits, out);
    const T log_total = std::log(scale.total);
    vectorized_for(length_,
                   [=](std::int64_t i) { out[i] = logits[i] - scale.greatest - log_total; });
  }

  /// Returns the loss, and writes its gradient.
  T cross_entropy(const T* logits, const T* labels, T* gradient) const {
    const Scale scale = probabilities(logits, gradient);
    const T log_total = std::log(scale.total);
    double loss = 0;
    for (std::int64_t i = 0; i < length_; ++i) {
      loss += labels[i] * (log_total - (logits[i] - scale.greatest));
      gradient[i] -= labels[i];
    }
    return static_cast<T>(loss);
  }

  T cross_entropy(const T* logits, std::int64_t label, T* gradient) const {
    const Scale scale = probabilities(logits, gradient);
    gradient[label] -= 1;
    return std::log(scale.total) - (logits[label] - scale.greatest);
  }

  /// Calls visit(row) for that many rows, on several threads if it pays.
  template <class F>
  void for_each(const KernelCall& call, std::int64_t rows, F visit) const {
    for_each_index(call, rows, (length_ + scalar_call_cost) * 2 * exp_.cost, visit);
  }

 private:
  std::int64_t length_;
  Reduction maximum_ = maximum_reduction(dtype_of<T>);
  Reduction sum_ = summation(dtype_of<T>);
  Elementwise exp_ = exponential(dtype_of<T>);
};

/// The same bits as SoftmaxRow::probabilities(). Short rows fill the vectors only if each step is
/// taken for all of them at once.
Tensor softmax_of_short_rows(const KernelCall& call, const Tensor& logits) {
  const DType dtype = logits.dtype();
  const int last = logits.rank() - 1;
  const auto of_each_row = [&](const Reduction& reduction, const Tensor& rows) {
    return with_shape(reduction.over(call, rows, AxisSet().set(last)),
                      with_axis(without_axis(rows.shape(), last), last, 1));
  };
  Tensor powers = exponential(dtype).apply(
      call, subtraction(dtype).apply(call, logits, of_each_row(maximum_reduction(dtype), logits)));
  Tensor totals = of_each_row(summation(dtype), powers);
  return division(dtype).apply(call, std::move(powers), std::move(totals));
}

template <class T, bool logarithmic>
Tensor softmax(const KernelCall& call) {
  const Tensor& input = call.input(0);
  expect_rank_at_least(input, 1, "the logits");
  if (input.size() == 0) return input;
  const std::int64_t length = input.shape()[input.rank() - 1];
  if (!logarithmic && AxisView::of(input.shape(), input.rank() - 1, input.rank()).has_short_rows())
    return softmax_of_short_rows(call, input);
  Tensor result = call.allocate(input.dtype(), input.shape());
  const T* logits = input.values<T>().data();
  T* out = result.mutable_values<T>().data();
  const SoftmaxRow<T> each(length);
  each.for_each(call, input.size() / length, [&](std::int64_t row) {
    if (logarithmic) return each.log_probabilities(logits + row * length, out + row * length);
    each.probabilities(logits + row * length, out + row * length);
  });
  return result;
}

/// As SoftmaxRow::probabilities().
Term describe_softmax(Describer& op) {
  const Term logits = op.input(0);
  if (logits.rank() == 0 || logits.size() == 0) throw Declined();
  const int last = logits.rank() - 1;
  const Shape kept = with_axis(without_axis(logits.shape(), last), last, 1);
  const Term shifted = logits - reduce_axis(logits, last, ir::Primitive::maximum).reshaped(kept);
  const Term powers = exponential(logits.dtype()).apply(op, shifted, shifted);
  return powers / reduce_axis(powers, last, ir::Primitive::add).reshaped(kept);
}

/// Sets the outputs of a cross entropy. label_of(row) gives a row's class or its probabilities.
template <class T, class F>
void cross_entropy(KernelCall& call, const Tensor& features, F label_of) {
  const std::int64_t rows = features.shape()[0];
  const std::int64_t classes = features.shape()[1];
  Tensor loss = call.allocate(dtype_of<T>, {rows});
  Tensor gradient = call.allocate(dtype_of<T>, features.shape());
  const T* logits = features.values<T>().data();
  T* losses = loss.mutable_values<T>().data();
  T* gradients = gradient.mutable_values<T>().data();
  const SoftmaxRow<T> each(rows == 0 ? 0 : classes);
  each.for_each(call, rows, [&](std::int64_t row) {
    losses[row] =
        each.cross_entropy(logits + row * classes, label_of(row), gradients + row * classes);
  });
  call.set_output(0, std::move(loss));
  call.set_output(1, std::move(gradient));
}

template <class T>
void dense_cross_entropy(KernelCall& call) {
  const Shape shape = broadcast(call.input(0).shape(), call.input(1).shape());
  if (shape.rank() != 2) {
    throw error("the logits and labels must broadcast to a matrix, but are {} and {}",
                describe(call.input(0)), describe(call.input(1)));
  }
  const Tensor labels = broadcast_to(call, call.input(1), shape);
  cross_entropy<T>(call, broadcast_to(call, call.input(0), shape),
                   [&](std::int64_t row) { return labels.values<T>().data() + row * shape[1]; });
}

template <class T>
void sparse_cross_entropy(KernelCall& call) {
  const Tensor& logits = call.input(0);
  const Tensor& labels = call.input(1);
  if (logits.rank() != 2 || labels.shape() != Shape{logits.shape()[0]}) {
    throw error("the logits must be a matrix with a label for each row, but they are {} and {}",
                describe(logits), describe(labels));
  }
  for (std::int64_t row = 0; row < labels.size(); ++row) {
    if (const std::int64_t label = integer_at(labels, row);
        label < 0 || label >= logits.shape()[1]) {
      throw error("label {} is {}, outside [0, {})", row, label, logits.shape()[1]);
    }
  }
  cross_entropy<T>(call, logits, [&](std::int64_t row) { return integer_at(labels, row); });
}

template <PartialShape (*logits_shape)(const Node&)>
void cross_entropy_shapes(const Node& node, std::span<ValueType> outputs) {
  const PartialShape logits = logits_shape(node);
  outputs[1].shape = refine(logits, PartialShape::of_rank(2));
  outputs[0].shape = {logits[0]};
}

}  // namespace

void add_softmax_ops(OpRegistry& ops) {
  ops.add({.name = "Softmax",
           .inputs = {"logits: T"},
           .outputs = {"softmax: T"},
           .shape = same_shape_as<0>,
           .kernel = for_types<Floats>(
               []<class T>() { return described(softmax<T, false>, describe_softmax); })});
  ops.add({.name = "LogSoftmax",
           .inputs = {"logits: T"},
           .outputs = {"logsoftmax: T"},
           .shape = same_shape_as<0>,
           .kernel = for_types<Floats>([]<class T>() { return &softmax<T, true>; })});
  ops.add({.name = "SoftmaxCrossEntropyWithLogits",
           .inputs = {"features: T", "labels: T"},
           .outputs = {"loss: T", "backprop: T"},
           .shape = cross_entropy_shapes<broadcast_inputs_shape>,
           .kernel = for_types<Floats>([]<class T>() { return &dense_cross_entropy<T>; })});
  ops.add({.name = "SparseSoftmaxCrossEntropyWithLogits",
           .inputs = {"features: T", "labels: Tlabels"},
           .outputs = {"loss: T", "backprop: T"},
           .defaults = {{"Tlabels", DType::int64}},
           .shape = cross_entropy_shapes<same_shape_as<0>>,
           .kernel = for_types<Floats>([]<class T>() { return &sparse_cross_entropy<T>; })});
}

}  // namespace sluice
