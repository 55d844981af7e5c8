/// Strings to and from numbers: as text, as raw bytes, and as records of CSV.

#include <algorithm>
#include <cstring>

#include <fmt/printf.h>

#include "kernels/math/cast.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"
#include "kernels/text/characters.h"

namespace sluice {
namespace {

/// The printf format that the attrs of an AsString spell.
std::string format_of_as_string(const Node& node) {
  constexpr std::int64_t most_digits = 1 << 10;
  const DType dtype = node.attr<DType>("T");
  const auto& fill = node.attr<std::string>("fill");
  const std::int64_t width = read_bounded(node, "width", INT32_MIN, most_digits);
  const std::int64_t precision = read_bounded(node, "precision", INT32_MIN, most_digits);
  const bool is_scientific = node.attr<bool>("scientific");
  const bool is_shortest = node.attr<bool>("shortest");
  read_choice(node, "fill", {"", " ", "+", "-", "0", "#"});
  if ((is_scientific && is_shortest) ||
      (!is_inexact(dtype) && (is_scientific || is_shortest || precision >= 0))) {
    throw error("the attrs 'precision', 'scientific' and 'shortest' do not suit each other, or {}",
                dtype);
  }
  const char for_floats = is_scientific ? 'e' : is_shortest ? 'g' : 'f';
  const bool is_unsigned = is_integer(dtype) && to_string(dtype).starts_with('u');
  const bool drops_sign = is_unsigned && (fill == " " || fill == "+");
  const std::string one =
      fmt::format("%{}{}{}{}", drops_sign ? "" : fill, width > 0 ? std::to_string(width) : "",
                  precision >= 0 ? fmt::format(".{}", precision) : "",
                  is_inexact(dtype)    ? for_floats
                  : !is_integer(dtype) ? 's'
                  : is_unsigned        ? 'u'
                                       : 'd');
  return is_complex(dtype) ? fmt::format("({0},{0})", one) : one;
}

Kernel as_string_kernel(const Node& node) {
  return [format = format_of_as_string(node), width = node.attr<std::int64_t>("width"),
          is_left = node.attr<std::string>("fill") == "-"](KernelCall& call) {
    const Tensor& input = call.input(0);
    if (input.dtype() == DType::boolean) {
      return map_elements<bool>(call, input,
                                [](bool x) { return std::string_view(x ? "true" : "false"); });
    }
    if (is_complex(input.dtype())) {
      return map_elements<std::complex<double>>(
          call, cast_tensor(call, input, DType::complex128),
          [&](std::complex<double> z) { return fmt::sprintf(format, z.real(), z.imag()); });
    }
    if (input.dtype() == DType::string) {  // Its width is in bytes, and fmt's is in characters.
      return map_elements<std::string>(call, input, [&](std::string text) {
        text.insert(is_left ? text.size() : 0, std::max<std::int64_t>(width - std::ssize(text), 0),
                    ' ');
        return text;
      });
    }
    const Tensor wide = widest_of_kind(call, input);
    return dispatch<WidestTypes>(wide.dtype(), [&]<class T>() {
      return map_elements<T>(call, wide, [&](const T& x) { return fmt::sprintf(format, x); });
    });
  };
}

Tensor strings_to_numbers(KernelCall& call, DType dtype) {
  return parsed_tensor(call, dtype, call.input(0).shape(), call.input(0).values<std::string>());
}

/// The strings must be of one length, unless input 1 gives one to cut or pad them to.
Tensor decode_raw_bytes(KernelCall& call, DType dtype, bool is_little_endian) {
  if (!is_plain(dtype)) reject_dtype(dtype);
  const auto texts = call.input(0).values<std::string>();
  const bool is_padded = call.input_count() > 1;
  const std::size_t length = is_padded       ? read_count(call.input(1), "fixed_length")
                             : texts.empty() ? 0
                                             : texts[0].size();
  if (length % size_of(dtype) != 0)
    throw error("{} bytes are not a whole number of {}", length, dtype);
  Tensor result = allocate_zeros(
      call, dtype,
      join_shapes(call.input(0).shape(), {static_cast<std::int64_t>(length / size_of(dtype))}));
  const std::span bytes(static_cast<char*>(result.mutable_data()), texts.size() * length);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (!is_padded && texts[i].size() != length)
      throw error("the strings have {} and {} bytes", length, texts[i].size());
    texts[i].copy(bytes.data() + i * length, length);
  }
  const auto word = static_cast<std::ptrdiff_t>(size_of(real_type_of(dtype)));
  for (auto first = bytes.begin(); !is_little_endian && first != bytes.end(); first += word)
    std::reverse(first, first + word);
  if (dtype == DType::boolean)
    std::ranges::transform(bytes, bytes.begin(), [](char byte) { return byte != 0; });
  return result;
}

struct CsvAttrs {
  explicit CsvAttrs(const Node& node)
      : delimiter(node.attr<std::string>("field_delim")),
        missing(node.attr<std::string>("na_value")),
        has_quotes(node.attr<bool>("use_quote_delim")),
        selected(node.attr<std::vector<std::int64_t>>("select_cols")) {
    if (delimiter.size() != 1)
      throw error("the delimiter must be one byte, but is '{}'", delimiter);
    if (!selected.empty() && selected.size() != node.inputs().size() - 1)
      throw Error("it needs a default for each selected column");
  }

  /// Removes a field from the front of a record. Between quotes, two quotes stand for one.
  ScratchString take_field(const KernelCall& call, std::string_view& record) const {
    ScratchString field(call);
    if (!has_quotes || !record.starts_with('"')) {
      field = record.substr(0, record.find(delimiter));
      if (field.find_first_of(has_quotes ? "\"\r\n" : "\r\n") != ScratchString::npos)
        throw Error("a field without quotes holds a quote or a line break");
      record.remove_prefix(field.size());
      return field;
    }
    for (const char* gap = ""; record.starts_with('"'); gap = "\"") {
      const std::size_t end = record.find('"', 1);
      if (end == std::string_view::npos) throw Error("a field lacks its closing quote");
      field.append(gap).append(record.substr(1, end - 1));
      record.remove_prefix(end + 1);
    }
    if (!record.empty() && !record.starts_with(delimiter))
      throw Error("a field goes on after its closing quote");
    return field;
  }

  ScratchVector<ScratchString> fields_of(const KernelCall& call, std::string_view record) const {
    ScratchVector<ScratchString> fields(call);
    for (std::int64_t column = 0;; ++column, record.remove_prefix(1)) {
      ScratchString field = take_field(call, record);
      if (selected.empty() || std::ranges::count(selected, column) > 0)
        fields.push_back(std::move(field));
      if (record.empty()) return fields;
    }
  }

  std::string delimiter, missing;
  bool has_quotes;
  std::vector<std::int64_t> selected;
};

/// A field that is empty takes its column's default. A column whose default is empty is required.
void decode_csv(KernelCall& call, const CsvAttrs& attrs) {
  std::vector<Tensor> columns(call.output_count());
  for (int i = 0; i < call.output_count(); ++i)
    columns[i] = call.allocate(call.input(i + 1).dtype(), call.input(0).shape());
  for (std::int64_t row = 0; const std::string& record : call.input(0).values<std::string>()) {
    try {
      const ScratchVector<ScratchString> fields = attrs.fields_of(call, record);
      if (fields.size() != columns.size())
        throw error("it has {} fields, not {}", fields.size(), columns.size());
      for (int i = 0; i < call.output_count(); ++i) {
        const bool is_missing = fields[i].empty() || std::string_view(fields[i]) == attrs.missing;
        const Tensor value =
            is_missing ? call.input(i + 1)
                       : parsed_tensor(call, columns[i].dtype(), {}, std::span(&fields[i], 1));
        if (value.size() != 1) throw error("field {} is missing, and has no default", i);
        RunCopier(value, columns[i])(0, row, 1);
      }
    } catch (const Error& failure) {
      throw failure.with_problem(fmt::format("record {}: {}", row, failure.problem()));
    }
    ++row;
  }
  for (int i = 0; i < call.output_count(); ++i) call.set_output(i, std::move(columns[i]));
}

PartialShape decoded_bytes_shape(const Node& node) {
  const PartialShape& input = node.input(0).shape();
  return input.has_rank() ? join_shapes(input.sizes(), {unknown_size}) : input;
}

}  // namespace

void add_conversion_ops(OpRegistry& ops) {
  ops.add({.name = "AsString",
           .inputs = {"input: T"},
           .outputs = {"output: string"},
           .defaults = {{"precision", -1},
                        {"scientific", false},
                        {"shortest", false},
                        {"width", -1},
                        {"fill", ""}},
           .shape = same_shape_as<0>,
           .kernel = as_string_kernel});
  ops.add({.name = "StringToNumber",
           .inputs = {"string_tensor: string"},
           .outputs = {"output: out_type"},
           .defaults = {{"out_type", DType::float32}},
           .shape = same_shape_as<0>,
           .kernel = with_attrs<strings_to_numbers>("out_type")});
  OpDef raw = {.name = "DecodeRaw",
               .inputs = {"bytes: string"},
               .outputs = {"output: out_type"},
               .defaults = {{"little_endian", true}},
               .shape = decoded_bytes_shape,
               .kernel = with_attrs<decode_raw_bytes>("out_type", "little_endian")};
  ops.add(raw);
  raw.inputs = {"input_bytes: string"};
  ops.add(with_extra_input(raw, "DecodePaddedRaw", "fixed_length: int32"));
  ops.add({.name = "DecodeCSV",
           .inputs = {"records: string", "record_defaults: OUT_TYPE..."},
           .outputs = {"output: OUT_TYPE..."},
           .defaults = {{"field_delim", ","},
                        {"use_quote_delim", true},
                        {"na_value", ""},
                        {"select_cols", std::vector<std::int64_t>{}}},
           .shape = same_shape_as<0>,
           .kernel = with_settings<CsvAttrs, decode_csv>()});
}

}  // namespace sluice
