#include "formats/listings/listing_line.h"

#include <cctype>
#include <optional>

#include <sluice/formats.h>

#include "core/support/errors.h"
#include "core/values/dispatch.h"
#include "formats/graphs/parsed_graph.h"
#include "formats/io/scanner.h"

namespace sluice {
namespace {

template <class T>
T scalar_in(std::string_view word) {
  return parse_tensor(word, dtype_of<T>).template item<T>();
}

/// The items as one attr, if every one is a T.
template <class T>
std::optional<Attr> list_if_all(const std::vector<Attr>& items) {
  std::vector<T> values;
  for (const Attr& item : items) {
    const T* value = item.get_if<T>();
    if (value == nullptr) return std::nullopt;
    values.push_back(*value);
  }
  return Attr(std::move(values));
}

template <class... Kinds>
Attr list_of_one_kind(const std::vector<Attr>& items) {
  for (const auto as_list : {list_if_all<Kinds>...}) {
    if (const std::optional<Attr> list = as_list(items)) return *list;
  }
  throw Error("a list holds values of different kinds")
      .with_fix("write a point in each float, as in [1.0, 2.5]");
}

class LineReader {
 public:
  explicit LineReader(std::string_view text) : scanner_(text) {}

  ListedLine read() && {
    if (is_at_end()) return {};
    if (scanner_.take('}')) {
      line_.kind = ListedLine::Kind::end_of_function;
    } else if (std::string first = name(); first == "function" && scanner_.take('@')) {
      read_function();
    } else if (first == "return" && scanner_.take('(')) {
      line_.kind = ListedLine::Kind::results;
      read_inputs();
    } else {
      read_node(std::move(first));
    }
    if (!is_at_end()) throw unexpected("the end of the line");
    return std::move(line_);
  }

 private:
  void read_function() {
    line_.kind = ListedLine::Kind::function;
    line_.spec.name = name();
    expect('(');
    read_items(')', [&] {
      line_.inputs.push_back({name()});
      expect(':');
      line_.types.push_back(type());
    });
    expect('{');
  }

  void read_node(std::string node_name) {
    line_.kind = ListedLine::Kind::node;
    line_.spec.name = std::move(node_name);
    for (bool more = scanner_.take(':'); more; more = scanner_.take(',')) {
      line_.types.push_back(type());
    }
    expect('=');
    line_.spec.op = name();
    expect('(');
    read_inputs();
    if (scanner_.take('{')) read_attrs();
    if (Scanner ahead = scanner_; ahead.name() == "on") {
      scanner_ = ahead;
      line_.spec.device = scalar_in<std::string>(scanner_.word());
    }
  }

  void read_inputs() {
    read_items(')', [&] {
      const bool is_control = scanner_.take('^');
      ListedInput input{name(), is_control ? ListedInput::control : 0};
      if (!is_control && scanner_.take(':')) input.port = static_cast<int>(count(max_ports - 1));
      line_.inputs.push_back(std::move(input));
    });
  }

  void read_attrs() {
    int attr_count = 0;
    read_items('}', [&] {
      if (++attr_count > max_attrs) throw error("it has more than {} attrs", max_attrs);
      const std::string key = name();
      if (line_.spec.attrs.find(key) != nullptr) throw error("the attr '{}' is given twice", key);
      expect('=');
      line_.spec.attrs.set(key, line_.spec.op == "Const" && key == "value" ? constant() : attr());
    });
  }

  // Values.

  /// The value of a Const, which needs no type of its own.
  Attr constant() {
    const std::string_view word = Scanner(scanner_).word();
    if (word == "opaque" || dtype_named(word)) return single_attr();
    return literal(line_.types.empty() ? DType::unknown : line_.types[0].dtype);
  }

  Attr attr() {
    if (!scanner_.take('[')) return single_attr();
    std::vector<Attr> items;
    read_items(']', [&] { items.push_back(single_attr()); });
    return list_of_one_kind<std::int64_t, float, bool, std::string, DType, PartialShape,
                            FunctionName>(items);
  }

  Attr single_attr() {
    if (scanner_.take('@')) return FunctionName{name()};
    const std::string_view word = scanner_.word();
    if (word.empty()) throw unexpected("a value");
    if (word == "true" || word == "false") return word == "true";
    if (word == "shape") return shape();
    if (word == "opaque") return opaque();
    if (word[0] == '"' || word[0] == '\'') return scalar_in<std::string>(word);
    if (const std::optional<DType> dtype = dtype_named(word)) {
      return scanner_.rest().starts_with('[') ? Attr(tensor(*dtype)) : Attr(*dtype);
    }
    if (std::isalpha(static_cast<unsigned char>(word[0])) != 0 && word != "nan" && word != "inf") {
      throw error("'{}' is not a value", word)
          .with_fix("write a string in quotes, and a function after an @");
    }
    if (word.find_first_not_of("+-0123456789") == std::string_view::npos)
      return scalar_in<std::int64_t>(word);
    return static_cast<double>(scalar_in<float>(word));
  }

  OpaqueAttr opaque() {
    auto description = scalar_in<std::string>(scanner_.word());
    if (!scanner_.rest().starts_with('"')) throw abridged();
    return {scalar_in<std::string>(scanner_.word()), std::move(description)};
  }

  Tensor tensor(DType dtype) {
    const PartialShape declared = shape();
    Tensor value = literal(dtype);
    if (value.size() == 0 && declared.is_complete()) {
      const Shape& sizes = declared.sizes();
      if (std::ranges::find(sizes, 0) != sizes.end()) return Tensor::zeros(dtype, sizes);
    }
    if (declared.is_compatible_with(value.shape())) return value;
    throw error("the tensor is said to be {}{}, but is {}", dtype, declared, describe(value));
  }

  /// A scalar, or all that lies between a bracket and its match.
  Tensor literal(DType dtype) {
    const std::string_view start = scanner_.rest();
    std::int64_t depth = 0;
    do {
      if (scanner_.take('[')) {
        ++depth;
      } else if (depth > 0 && scanner_.take(']')) {
        --depth;
      } else if (depth == 0 || !scanner_.take(',')) {
        const bool is_enclosed = scanner_.take('(');
        const std::string_view word = scanner_.word();
        if (is_enclosed) expect(')');
        if (word.empty()) throw unexpected(depth > 0 ? "a value or ']'" : "a value");
        if (word == "...") throw abridged();
      }
    } while (depth > 0);
    return parse_tensor(start.substr(0, start.size() - scanner_.rest().size()), dtype);
  }

  ValueType type() {
    const bool is_ref = scanner_.take('&');
    Scanner ahead = scanner_;
    const std::optional<DType> dtype = dtype_named(ahead.name());
    if (!dtype) throw unexpected("a type, such as float32, int32[] or bool[2, ?]");
    scanner_ = ahead;
    return {*dtype, scanner_.rest().starts_with('[') ? shape() : PartialShape(), is_ref};
  }

  PartialShape shape() {
    expect('[');
    if (Scanner ahead = scanner_; ahead.name() == "..." && ahead.take(']')) {
      scanner_ = ahead;
      return {};
    }
    Shape sizes;
    read_items(']', [&] {
      sizes.push_back(scanner_.take('?') ? PartialShape::unknown_size : count(INT64_MAX));
    });
    return sizes;
  }

  // Pieces.

  std::string name() {
    if (scanner_.rest().starts_with('"')) {
      auto text = scalar_in<std::string>(scanner_.word());
      if (!text.empty()) return text;
    } else if (const std::string_view bare = scanner_.name(); !bare.empty()) {
      return std::string(bare);
    }
    throw unexpected("a name");
  }

  std::int64_t count(std::int64_t most) {
    const std::string_view rest = scanner_.rest();
    if (rest.empty() || std::isdigit(static_cast<unsigned char>(rest[0])) == 0)
      throw unexpected("a number");
    const auto number = scalar_in<std::int64_t>(scanner_.word());
    if (number > most) throw error("{} is past the limit of {}", number, most);
    return number;
  }

  /// Reads items with commas between them, and then `close`.
  template <class F>
  void read_items(char close, F read_item) {
    while (!scanner_.take(close)) {
      read_item();
      if (!scanner_.take(',') && !scanner_.rest().starts_with(close)) {
        throw unexpected(fmt::format("',' or '{}'", close));
      }
    }
  }

  void expect(char sign) {
    if (!scanner_.take(sign)) throw unexpected(fmt::format("'{}'", sign));
  }
  bool is_at_end() { return scanner_.rest().empty() || scanner_.rest().starts_with('#'); }

  Error unexpected(std::string_view wanted) {
    const std::string found =
        is_at_end() ? "the end of the line" : fmt::format("'{}'", scanner_.rest().substr(0, 20));
    return error("expected {}, but found {}", wanted, found)
        .with_fix("write a node on one line, as NAME = OP(INPUT, ...) {ATTR = VALUE, ...}");
  }
  static Error abridged() {
    return Error("a value is abridged, as a terminal shows it")
        .with_fix("write the listing straight to a file, which gets it whole");
  }

  Scanner scanner_;
  ListedLine line_;
};

}  // namespace

ListedLine read_listed_line(std::string_view text) { return LineReader(text).read(); }

}  // namespace sluice
