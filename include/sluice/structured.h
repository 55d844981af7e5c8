#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include <sluice/masked.h>
#include <sluice/ragged.h>
#include <sluice/sparse.h>

namespace sluice {

/// Named fields, each a Value, a composite or more fields. A path, such as "encoder.bias", names a
/// field within a field. Only floats, and the handles of variables that hold floats, have
/// gradients; a gradient keeps the other fields as they are.
///
/// As a Nest it is its fields, in the order of their paths.
class Structured {
 public:
  using Field = std::variant<Value, Ragged, Sparse, IndexedSlices, Masked>;

  /// A copy with a field added or replaced. Throws Error if the path has an empty name, or leads
  /// through a field that holds no fields.
  [[nodiscard]] Structured with(const std::string& path, Field field) const;
  [[nodiscard]] Structured with(const std::string& path, const Structured& fields) const;
  [[nodiscard]] Structured without(const std::string& path) const;

  bool contains(const std::string& path) const;
  /// A field of one of Field's types. These throw Error if there is none, or none of that type.
  template <class T>
  const T& get(const std::string& path) const {
    const T* field = std::get_if<T>(&at(path));
    if (field == nullptr) reject_type(path);
    return *field;
  }
  Value operator[](const std::string& path) const { return get<Value>(path); }
  /// The fields within a field.
  Structured within(const std::string& path) const;
  /// Every field that holds no further ones, by its path.
  const std::map<std::string, Field>& fields() const { return fields_; }

  /// Of each field, by its path, the Value that has a gradient, if there is one.
  std::map<std::string, Value> values() const;
  /// A copy with others in their place. Throws Error unless they have the same paths.
  Structured with_values(const std::map<std::string, Value>& values) const;
  Structured map_values(const std::function<Value(Value)>& f) const;
  /// Combines its values with those of another that has the same paths, such as its gradient.
  Structured map_values(const Structured& other, const std::function<Value(Value, Value)>& f) const;

 private:
  friend struct Nest<Structured>;
  const Field& at(const std::string& path) const;
  [[noreturn]] void reject_type(const std::string& path) const;

  std::map<std::string, Field> fields_;
};

template <>
struct CompositeGradient<Structured> : GradientOfValues<Structured> {};

template <>
struct Nest<Structured> {
  template <class F>
  static Structured map(Structured x, F& f) {
    for (auto& [path, field] : x.fields_) {
      detail::announce(f, path);
      std::visit([&]<class T>(T& part) { part = Nest<T>::map(part, f); }, field);
    }
    return x;
  }
};

}  // namespace sluice
