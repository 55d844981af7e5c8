#include <cstdio>
#include <new>

#include <sluice/error.h>

#include "output/output_files.h"
#include "terminal/advice.h"
#include "terminal/escaping.h"
#include "verbs/verb.h"

namespace sluice::cli {
namespace {

int complain(const std::string& message, int status) {
  say(printable(message));
  return status;
}

int perform_command(int argc, const char* const* argv, Console& console) {
  const std::vector<Verb> verbs = {run_verb(),     inspect_verb(), grad_verb(),    train_verb(),
                                   convert_verb(), extract_verb(), compare_verb(), bench_verb(),
                                   draw_verb(),    view_verb()};
  try {
    if (auto invocation = parse_command_line(argc, argv, verbs)) {
      prepare_outputs(invocation->arguments, console);
      invocation->verb->perform(invocation->arguments, console);
    }
    return 0;
  } catch (const UsageError& failure) {
    std::string help = "sluice --help";
    for (const Verb& verb : verbs) {
      if (argc > 1 && verb.name == argv[1]) help = "sluice " + verb.name + " --help";
    }
    return complain(std::string(failure.what()) + ".\n  See `" + help + "`.", exit_usage);
  } catch (const Error& failure) {
    if (failure.kind() == Error::Kind::stopped) console.exit_as_interrupted();
    throw with_options_named(failure);
  }
}

}  // namespace
}  // namespace sluice::cli

int main(int argc, char** argv) {
  using namespace sluice::cli;
  try {
    Console console;
    return perform_command(argc, argv, console);
  } catch (const std::bad_alloc&) {
    return complain("the system has no more memory to give.", exit_failure);
  } catch (const std::exception& failure) {
    return complain(failure.what(), exit_failure);
  }
}
