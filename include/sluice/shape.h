#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <utility>

namespace sluice {

/// The sizes of a tensor's axes. Shapes of up to four axes need no allocation.
class Shape {
 public:
  static constexpr int max_rank = 254;

  /// The shape of a scalar.
  Shape() = default;
  Shape(std::initializer_list<std::int64_t> sizes)
      : Shape(std::span(sizes.begin(), sizes.size())) {}
  /// Throws Error if there are more than max_rank sizes.
  explicit Shape(std::span<const std::int64_t> sizes) : Shape() {
    for (const std::int64_t size : sizes) push_back(size);
  }

  Shape(const Shape& other) : sizes_(other.sizes_), rank_(other.rank_) {
    if (is_spilled()) spill(other.begin());
  }
  Shape(Shape&& other) noexcept : sizes_(other.sizes_), rank_(std::exchange(other.rank_, 0)) {}
  Shape& operator=(const Shape& other) { return *this = Shape(other); }
  Shape& operator=(Shape&& other) noexcept {
    if (this == &other) return *this;
    if (is_spilled()) delete[] sizes_.spilled;
    sizes_ = other.sizes_;
    rank_ = std::exchange(other.rank_, 0);
    return *this;
  }
  ~Shape() {
    if (is_spilled()) delete[] sizes_.spilled;
  }

  int rank() const { return rank_; }
  /// The size of an axis in [0, rank()).
  std::int64_t operator[](int axis) const { return begin()[axis]; }
  std::int64_t& operator[](int axis) { return (is_spilled() ? sizes_.spilled : local())[axis]; }
  const std::int64_t* begin() const { return is_spilled() ? sizes_.spilled : sizes_.local.data(); }
  const std::int64_t* end() const { return begin() + rank_; }

  /// The number of elements. Throws Error if a size is negative or the product overflows.
  std::int64_t element_count() const;

  /// Adds an axis. Throws Error past max_rank.
  void push_back(std::int64_t size) {
    if (rank_ >= local_rank) return push_back_spilled(size);
    local()[rank_++] = size;
  }

  friend bool operator==(const Shape& a, const Shape& b) {
    if (a.rank_ != b.rank_) return false;
    for (int axis = 0; axis < a.rank_; ++axis) {
      if (a[axis] != b[axis]) return false;
    }
    return true;
  }

 private:
  static constexpr int local_rank = 4;

  bool is_spilled() const { return rank_ > local_rank; }
  std::int64_t* local() { return sizes_.local.data(); }
  void spill(const std::int64_t* sizes);
  void push_back_spilled(std::int64_t size);

  union {
    std::array<std::int64_t, local_rank> local;
    std::int64_t* spilled;
  } sizes_{};
  int rank_ = 0;
};

/// What is known of a shape before the graph runs: perhaps the rank, and perhaps some sizes.
class PartialShape {
 public:
  static constexpr std::int64_t unknown_size = -1;

  /// Nothing is known, not even the rank. So `{}` is not a scalar: scalar() and any() cannot be
  /// misread.
  PartialShape() = default;
  PartialShape(Shape sizes) : sizes_(std::move(sizes)), has_rank_(true) {}
  PartialShape(std::initializer_list<std::int64_t> sizes) : PartialShape(Shape(sizes)) {}
  static PartialShape scalar() { return Shape{}; }
  static PartialShape any() { return {}; }
  /// A shape of which only the rank is known.
  static PartialShape of_rank(int rank);

  bool has_rank() const { return has_rank_; }
  /// The rank, or -1.
  int rank() const { return has_rank_ ? sizes_.rank() : -1; }
  /// The size of an axis; unknown_size if it is not known, or if there is no such axis.
  std::int64_t operator[](int axis) const {
    return axis >= 0 && axis < sizes_.rank() ? sizes_[axis] : unknown_size;
  }
  /// The sizes, with unknown_size where need be; none if the rank is unknown.
  const Shape& sizes() const { return sizes_; }

  /// Tells whether the rank and all sizes are known.
  bool is_complete() const;
  /// Tells whether some shape fits both this and the other.
  bool is_compatible_with(const PartialShape& other) const;

  friend bool operator==(const PartialShape&, const PartialShape&) = default;

 private:
  Shape sizes_;
  bool has_rank_ = false;
};

/// All that is known of a shape that fits both. Throws Error if none does.
PartialShape refine(const PartialShape& a, const PartialShape& b);
/// All that is known of a shape that fits one or the other.
PartialShape generalize(const PartialShape& a, const PartialShape& b);

/// Gives "[2, 3]", "[?, 3]", or "[...]" for an unknown rank.
std::string to_string(const Shape& shape);
std::string to_string(const PartialShape& shape);

}  // namespace sluice
