#include "running/steps.h"

#include <algorithm>

#include <fmt/core.h>

#include <sluice/error.h>

#include "running/feeds.h"

namespace sluice::cli {
namespace {

Shape shape_of_row(const Tensor& rows) {
  return Shape(std::span(rows.shape().begin() + 1, rows.shape().end()));
}

Tensor row_of(const Tensor& rows, std::int64_t index) {
  return rows.view(index * (rows.size() / rows.shape()[0]), shape_of_row(rows));
}

Tensor read_stream(const std::string& file, Value input) {
  try {
    const Tensor rows = load_npy(file);
    if (rows.rank() == 0 || rows.shape()[0] == 0) {
      throw Error(fmt::format("'{}' is {}, which has no rows to stream", file, describe(rows)))
          .with_fix("give it a first axis, with a row for each step");
    }
    return input.dtype() == DType::unknown ? rows : rows.converted(input.dtype());
  } catch (const Error& failure) {
    throw blame(input, failure);
  }
}

}  // namespace

Steps::Steps(const Arguments& arguments) {
  if (arguments.has("--steps")) {
    count_ = read_integer("--steps", arguments.one("--steps"), 1, INT64_MAX);
  }
  files_ = read_pairs(arguments, "--stream", "NAME=FILE.npy");
}

std::vector<Feed> Steps::open_streams(const Session& session) {
  const bool is_given = count_.has_value();
  std::vector<Feed> feeds;
  for (const auto& [name, file] : files_) {
    const Value input = session.input(name);
    const Tensor& stream = streams_.emplace_back(read_stream(file, input));
    const std::int64_t rows = stream.shape()[0];
    if (!count_) count_ = rows;
    if (is_given ? rows < count() : rows != count()) {
      throw Error(fmt::format("'{}' has {} rows, but there are {} steps", file, rows, count()))
          .with_fix("give each stream a row for every step, or take fewer with --steps");
    }
    feeds.push_back({input, row_of(stream, 0)});
  }
  return feeds;
}

void Steps::advance(std::int64_t step, std::vector<Tensor>& feeds) const {
  for (std::size_t i = 0; i < streams_.size(); ++i) feeds[i] = row_of(streams_[i], step);
}

void stack_result(const Tensor& result, std::int64_t step, std::int64_t count, MemoryQuota& memory,
                  Tensor& stacked) {
  if (step == 0) {
    Shape shape = {count};
    for (const std::int64_t size : result.shape()) shape.push_back(size);
    if (!is_plain(result.dtype()) && result.dtype() != DType::string) {
      throw Error(fmt::format("values of type {} cannot be stacked", to_string(result.dtype())));
    }
    memory.take("the stacked results", result.dtype(), shape);
    stacked = Tensor::zeros(result.dtype(), shape);
  } else if (result.shape() != shape_of_row(stacked)) {
    throw Error(fmt::format("it gave {}, which cannot be stacked on the first step's {}",
                            describe(result), to_string(shape_of_row(stacked))))
        .with_fix("fetch something whose shape stays the same");
  }
  if (result.dtype() == DType::string) {
    std::copy_n(result.values<std::string>().begin(), result.size(),
                stacked.mutable_values<std::string>().begin() + step * result.size());
    return;
  }
  const std::size_t bytes = result.size() * size_of(result.dtype());
  std::copy_n(static_cast<const char*>(result.data()), bytes,
              static_cast<char*>(stacked.mutable_data()) + step * bytes);
}

}  // namespace sluice::cli
