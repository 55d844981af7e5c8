#include <algorithm>
#include <cctype>
#include <limits>

#include <fmt/core.h>

#include <sluice/error.h>
#include <sluice/summary.h>

#include "options/model_options.h"
#include "output/graph_output.h"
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

/// Each is "N", or "LOOP=N".
void read_snapshots(const Arguments& arguments, DerivativeOptions& options) {
  for (const std::string& given : arguments.all("--snapshots")) {
    const std::size_t equals = given.rfind('=');
    const bool is_for_all = equals == std::string::npos;
    const std::string loop = is_for_all ? "" : given.substr(0, equals);
    if (is_for_all ? options.snapshots > 0 : options.loop_snapshots.contains(loop))
      throw UsageError("--snapshots is given more than once for the same loops");
    (is_for_all ? options.snapshots : options.loop_snapshots[loop]) =
        static_cast<int>(read_integer("--snapshots", given.substr(equals + 1), is_for_all ? 1 : 0,
                                      std::numeric_limits<int>::max()));
  }
}

DerivativeOptions read_derivative_options(const Arguments& arguments) {
  DerivativeOptions options{.prefix = read_prefix(arguments),
                            .use_optionals = !arguments.has("--no-optionals"),
                            .ignore_missing_gradients = arguments.has("--ignore-missing-gradients"),
                            .jacobian = arguments.has("--jacobian")};
  read_snapshots(arguments, options);
  if (!arguments.has("--forward")) return options;
  if (arguments.has("--snapshots"))
    throw UsageError("--snapshots has no use with --forward, which keeps no history");
  options.mode = DerivativeMode::forward;
  return options;
}

/// Says what the loops keep, and which sources are not connected. Returns the names to print.
std::string report(const Session& session, const std::string& of, const Graph& graph,
                   const std::vector<Session::Derivative>& derivatives) {
  std::string names;
  for (const auto& [source, name, is_connected] : derivatives) {
    names += name + "\n";
    if (is_connected) continue;
    warn(fmt::format("no gradient leads from '{}' to '{}', so '{}' is {}.",
                     session.output(of).name(), session.input(source).name(), name,
                     graph.node(name).op() == "Placeholder" ? "not used" : "zeros"));
  }
  for (const LoopMemory& memory : loop_memory(graph))
    say(printable("the loop " + to_string(memory) + "."));
  return printable(names);
}

void grad(const Arguments& arguments, Console& console) {
  arguments.require({"--of", "--wrt", "-o"});
  const DerivativeOptions options = read_derivative_options(arguments);
  const std::vector<std::string>& wrt = arguments.all("--wrt");
  try {
    Session::name_derivatives(wrt, options.prefix);
  } catch (const Error& clash) {
    throw UsageError(clash.problem());  // It is a mistake in the command line itself.
  }

  const Session session = open_session(arguments);
  const std::string& of = arguments.one("--of");
  if (arguments.has("--saved-model")) {
    const auto [model, derivatives] = session.differentiated_model(of, wrt, options);
    return deliver(model, arguments, console, report(session, of, model.graph(), derivatives));
  }
  const auto [graph, derivatives] = session.differentiate(of, wrt, options);
  deliver(graph, arguments, console, report(session, of, graph, derivatives));
}

}  // namespace

Verb grad_verb() {
  return {.name = "grad",
          .summary = "Add the derivatives of one value with respect to others",
          .options = graph_writing_options(
              {{"--of", "Y", "The value to differentiate; summed if it is not a scalar"},
               {"--wrt", "X", "A float tensor or a variable; its gradient is named PREFIX/X",
                Option::repeated},
               {"--snapshots", "[LOOP=]N",
                "Have each loop, or this one, keep N states and not every trip", Option::repeated},
               {"--forward", "", "Feed each X's tangent as PREFIX/X, and get Y's as PREFIX/Y"},
               {"--jacobian", "", "Do not sum Y: give PREFIX/X the axes of Y and then those of X"},
               {"--name", "PREFIX", "What the gradients' names start with; by default, grad"},
               {"--no-optionals", "", "Have If and Case save values as they are, for XLA"},
               {"--ignore-missing-gradients", "",
                "Go without the custom gradients that the file lacks"}}),
          .examples = {"sluice grad model.pb --of loss --wrt weights --wrt bias -o slopes.pb",
                       "sluice grad slopes.pb --of grad/bias --wrt bias --name second -o curves.pb",
                       "sluice grad solver.pb --of error --wrt rate --snapshots 1000 -o slopes.pb"},
          .perform = grad};
}

}  // namespace sluice::cli
