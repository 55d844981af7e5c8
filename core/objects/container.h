#pragma once

#include <cstdint>

#include "core/values/storage.h"

namespace sluice {

/// The kinds of mutable resource. Each may hold handles only to the kinds before its own, which
/// rules out reference cycles and long chains.
enum class HandleKind : std::uint8_t { none, variable, tensor_array, stack };

/// An object that holds tensors, which may hold objects in turn. Destroying and adding such nests
/// is recursive, so their depth is limited.
class Container : public Object {
 public:
  /// The highest kind of handle that a value is, or has held at any depth.
  static HandleKind handle_in(const Tensor& value);

  const Container* as_container() const final { return this; }

 protected:
  explicit Container(HandleKind kind = HandleKind::none) : handle_(kind) {}

  /// Records the depth and the handles of a value that is about to be stored here. Throws Error if
  /// that would nest containers more than max_nesting deep.
  void admit(const Tensor& value) {
    if (!is_plain(value.dtype())) note(value);
  }
  /// Likewise for all that another container holds.
  void inherit(const Container& other);

 private:
  void note(const Tensor& value);

  int depth_ = 1;
  HandleKind handle_;
};

/// Returns a value that is about to be stored in a resource of that kind. Throws Error if it holds
/// a handle that such a resource may not.
Tensor kept_in(HandleKind keeper, Tensor value);

}  // namespace sluice
