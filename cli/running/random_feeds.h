#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sluice/session.h>

#include "options/arguments.h"
#include "running/memory_quota.h"

namespace sluice::cli {

/// What --random-feeds, --shape, --size and --range ask for.
class RandomFeeds {
 public:
  /// Nothing without --random-feeds. Throws UsageError if an option is malformed.
  static std::optional<RandomFeeds> asked_by(const Arguments& arguments);

  /// Those that have a --shape or a --range, and so get a value even if they are not placeholders.
  std::vector<Value> named_values(const Session& session) const;

  /// It depends only on the options, the trial, and the value's name, type and shape.
  Tensor draw(const Session& session, Value value, std::uint32_t trial, MemoryQuota& memory) const;

 private:
  struct Range {
    double low = 0, high = 1;
  };

  static Range read_range(const char* option, const std::string& word);
  Shape shape_for(const Session& session, Value value, std::uint32_t seed) const;

  std::uint32_t seed_ = 0;
  std::vector<std::pair<std::string, Shape>> shapes_;
  std::vector<std::pair<std::string, Range>> ranges_;
  std::optional<Range> size_;
};

}  // namespace sluice::cli
