#include <algorithm>

#include <sluice/attr.h>

#include "core/support/errors.h"

namespace sluice {
namespace {

template <class T>
constexpr bool is_list = false;
template <class T>
constexpr bool is_list<std::vector<T>> = true;

std::string text_of(bool value) { return value ? "true" : "false"; }
std::string text_of(std::int64_t value) { return std::to_string(value); }
std::string text_of(float value) { return fmt::format("{}", value); }
std::string text_of(const std::string& value) {
  return to_string(Tensor::of<std::string>({}, {value}));
}
std::string text_of(DType value) { return to_string(value); }
std::string text_of(const PartialShape& value) { return to_string(value); }
std::string text_of(const Tensor& value) { return describe(value) + " " + to_string(value, 8); }
std::string text_of(const FunctionName& value) { return "@" + value.name; }
std::string text_of(const OpaqueAttr& value) { return "<" + value.description + ">"; }

template <class T>
std::string text_of(const std::vector<T>& values) {
  std::string text = "[";
  for (const T& value : values) text += (text.size() > 1 ? ", " : "") + text_of(value);
  return text + "]";
}

bool is_empty_list(const Attr::Variant& variant) {
  return std::visit(
      []<class T>(const T& value) {
        if constexpr (is_list<T>) return value.empty();
        return false;
      },
      variant);
}

template <class Entries>
auto position_of(Entries& entries, std::string_view name) {
  return std::ranges::find_if(
      entries, [&](const Attrs::Entry& entry) { return entry.name.compare(name) >= 0; });
}

}  // namespace

Attr::Attr(bool value) : value_(value) {}
Attr::Attr(std::in_place_t /*tag*/, std::int64_t value) : value_(value) {}
Attr::Attr(double value) : value_(static_cast<float>(value)) {}
Attr::Attr(const char* value) : value_(std::string(value)) {}
Attr::Attr(std::string value) : value_(std::move(value)) {}
Attr::Attr(DType value) : value_(value) {}
Attr::Attr(Shape value) : value_(PartialShape(std::move(value))) {}
Attr::Attr(PartialShape value) : value_(std::move(value)) {}
Attr::Attr(Tensor value) : value_(std::move(value)) {
  std::get<Tensor>(value_) = std::get<Tensor>(value_).owned();
}
Attr::Attr(FunctionName value) : value_(std::move(value)) {}
Attr::Attr(std::vector<bool> values) : value_(std::move(values)) {}
Attr::Attr(std::vector<std::int64_t> values) : value_(std::move(values)) {}
Attr::Attr(std::vector<float> values) : value_(std::move(values)) {}
Attr::Attr(std::vector<std::string> values) : value_(std::move(values)) {}
Attr::Attr(std::vector<DType> values) : value_(std::move(values)) {}
Attr::Attr(std::vector<PartialShape> values) : value_(std::move(values)) {}
Attr::Attr(std::vector<FunctionName> values) : value_(std::move(values)) {}
Attr::Attr(OpaqueAttr value) : value_(std::move(value)) {}

Attr::Attr(const Attr& other) = default;
Attr::Attr(Attr&& other) noexcept = default;
Attr& Attr::operator=(const Attr& other) = default;
Attr& Attr::operator=(Attr&& other) noexcept = default;
Attr::~Attr() = default;

template <class T>
const T* Attr::get_if() const {
  if constexpr (is_list<T>) {
    static const T empty;
    if (is_empty_list(value_)) return &empty;  // Files do not say what an empty list is a list of.
  }
  return std::get_if<T>(&value_);
}

std::string to_string(const Attr& attr) {
  return std::visit([](const auto& value) { return text_of(value); }, attr.variant());
}

Attrs::Attrs() = default;
Attrs::Attrs(std::initializer_list<Entry> entries) {
  entries_.reserve(entries.size());
  for (const Entry& entry : entries) set(entry.name, entry.value);
}
Attrs::Attrs(const Attrs& other) = default;
Attrs::Attrs(Attrs&& other) noexcept = default;
Attrs& Attrs::operator=(const Attrs& other) = default;
Attrs& Attrs::operator=(Attrs&& other) noexcept = default;
Attrs::~Attrs() = default;

const Attr* Attrs::find(std::string_view name) const {
  for (const Entry& entry : entries_) {
    if (entry.name == name) return &entry.value;
  }
  return nullptr;
}

template <class T>
const T& Attrs::get(std::string_view name) const {
  const Attr* attr = find(name);
  if (attr == nullptr) throw error("the attr '{}' is missing", name);
  if (const T* value = attr->get_if<T>()) return *value;
  throw error("the attr '{}' is {}, which is not a kind of value that it can take here", name,
              to_string(*attr));
}

void Attrs::set(std::string_view name, Attr value) {
  const auto place = position_of(entries_, name);
  if (place != entries_.end() && place->name == name) {
    place->value = std::move(value);
  } else {
    entries_.insert(place, {std::string(name), std::move(value)});
  }
}

void Attrs::erase(std::string_view name) {
  const auto place = position_of(entries_, name);
  if (place != entries_.end() && place->name == name) entries_.erase(place);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define SLUICE_ATTR_KIND(T)                  \
  template const T* Attr::get_if<T>() const; \
  template const T& Attrs::get<T>(std::string_view) const
// NOLINTEND(bugprone-macro-parentheses)
SLUICE_ATTR_KIND(bool);
SLUICE_ATTR_KIND(std::int64_t);
SLUICE_ATTR_KIND(float);
SLUICE_ATTR_KIND(std::string);
SLUICE_ATTR_KIND(DType);
SLUICE_ATTR_KIND(PartialShape);
SLUICE_ATTR_KIND(Tensor);
SLUICE_ATTR_KIND(FunctionName);
SLUICE_ATTR_KIND(std::vector<bool>);
SLUICE_ATTR_KIND(std::vector<std::int64_t>);
SLUICE_ATTR_KIND(std::vector<float>);
SLUICE_ATTR_KIND(std::vector<std::string>);
SLUICE_ATTR_KIND(std::vector<DType>);
SLUICE_ATTR_KIND(std::vector<PartialShape>);
SLUICE_ATTR_KIND(std::vector<FunctionName>);
SLUICE_ATTR_KIND(OpaqueAttr);
#undef SLUICE_ATTR_KIND

}  // namespace sluice
