#include "core/objects/lookup_table.h"

#include <algorithm>
#include <cstring>

#include "core/support/errors.h"
#include "core/values/dispatch.h"
#include "core/values/tensor_buffer.h"

namespace sluice {
namespace {

/// About what the hash map spends on an entry, besides its text.
constexpr std::size_t entry_overhead = 112;

std::string_view bytes_of_element(const Tensor& tensor, std::int64_t index) {
  if (tensor.dtype() == DType::string) return static_cast<const std::string*>(tensor.data())[index];
  return {static_cast<const char*>(tensor.data()) + index * size_of(tensor.dtype()),
          size_of(tensor.dtype())};
}

void set_element_bytes(Tensor& tensor, std::int64_t index, std::string_view bytes) {
  if (tensor.dtype() == DType::string) {
    StringBuffer::of_writable(tensor).assign(
        static_cast<std::string*>(tensor.mutable_data())[index], bytes);
  } else {
    bytes.copy(static_cast<char*>(tensor.mutable_data()) + index * size_of(tensor.dtype()),
               bytes.size());
  }
}

std::string packed_value(const Tensor& values, std::int64_t first, std::int64_t count) {
  std::string packed;
  for (std::int64_t i = first; i < first + count; ++i) {
    const std::string_view bytes = bytes_of_element(values, i);
    const std::size_t length = bytes.size();
    if (values.dtype() == DType::string)
      packed.append(reinterpret_cast<const char*>(&length), sizeof length);
    packed += bytes;
  }
  return packed;
}

void unpack_value(std::string_view packed, Tensor& values, std::int64_t first) {
  if (values.dtype() != DType::string) return set_element_bytes(values, first, packed);
  for (std::size_t length = 0; !packed.empty(); packed.remove_prefix(length)) {
    packed.remove_prefix(packed.copy(reinterpret_cast<char*>(&length), sizeof length));
    set_element_bytes(values, first++, packed.substr(0, length));
  }
}

}  // namespace

LookupTable::LookupTable(Type type, MemoryBudget* budget)
    : is_filled(type.is_mutable),
      type_(std::move(type)),
      budget_(budget),
      charge_(budget, entry_overhead) {
  expect_type<Union<Indices, Types<std::string>>>(type_.keys);
  if (type_.values != DType::string && !is_plain(type_.values)) reject_dtype(type_.values);
}

LookupTable& LookupTable::edit(Tensor& table, MemoryBudget* budget) {
  if (table.is_writable() && object_of<LookupTable>(table).budget_ == budget)
    return object_of<LookupTable>(table);
  const LookupTable& shared = object_of<LookupTable>(table);
  Tensor own = make_object<LookupTable>(shared.type_, budget);
  auto& copy = object_of<LookupTable>(own);
  for (const auto& [key, entry] : shared.entries_) {
    copy.next_order_ = entry.order;
    copy.set(key, entry.value);
  }
  copy.next_order_ = shared.next_order_;
  copy.is_filled = shared.is_filled;
  copy.reserved_keys = shared.reserved_keys;
  table = std::move(own);
  return copy;
}

std::string LookupTable::describe() const {
  return fmt::format("table of {} entries, from {} to {}{}", size(), type_.keys, type_.values,
                     type_.value_shape);
}

bool LookupTable::has_entries_of(const LookupTable& other) const {
  const auto is_in_other = [&](const auto& entry) {
    const auto found = other.entries_.find(entry.first);
    return found != other.entries_.end() && found->second.value == entry.second.value;
  };
  const auto reserved = std::ranges::count_if(reserved_keys, [&](const Tensor& key) {
    return other.entries_.contains(bytes_of_element(key, 0));
  });
  return size() + reserved == other.size() && std::ranges::all_of(entries_, is_in_other);
}

void LookupTable::expect_unreserved(const Tensor& keys) const {
  expect_keys(keys);
  for (const Tensor& reserved : reserved_keys) {
    for (std::int64_t i = 0, count = keys.size(); i < count; ++i) {
      if (bytes_of_element(keys, i) == bytes_of_element(reserved, 0))
        throw error("the key {} marks the table's free slots", to_string(reserved));
    }
  }
}

void LookupTable::expect_keys(const Tensor& keys) const {
  if (keys.dtype() != type_.keys) throw error("a {} has no keys of {}", describe(), keys.dtype());
}

Shape LookupTable::values_shape(const Tensor& keys) const {
  Shape shape = keys.shape();
  for (const std::int64_t size : type_.value_shape) shape.push_back(size);
  return shape;
}

Tensor LookupTable::find(const Tensor& keys, const Tensor& fallback, MemoryBudget* budget) const {
  expect_keys(keys);
  Tensor values = allocate_tensor(type_.values, values_shape(keys), budget);
  const std::int64_t width = type_.value_shape.element_count();
  if (fallback.dtype() != type_.values ||
      (fallback.size() != width && fallback.size() != values.size())) {
    throw error("a {} cannot have the default {}", describe(), sluice::describe(fallback));
  }
  for (std::int64_t i = 0, count = keys.size(), fallbacks = fallback.size(); i < count; ++i) {
    if (const auto found = entries_.find(bytes_of_element(keys, i)); found != entries_.end()) {
      unpack_value(found->second.value, values, i * width);
      continue;
    }
    for (std::int64_t at = i * width; at < (i + 1) * width; ++at)
      set_element_bytes(values, at, bytes_of_element(fallback, at % fallbacks));
  }
  return values;
}

LookupTable::Entries LookupTable::entries(MemoryBudget* budget) const {
  Entries all = {allocate_tensor(type_.keys, {size()}, budget), {}};
  all.values = allocate_tensor(type_.values, values_shape(all.keys), budget);
  auto ordered = map_to_vector(entries_, [](const auto& entry) { return &entry; });
  std::sort(ordered.begin(), ordered.end(),
            [](const auto* a, const auto* b) { return a->second.order < b->second.order; });
  for (std::int64_t i = 0; i < size(); ++i) {
    set_element_bytes(all.keys, i, ordered[i]->first);
    unpack_value(ordered[i]->second.value, all.values, i * type_.value_shape.element_count());
  }
  return all;
}

void LookupTable::set(std::string_view key, std::string value) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) {
    charge_.grow(entry_overhead + key.size() + value.size());
    entries_.emplace(key, Entry{next_order_++, std::move(value)});
  } else {
    charge_.grow(value.size());
    charge_.shrink(std::exchange(found->second.value, std::move(value)).size());
  }
}

void LookupTable::insert(const Tensor& keys, const Tensor& values) {
  expect_keys(keys);
  const std::int64_t width = type_.value_shape.element_count();
  if (values.dtype() != type_.values || values.size() != values_shape(keys).element_count()) {
    throw error("a {} cannot take {} for the keys {}", describe(), sluice::describe(values),
                sluice::describe(keys));
  }
  for (std::int64_t i = 0, count = keys.size(); i < count; ++i) {
    std::string value = packed_value(values, i * width, width);
    const auto found = type_.is_mutable ? entries_.end() : entries_.find(bytes_of_element(keys, i));
    if (found != entries_.end() && found->second.value != value)
      throw error("the key {} is given two values", to_string(keys.view(i, {})));
    set(bytes_of_element(keys, i), std::move(value));
  }
  for (const Tensor& key : reserved_keys) remove(key);
}

void LookupTable::remove(const Tensor& keys) {
  expect_keys(keys);
  for (std::int64_t i = 0, count = keys.size(); i < count; ++i) {
    const auto found = entries_.find(bytes_of_element(keys, i));
    if (found == entries_.end()) continue;
    charge_.shrink(entry_overhead + found->first.size() + found->second.value.size());
    entries_.erase(found);
  }
}

}  // namespace sluice
