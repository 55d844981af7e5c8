#include "executor/runtime/stack_guard.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <pthread.h>

#include "core/support/errors.h"

namespace sluice {
namespace {

/// Enough for a kernel, for planning a function, and for throwing.
constexpr std::size_t stack_margin = 256 << 10;

/// A stack grows down towards its lowest address.
struct StackBounds {
  std::uintptr_t lowest = 0;
  std::size_t size = 0;
};

StackBounds bounds_of_this_thread() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<std::uintptr_t>(lowest), size};
}

}  // namespace

bool has_stack_room() {
  thread_local const StackBounds stack = bounds_of_this_thread();
  // Not the address of a local, which AddressSanitizer may move to the heap.
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  return here < stack.lowest || here - stack.lowest >= std::min(stack_margin, stack.size / 4);
}

void expect_stack_room() {
  if (has_stack_room()) return;
  throw error("loops and calls nest too deeply for the thread's stack of {} KiB",
              bounds_of_this_thread().size >> 10)
      .with_fix("end the recursion sooner, or run on one thread with a larger stack (ulimit -s)");
}

}  // namespace sluice
