#include <array>

#include <sluice/structured.h>

#include "core/support/errors.h"
#include "gradients/rules/algebra.h"

namespace sluice {
namespace {

using Fields = std::map<std::string, Structured::Field>;

bool is_within(const std::string& path, const std::string& group) {
  return path.starts_with(group + '.');
}

bool has_fields_within(const Fields& fields, const std::string& group) {
  const auto first = fields.lower_bound(group + '.');
  return first != fields.end() && is_within(first->first, group);
}

void check_new_path(const Fields& fields, const std::string& path) {
  if (('.' + path + '.').find("..") != std::string::npos) {
    throw error("the path '{}' has an empty name in it", path);
  }
  for (std::size_t dot = path.find('.'); dot != std::string::npos; dot = path.find('.', dot + 1)) {
    if (!fields.contains(path.substr(0, dot))) continue;
    throw error("the path '{}' leads through '{}', which holds no fields", path,
                path.substr(0, dot));
  }
}

Error no_such_field(const Fields& fields, const std::string& path) {
  NearestName nearest(path);
  for (const auto& [known, field] : fields) nearest.consider(known);
  return error("there is no field '{}'", path)
      .with_fix(nearest.suggestion("see fields() for those that there are"));
}

Value values_in(const Structured::Field& field) {
  return std::visit([](const auto& part) { return components_of(part)[0]; }, field);
}

void expect_same_paths(const std::map<std::string, Value>& found,
                       const std::map<std::string, Value>& wanted) {
  for (const auto& [path, value] : wanted) {
    if (!found.contains(path)) throw error("no values were given for the field '{}'", path);
  }
  for (const auto& [path, value] : found) {
    if (!wanted.contains(path))
      throw error("values were given for '{}', which is not a field of floats", path);
  }
}

Value combined(Value a, Value b, const std::function<Value(Value, Value)>& f) { return f(a, b); }

template <Composite T>
T combined(const T& a, const T& b, const std::function<Value(Value, Value)>& f) {
  return a.map_values(b, f);
}

}  // namespace

Structured Structured::with(const std::string& path, Field field) const {
  check_new_path(fields_, path);
  Structured copy = without(path);
  copy.fields_.emplace(path, std::move(field));
  return copy;
}

Structured Structured::with(const std::string& path, const Structured& fields) const {
  check_new_path(fields_, path);
  Structured copy = without(path);
  for (const auto& [inner, field] : fields.fields_)
    copy.fields_.emplace(fmt::format("{}.{}", path, inner), field);
  return copy;
}

Structured Structured::without(const std::string& path) const {
  Structured copy = *this;
  std::erase_if(copy.fields_, [&](const auto& entry) {
    return entry.first == path || is_within(entry.first, path);
  });
  return copy;
}

bool Structured::contains(const std::string& path) const {
  return fields_.contains(path) || has_fields_within(fields_, path);
}

Structured Structured::within(const std::string& path) const {
  if (!contains(path)) throw no_such_field(fields_, path);
  if (fields_.contains(path)) reject_type(path);
  Structured inner;
  for (const auto& [whole, field] : fields_) {
    if (is_within(whole, path)) inner.fields_.emplace(whole.substr(path.size() + 1), field);
  }
  return inner;
}

std::map<std::string, Value> Structured::values() const {
  std::map<std::string, Value> floats;
  for (const auto& [path, field] : fields_) {
    const Value value = values_in(field);
    if (is_floating(gradient_type(value.type()).dtype)) floats.emplace(path, value);
  }
  return floats;
}

Structured Structured::with_values(const std::map<std::string, Value>& values) const {
  expect_same_paths(values, this->values());
  Structured copy = *this;
  for (const auto& entry : values) {
    std::visit([&](auto& part) { part = with_components(part, {entry.second}); },
               copy.fields_.at(entry.first));
  }
  return copy;
}

Structured Structured::map_values(const std::function<Value(Value)>& f) const {
  Structured copy = *this;
  const auto map_field = [&]<class T>(T& part) {
    if constexpr (Composite<T>) {
      part = part.map_values(f);
    } else {
      part = f(part);
    }
  };
  for (const auto& [path, value] : values()) std::visit(map_field, copy.fields_.at(path));
  return copy;
}

Structured Structured::map_values(const Structured& other,
                                  const std::function<Value(Value, Value)>& f) const {
  const std::map<std::string, Value> floats = values();
  expect_same_paths(other.values(), floats);
  Structured copy = *this;
  for (const auto& entry : floats) {
    std::visit([&]<class T>(T& part) { part = combined(part, other.get<T>(entry.first), f); },
               copy.fields_.at(entry.first));
  }
  return copy;
}

const Structured::Field& Structured::at(const std::string& path) const {
  if (const auto found = fields_.find(path); found != fields_.end()) return found->second;
  if (!contains(path)) throw no_such_field(fields_, path);
  throw error("the field '{}' holds further fields", path)
      .with_fix("ask for one of them, or use within()");
}

void Structured::reject_type(const std::string& path) const {
  constexpr std::array<const char*, std::variant_size_v<Field>> types = {
      "Value", "Ragged", "Sparse", "IndexedSlices", "Masked"};
  const char* type = types[at(path).index()];
  throw error("the field '{}' is of the type {}", path, type)
      .with_fix(fmt::format("use get<{}>()", type));
}

}  // namespace sluice
