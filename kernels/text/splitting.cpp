/// Splitting strings into tokens, and joining neighbouring tokens into n-grams.

#include <algorithm>

#include "kernels/sparse/sparse_tensor.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"
#include "kernels/text/characters.h"

namespace sluice {
namespace {

using Tokens = ScratchVector<std::string_view>;

/// Gives a sparse matrix with a row for each string, whose tokens split(text, tokens) appends.
template <class F>
void split_each_string(KernelCall& call, F split) {
  expect_rank(call.input(0), 1, "the input");
  Tokens tokens(call);
  SparseIndices indices(call, 2);
  Shape shape = {0, 0};
  for (const std::string& text : call.input(0).values<std::string>()) {
    split(text, tokens);
    const std::int64_t count = std::ssize(tokens) - indices.count();
    for (std::int64_t i = 0; i < count; ++i) indices.add(std::array{shape[0], i});
    shape = {shape[0] + 1, std::max(shape[1], count)};
  }
  set_sparse_outputs(call, indices, vector_of(call, tokens), shape);
}

/// At any of the delimiter's bytes; or, if it has none, between all bytes.
void split_at_bytes(KernelCall& call, bool skips_empty) {
  const std::string& delimiters = read_text(call.input(1), "the delimiter");
  split_each_string(call, [&](std::string_view text, Tokens& tokens) {
    for (std::size_t i = 0; delimiters.empty() && i < text.size(); ++i)
      tokens.push_back(text.substr(i, 1));
    if (delimiters.empty() || text.empty()) return;
    for (std::size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
      end = std::min(text.find_first_of(delimiters, start), text.size());
      if (end > start || !skips_empty) tokens.push_back(text.substr(start, end - start));
    }
  });
}

/// At a separator, or at runs of white space if that is empty. Past the limit, the rest is a token.
void split_at_separator(KernelCall& call, std::int64_t given_limit) {
  const std::string& separator = read_text(call.input(1), "the separator");
  const std::int64_t limit = given_limit >= 0 ? given_limit : INT64_MAX;
  split_each_string(call, [&](std::string_view text, Tokens& tokens) {
    for (std::int64_t count = 0;; ++count) {
      if (separator.empty() && limit > 0)
        text.remove_prefix(std::min(text.find_first_not_of(white_space), text.size()));
      const std::size_t end = count == limit      ? std::string_view::npos
                              : separator.empty() ? text.find_first_of(white_space)
                                                  : text.find(separator);
      if (!text.empty() || !separator.empty() || count == limit)
        tokens.push_back(text.substr(0, end));
      if (count == limit || (end == std::string_view::npos && (text.empty() || !separator.empty())))
        return;
      text.remove_prefix(std::min(end, text.size()) + separator.size());
    }
  });
}

struct NgramAttrs {
  /// Empty pads take time, but no memory that a limit could stop.
  static constexpr std::int64_t widest = 1 << 10;

  explicit NgramAttrs(const Node& node)
      : separator(node.attr<std::string>("separator")),
        left_pad(node.attr<std::string>("left_pad")),
        right_pad(node.attr<std::string>("right_pad")),
        widths(node.attr<std::vector<std::int64_t>>("ngram_widths")),
        most_padding(read_bounded(node, "pad_width", INT32_MIN, widest)),
        keeps_short(node.attr<bool>("preserve_short_sequences")) {
    if (std::ranges::any_of(widths,
                            [](std::int64_t width) { return width < 1 || width > widest; })) {
      throw error("the n-grams cannot have the widths [{}]", joined(widths));
    }
  }

  void add_ngrams(std::span<const std::string> tokens, std::int64_t width,
                  ScratchVector<ScratchString>& ngrams) const {
    const std::int64_t padding = most_padding < 0 ? width - 1 : std::min(most_padding, width - 1);
    for (std::int64_t first = -padding; first + width <= std::ssize(tokens) + padding; ++first) {
      ScratchString& ngram = ngrams.emplace_back(ngrams.get_allocator());
      for (std::int64_t i = first; i < first + width; ++i) {
        if (i > first) ngram += separator;
        ngram += i < 0 ? left_pad : i < std::ssize(tokens) ? tokens[i] : right_pad;
      }
    }
  }

  std::string separator, left_pad, right_pad;
  std::vector<std::int64_t> widths;
  std::int64_t most_padding;
  bool keeps_short;
};

/// A row that is too short for any width may still give one n-gram, of all its tokens.
void string_ngrams(KernelCall& call, const NgramAttrs& attrs) {
  expect_rank(call.input(0), 1, "the data");
  const auto data = call.input(0).values<std::string>();
  const Positions splits = read_row_splits(call, call.input(1), std::ssize(data));
  ScratchVector<ScratchString> ngrams(call);
  Positions ends(1, call);
  for (std::size_t row = 0; row + 1 < splits.size(); ++row) {
    const auto tokens = data.subspan(splits[row], splits[row + 1] - splits[row]);
    for (const std::int64_t width : attrs.widths) {
      if (!data.empty()) attrs.add_ngrams(tokens, width, ngrams);
    }
    if (attrs.keeps_short && std::ssize(ngrams) == ends.back() && !tokens.empty()) {
      attrs.add_ngrams(
          tokens, std::ssize(tokens) + 2 * std::max<std::int64_t>(attrs.most_padding, 0), ngrams);
    }
    ends.push_back(std::ssize(ngrams));
  }
  call.set_output(0, vector_of(call, ngrams));
  call.set_output(1, integer_vector(call, call.input(1).dtype(), ends));
}

}  // namespace

void add_splitting_ops(OpRegistry& ops) {
  const std::vector<std::string> sparse = {"indices: int64", "values: string", "shape: int64"};
  ops.add({.name = "StringSplit",
           .inputs = {"input: string", "delimiter: string"},
           .outputs = sparse,
           .defaults = {{"skip_empty", true}},
           .shape = shapes_by(fixed_shape<unknown_size, 2>, any_vector_shape, fixed_shape<2>),
           .kernel = with_attrs<split_at_bytes>("skip_empty")});
  ops.add({.name = "StringSplitV2",
           .inputs = {"input: string", "sep: string"},
           .outputs = sparse,
           .defaults = {{"maxsplit", -1}},
           .shape = shapes_by(fixed_shape<unknown_size, 2>, any_vector_shape, fixed_shape<2>),
           .kernel = with_attrs<split_at_separator>("maxsplit")});
  ops.add({.name = "StringNGrams",
           .inputs = {"data: string", "data_splits: Tsplits"},
           .outputs = {"ngrams: string", "ngrams_splits: Tsplits"},
           .defaults = {{"Tsplits", DType::int64}},
           .shape = shapes_by(any_vector_shape, same_shape_as<1>),
           .kernel = with_settings<NgramAttrs, string_ngrams>()});
}

}  // namespace sluice
