/// The only file that includes CLI11, which is slow to compile.

#include <algorithm>

#include <CLI/CLI.hpp>

#include <sluice/registry.h>

#include "verbs/verb.h"

namespace sluice::cli {
namespace {

std::string examples_text(const std::vector<std::string>& examples) {
  std::string text = "Examples:";
  for (const std::string& example : examples) text += "\n  " + example;
  return text;
}

void declare_option(CLI::App& command, const Option& option) {
  if (option.value.empty()) {
    command.add_flag(option.name, option.help)->disable_flag_override();
    return;
  }
  const bool repeats = option.times == Option::repeated;
  const bool is_positional = !option.name.starts_with('-');
  command.add_option(option.name, CLI::callback_t(), option.help)
      ->option_text(is_positional ? " " : option.value + (repeats ? " ..." : ""))
      ->required(is_positional && option.times != Option::optional)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

Arguments arguments_given(const CLI::App& command, const Verb& verb) {
  Arguments arguments(verb.name);
  for (const Option& option : verb.options) {
    const auto& values =
        command.get_option(option.name.substr(0, option.name.find(',')))->results();
    if (values.size() > 1 && option.times != Option::repeated && !option.value.empty()) {
      throw UsageError(option.name + " is given more than once");
    }
    arguments.set(option.name, values);
  }
  return arguments;
}

void check_verb(const std::string& word, const std::vector<Verb>& verbs) {
  std::string names;
  for (const Verb& verb : verbs) {
    if (verb.name == word) return;
    names += (names.empty() ? "" : ", ") + verb.name;
  }
  throw UsageError((word.empty() ? "a verb is needed" : "'" + word + "' is not a verb") + ": use " +
                   "one of " + names);
}

}  // namespace

std::optional<Invocation> parse_command_line(int argc, const char* const* argv,
                                             const std::vector<Verb>& verbs) {
  if (argc < 2 || argv[1][0] != '-') check_verb(argc < 2 ? "" : argv[1], verbs);

  CLI::App app("Runs TensorFlow graphs, with loops and branches in either form.", "sluice");
  app.set_version_flag("--version", [] {
    return "sluice " SLUICE_VERSION "\ninstruction set: " + std::string(instruction_set_name());
  });
  app.require_subcommand(1);
  app.get_formatter()->label("SUBCOMMAND", "VERB");
  std::vector<std::string> examples;
  for (const Verb& verb : verbs) {
    CLI::App& command = *app.add_subcommand(verb.name, verb.summary)->group("Verbs");
    // Declaring every verb's options would add a tenth to the time of a small run.
    command.preparse_callback([&command, &verb](std::size_t /*arguments*/) {
      for (const Option& option : verb.options) declare_option(command, option);
    });
    command.footer(examples_text(verb.examples));
    examples.push_back(verb.examples.front());
  }
  app.footer(examples_text(examples) + "\n\n`sluice VERB --help` lists a verb's options.");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& answered) {
    app.exit(answered);
    return std::nullopt;
  } catch (const CLI::ParseError& failure) {
    throw UsageError(failure.what());
  }
  const CLI::App& command = *app.get_subcommands().front();
  const Verb& verb = *std::ranges::find_if(
      verbs, [&](const Verb& candidate) { return candidate.name == command.get_name(); });
  return Invocation{&verb, arguments_given(command, verb)};
}

}  // namespace sluice::cli
