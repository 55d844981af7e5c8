#pragma once

#include <cstdlib>
#include <string>

#include <sys/wait.h>

#include "checks.h"
#include "scratch.h"

namespace sluice::testing {

struct Outcome {
  int status = 0;
  std::string out, err;
};

/// A folder in which to type commands, with `sluice` on the path.
class Shell : public Scratch {
 public:
  Outcome type(const std::string& command) const {
    const Scratch streams;
    const auto script = streams.write("script", command);
    const std::string line = "cd '" + path().string() +
                             "' && PATH='" SLUICE_COMMAND_FOLDER "':\"$PATH\" sh '" +
                             script.string() + "' >'" + streams.path("out").string() + "' 2>'" +
                             streams.path("err").string() + "'";
    // NOLINTNEXTLINE(bugprone-command-processor): the tests are lines that a user types at a shell.
    const int status = std::system(line.c_str());
    return {WEXITSTATUS(status), streams.read("out"), streams.read("err")};
  }

  /// What a command prints. It must succeed, and say nothing on standard error.
  std::string output_of(const std::string& command) const {
    const Outcome outcome = type(command);
    BOOST_TEST(outcome.status == 0, command << " exited with " << outcome.status);
    BOOST_TEST(outcome.err == "");
    return outcome.out;
  }

  /// Holds if a command exits with `status`, prints nothing, and says `words` on standard error.
  Verdict refuses(const std::string& command, int status, const std::string& words) const {
    const Outcome outcome = type(command);
    Verdict verdict(outcome.status == status && outcome.out.empty() &&
                    outcome.err.find(words) != std::string::npos);
    verdict.message() << command << " exited with " << outcome.status << ": " << outcome.out
                      << outcome.err;
    return verdict;
  }
};

}  // namespace sluice::testing
