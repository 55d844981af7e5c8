/// Joining, stripping and cutting strings.

#include <algorithm>

#include "kernels/support/arguments.h"
#include "kernels/support/broadcast.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"
#include "kernels/text/characters.h"

namespace sluice {
namespace {

/// Each input is a scalar, or has the shape of the others.
Tensor join_strings(KernelCall& call, const std::string& separator) {
  Shape shape;
  for (int i = 0; i < call.input_count(); ++i) {
    if (shape.rank() == 0) shape = call.input(i).shape();
    if (call.input(i).rank() > 0) expect_shape(call.input(i), shape, "each input");
  }
  StringWriter result(call, shape);
  ScratchString text(call);
  for (std::int64_t at = 0, count = count_in(shape); at < count; ++at, text.clear()) {
    for (int i = 0; i < call.input_count(); ++i) {
      if (i > 0) text += separator;
      text += call.input(i).values<std::string>()[call.input(i).rank() > 0 ? at : 0];
    }
    result.add(text);
  }
  return std::move(result).finish();
}

/// The axis that is listed first varies fastest.
Tensor join_along_axes(KernelCall& call, bool keep_dims, const std::string& separator) {
  const Tensor& input = call.input(0);
  Shape joined_axes;
  for (const std::int64_t given : read_integers(call.input(1), "the axes")) {
    const int axis = checked_axis(given, input.rank());
    if (std::ranges::count(joined_axes, axis) > 0) throw error("axis {} is listed twice", axis);
    joined_axes = join_shapes({axis}, joined_axes);
  }
  Shape kept_axes;
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool is_kept = std::ranges::count(joined_axes, axis) == 0;
    if (is_kept) kept_axes.push_back(axis);
    if (is_kept || keep_dims) shape.push_back(is_kept ? input.shape()[axis] : 1);
  }
  const Tensor rows = reordered(call, input, join_shapes(kept_axes, joined_axes));
  const std::int64_t length = count_in(rows.shape(), kept_axes.rank());
  StringWriter result(call, shape);
  for (std::int64_t row = 0, count = count_in(shape); row < count; ++row) {
    result.add(
        joined_text(call, rows.values<std::string>().subspan(row * length, length), separator));
  }
  return std::move(result).finish();
}

Tensor join_segments(KernelCall& call, const std::string& separator) {
  const Tensor& data = call.input(0);
  const Tensor& ids = call.input(1);
  expect_shape(ids, subshape(data.shape(), 0, ids.rank()), "the segment ids");
  const std::int64_t count = read_count(call.input(2), "the number of segments");
  const Shape shape = join_shapes({count}, subshape(data.shape(), ids.rank()));
  const std::int64_t width = count_in(shape, 1);
  StringWriter result(call, shape);
  ScratchVector<ScratchString> texts(count_in(shape), ScratchString(call), call);
  for (std::int64_t i = 0; const std::string& part : data.values<std::string>()) {
    ScratchString& text =
        texts[checked_index(integer_at(ids, i / width), count, "a segment id") * width + i % width];
    text.append(text.empty() ? "" : separator).append(part);
    ++i;
  }
  return tensor_of(call, shape, texts);
}

/// What lengths and positions count: bytes, or characters of UTF-8.
struct TextUnit {
  explicit TextUnit(const Node& node)
      : is_character(read_choice(node, "unit", {"BYTE", "UTF8_CHAR"}) == 1) {}

  std::int64_t length(std::string_view text) const {
    return is_character ? std::ranges::count_if(text, starts_character) : std::ssize(text);
  }

  /// The bytes in the first `count` units, or in all if there are fewer.
  std::size_t bytes_in(std::string_view text, std::int64_t count) const {
    if (!is_character) return std::min<std::size_t>(count, text.size());
    std::size_t end = 0;
    while (end < text.size() && (!starts_character(text[end]) || count-- > 0)) ++end;
    return end;
  }

  bool is_character;
};

Tensor string_lengths(KernelCall& call, const TextUnit& unit) {
  return map_elements<std::string>(call, call.input(0), [&](std::string_view text) {
    return static_cast<int>(unit.length(text));
  });
}

/// A negative position counts from the end, and a negative length takes all that there is.
Tensor substrings(KernelCall& call, const TextUnit& unit) {
  expect_alike(call.input(1), call.input(2));
  const Shape shape = broadcast(call.input(0).shape(), call.input(1).shape());
  const Tensor positions = broadcast_to(call, call.input(1), shape);
  const Tensor lengths = broadcast_to(call, call.input(2), shape);
  std::int64_t next = 0;
  return map_elements<std::string>(
      call, broadcast_to(call, call.input(0), shape), [&](std::string_view text) {
        const std::int64_t size = unit.length(text);
        const std::int64_t position = integer_at(positions, next);
        const std::int64_t length = integer_at(lengths, next++);
        if (position < -size || position > size)
          throw error("position {} is outside a string of length {}", position, size);
        text.remove_prefix(unit.bytes_in(text, position < 0 ? position + size : position));
        return length < 0 ? text : text.substr(0, unit.bytes_in(text, length));
      });
}

}  // namespace

void add_string_ops(OpRegistry& ops) {
  ops.add({.name = "StringJoin",
           .inputs = {"inputs: N * string"},
           .outputs = {"output: string"},
           .defaults = {{"separator", ""}},
           .shape = broadcast_inputs_shape,
           .kernel = with_attrs<join_strings>("separator")});
  ops.add({.name = "ReduceJoin",
           .inputs = {"inputs: string", "reduction_indices: int32"},
           .outputs = {"output: string"},
           .defaults = {{"keep_dims", false}, {"separator", ""}},
           .kernel = with_attrs<join_along_axes>("keep_dims", "separator")});
  ops.add({.name = "UnsortedSegmentJoin",
           .inputs = {"inputs: string", "segment_ids: Tindices", "num_segments: Tnumsegments"},
           .outputs = {"output: string"},
           .defaults = {{"separator", ""}, {"Tnumsegments", DType::int32}},
           .kernel = with_attrs<join_segments>("separator")});
  ops.add({.name = "StringStrip",
           .inputs = {"input: string"},
           .outputs = {"output: string"},
           .shape = same_shape_as<0>,
           .kernel = [](KernelCall& call) {
             return map_elements<std::string>(call, call.input(0), stripped);
           }});
  ops.add({.name = "StringLength",
           .inputs = {"input: string"},
           .outputs = {"output: int32"},
           .defaults = {{"unit", "BYTE"}},
           .shape = same_shape_as<0>,
           .kernel = with_settings<TextUnit, string_lengths>()});
  ops.add({.name = "Substr",
           .inputs = {"input: string", "pos: T", "len: T"},
           .outputs = {"output: string"},
           .defaults = {{"unit", "BYTE"}},
           .shape = broadcast_inputs_shape,
           .kernel = with_settings<TextUnit, substrings>()});
}

}  // namespace sluice
