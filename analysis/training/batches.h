#pragma once

#include <cstdint>
#include <vector>

#include <sluice/training.h>

namespace sluice {

/// Cuts examples into batches. A step's batch depends only on its number and the seed.
class Batches {
 public:
  /// `input` gives the value that an array feeds. Throws Error if an array does not fit it, or if
  /// the arrays differ in length. See TrainingOptions for a `batch_size` of 0.
  Batches(const Examples& examples, const std::function<Value(const std::string&)>& input,
          std::int64_t batch_size, std::optional<std::uint32_t> shuffling_seed);

  std::int64_t batch_size() const { return batch_size_; }
  std::int64_t per_epoch() const { return per_epoch_; }
  const std::vector<Name>& inputs() const { return inputs_; }
  /// A tensor for each of inputs(). Steps count from 0.
  std::vector<Tensor> feeds_for(std::int64_t step);

 private:
  void add_rows(const std::string& name, const Tensor& rows, Value input);
  void shuffle_for(std::int64_t epoch);

  std::vector<Name> inputs_;
  std::vector<Tensor> rows_, fixed_;
  std::int64_t example_count_ = 0, batch_size_, per_epoch_ = 0;
  bool needs_whole_batches_ = false;
  std::optional<std::uint32_t> seed_;
  std::vector<std::int64_t> order_;
  std::int64_t ordered_epoch_ = -1;
};

}  // namespace sluice
