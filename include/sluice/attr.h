#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <sluice/tensor.h>

namespace sluice {

/// Names one of a graph's functions.
struct FunctionName {
  std::string name;
};

/// An attr that Sluice cannot decode, such as a tensor of variants. It is written back byte for
/// byte.
struct OpaqueAttr {
  std::string encoded;
  std::string description;  ///< For messages: "a tensor of variant".
};

/// A setting of a node, fixed when the graph is built.
class Attr {
 public:
  using Variant = std::variant<bool, std::int64_t, float, std::string, DType, PartialShape, Tensor,
                               FunctionName, std::vector<bool>, std::vector<std::int64_t>,
                               std::vector<float>, std::vector<std::string>, std::vector<DType>,
                               std::vector<PartialShape>, std::vector<FunctionName>, OpaqueAttr>;

  Attr(bool value);
  template <std::integral T>
  Attr(T value) : Attr(std::in_place, static_cast<std::int64_t>(value)) {}
  Attr(double value);
  Attr(const char* value);
  Attr(std::string value);
  Attr(DType value);
  Attr(Shape value);
  Attr(PartialShape value);
  Attr(Tensor value);
  Attr(FunctionName value);
  Attr(std::vector<bool> values);
  Attr(std::vector<std::int64_t> values);
  Attr(std::vector<float> values);
  Attr(std::vector<std::string> values);
  Attr(std::vector<DType> values);
  Attr(std::vector<PartialShape> values);
  Attr(std::vector<FunctionName> values);
  Attr(OpaqueAttr value);

  // Out of line: a variant's copies and moves are slow to compile wherever they are used.
  Attr(const Attr& other);
  Attr(Attr&& other) noexcept;
  Attr& operator=(const Attr& other);
  Attr& operator=(Attr&& other) noexcept;
  ~Attr();

  /// The value, or null if it is not a T, which must be one of the Variant's types. An empty list
  /// is a list of any type.
  template <class T>
  const T* get_if() const;
  const Variant& variant() const { return value_; }

 private:
  Attr(std::in_place_t /*tag*/, std::int64_t value);

  Variant value_;
};

std::string to_string(const Attr& attr);

/// A node's attrs, sorted by name.
class Attrs {
 public:
  struct Entry {
    std::string name;
    Attr value;
  };

  Attrs();
  Attrs(std::initializer_list<Entry> entries);
  Attrs(const Attrs& other);
  Attrs(Attrs&& other) noexcept;
  Attrs& operator=(const Attrs& other);
  Attrs& operator=(Attrs&& other) noexcept;
  ~Attrs();

  /// The attr, or null.
  const Attr* find(std::string_view name) const;
  /// The value of an attr. Throws Error if it is missing or not a T.
  template <class T>
  const T& get(std::string_view name) const;
  void set(std::string_view name, Attr value);
  void erase(std::string_view name);

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

}  // namespace sluice
