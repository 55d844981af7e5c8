#include "core/objects/container.h"

#include <algorithm>
#include <array>

#include "core/support/errors.h"

namespace sluice {
namespace {

const Container* container_in(const Tensor& value) {
  const Object* object = object_in(value);
  return object != nullptr ? object->as_container() : nullptr;
}

const char* name_of(HandleKind handle) {
  constexpr std::array names = {"nothing", "a variable", "a TensorArray", "a stack"};
  return names.at(static_cast<std::size_t>(handle));
}

}  // namespace

HandleKind Container::handle_in(const Tensor& value) {
  if (is_plain(value.dtype())) return HandleKind::none;
  if (const Container* container = container_in(value)) return container->handle_;
  return value.dtype() == DType::resource ? HandleKind::variable : HandleKind::none;
}

void Container::inherit(const Container& other) {
  depth_ = std::max(depth_, other.depth_);
  handle_ = std::max(handle_, other.handle_);
}

void Container::note(const Tensor& value) {
  if (const Container* inner = container_in(value)) {
    if (inner->depth_ >= max_nesting) {
      throw error("lists and optionals are nested more than {} deep", max_nesting)
          .with_fix("keep the values side by side in one list");
    }
    depth_ = std::max(depth_, inner->depth_ + 1);
  }
  handle_ = std::max(handle_, handle_in(value));
}

Tensor kept_in(HandleKind keeper, Tensor value) {
  if (const HandleKind held = Container::handle_in(value); held >= keeper) {
    throw error("{} cannot hold a handle to {}", name_of(keeper), name_of(held))
        .with_fix("carry the handle as a value, or in a list");
  }
  return value;
}

}  // namespace sluice
