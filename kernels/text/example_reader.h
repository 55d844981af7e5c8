#pragma once

/// Reads features from serialized tf.Example and tf.SequenceExample messages, without copying the
/// messages. formats/sluice_example.proto declares them.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/sparse/ragged_tensor.h"

namespace sluice {

/// One feature of each of a batch of examples.
struct FeatureColumn {
  /// A row for each example. For a feature list, that has a row for each step.
  RaggedTensor rows;
  ScratchVector<bool> is_present;
};

/// The features of a batch of examples, or their feature lists, that have certain keys.
class FeatureReader {
 public:
  /// The examples and the keys must outlive it. Throws Error for an example that is malformed.
  FeatureReader(const KernelCall& call, std::span<const std::string> examples, bool reads_lists,
                const std::vector<std::string_view>& keys);

  /// Throws Error if a feature holds values of another type.
  FeatureColumn column(std::string_view key, DType dtype) const;

 private:
  template <class T>
  FeatureColumn column_of(std::size_t slot) const;

  const KernelCall& call_;
  bool reads_lists_;
  std::size_t example_count_;
  ScratchHashMap<std::string_view, std::size_t> slots_;
  /// By example and slot.
  ScratchVector<std::optional<std::string_view>> messages_;
};

}  // namespace sluice
