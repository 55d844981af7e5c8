#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include <sluice/error.h>

#include "options/model_options.h"
#include "terminal/escaping.h"
#include "verbs/verb.h"

namespace sluice::cli {
namespace {

std::string read_prefix(const Arguments& arguments) {
  std::string prefix = arguments.one_or("--name", "grad");
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("._-/").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (prefix.empty() || std::isalnum(static_cast<unsigned char>(prefix[0])) == 0 ||
      !std::ranges::all_of(prefix, is_allowed)) {
    throw UsageError("--name must be a letter or digit, then any of those or . _ - /, but is '" +
                     prefix + "'");
  }
  return prefix;
}

void grad(const Arguments& arguments, Console& console) {
  arguments.require({"--of", "--wrt", "-o"});
  const DerivativeOptions options{
      .prefix = read_prefix(arguments),
      .use_optionals = !arguments.has("--no-optionals"),
      .ignore_missing_gradients = arguments.has("--ignore-missing-gradients")};
  try {
    Session::name_derivatives(arguments.all("--wrt"), options.prefix);
  } catch (const Error& clash) {
    throw UsageError(clash.problem());  // Bad usage is reported before any file is read.
  }
  const Session session = open_session(arguments);
  const std::string& of = arguments.one("--of");
  const auto [graph, derivatives] = session.differentiate(of, arguments.all("--wrt"), options);
  say_how_to_start(graph);
  std::string names;
  for (const auto& [source, name, is_connected] : derivatives) {
    names += name + "\n";
    if (is_connected) continue;
    warn(fmt::format("no gradient leads from '{}' to '{}', so '{}' is zeros.",
                     session.output(of).name(), session.input(source).name(), name));
  }
  console.deliver(printable(names), {graph_to_write(graph, arguments.one("-o"))});
}

}  // namespace

Verb grad_verb() {
  return {
      .name = "grad",
      .summary = "Add the derivatives of one value with respect to others",
      .options = model_options(
          {{"--of", "Y", "The value to differentiate; summed if it is not a scalar"},
           {"--wrt", "X", "A float tensor or a variable; its gradient is named PREFIX/X",
            Option::repeated},
           {"--name", "PREFIX", "What the gradients' names start with; by default, grad"},
           {"--no-optionals", "", "Have If and Case save values as they are, for XLA"},
           {"--ignore-missing-gradients", "",
            "Go without the custom gradients that the file lacks"},
           {"-o", "OUT", "The GraphDef to write; text if it ends in .pbtxt"}}),
      .examples = {"sluice grad model.pb --of loss --wrt weights --wrt bias -o slopes.pb",
                   "sluice grad slopes.pb --of grad/bias --wrt bias --name second -o curves.pb"},
      .perform = grad};
}

}  // namespace sluice::cli
