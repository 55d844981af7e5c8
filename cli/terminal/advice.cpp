#include "terminal/advice.h"

#include <array>
#include <string>
#include <string_view>
#include <utility>

namespace sluice::cli {

Error with_options_named(const Error& failure) {
  constexpr auto options = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"restore it from a checkpoint", "--checkpoint"},
      {"and this as its checkpoint", "--checkpoint"},
      {"run its initialiser first", "--init"},
      {"raise the limit", "--max-memory"},
      {"run them as strict calls", "--calls strict"},
      {"keep snapshots instead, or more of them", "grad --snapshots"},
      {"have missing gradients ignored", "--ignore-missing-gradients"},
      {"give it as a feed", "--feed NAME=FILE.npy"},
      {"make it from JSON or text", "--example"},
      {"choose a signature", "--signature"},
      {"choose another prefix", "--name"},
      {"list the graph's nodes", "`sluice inspect --nodes`"},
      {"feed it whole to every batch", "--feed"},
      {"name the variables to train", "--variables"},
  });
  std::string fix = failure.fix();
  for (const auto& [words, option] : options) {
    if (const std::size_t at = fix.find(words); at != std::string::npos)
      fix.insert(at + words.size(), " (" + std::string(option) + ")");
  }
  return failure.with_fix(fix);
}

}  // namespace sluice::cli
