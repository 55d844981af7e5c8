#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sluice/error.h>
#include <sluice/session.h>

#include "options/arguments.h"

namespace sluice::cli {

/// A copy of the Error that names the node of `value`.
Error blame(Value value, const Error& failure);

/// Reads a literal or a .npy file, as a feed for `value`.
Feed read_feed(Value value, const std::string& word);

/// What --feed, --example, --random-feeds and --shape ask for.
class FeedRequest {
 public:
  /// Throws UsageError if one of them is malformed.
  explicit FeedRequest(const Arguments& arguments);

  std::vector<Feed> given_feeds(const Session& session) const;

  /// With --random-feeds, adds a random value for each name that has a --shape, and for each
  /// placeholder that the run still lacks. They may hold `max_memory` bytes in all.
  void add_random_feeds(const Session& session, const std::vector<Fetch>& fetches,
                        const Dependencies& targets, std::size_t max_memory,
                        std::vector<Feed>& feeds) const;

 private:
  Pairs given_, examples_;
  std::vector<std::pair<std::string, Shape>> shapes_;
  std::optional<std::uint32_t> seed_;
};

}  // namespace sluice::cli
