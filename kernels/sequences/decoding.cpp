/// From a model's scores to sequences: the two CTC decoders, the end of a beam search, and the edit
/// distance by which the results are judged.

#include <algorithm>
#include <numeric>

#include "kernels/sequences/logit_sequences.h"
#include "kernels/sparse/sparse_tensor.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// Gives a sequence for each example as a sparse matrix, in three outputs that lie `step` apart.
void set_decoded_outputs(KernelCall& call, const std::vector<Positions>& sequences, int first,
                         int step) {
  SparseIndices indices(call, 2);
  Positions values(call);
  Shape shape = {0, 0};
  for (const Positions& sequence : sequences) {
    for (std::int64_t i = 0; i < std::ssize(sequence); ++i) indices.add(Shape{shape[0], i});
    values.insert(values.end(), sequence.begin(), sequence.end());
    shape = {shape[0] + 1, std::max(shape[1], std::ssize(sequence))};
  }
  set_sparse_outputs(call, indices, vector_of(call, values), shape, first, step);
}

/// Takes the best class at each step. The score is minus the sum of their logits.
void decode_greedily(KernelCall& call, bool merges_repeats, std::int64_t given_blank) {
  const LogitSequences logits(call, call.input(0), call.input(1));
  const std::int64_t blank =
      checked_index(given_blank < 0 ? given_blank + logits.classes() : given_blank,
                    logits.classes(), "the blank");
  std::vector<Positions> sequences(logits.batch(), Positions(call));
  ScratchVector<double> scores(logits.batch(), call);
  for (std::int64_t example = 0; example < logits.batch(); ++example) {
    for (std::int64_t step = 0, former = -1; step < logits.length(example); ++step) {
      const std::span<const double> row = logits.at(step, example);
      const std::int64_t best = std::ranges::max_element(row) - row.begin();
      scores[example] -= row[best];
      const bool is_repeat = std::exchange(former, best) == best;
      if (best != blank && !(merges_repeats && is_repeat)) sequences[example].push_back(best);
    }
  }
  set_decoded_outputs(call, sequences, 0, 1);
  call.set_output(
      3, cast_tensor(call, tensor_of(call, {logits.batch(), 1}, scores), call.input(0).dtype()));
}

/// Prefix beam search. The prefixes form a tree, of which the beam holds the likeliest. The blank
/// is the last class.
class PrefixSearch {
 public:
  PrefixSearch(const KernelCall& call, std::int64_t width)
      : width_(width), prefixes_(1, call), children_(call), beam_(1, call) {
    prefixes_[0].now = {.total = 0, .by_blank = 0};
  }

  void step(std::span<const double> log_probabilities) {
    const Positions former = best();
    for (const std::int64_t index : former) prefixes_[index].before = prefixes_[index].now;
    for (const std::int64_t index : former) stay(prefixes_[index], log_probabilities);
    std::make_heap(beam_.begin(), beam_.end(), IsLikelier{prefixes_});
    for (const std::int64_t index : former) {
      if (!would_enter(prefixes_[index].before.total)) continue;
      for (std::int64_t label = 0; label + 1 < std::ssize(log_probabilities); ++label)
        extend(index, label, log_probabilities[label]);
    }
  }

  /// The prefixes in the beam, likeliest first.
  Positions best() const {
    Positions sorted = beam_;
    std::stable_sort(sorted.begin(), sorted.end(), IsLikelier{prefixes_});
    return sorted;
  }

  double log_probability(std::int64_t index) const { return prefixes_[index].now.total; }

  Positions labels(std::int64_t index, bool merges_repeats) const {
    Positions found(beam_.get_allocator());
    for (; index != 0; index = prefixes_[index].parent) found.push_back(prefixes_[index].label);
    if (merges_repeats) found.erase(std::unique(found.begin(), found.end()), found.end());
    std::reverse(found.begin(), found.end());
    return found;
  }

 private:
  /// Of all the paths that spell a prefix, and of those that end in a blank or in its last label.
  struct LogProbabilities {
    double total = log_of_zero, by_blank = log_of_zero, by_label = log_of_zero;
  };
  struct Prefix {
    std::int64_t parent = -1, label = -1;
    LogProbabilities before = {}, now = {};

    bool is_in_beam() const { return now.total != log_of_zero; }
    /// A label repeats only after a blank.
    double before_adding(std::int64_t next) const {
      return next == label ? before.by_blank : before.total;
    }
  };
  struct IsLikelier {
    const ScratchVector<Prefix>& prefixes;
    bool operator()(std::int64_t a, std::int64_t b) const {
      return prefixes[a].now.total > prefixes[b].now.total;
    }
  };

  bool would_enter(double total) const {
    return total > (std::ssize(beam_) < width_ ? log_of_zero : prefixes_[beam_.front()].now.total);
  }

  void stay(Prefix& prefix, std::span<const double> log_probabilities) {
    LogProbabilities& now = prefix.now;
    if (prefix.parent >= 0) {
      const Prefix& parent = prefixes_[prefix.parent];
      if (parent.is_in_beam())
        now.by_label = log_of_sum(now.by_label, parent.before_adding(prefix.label));
      now.by_label += log_probabilities[prefix.label];
    }
    now.by_blank = prefix.before.total + log_probabilities.back();
    now.total = log_of_sum(now.by_blank, now.by_label);
  }

  void extend(std::int64_t parent, std::int64_t label, double log_probability) {
    const auto known = children_.find(std::pair(parent, label));
    if (known != children_.end() && prefixes_[known->second].is_in_beam()) return;
    const double total = prefixes_[parent].before_adding(label) + log_probability;
    if (!would_enter(total)) {
      if (known != children_.end()) prefixes_[known->second].before = {};
      return;
    }
    const auto [child, is_new] = children_.try_emplace({parent, label}, std::ssize(prefixes_));
    if (is_new) prefixes_.push_back({parent, label});
    if (std::ssize(beam_) == width_) {
      std::pop_heap(beam_.begin(), beam_.end(), IsLikelier{prefixes_});
      prefixes_[beam_.back()].now = {};
      beam_.pop_back();
    }
    prefixes_[child->second].now = {.total = total, .by_label = total};
    beam_.push_back(child->second);
    std::push_heap(beam_.begin(), beam_.end(), IsLikelier{prefixes_});
  }

  std::int64_t width_;
  ScratchVector<Prefix> prefixes_;
  ScratchMap<std::pair<std::int64_t, std::int64_t>, std::int64_t> children_;
  Positions beam_;  // A heap, with the least likely first.
};

void decode_by_beam(KernelCall& call, std::int64_t width, bool merges_repeats) {
  const LogitSequences logits(call, call.input(0), call.input(1));
  const int paths = call.output_count() / 3;
  if (paths < 1 || paths > width)
    throw error("a beam of width {} cannot give {} paths", width, paths);
  std::vector<std::vector<Positions>> sequences(paths);
  ScratchVector<double> scores(call);
  for (std::int64_t example = 0; example < logits.batch(); ++example) {
    const ScratchVector<double> all = logits.log_probabilities(example);
    if (std::ranges::any_of(all, [](double x) { return std::isnan(x); }))
      throw error("the logits of example {} hold NaN or infinity", example);
    PrefixSearch search(call, width);
    for (std::int64_t step = 0; step < logits.length(example); ++step)
      search.step(std::span(all).subspan(step * logits.classes(), logits.classes()));
    const Positions best = search.best();
    if (std::ssize(best) < paths) throw error("example {} has only {} paths", example, best.size());
    for (int path = 0; path < paths; ++path) {
      sequences[path].push_back(search.labels(best[path], merges_repeats));
      scores.push_back(search.log_probability(best[path]));
    }
  }
  for (int path = 0; path < paths; ++path) set_decoded_outputs(call, sequences[path], path, paths);
  call.set_output(3 * paths, cast_tensor(call, tensor_of(call, {logits.batch(), paths}, scores),
                                         call.input(0).dtype()));
}

void decoded_types(const Node& node, std::span<ValueType> outputs) {
  sparse_output_types(node, outputs.first(outputs.size() - 1));
  outputs.back().shape = {node.input(1).shape()[0], std::ssize(outputs) / 3};
}

/// Follows each beam of [step, example, beam] back through its parents. After a beam's first end
/// token, and past its example's length, there are only end tokens.
Tensor gather_tree(KernelCall& call) {
  expect_rank(call.input(0), 3, "step_ids");
  expect_alike(call.input(0), call.input(1));
  const Shape& shape = call.input(0).shape();
  expect_shape(call.input(2), {shape[1]}, "max_sequence_lengths");
  const auto end_token = static_cast<int>(read_integer(call.input(3), "end_token"));
  const auto ids = call.input(0).values<int>();
  const auto parents = call.input(1).values<int>();
  Tensor result = filled(call, shape, end_token);
  const auto beams = result.mutable_values<int>();
  const std::int64_t stride = result.size() == 0 ? 0 : shape[1] * shape[2];
  for (std::int64_t i = 0; i < stride; ++i) {
    const std::int64_t length = std::min(shape[0], integer_at(call.input(2), i / shape[2]));
    for (std::int64_t step = length - 1, beam = i % shape[2]; step >= 0; --step) {
      const std::int64_t from =
          step * stride + i - i % shape[2] + checked_index(beam, shape[2], "a parent");
      beams[step * stride + i] = ids[from];
      beam = parents[from];
    }
    for (std::int64_t step = 1; step < length; ++step) {
      if (beams[(step - 1) * stride + i] == end_token) beams[step * stride + i] = end_token;
    }
  }
  return result;
}

/// The entries of a sparse tensor, in a list for each index along all axes but the last.
ScratchVector<Positions> sequences_in(const KernelCall& call, const SparseTensor& sparse,
                                      const Shape& outer) {
  ScratchVector<Positions> sequences(count_in(outer), Positions(call), call);
  for (const std::int64_t entry : sparse.indices.sorted_order()) {
    sequences[position_in(outer, sparse.indices[entry].first(outer.rank()))].push_back(entry);
  }
  return sequences;
}

template <class T>
std::int64_t levenshtein_distance(std::span<const T> a_values, const Positions& a,
                                  std::span<const T> b_values, const Positions& b) {
  Positions row(b.size() + 1, b.get_allocator());
  std::iota(row.begin(), row.end(), 0);
  for (const std::int64_t entry : a) {
    std::int64_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::int64_t by_replacing = diagonal + (a_values[entry] == b_values[b[j - 1]] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({by_replacing, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

Tensor edit_distances(KernelCall& call, bool normalises) {
  const SparseTensor guess(call, 0);
  const SparseTensor truth(call, 3);
  if (guess.shape.rank() != truth.shape.rank() || truth.shape.rank() < 2) {
    throw error("the shapes {} and {} are not those of two batches of sequences", guess.shape,
                truth.shape);
  }
  Shape outer;
  for (int axis = 0; axis + 1 < truth.shape.rank(); ++axis)
    outer.push_back(std::max(guess.shape[axis], truth.shape[axis]));
  Tensor result = call.allocate(DType::float32, outer);
  const ScratchVector<Positions> guesses = sequences_in(call, guess, outer);
  const ScratchVector<Positions> truths = sequences_in(call, truth, outer);
  const Tensor a = widest_of_kind(call, guess.values);
  const Tensor b = widest_of_kind(call, truth.values);
  for (std::size_t i = 0; float& distance : result.mutable_values<float>()) {
    distance = static_cast<float>(dispatch<WidestTypes>(a.dtype(), [&]<class T>() {
      return levenshtein_distance(a.values<T>(), guesses[i], b.values<T>(), truths[i]);
    }));
    if (normalises && distance > 0) distance /= static_cast<float>(truths[i].size());
    ++i;
  }
  return result;
}

}  // namespace

void add_decoding_ops(OpRegistry& ops) {
  ops.add({.name = "CTCGreedyDecoder",
           .inputs = {"inputs: T", "sequence_length: int32"},
           .outputs = {"decoded_indices: int64", "decoded_values: int64", "decoded_shape: int64",
                       "log_probability: T"},
           .defaults = {{"merge_repeated", false}, {"blank_index", -1}, {"T", DType::float32}},
           .shape = decoded_types,
           .kernel = with_attrs<decode_greedily>("merge_repeated", "blank_index")});
  ops.add({.name = "CTCBeamSearchDecoder",
           .inputs = {"inputs: T", "sequence_length: int32"},
           .outputs = {"decoded_indices: top_paths * int64", "decoded_values: top_paths * int64",
                       "decoded_shape: top_paths * int64", "log_probability: T"},
           .defaults = {{"merge_repeated", true}, {"T", DType::float32}},
           .shape = decoded_types,
           .kernel = with_attrs<decode_by_beam>("beam_width", "merge_repeated")});
  for (const char* name : {"GatherTree", "Addons>GatherTree"}) {
    ops.add(
        {.name = name,
         .inputs = {"step_ids: T", "parent_ids: T", "max_sequence_lengths: int32", "end_token: T"},
         .outputs = {"beams: T"},
         .shape = same_shape_as<0>,
         .kernel = gather_tree});
  }
  ops.add(
      {.name = "EditDistance",
       .inputs = {"hypothesis_indices: int64", "hypothesis_values: T", "hypothesis_shape: int64",
                  "truth_indices: int64", "truth_values: T", "truth_shape: int64"},
       .outputs = {"output: float32"},
       .defaults = {{"normalize", true}},
       .kernel = with_attrs<edit_distances>("normalize")});
}

}  // namespace sluice
