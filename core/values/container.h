#pragma once

#include <cstdint>

#include "core/values/storage.h"

namespace sluice {

/// The kinds of things that change. Each may hold handles only to kinds that come before its own,
/// so none can keep itself alive, and no chain of them is long.
enum class Handle : std::uint8_t { none, variable, tensor_array, stack };

/// An object that holds tensors, which may hold objects in turn. Destroying and adding such nests
/// is recursive, so their depth is limited.
class Container : public Object {
 public:
  /// The last kind of handle that a value is, or has held at any depth.
  static Handle handle_in(const Tensor& value);

  const Container* as_container() const final { return this; }

 protected:
  explicit Container(Handle kind = Handle::none) : handle_(kind) {}

  /// Takes note of what a value holds that is to be kept in a list or an optional. Throws Error if
  /// that would nest containers more than max_nesting deep.
  void admit(const Tensor& value) {
    if (!is_plain(value.dtype())) note(value);
  }
  /// Takes note of all that another container holds.
  void inherit(const Container& other);

 private:
  void note(const Tensor& value);

  int depth_ = 1;
  Handle handle_;
};

/// Passes on a value that is to be kept in something that changes. Throws Error if it holds a
/// handle that the keeper may not.
Tensor kept_in(Handle keeper, Tensor value);

}  // namespace sluice
