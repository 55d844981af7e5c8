#pragma once

#include <cstddef>
#include <memory_resource>
#include <new>

#include <sluice/registry.h>

#include "core/ops/run_context.h"

namespace sluice {

/// Memory for a kernel's own std::pmr containers, which counts towards the run's memory limit. It
/// must outlive them, and serves one thread and types of ordinary alignment.
class ScratchMemory final : public std::pmr::memory_resource {
 public:
  explicit ScratchMemory(const KernelCall& call) : charge_(call.context().memory(), 0) {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    charge_.grow(bytes);
    return ::operator new(bytes);
  }
  void do_deallocate(void* block, std::size_t bytes, std::size_t /*alignment*/) override {
    ::operator delete(block);
    charge_.shrink(bytes);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  Charge charge_;
};

}  // namespace sluice
