#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/values/storage.h"

namespace sluice {

/// A hash table from integers or strings to values of one type and shape. It is a value, as a list
/// is: a State keeps it in a VariableCell, and copies of the State share it until one changes it.
class LookupTable final : public Object {
 public:
  static constexpr DType dtype = DType::variant;
  static constexpr const char* kind = "a lookup table";

  struct Type {
    DType keys, values;
    Shape value_shape = {};
    bool is_mutable = false;

    friend bool operator==(const Type&, const Type&) = default;
  };

  /// All the keys as a vector, in the order in which they came, and a row of values for each.
  struct Entries {
    Tensor keys, values;
  };

  /// Its memory is charged to the budget, which may be null. Throws Error for an unsupported type.
  LookupTable(Type type, MemoryBudget* budget);
  /// The table that a tensor holds, which is first replaced by a copy if it is shared, or is
  /// charged to another budget.
  static LookupTable& edit(Tensor& table, MemoryBudget* budget);

  const Type& type() const { return type_; }
  std::int64_t size() const { return static_cast<std::int64_t>(entries_.size()); }
  std::string describe() const override;
  /// The other's entries for this one's reserved keys do not count.
  bool has_entries_of(const LookupTable& other) const;

  // These throw Error for keys or values that do not fit the table, or past the memory limit.

  /// `fallback` is one value, or one for each key.
  Tensor find(const Tensor& keys, const Tensor& fallback, MemoryBudget* budget) const;
  Entries entries(MemoryBudget* budget) const;
  /// Unless the table is mutable, a key cannot be given a second value.
  void insert(const Tensor& keys, const Tensor& values);
  void remove(const Tensor& keys);
  void expect_unreserved(const Tensor& keys) const;

  /// A fixed table cannot be read until it has been filled.
  bool is_filled = false;
  /// The keys that mark the free slots of a MutableDenseHashTable, and so are never entries.
  std::vector<Tensor> reserved_keys;

 private:
  struct Entry {
    std::int64_t order;
    /// The elements' bytes. A string's come after its length.
    std::string value;
  };
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  void expect_keys(const Tensor& keys) const;
  Shape values_shape(const Tensor& keys) const;
  void set(std::string_view key, std::string value);

  Type type_;
  const MemoryBudget* budget_;
  Charge charge_;
  std::int64_t next_order_ = 0;
  std::unordered_map<std::string, Entry, Hash, std::equal_to<>> entries_;
};

}  // namespace sluice
