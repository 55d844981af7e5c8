/// Strings as characters: their case, and their code points in the encodings of Unicode.

#include <algorithm>
#include <array>
#include <cctype>

#include <utf8proc.h>

#include "kernels/support/arguments.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

using CodePoint = std::int32_t;

/// A character at the front of a text. If that is malformed, the code point is negative.
struct DecodedCharacter {
  CodePoint point;
  std::size_t bytes;
};

DecodedCharacter iterate_utf8(std::string_view text) {
  CodePoint point = -1;
  const auto bytes = utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(text.data()),
                                      std::ssize(text), &point);
  return {bytes > 0 ? point : -1, bytes > 0 ? static_cast<std::size_t>(bytes) : 1};
}

/// As Unicode advises, the longest start of a valid sequence counts as one malformed character.
DecodedCharacter decode_utf8(std::string_view text) {
  const DecodedCharacter found = iterate_utf8(text);
  for (std::size_t bytes = std::min<std::size_t>(text.size(), 3); found.point < 0 && bytes > 1;
       --bytes) {
    if (iterate_utf8(std::string(text.substr(0, bytes)) + "\x80\x80").bytes > bytes)
      return {-1, bytes};
  }
  return found;
}

class Encoding {
 public:
  /// Case and hyphens do not matter.
  Encoding(const Node& node, std::string_view attr) {
    std::string name;
    for (const unsigned char letter : node.attr<std::string>(attr)) {
      if (letter != '-' && letter != '_') name += static_cast<char>(std::toupper(letter));
    }
    is_big_endian_ = name.ends_with("BE");
    if (name == "UTF16BE" || name == "UTF16LE") unit_ = 2;
    if (name == "UTF32BE" || name == "UTF32LE") unit_ = 4;
    if (unit_ == 1 && name != "UTF8") {
      throw error("the encoding '{}' is not supported", node.attr<std::string>(attr))
          .with_fix("use UTF-8, UTF-16-BE, UTF-16-LE, UTF-32-BE or UTF-32-LE");
    }
  }
  /// UTF-8.
  Encoding() = default;

  DecodedCharacter decode(std::string_view text) const {
    if (unit_ == 1) return decode_utf8(text);
    if (text.size() < unit_) return {-1, text.size()};
    const CodePoint first = unit_at(text);
    if (unit_ == 2 && first >> 10 == 0xd800 >> 10) {
      if (text.size() < 4) return {-1, text.size()};
      const CodePoint second = unit_at(text.substr(2));
      if (second >> 10 == 0xdc00 >> 10)
        return {0x10000 + ((first & 0x3ff) << 10 | (second & 0x3ff)), 4};
    }
    return {utf8proc_codepoint_valid(first) ? first : -1, unit_};
  }

  void append(CodePoint point, ScratchString& text) const {
    if (unit_ == 1) {
      std::array<std::uint8_t, 4> bytes{};
      text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(point, bytes.data()));
    } else if (unit_ == 2 && point >= 0x10000) {
      append(0xd800 | (point - 0x10000) >> 10, text);
      append(0xdc00 | (point & 0x3ff), text);
    } else {
      for (std::size_t i = 0; i < unit_; ++i) text += static_cast<char>(point >> shift_of(i));
    }
  }

 private:
  std::size_t shift_of(std::size_t byte) const {
    return 8 * (is_big_endian_ ? unit_ - 1 - byte : byte);
  }
  CodePoint unit_at(std::string_view text) const {
    std::uint32_t unit = 0;
    for (std::size_t i = 0; i < unit_; ++i)
      unit |= std::uint32_t{static_cast<std::uint8_t>(text[i])} << shift_of(i);
    return static_cast<CodePoint>(unit);
  }

  std::size_t unit_ = 1;
  bool is_big_endian_ = false;
};

/// The attrs of the ops that decode, encode, or do both.
struct CodecAttrs {
  enum Policy : std::uint8_t { strict, replace, ignore };

  explicit CodecAttrs(const Node& node)
      : policy(static_cast<Policy>(read_choice(node, "errors", {"strict", "replace", "ignore"}))),
        replacement(static_cast<CodePoint>(read_bounded(node, "replacement_char", 0, 0x10ffff))),
        splits_type(node.output().dtype()) {
    if (node.op() != "UnicodeEncode") {
      from = {node, "input_encoding"};
      replaces_controls = node.attr<bool>("replace_control_characters");
    }
    if (!node.op().starts_with("UnicodeDecode")) to = {node, "output_encoding"};
  }

  /// What stands for a code point, if anything does.
  std::optional<CodePoint> mended(CodePoint point) const {
    const bool is_valid = utf8proc_codepoint_valid(point);
    if (is_valid && !(replaces_controls && point < 0x20)) return point;
    if (policy == strict && !is_valid)
      throw Error("the text is not valid Unicode")
          .with_fix("set the attr 'errors' to replace or ignore");
    return policy == ignore ? std::nullopt : std::optional(replacement);
  }

  /// Calls visit(code point, its offset in bytes).
  template <class F>
  void for_each_character(std::string_view text, F visit) const {
    for (std::size_t offset = 0; offset < text.size();) {
      const DecodedCharacter next = from.decode(text.substr(offset));
      if (const auto point = mended(next.point)) visit(*point, offset);
      offset += next.bytes;
    }
  }

  Policy policy;
  CodePoint replacement;
  DType splits_type;
  Encoding from, to;
  bool replaces_controls = false;
};

void decode_unicode(KernelCall& call, const CodecAttrs& attrs) {
  Positions splits(1, call);
  Positions offsets(call);
  ScratchVector<CodePoint> points(call);
  for (const std::string& text : call.input(0).values<std::string>()) {
    attrs.for_each_character(text, [&](CodePoint point, std::size_t offset) {
      points.push_back(point);
      offsets.push_back(static_cast<std::int64_t>(offset));
    });
    splits.push_back(std::ssize(points));
  }
  call.set_output(0, integer_vector(call, attrs.splits_type, splits));
  call.set_output(1, vector_of(call, points));
  if (call.output_count() > 2) call.set_output(2, vector_of(call, offsets));
}

Tensor encode_unicode(KernelCall& call, const CodecAttrs& attrs) {
  expect_rank(call.input(0), 1, "the code points");
  const auto points = call.input(0).values<CodePoint>();
  const Positions splits = read_row_splits(call, call.input(1), std::ssize(points));
  StringWriter result(call, {std::ssize(splits) - 1});
  for (std::size_t row = 0; row + 1 < splits.size(); ++row) {
    ScratchString text(call);
    for (const CodePoint given : points.subspan(splits[row], splits[row + 1] - splits[row])) {
      if (const auto point = attrs.mended(given)) attrs.to.append(*point, text);
    }
    result.add(text);
  }
  return std::move(result).finish();
}

Tensor transcode_unicode(KernelCall& call, const CodecAttrs& attrs) {
  return map_elements<std::string>(call, call.input(0), [&](std::string_view text) {
    ScratchString result(call);
    attrs.for_each_character(
        text, [&](CodePoint point, std::size_t /*offset*/) { attrs.to.append(point, result); });
    return result;
  });
}

// Case. utf8proc maps one character to one, so the few that become several are handled here.

using CodePoints = ScratchVector<CodePoint>;

/// Tells whether the first character in a range that is not a mark or an apostrophe has a case.
template <class Iterator>
bool starts_with_cased(const Iterator& first, const Iterator& last) {
  const auto found = std::find_if(first, last, [](CodePoint point) {
    return point != '\'' && point != '.' && point != ':' &&
           utf8proc_category(point) != UTF8PROC_CATEGORY_MN;
  });
  return found != last && utf8proc_tolower(*found) != utf8proc_toupper(*found);
}

void append_lower(const CodePoints& points, CodePoints::const_iterator at, ScratchString& text) {
  constexpr CodePoint capital_sigma = 0x3a3;
  constexpr CodePoint dotted_capital_i = 0x130;
  const bool is_final_sigma = *at == capital_sigma &&
                              starts_with_cased(std::reverse_iterator(at), points.rend()) &&
                              !starts_with_cased(at + 1, points.end());
  Encoding().append(is_final_sigma ? 0x3c2 : utf8proc_tolower(*at), text);
  if (*at == dotted_capital_i) Encoding().append(0x307, text);
}

/// A small letter that folds to several, as the sharp s and the ligatures do, has their capitals.
void append_upper(const CodePoints& /*points*/, CodePoints::const_iterator at,
                  ScratchString& text) {
  std::array<CodePoint, 4> folded{};
  const auto count =
      utf8proc_decompose_char(*at, folded.data(), folded.size(), UTF8PROC_CASEFOLD, nullptr);
  if (count < 2 || utf8proc_category(*at) == UTF8PROC_CATEGORY_LU)
    return Encoding().append(utf8proc_toupper(*at), text);
  for (const CodePoint point : std::span(folded).first(count))
    Encoding().append(utf8proc_toupper(point), text);
}

/// Without an encoding, only the letters of ASCII change.
template <bool is_upper>
Kernel case_kernel(const Node& node) {
  return [is_ascii = read_choice(node, "encoding", {"", "utf-8"}) == 0](KernelCall& call) {
    return map_elements<std::string>(call, call.input(0), [&](std::string_view text) {
      ScratchString result(call);
      CodePoints points(call);
      for (std::size_t i = 0; is_ascii && i < text.size(); ++i) {
        const bool changes =
            is_upper ? text[i] >= 'a' && text[i] <= 'z' : text[i] >= 'A' && text[i] <= 'Z';
        result += static_cast<char>(changes ? text[i] ^ ('a' - 'A') : text[i]);
      }
      while (!is_ascii && !text.empty()) {
        const DecodedCharacter next = decode_utf8(text);
        points.push_back(next.point < 0 ? 0xfffd : next.point);
        text.remove_prefix(next.bytes);
      }
      for (auto at = points.cbegin(); at != points.cend(); ++at)
        (is_upper ? append_upper : append_lower)(points, at, result);
      return result;
    });
  };
}

}  // namespace

void add_unicode_ops(OpRegistry& ops) {
  for (const auto& [name, kernel] : {std::pair{"StringLower", &case_kernel<false>},
                                     std::pair{"StringUpper", &case_kernel<true>}}) {
    ops.add({.name = name,
             .inputs = {"input: string"},
             .outputs = {"output: string"},
             .defaults = {{"encoding", ""}},
             .shape = same_shape_as<0>,
             .kernel = kernel});
  }
  const auto add = [&](OpDef op, ShapeRule shape, KernelMaker kernel) {
    op.defaults.set("errors", "replace");
    op.defaults.set("replacement_char", 0xfffd);
    op.shape = std::move(shape);
    op.kernel = std::move(kernel);
    ops.add(std::move(op));
  };
  const OpDef decode = {"UnicodeDecode",
                        {"input: string"},
                        {"row_splits: Tsplits", "char_values: int32"},
                        {{"replace_control_characters", false}, {"Tsplits", DType::int64}}};
  add(decode, any_vector_shape, with_settings<CodecAttrs, decode_unicode>());
  add(with_extra_output(decode, "UnicodeDecodeWithOffsets", "char_to_byte_starts: int64"),
      any_vector_shape, with_settings<CodecAttrs, decode_unicode>());
  add({"UnicodeEncode",
       {"input_values: int32", "input_splits: Tsplits"},
       {"output: string"},
       {{"Tsplits", DType::int64}}},
      any_vector_shape, with_settings<CodecAttrs, encode_unicode>());
  add({"UnicodeTranscode",
       {"input: string"},
       {"output: string"},
       {{"replace_control_characters", false}}},
      same_shape_as<0>, with_settings<CodecAttrs, transcode_unicode>());
}

}  // namespace sluice
