#pragma once

/// A verb is a file with one function that describes it. To add one, declare that function here and
/// list it in main.cpp.

#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "console.h"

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

  const std::vector<std::string>& all(const std::string& option) const {
    return values_.at(option);
  }
  /// Likewise, for an option that not every verb has.
  std::vector<std::string> all_if_declared(const std::string& option) const {
    return values_.contains(option) ? all(option) : std::vector<std::string>();
  }
  bool has(const std::string& option) const { return !all(option).empty(); }
  const std::string& one(const std::string& option) const { return all(option).at(0); }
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

struct Verb {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  /// Whole commands, for --help.
  std::vector<std::string> examples;
  /// Does the work, and reports failure by throwing.
  void (*perform)(const Arguments& arguments, Console& console);
};

Verb run_verb();
Verb inspect_verb();
Verb grad_verb();
Verb convert_verb();
Verb extract_verb();
Verb compare_verb();
Verb bench_verb();
Verb draw_verb();
Verb view_verb();

struct Invocation {
  const Verb* verb;
  Arguments arguments;
};

/// Gives nothing if --help or --version has been answered. Throws UsageError.
std::optional<Invocation> parse_command_line(int argc, const char* const* argv,
                                             const std::vector<Verb>& verbs);

}  // namespace sluice::cli
