#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sluice/error.h>
#include <sluice/executor.h>

#include "source.h"
#include "verb.h"

namespace sluice::cli {

/// The Error, placed at the node that gives a value.
Error blame(Value value, const Error& failure);

/// A NAME and its VALUE, as the user wrote them.
using GivenValue = std::pair<std::string, std::string>;
/// Throws UsageError if a use of the option is not NAME=VALUE.
std::vector<GivenValue> read_given_values(const Arguments& arguments, const std::string& option);
/// Reads each VALUE, as the type of the value that it replaces.
std::vector<Feed> feeds_of(const std::vector<GivenValue>& given, const Source& source);

/// What --feed, --random-feeds and --shape ask for.
class FeedRequest {
 public:
  /// Throws UsageError if one of them is malformed.
  explicit FeedRequest(const Arguments& arguments);

  std::vector<Feed> given_feeds(const Source& source) const { return feeds_of(given_, source); }

  bool wants_random_feeds() const { return seed_.has_value(); }
  /// Adds a random value for each name that has a --shape, and for each placeholder that the run
  /// would still lack. Together they may hold `max_memory` bytes, or the default if that is 0.
  void add_random_feeds(const Source& source, const std::vector<Value>& fetches,
                        const Dependencies& targets, std::size_t max_memory,
                        std::vector<Feed>& feeds) const;

 private:
  std::vector<GivenValue> given_;
  std::vector<std::pair<std::string, Shape>> shapes_;
  std::optional<std::uint32_t> seed_;
};

}  // namespace sluice::cli
