/// The loss of connectionist temporal classification (Graves and others, 2006) and its gradient, by
/// the forward-backward algorithm on log probabilities.

#include <algorithm>

#include "core/ops/ranges.h"
#include "kernels/math/cast.h"
#include "kernels/sequences/logit_sequences.h"
#include "kernels/sparse/sparse_tensor.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

struct CtcAttrs {
  explicit CtcAttrs(const Node& node)
      : is_blank_first(node.op() == "CTCLossV2"),
        collapses_labels(node.attr<bool>("preprocess_collapse_repeated")),
        merges_repeats(node.attr<bool>("ctc_merge_repeated")),
        skips_long_labels(node.attr<bool>("ignore_longer_outputs_than_inputs")) {}

  bool is_blank_first, collapses_labels, merges_repeats, skips_long_labels;
};

/// Each example's labels. Those from the blank on may pad the end of a list, and are dropped.
std::vector<Positions> read_labels(const KernelCall& call, const CtcAttrs& attrs,
                                   const LogitSequences& logits) {
  const SparseIndices indices(call, call.input(1));
  expect_shape(call.input(1), {call.input(2).size(), 2}, "the labels' indices");
  if (!std::ranges::is_sorted(indices.sorted_order()))
    throw Error("the labels' indices are out of order");
  std::vector<Positions> labels(logits.batch(), Positions(call));
  for (std::int64_t entry = 0; const int label : call.input(2).values<int>()) {
    Positions& own =
        labels[checked_index(indices[entry++][0], logits.batch(), "a label's example")];
    if (!attrs.collapses_labels || own.empty() || own.back() != label) own.push_back(label);
  }
  const int first = attrs.is_blank_first ? 1 : 0;
  for (Positions& own : labels) {
    while (!own.empty() && own.back() >= logits.classes() - 1 + first) own.pop_back();
    for (const std::int64_t label : own) {
      if (label < first || label >= logits.classes() - 1 + first)
        throw error("{} is not a label among {} classes", label, logits.classes());
    }
  }
  return labels;
}

/// The paths through one example. Its states are the labels, with a blank before and after each.
class CtcLattice {
 public:
  CtcLattice(const KernelCall& call, const Positions& labels, std::int64_t blank,
             bool merges_repeats)
      : states_(2 * labels.size() + 1, blank, call), merges_repeats_(merges_repeats) {
    for (std::size_t i = 0; i < labels.size(); ++i) states_[2 * i + 1] = labels[i];
  }

  const Positions& states() const { return states_; }

  /// At [step, state]: the log probability of all the steps before it, on paths that then go there.
  /// Backward, of all the steps after it.
  ScratchVector<double> sweep(const ScratchVector<double>& log_probabilities, std::int64_t classes,
                              bool backward) const {
    const std::int64_t count = std::ssize(states_);
    const std::int64_t steps = std::ssize(log_probabilities) / classes;
    const auto step_at = [&](std::int64_t t) { return backward ? steps - 1 - t : t; };
    const auto state_at = [&](std::int64_t s) { return backward ? count - 1 - s : s; };
    ScratchVector<double> sums(multiply_sizes(steps, count), log_of_zero, states_.get_allocator());
    for (std::int64_t s = 0; s < std::min<std::int64_t>(count, 2); ++s)
      sums[step_at(0) * count + state_at(s)] = 0;
    for (std::int64_t t = 1; t < steps; ++t) {
      const auto leaving = [&](std::int64_t s) {
        return sums[step_at(t - 1) * count + state_at(s)] +
               log_probabilities[step_at(t - 1) * classes + states_[state_at(s)]];
      };
      for (std::int64_t s = 0; s < count; ++s) {
        const bool is_label = s % 2 == 1;
        double sum = merges_repeats_ || !is_label ? leaving(s) : log_of_zero;
        if (s > 0) sum = log_of_sum(sum, leaving(s - 1));
        if (is_label && s > 1 &&
            !(merges_repeats_ && states_[state_at(s)] == states_[state_at(s - 2)]))
          sum = log_of_sum(sum, leaving(s - 2));
        sums[step_at(t) * count + state_at(s)] = sum;
      }
    }
    return sums;
  }

 private:
  Positions states_;
  bool merges_repeats_;
};

/// Gives one example's loss, and writes its gradient at rows that lie `stride` apart. If no path
/// spells the labels, the loss is infinite and the gradient is the softmax.
double example_loss(const CtcLattice& lattice, const ScratchVector<double>& log_probabilities,
                    std::int64_t classes, double* gradient, std::int64_t stride) {
  const ScratchVector<double> before = lattice.sweep(log_probabilities, classes, false);
  const ScratchVector<double> after = lattice.sweep(log_probabilities, classes, true);
  const std::int64_t count = std::ssize(lattice.states());
  const auto through = [&](std::int64_t t, std::int64_t s) {
    return before[t * count + s] + log_probabilities[t * classes + lattice.states()[s]] +
           after[t * count + s];
  };
  double total = log_of_zero;
  for (std::int64_t s = 0; s < count; ++s) total = log_of_sum(total, through(0, s));
  for (std::int64_t t = 0; t * classes < std::ssize(log_probabilities); ++t, gradient += stride) {
    for (std::int64_t c = 0; c < classes; ++c)
      gradient[c] = std::exp(log_probabilities[t * classes + c]);
    for (std::int64_t s = 0; s < count && total != log_of_zero; ++s)
      gradient[lattice.states()[s]] -= std::exp(through(t, s) - total);
  }
  return -total;
}

void ctc_loss(KernelCall& call, const CtcAttrs& attrs) {
  const LogitSequences logits(call, call.input(0), call.input(3));
  const std::vector<Positions> labels = read_labels(call, attrs, logits);
  const std::int64_t classes = logits.classes();
  Tensor losses = allocate_zeros(call, DType::float64, {logits.batch()});
  Tensor gradient = allocate_zeros(call, DType::float64, call.input(0).shape());
  const auto compute = [&, loss = losses.mutable_values<double>(),
                        rows = gradient.mutable_values<double>()](std::int64_t example) {
    const std::int64_t steps = logits.length(example);
    const bool is_too_long = std::ssize(labels[example]) > steps;
    if (steps == 0 || (is_too_long && attrs.skips_long_labels)) return;
    if (is_too_long)
      throw error("example {} has {} labels, but only {} steps", example, labels[example].size(),
                  steps);
    const CtcLattice lattice(call, labels[example], attrs.is_blank_first ? 0 : classes - 1,
                             attrs.merges_repeats);
    loss[example] = example_loss(lattice, logits.log_probabilities(example), classes,
                                 &rows[example * classes], logits.batch() * classes);
  };
  for_each_index(call, logits.batch(), 64 * call.input(0).shape()[0] * classes, compute);
  call.set_output(0, cast_tensor(call, std::move(losses), call.input(0).dtype()));
  call.set_output(1, cast_tensor(call, std::move(gradient), call.input(0).dtype()));
}

}  // namespace

void add_ctc_ops(OpRegistry& ops) {
  const auto add = [&](const char* name, const std::string& type, Attrs defaults) {
    defaults.set("preprocess_collapse_repeated", false);
    defaults.set("ctc_merge_repeated", true);
    defaults.set("ignore_longer_outputs_than_inputs", false);
    ops.add({.name = name,
             .inputs = {"inputs: " + type, "labels_indices: int64", "labels_values: int32",
                        "sequence_length: int32"},
             .outputs = {"loss: " + type, "gradient: " + type},
             .defaults = std::move(defaults),
             .shape = shapes_by(same_shape_as<3>, same_shape_as<0>),
             .kernel = with_settings<CtcAttrs, ctc_loss>()});
  };
  add("CTCLoss", "T", {{"T", DType::float32}});
  add("CTCLossV2", "float32", {});
}

}  // namespace sluice
