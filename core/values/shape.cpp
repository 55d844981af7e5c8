#include <algorithm>

#include <sluice/shape.h>

#include "core/support/errors.h"

namespace sluice {

std::int64_t Shape::element_count() const {
  // Axes of size 0 are left out of the check, so that no product of sizes can overflow later.
  std::int64_t count = 1;
  bool is_empty = false;
  for (const std::int64_t size : *this) {
    if (size < 0) throw error("the shape {} has a negative size", *this);
    if (size == 0) {
      is_empty = true;
    } else if (__builtin_mul_overflow(count, size, &count)) {
      throw Error(fmt::format("the shape {} has more elements than any memory holds", *this),
                  Error::Kind::out_of_memory);
    }
  }
  return is_empty ? 0 : count;
}

void Shape::spill(const std::int64_t* sizes) {
  sizes_.spilled = new std::int64_t[rank_];
  std::copy_n(sizes, rank_, sizes_.spilled);
}

void Shape::push_back_spilled(std::int64_t size) {
  if (rank_ == max_rank) throw error("a tensor may have at most {} axes", max_rank);
  auto* longer = new std::int64_t[rank_ + 1];
  *std::copy(begin(), end(), longer) = size;
  if (is_spilled()) delete[] sizes_.spilled;
  sizes_.spilled = longer;
  ++rank_;
}

PartialShape PartialShape::of_rank(int rank) {
  Shape sizes;
  for (int axis = 0; axis < rank; ++axis) sizes.push_back(unknown_size);
  return sizes;
}

bool PartialShape::is_complete() const {
  return has_rank_ && std::ranges::all_of(sizes_, [](auto n) { return n >= 0; });
}

bool PartialShape::is_compatible_with(const PartialShape& other) const {
  if (!has_rank_ || !other.has_rank_) return true;
  return std::equal(sizes_.begin(), sizes_.end(), other.sizes_.begin(), other.sizes_.end(),
                    [](auto a, auto b) { return a < 0 || b < 0 || a == b; });
}

PartialShape refine(const PartialShape& a, const PartialShape& b) {
  if (!a.is_compatible_with(b)) throw error("the shapes {} and {} do not agree", a, b);
  if (!a.has_rank()) return b;
  Shape sizes = a.sizes();
  for (int axis = 0; axis < sizes.rank(); ++axis) sizes[axis] = std::max(a[axis], b[axis]);
  return sizes;
}

PartialShape generalize(const PartialShape& a, const PartialShape& b) {
  if (!a.has_rank() || a.rank() != b.rank()) return {};
  Shape sizes = a.sizes();
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    if (a[axis] != b[axis]) sizes[axis] = PartialShape::unknown_size;
  }
  return sizes;
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", joined(shape)); }

std::string to_string(const PartialShape& shape) {
  if (!shape.has_rank()) return "[...]";
  std::string text = "[";
  for (const std::int64_t size : shape.sizes()) {
    if (text.size() > 1) text += ", ";
    text += size < 0 ? "?" : std::to_string(size);
  }
  return text + "]";
}

}  // namespace sluice
