#pragma once

/// Names and values as the drawings and recordings show them. Any bytes give valid UTF-8.

#include <cstddef>
#include <string>
#include <string_view>

#include <sluice/tensor.h>

namespace sluice {

/// A JSON string, with its quotes, that is also safe inside an HTML script element.
std::string json_string(std::string_view text);
/// The text, escaped for HTML.
std::string html_text(std::string_view text);
/// A DOT string, with its quotes, that shows as this text.
std::string dot_string(std::string_view text);

/// The text, or its start and "..." if it has more than `most` bytes.
std::string shortened(std::string text, std::size_t most);
/// A value in a dozen letters or so: "3.375", "[1, 2]", "f32[25,10]", "list(3)".
std::string brief(const Tensor& value);
/// What brief() gives, but with nothing rounded: "0.30000000000000004". Empty if brief() is exact
/// already, or gives no elements.
std::string unrounded(const Tensor& value);
/// A value in a line or two: "float32[3] = [1, 2.5, 4]".
std::string detailed(const Tensor& value);

}  // namespace sluice
