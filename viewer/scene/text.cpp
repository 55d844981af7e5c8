#include "viewer/scene/text.h"

#include <cmath>

#include <boost/locale/encoding_utf.hpp>

#include "core/objects/optional.h"
#include "core/objects/tensor_list.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

constexpr std::size_t most_detailed_letters = 240;

/// Replaces each `letters[i]` by `spellings[i]`.
std::string escaped(std::string_view text, std::string_view letters,
                    std::initializer_list<std::string_view> spellings) {
  std::string result;
  for (const char letter : text) {
    const std::size_t found = letters.find(letter);
    result += found == std::string_view::npos ? std::string_view(&letter, 1)
                                              : std::data(spellings)[found];
  }
  return result;
}

/// Valid UTF-8, with every control character but the line feed escaped.
std::string displayable(std::string_view text) {
  return escape_controls(boost::locale::conv::utf_to_utf<char>(std::string(text)), "\n");
}

/// The elements of a tensor of rank 0 or 1, with floats cut to four digits.
std::string rounded(const Tensor& value) {
  if (!is_floating(value.dtype())) return to_string(value);
  const Tensor wide = value.converted(DType::float64);
  const auto text_of = [](double x) { return std::isnan(x) ? "nan" : fmt::format("{:.4g}", x); };
  const std::vector<std::string> numbers = map_to_vector(wide.values<double>(), text_of);
  return value.rank() == 0 ? numbers[0] : "[" + joined(numbers) + "]";
}

/// "f32" for float32, and so on.
std::string abbreviated(DType dtype) {
  const std::string name = to_string(dtype);
  const std::size_t digits = name.find_first_of("0123456789");
  return digits == std::string::npos ? name : name[0] + name.substr(digits);
}

}  // namespace

std::string json_string(std::string_view text) {
  return '"' + escaped(displayable(text), "\\\"<\n", {"\\\\", "\\\"", "\\u003c", "\\n"}) + '"';
}

std::string html_text(std::string_view text) {
  return escaped(displayable(text), "&<>\"", {"&amp;", "&lt;", "&gt;", "&quot;"});
}

std::string dot_string(std::string_view text) {
  return '"' + escaped(displayable(text), "\\\"&\n", {"\\\\", "\\\"", "&amp;", "\\n"}) + '"';
}

std::string shortened(std::string text, std::size_t most) {
  if (text.size() <= most) return text;
  text.resize(most - 3);
  return boost::locale::conv::utf_to_utf<char>(text) + "...";
}

std::string brief(const Tensor& value) {
  constexpr std::size_t most_letters = 12;
  if (const auto* list = object_if<TensorList>(value)) return fmt::format("list({})", list->size());
  if (const auto* optional = object_if<Optional>(value))
    return optional->has_value() ? "some" : "none";
  if (is_object_type(value.dtype())) return "handle";
  if (value.rank() == 0) return shortened(rounded(value), most_letters);
  if (value.rank() == 1 && value.size() <= 4) {
    if (std::string text = rounded(value); text.size() <= most_letters) return text;
  }
  return shortened(fmt::format("{}[{}]", abbreviated(value.dtype()), joined(value.shape(), ",")),
                   2 * most_letters);
}

std::string unrounded(const Tensor& value) {
  if (is_object_type(value.dtype()) || value.rank() > 1) return "";
  const std::string shown = brief(value);
  if (value.rank() == 1 && !shown.starts_with('[')) return "";
  const std::string exact = shortened(to_string(value), most_detailed_letters);
  return exact == shown ? "" : exact;
}

std::string detailed(const Tensor& value) {
  constexpr std::int64_t most_elements = 12;
  const std::string elements = shortened(to_string(value, most_elements), most_detailed_letters);
  return is_object_type(value.dtype()) ? elements : describe(value) + " = " + elements;
}

}  // namespace sluice
