#pragma once

/// A verb is a file with one function that describes it. To add one, declare that function here and
/// list it in main.cpp.

#include <optional>
#include <string>
#include <vector>

#include "options/arguments.h"
#include "terminal/console.h"

namespace sluice::cli {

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
Verb train_verb();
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
