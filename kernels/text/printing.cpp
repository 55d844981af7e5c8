/// Tensors as TensorFlow writes them in text, and the ops that print. Those write to standard error
/// whatever stream they name, since a program's standard output is its own.

#include <atomic>
#include <cmath>
#include <iostream>
#include <limits>
#include <memory>

#include "core/values/storage.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"
#include "kernels/text/characters.h"

namespace sluice {
namespace {

/// With the fewest of the usual digits, 6 or 9 for a float, that read back exactly.
template <class T>
std::string general_digits(T number) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(number)) return "nan";
  std::string text = fmt::format("{:.{}g}", number, Limits::digits10);
  return number_in_text<T>(text) == number ? text
                                           : fmt::format("{:.{}g}", number, Limits::max_digits10);
}

std::string c_escaped(std::string_view text) {
  std::string escaped;
  for (const char byte : text) {
    const std::size_t known = std::string_view("\n\r\t\"'\\").find(byte);
    if (known != std::string_view::npos) {
      escaped += {'\\', "nrt\"'\\"[known]};
    } else {
      escaped +=
          (byte & 0xe0) == 0 || byte == 0x7f ? fmt::format("\\{:03o}", byte) : std::string(1, byte);
    }
  }
  return escaped;
}

std::string summary_of_element(const Tensor& tensor, std::int64_t position) {
  if (is_object_type(tensor.dtype())) return "?";
  const Tensor element = tensor.view(position, {});
  if (tensor.dtype() == DType::string) return '"' + c_escaped(element.item<std::string>()) + '"';
  if (tensor.dtype() == DType::boolean) return element.item<bool>() ? "1" : "0";
  if (tensor.dtype() == DType::float64) return general_digits(element.item<double>());
  return is_floating(tensor.dtype())
             ? general_digits(element.converted(DType::float32).item<float>())
             : to_string(element);
}

/// As NumPy prints an array, with `kept` items at each end of each axis; or all, if that is
/// negative.
void append_summary(const Tensor& tensor, std::int64_t kept, int axis, std::int64_t first,
                    ScratchString& text) {
  if (axis == tensor.rank()) return void(text += summary_of_element(tensor, first));
  const std::int64_t size = tensor.shape()[axis];
  const std::string gap = axis + 1 == tensor.rank() ? " "
                                                    : std::string(tensor.rank() - axis - 1, '\n') +
                                                          std::string(axis + 1, ' ');
  text += '[';
  for (std::int64_t i = 0; i < size; ++i) {
    if (i > 0) text += gap;
    if (i == kept && size > 2 * kept) {
      text += "...";
      i = size - kept - 1;
    } else {
      append_summary(tensor, kept, axis + 1, first + i * count_in(tensor.shape(), axis + 1), text);
    }
  }
  text += ']';
}

Tensor format_tensors(KernelCall& call, const std::string& pattern, const std::string& mark,
                      std::int64_t kept) {
  ScratchString text(call);
  std::string_view rest = pattern;
  for (int i = 0; i <= call.input_count(); ++i) {
    const std::size_t end = rest.find(mark);
    if ((end == std::string_view::npos) != (i == call.input_count()))
      throw error("the template '{}' is not for {} inputs", pattern, call.input_count());
    text += rest.substr(0, end);
    if (i == call.input_count()) break;
    rest.remove_prefix(end + mark.size());
    const Tensor& input = call.input(i);
    if (input.size() == 0) {
      text += "[]";
    } else {
      append_summary(input, kept, 0, 0, text);
    }
  }
  return tensor_of(call, {}, std::span(&text, 1));
}

/// One write, so that the lines of several threads do not mix.
void print_text(std::string_view text) { std::cerr << escape_controls(text, "\n\t"); }

/// Prints the first few elements of each input after the first, which it passes on.
Kernel print_kernel(const Node& node) {
  const auto compute = [message = node.attr<std::string>("message"),
                        limit = node.attr<std::int64_t>("first_n"),
                        shown = node.attr<std::int64_t>("summarize"),
                        count = std::make_shared<std::atomic<std::int64_t>>()](KernelCall& call) {
    if (limit >= 0 && count->fetch_add(1, std::memory_order_relaxed) >= limit) return call.take(0);
    ScratchString line(message, call);
    for (int i = 1; i < call.input_count(); ++i) {
      const std::int64_t size = call.input(i).size();
      line += '[';
      for (std::int64_t at = 0; at < size && at != shown; ++at)
        line.append(at > 0 ? " " : "").append(summary_of_element(call.input(i), at));
      line += shown >= 0 && shown < size ? "...]" : "]";
    }
    print_text(line += '\n');
    return call.take(0);
  };
  return with_traits(compute, {.keeps_state = true});
}

Kernel print_string_kernel(const Node& node) {
  read_choice(node, "output_stream",
              {"stderr", "stdout", "log(info)", "log(warning)", "log(error)"});
  return [end = node.attr<std::string>("end")](KernelCall& call) {
    print_text(read_text(call.input(0), "the input") + end);
  };
}

}  // namespace

void add_printing_ops(OpRegistry& ops) {
  ops.add({.name = "StringFormat",
           .inputs = {"inputs: T..."},
           .outputs = {"output: string"},
           .defaults = {{"template", "%s"}, {"placeholder", "%s"}, {"summarize", 3}},
           .shape = scalar_shape,
           .kernel = with_attrs<format_tensors>("template", "placeholder", "summarize")});
  ops.add({.name = "Print",
           .inputs = {"input: T", "data: U..."},
           .outputs = {"output: T"},
           .defaults = {{"message", ""}, {"first_n", -1}, {"summarize", 3}},
           .stateful = true,
           .shape = same_shape_as<0>,
           .kernel = print_kernel});
  ops.add({.name = "PrintV2",
           .inputs = {"input: string"},
           .defaults = {{"output_stream", "stderr"}, {"end", "\n"}},
           .stateful = true,
           .kernel = print_string_kernel});
}

}  // namespace sluice
