#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <new>
#include <utility>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif

namespace sluice {

/// A cache of freed blocks from operator new, with a free list (a stack) for each size class.
///
/// The C library would do this for blocks of up to 1 kB. It takes a lock for larger ones, and gives
/// the largest back to the system, which then has to clear each of their pages anew.
class IdleBlocks {
 public:
  IdleBlocks() = default;
  IdleBlocks(const IdleBlocks&) = delete;
  IdleBlocks& operator=(const IdleBlocks&) = delete;
  ~IdleBlocks() { clear(); }

  /// The size of the block that serves for that many bytes: at most an eighth more.
  static constexpr std::size_t size_for(std::size_t bytes) { return size_in(stack_for(bytes)); }

  std::size_t bytes() const { return bytes_; }

  /// A block of size_for(bytes), or null.
  void* take(std::size_t bytes) {
    const std::size_t stack = stack_for(bytes);
    Link* const block = tops_[stack];
    if (block == nullptr) return nullptr;
    ASAN_UNPOISON_MEMORY_REGION(block, bytes);
    tops_[stack] = block->next;
    bytes_ -= size_in(stack);
    return block;
  }

  /// Takes over a block of size_for(bytes).
  void keep(void* block, std::size_t bytes) {
    const std::size_t stack = stack_for(bytes);
    tops_[stack] = new (block) Link{tops_[stack]};
    bytes_ += size_in(stack);
    ASAN_POISON_MEMORY_REGION(tops_[stack] + 1, size_in(stack) - sizeof(Link));
  }

  /// Calls receive(block, its size) for each block, which is then no longer here.
  template <class F>
  void drain(F receive) {
    for (std::size_t stack = 0; bytes_ > 0; ++stack) {
      while (tops_[stack] != nullptr) receive(take(size_in(stack)), size_in(stack));
    }
  }

  void clear() {
    drain([](void* block, std::size_t /*size*/) { ::operator delete(block); });
  }

 private:
  struct Link {
    Link* next;
  };
  /// Each doubling of size has this many stacks, so a size is one of 9 to 16 times a power of two.
  static constexpr std::size_t steps = 8;

  static constexpr std::size_t stack_for(std::size_t bytes) {
    const std::size_t last = bytes <= 2 * steps ? 2 * steps - 1 : bytes - 1;
    const std::size_t shift = std::bit_width(last / (2 * steps));
    return shift * steps + (last >> shift) - steps;
  }
  static constexpr std::size_t size_in(std::size_t stack) {
    return (stack % steps + steps + 1) << (stack / steps);
  }

  std::array<Link*, 64 * steps> tops_ = {};
  std::size_t bytes_ = 0;
};

}  // namespace sluice
