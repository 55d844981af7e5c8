#pragma once

/// A verb's options, the arguments that the user gave them, and parsers for those. Each parser
/// throws UsageError, which names `option`.

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/graph.h>

namespace sluice::cli {

/// A mistake in the command line itself, for which the exit status is 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Option {
  enum Times { once, repeated, optional };

  /// "--feed"; a name without dashes is that of a positional argument, which is required
  /// unless it is `optional`.
  std::string name;
  /// What follows it, as "NAME=VALUE"; empty for a switch.
  std::string value;
  std::string help;
  Times times = once;
};

/// What the user gave each of a verb's options, by the option's name.
class Arguments {
 public:
  explicit Arguments(std::string verb) : verb_(std::move(verb)) {}

  const std::string& verb() const { return verb_; }
  void set(const std::string& option, std::vector<std::string> values) {
    values_[option] = std::move(values);
  }

  /// Empty if the option was not given, or the verb has no such option.
  const std::vector<std::string>& all(const std::string& option) const {
    static const std::vector<std::string> none;
    return values_.contains(option) ? values_.at(option) : none;
  }
  bool has(const std::string& option) const { return !all(option).empty(); }
  const std::string& one(const std::string& option) const { return all(option).at(0); }
  std::string one_or(const std::string& option, const std::string& otherwise) const {
    return has(option) ? one(option) : otherwise;
  }
  /// Throws UsageError unless each of these options was given.
  void require(const std::vector<std::string>& options) const {
    for (const std::string& option : options) {
      if (!has(option)) throw UsageError(option + " is required");
    }
  }

 private:
  std::string verb_;
  std::map<std::string, std::vector<std::string>> values_;
};

[[noreturn]] void reject_word(std::string_view option, std::string_view word,
                              std::string_view wanted);

std::int64_t read_integer(std::string_view option, std::string_view word, std::int64_t least,
                          std::int64_t most);
/// A positive number.
double read_seconds(std::string_view option, std::string_view word);
/// A finite number that is not negative.
double read_tolerance(std::string_view option, std::string_view word);
/// "1000000", "256M", "1.5GiB": the suffixes are powers of 1024.
std::size_t read_size(std::string_view option, std::string_view word);
/// "2,3", "2x3" or "[2, 3]"; nothing, or "[]", for a scalar.
Shape read_sizes(std::string_view option, std::string_view word);
/// The position of the word among the choices.
std::size_t read_choice(std::string_view option, std::string_view word,
                        const std::vector<std::string_view>& choices);

/// "NAME=VALUE", or just "NAME".
struct Assignment {
  std::string name;
  std::optional<std::string> value;
};
Assignment read_assignment(std::string_view option, std::string_view word);
/// Every use of an option that takes "NAME=VALUE". `form` is how the option's help spells that.
using Pairs = std::vector<std::pair<std::string, std::string>>;
Pairs read_pairs(const Arguments& arguments, const std::string& option, std::string_view form);

struct Fetch {
  /// As the user wrote it.
  std::string name;
  /// Empty if the value is to be printed.
  std::string file;
  Value value = {};
};
/// The argument of --fetch, and that of --save.
Fetch read_fetch(const std::string& word);
/// Tells whether a word names an archive of arrays.
inline bool is_npz(std::string_view word) {
  return word.ends_with(".npz") || word.ends_with(".NPZ");
}
std::string read_save_prefix(const std::string& word);

}  // namespace sluice::cli
