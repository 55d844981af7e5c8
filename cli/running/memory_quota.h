#pragma once

#include <cstddef>
#include <string>

#include <sluice/error.h>
#include <sluice/memory.h>
#include <sluice/tensor.h>

namespace sluice::cli {

/// Applies --max-memory to the tensors that the command makes itself, outside any run.
class MemoryQuota {
 public:
  /// A limit of 0 is the default one.
  explicit MemoryQuota(std::size_t limit)
      : limit_(limit != 0 ? limit : default_memory_limit()), left_(limit_) {}

  /// Throws Error, which names a tensor as `what`, if too little is left for it.
  void take(const std::string& what, DType dtype, const Shape& shape) {
    const std::size_t width = is_plain(dtype) ? size_of(dtype) : sizeof(std::string);
    const auto count = static_cast<std::size_t>(shape.element_count());
    if (count > left_ / width) {
      throw Error(what + " of shape " + to_string(shape) + " would pass the memory limit of " +
                      std::to_string(limit_) + " bytes",
                  Error::Kind::out_of_memory)
          .with_fix("use smaller sizes, or raise the limit (--max-memory)");
    }
    left_ -= count * width;
  }

 private:
  std::size_t limit_, left_;
};

}  // namespace sluice::cli
