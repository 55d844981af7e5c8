#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/graph.h>
#include <sluice/state.h>

#include "core/values/storage.h"

namespace sluice {

/// A variable, of either kind. At run time a resource handle and a ref are both a scalar that holds
/// one of these.
class VariableCell final : public Object {
 public:
  static constexpr DType dtype = DType::resource;
  static constexpr const char* kind = "a variable";

  explicit VariableCell(std::string name, Tensor value = {})
      : name_(std::move(name)), value_(std::move(value)) {}

  const std::string& name() const { return name_; }
  std::string describe() const override { return "variable '" + name_ + "'"; }

  /// The value; without one if the variable has not been initialised.
  Tensor peek() const {
    const std::scoped_lock lock(mutex_);
    return value_;
  }
  /// The value. Throws Error if there is none, or if it is of another type.
  Tensor read(DType wanted) const;
  /// Throws as read() would, if the variable held that value.
  void expect_initialised(const Tensor& value, DType wanted) const;

  /// Calls change(Tensor&) as one atomic step. It must not leave a borrowed tensor there, nor, if
  /// it throws, a changed one. It must not wait for other threads.
  template <class F>
  void update(F change) {
    const std::scoped_lock lock(mutex_);
    change(value_);
  }

 private:
  const std::string name_;
  mutable std::mutex mutex_;
  Tensor value_;
};

namespace detail {

/// The implementation of State: thread-safe maps from names to variables, tables and assets.
class VariableTable {
 public:
  static VariableTable& of(const State& state);

  /// The handle of a variable, which is created, without a value, if need be.
  Tensor handle(std::string_view name);
  /// The value of a variable, if it exists and has one.
  Tensor peek(std::string_view name) const;
  /// Every variable that has a value.
  std::map<std::string, Tensor> snapshot() const;
  /// Gives a variable a value, as State::set does, but for a name that is known to be right.
  void assign(std::string_view name, const Tensor& value);

  /// Likewise for lookup tables, whose names are apart from those of variables.
  Tensor table_handle(std::string_view name);
  std::map<std::string, Tensor> tables() const;
  void assign_table(std::string_view name, const Tensor& table);

  /// The contents of one of a model's files, as a string; without a value if there is no such file.
  Tensor asset(std::string_view name) const;
  void set_assets(std::map<std::string, Tensor, std::less<>> assets);

  struct NotedValue {
    const VariableCell* cell;
    Tensor value;
  };
  /// Appends the value of every variable and table. Nothing is copied.
  void note_values(std::vector<NotedValue>& values) const;
  /// Gives them those values again. Any that has been made since then loses its own.
  void roll_back(std::span<const NotedValue> values);

  /// Tells whether it holds no variable's value, no table and no asset.
  bool is_empty() const;

  /// Tells, with one atomic load, whether take_unchecked_names() may have any to give.
  static bool has_unchecked_names(const State& state) {
    return state.table_ && state.table_->has_unchecked_.load(std::memory_order_relaxed);
  }
  /// The names of the variables that State::set has created, which may be misspelt. Each is given
  /// out once, by this table or by that of a copy of its State.
  std::vector<std::string> take_unchecked_names();

 private:
  friend class sluice::State;

  using ByName = std::map<std::string, Tensor, std::less<>>;

  struct UncheckedName {
    std::string name;
    std::atomic<bool> is_taken = false;
  };

  Tensor handle_in(ByName& handles, std::string_view name);
  std::map<std::string, Tensor> values_in(const ByName& handles) const;
  /// Notes the name as unchecked, unless the variable exists.
  void note_if_new(std::string_view name);
  void share_unchecked_names(const VariableTable& other);

  mutable std::mutex mutex_;
  ByName handles_, table_handles_, assets_;
  std::vector<std::shared_ptr<UncheckedName>> unchecked_;
  std::atomic<bool> has_unchecked_ = false;
};

}  // namespace detail

using detail::VariableTable;

}  // namespace sluice
