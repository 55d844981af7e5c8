#include <algorithm>
#include <cctype>
#include <cstdio>

#include <fmt/core.h>

#include <sluice/error.h>
#include <sluice/gradients.h>
#include <sluice/ops.h>

#include "source.h"
#include "words.h"

namespace sluice::cli {
namespace {

/// A source, and the name of the node that is to give its gradient.
struct Derivative {
  std::string source;
  std::string name;
};

std::vector<Derivative> read_derivatives(const Arguments& arguments, const std::string& prefix) {
  std::vector<Derivative> derivatives;
  for (const std::string& source : arguments.all("--wrt")) {
    std::string name = fmt::format("{}/{}", prefix, source);
    std::replace(name.begin(), name.end(), ':', '_');
    const auto same = std::find_if(derivatives.begin(), derivatives.end(),
                                   [&](const Derivative& other) { return other.name == name; });
    if (same == derivatives.end()) {
      derivatives.push_back({source, name});
    } else if (same->source != source) {
      throw UsageError(fmt::format("the gradients for '{}' and '{}' would both be named '{}'",
                                   same->source, source, name));
    }
  }
  return derivatives;
}

std::string read_prefix(const Arguments& arguments) {
  std::string prefix = arguments.has("--name") ? arguments.one("--name") : "grad";
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("._-/").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (prefix.empty() || std::isalnum(static_cast<unsigned char>(prefix[0])) == 0 ||
      !std::all_of(prefix.begin(), prefix.end(), is_allowed)) {
    throw UsageError("--name must be a letter or digit, then any of those or . _ - /, but is '" +
                     prefix + "'");
  }
  return prefix;
}

/// Adds a node for each derivative, and returns the warnings.
std::string add_derivatives(Graph& graph, Value target, const std::vector<Derivative>& derivatives,
                            const GradientOptions& options) {
  std::vector<Value> sources;
  for (const Derivative& derivative : derivatives) {
    if (graph.find(derivative.name) != nullptr) {
      throw Error("the graph already has a node named '" + derivative.name + "'")
          .with_fix("choose another prefix with --name");
    }
    sources.push_back(graph.value(derivative.source));
  }
  const Gradients found = gradients({target}, sources, options);
  std::string warnings;
  for (std::size_t i = 0; i < found.size(); ++i) {
    identity(found[i] ? found[i] : gradient(target, sources[i], options), derivatives[i].name);
    if (found[i]) continue;
    warnings +=
        fmt::format("sluice: warning: no gradient leads from '{}' to '{}', so '{}' is zeros.\n",
                    target.name(), derivatives[i].source, derivatives[i].name);
  }
  return warnings;
}

void grad(const Arguments& arguments, Console& console) {
  arguments.require({"--of", "--wrt", "-o"});
  const std::string prefix = read_prefix(arguments);
  std::vector<Derivative> derivatives = read_derivatives(arguments, prefix);
  const Source model(arguments);
  const std::string target = model.output(arguments.one("--of")).name();
  Dependencies keep = {model.graph().value(target)};
  for (Derivative& derivative : derivatives) {
    const Value source = model.input(derivative.source);
    derivative.source = source.name();
    keep.emplace_back(source);
  }
  Graph graph = model.standalone(keep);
  // The nodes on the way have a prefix of their own, so that none can take a result's name.
  const std::string warnings =
      add_derivatives(graph, graph.value(target), derivatives,
                      {.name = prefix + "_ops",
                       .use_optionals = !arguments.has("--no-optionals"),
                       .ignore_missing_gradients = arguments.has("--ignore-missing-gradients")});

  std::string names;
  for (const Derivative& derivative : derivatives) names += derivative.name + "\n";
  std::fputs(printable(warnings).c_str(), stderr);
  console.deliver(printable(names), {graph_to_write(graph, arguments.one("-o"))});
}

}  // namespace

Verb grad_verb() {
  return {
      .name = "grad",
      .summary = "Add the derivatives of one value with respect to others",
      .options = source_options(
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
