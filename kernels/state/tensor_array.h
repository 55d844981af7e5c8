#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sluice/registry.h>

#include "core/objects/packed_rows.h"

namespace sluice {

/// A mutable array of tensors: each element is written once, and then read. Every method is
/// atomic, and throws Error for a use that the array does not allow. Its elements are either
/// all packed, which lasts for as long as they are used in the ordinary way, or none is.
class TensorArray final : public Sequence {
 public:
  static constexpr DType dtype = DType::resource;
  static constexpr const char* kind = "a TensorArray";

  struct Options {
    DType element_dtype = DType::unknown;
    PartialShape element_shape = {};
    bool grows = false;
    bool clears_after_read = true;
    bool has_identical_shapes = false;  ///< The first write then fixes the element shape.
    bool is_gradient = false;           ///< Repeated writes then add up.
  };

  /// It takes room only up to the last element that is used.
  TensorArray(MemoryBudget* /*home*/, Options options, std::int64_t size)
      : Sequence(HandleKind::tensor_array), options_(std::move(options)), size_(size) {}

  std::string describe() const override;
  std::int64_t size() const;
  bool grows() const;
  /// Refines the element shape by what a reader knows of it, and returns it.
  PartialShape refine_shape(DType wanted, const PartialShape& shape);

  /// The value must have been through compact().
  void write(KernelCall& call, std::int64_t index, Tensor value);
  /// An element that was not written reads as zeros, if its shape is known.
  Tensor read(const KernelCall& call, std::int64_t index, DType wanted);
  /// These write or read all the elements at once, without a copy, if that is possible and right.
  bool write_all(const KernelCall& call, const Tensor& rows);
  std::optional<Tensor> read_all(const KernelCall& call);
  /// The handle of the gradient array for a source, made on first use: its elements have this
  /// array's shapes behind `leading`. From then on this array does not grow.
  Tensor gradient(const KernelCall& call, const std::string& source, const Shape& leading);
  /// Frees the elements, and makes any further use an error.
  void close();

  bool try_lock() override { return mutex_.try_lock(); }
  void unlock() override { mutex_.unlock(); }
  std::int64_t loose_count() const override { return std::ssize(elements_); }
  std::optional<Survey> survey() const override;
  const PackedRows& rows() const override { return rows_; }
  PackedRows& pack(const RowType& type, PackedRows::Access access, MemoryBudget* budget) override;
  void rows_changed() override;

 private:
  struct Element {
    Tensor value;
    PartialShape shape;  // Known once the element, or its forward twin, has been written.
    bool was_read = false;
  };

  std::unique_lock<std::mutex> lock_open() const;
  void expect_dtype(DType wanted) const;
  Element& element_at(const KernelCall& call, std::int64_t index);
  bool is_packed(std::int64_t index) const { return index >= 0 && index < rows_.size(); }
  std::int64_t count_written() const;
  bool write_packed(std::int64_t index, const Tensor& value);
  void mark_as_read(const KernelCall& call, std::int64_t first, std::int64_t last);
  void unpack(const KernelCall& call);

  mutable std::mutex mutex_;
  Options options_;
  std::int64_t size_;
  bool is_closed_ = false;
  /// For a gradient array: elements that are not written have shapes, which packing would lose.
  bool has_shapes_of_twins_ = false;
  std::optional<Charge> charge_;
  std::vector<Element> elements_;
  PackedRows rows_;
  std::vector<std::pair<std::string, Tensor>> gradients_;
};

}  // namespace sluice
