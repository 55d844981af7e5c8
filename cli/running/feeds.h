#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <sluice/error.h>
#include <sluice/session.h>

#include "options/arguments.h"
#include "running/random_feeds.h"

namespace sluice::cli {

/// A copy of the Error that names the node of `value`.
Error blame(Value value, const Error& failure);

/// Reads a literal, a .npy file or an array of a .npz file, as a feed for `value`, which the user
/// calls `name`.
Feed read_feed(Value value, const std::string& name, const std::string& word);

/// The arrays of every use of an option that takes FILE.npz or NAME=FILE.
Arrays read_arrays(const Arguments& arguments, const std::string& option);

/// What --feed, --example and --random-feeds ask for.
class FeedRequest {
 public:
  /// Throws UsageError if one of them is malformed.
  explicit FeedRequest(const Arguments& arguments);

  std::vector<Feed> given_feeds(const Session& session) const;

  /// With --random-feeds, adds a random value for each name that has a --shape, and for each
  /// placeholder that the run still lacks. They may hold `max_memory` bytes in all.
  void add_random_feeds(const Session& session, const std::vector<Fetch>& fetches,
                        const Dependencies& targets, std::size_t max_memory, std::uint32_t trial,
                        std::vector<Feed>& feeds) const;

 private:
  std::vector<Assignment> given_;
  Pairs examples_;
  std::optional<RandomFeeds> random_;
};

}  // namespace sluice::cli
