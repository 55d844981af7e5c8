#pragma once

#include <map>
#include <mutex>
#include <string>

#include <sluice/graph.h>
#include <sluice/state.h>

#include "core/storage.h"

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

/// Tells whether a node gives a variable's ref or handle.
bool is_variable(const Node& node);
/// The name in a State of the variable that a VariableV2 or VarHandleOp stands for.
std::string variable_name(const Node& node);

namespace detail {

/// The inside of a State.
class VariableTable {
 public:
  static VariableTable& of(const State& state);

  /// The handle of a variable, which is created, without a value, if need be.
  Tensor handle(std::string_view name);
  /// The value of a variable, if it exists and has one.
  Tensor peek(std::string_view name) const;
  /// Every variable that has a value.
  std::map<std::string, Tensor> snapshot() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Tensor, std::less<>> handles_;
};

}  // namespace detail

using detail::VariableTable;

}  // namespace sluice
