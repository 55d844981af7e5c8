#include "analysis/training/batches.h"

#include <algorithm>
#include <numeric>
#include <random>

#include <sluice/summary.h>

#include "core/support/containers.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

Tensor rows_at(const Tensor& all, std::span<const std::int64_t> indices) {
  Shape shape = all.shape();
  const std::int64_t row_size = all.size() / shape[0];
  shape[0] = std::ssize(indices);
  Tensor batch = Tensor::zeros(all.dtype(), shape);
  const auto copy = [&](const auto* from, auto* to, std::int64_t length) {
    for (const std::int64_t index : indices) to = std::copy_n(from + index * length, length, to);
  };
  if (all.dtype() == DType::string) {
    copy(all.values<std::string>().data(), batch.mutable_values<std::string>().data(), row_size);
  } else {
    copy(static_cast<const char*>(all.data()), static_cast<char*>(batch.mutable_data()),
         row_size * static_cast<std::int64_t>(size_of(all.dtype())));
  }
  return batch;
}

}  // namespace

Batches::Batches(const Examples& examples, const std::function<Value(const std::string&)>& input,
                 std::int64_t batch_size, std::optional<std::uint32_t> shuffling_seed)
    : batch_size_(batch_size), seed_(shuffling_seed) {
  constexpr std::int64_t usual_batch_size = 32;
  if (examples.rows.empty()) throw Error("there are no examples");
  for (const auto& [name, rows] : examples.rows) add_rows(name, rows, input(name));
  for (const auto& [name, tensor] : examples.fixed) {
    inputs_.emplace_back(input(name));
    fixed_.push_back(tensor);
  }
  if (batch_size_ == 0) batch_size_ = usual_batch_size;
  per_epoch_ =
      needs_whole_batches_ ? example_count_ / batch_size_ : (example_count_ - 1) / batch_size_ + 1;
  if (per_epoch_ == 0)
    throw error("there are {} examples, but a batch must have {}", example_count_, batch_size_);
}

void Batches::add_rows(const std::string& name, const Tensor& rows, Value input) try {
  if (rows.rank() == 0 || rows.shape()[0] == 0) {
    throw error("the array '{}' is {}, which has no rows", name, describe(rows))
        .with_fix("give it a row for each example, or feed it whole to every batch");
  }
  if (!rows_.empty() && rows.shape()[0] != example_count_)
    throw error("the array '{}' has {} rows, but another has {}", name, rows.shape()[0],
                example_count_);
  example_count_ = rows.shape()[0];
  // Only a placeholder refuses another shape.
  const std::int64_t required =
      input.node().op().starts_with("Placeholder") ? declared_type(input).shape[0] : -1;
  if (required > 0) {
    if (batch_size_ != 0 && batch_size_ != required)
      throw error("it takes batches of {}, not {}", required, batch_size_);
    batch_size_ = required;
    needs_whole_batches_ = true;
  }
  inputs_.emplace_back(input);
  rows_.push_back(input.dtype() == DType::unknown ? rows : rows.converted(input.dtype()));
} catch (const Error& failure) {
  throw failure.at_node(input.node().name(), input.node().op());
}

/// std::shuffle differs between libraries, and a run may be resumed on another machine.
void Batches::shuffle_for(std::int64_t epoch) {
  if (std::exchange(ordered_epoch_, epoch) == epoch) return;
  order_.resize(example_count_);
  std::iota(order_.begin(), order_.end(), 0);
  if (!seed_) return;
  std::seed_seq words = {*seed_, static_cast<std::uint32_t>(epoch)};
  std::mt19937_64 bits(words);
  for (std::size_t count = order_.size(); count > 1; --count)
    std::swap(order_[count - 1], order_[bits() % count]);
}

std::vector<Tensor> Batches::feeds_for(std::int64_t step) {
  shuffle_for(step / per_epoch_);
  const std::int64_t first = step % per_epoch_ * batch_size_;
  const auto indices =
      std::span(order_).subspan(first, std::min(batch_size_, example_count_ - first));
  std::vector<Tensor> feeds =
      map_to_vector(rows_, [&](const Tensor& all) { return rows_at(all, indices); });
  feeds.insert(feeds.end(), fixed_.begin(), fixed_.end());
  return feeds;
}

}  // namespace sluice
