#include <algorithm>

#include <sluice/compare.h>
#include <sluice/error.h>

#include "job.h"
#include "json.h"
#include "words.h"

namespace sluice::cli {
namespace {

/// The options of `run` that make no sense here.
const std::vector<std::string> options_left_out = {"--steps", "--stream", "--save", "--mpi"};

/// The run that the command line asks of GRAPH.
RunSpec run_of(const Job& job, const Arguments& arguments) {
  const Source& source = job.source();
  RunSpec run{source.graph(), job.feeds()};
  for (const Fetch& fetch : job.fetches()) run.fetches.emplace_back(fetch.value);
  for (const Dependency& target : job.targets()) run.targets.emplace_back(target.node());
  if (arguments.has("--of")) run.of = source.output(arguments.one("--of"));
  for (const std::string& name : arguments.all("--wrt")) run.wrt.emplace_back(source.input(name));
  return run;
}

void add_start(const Source& source, const Arguments& arguments, RunSpec& run) {
  if (source.has_restored_variables()) run.state = &source.model().variables();
  run.initialisers.clear();
  if (const Node* own = source.model().initialiser()) run.initialisers.emplace_back(*own);
  for (const std::string& name : arguments.all("--init")) {
    run.initialisers.emplace_back(source.node(name));
  }
}

/// The same run, of OTHER. A value that both signatures name alike need not be the same node.
RunSpec run_of_other(const RunSpec& first, const Source& source, const Source& other,
                     const std::string& signature_key) {
  const Model::Signature& signature = other.model().signatures().contains(signature_key)
                                          ? other.model().signature(signature_key)
                                          : other.signature();
  using Ports = std::map<std::string, std::string>;
  const auto translate = [&](Name& name, Ports Model::Signature::*ports) {
    for (const auto& [key, value] : source.signature().*ports) {
      if (source.graph().value(value) != source.graph().value(name.text())) continue;
      const auto twin = (signature.*ports).find(key);
      if (twin == (signature.*ports).end()) continue;
      name = twin->second;
      return;
    }
  };
  RunSpec run{other.graph(), first.feeds, first.fetches, first.targets, {},
              first.of,      first.wrt,   first.state};
  for (Feed& feed : run.feeds) translate(feed.name, &Model::Signature::inputs);
  for (Name& name : run.wrt) translate(name, &Model::Signature::inputs);
  for (Name& name : run.fetches) translate(name, &Model::Signature::outputs);
  if (run.of) translate(*run.of, &Model::Signature::outputs);
  return run;
}

Comparison comparison_of(const Job& job, Arguments arguments, const CompareOptions& options) {
  RunSpec run = run_of(job, arguments);
  add_start(job.source(), arguments, run);
  if (!arguments.has("OTHER")) return compare(run, options);

  // OTHER may have been frozen, and so have no use for these. If it has variables but no values of
  // its own for them, it shares those of GRAPH.
  const std::string signature_key =
      arguments.has("--signature") ? arguments.one("--signature") : "";
  arguments.set("--checkpoint", {});
  arguments.set("--signature", {});
  const Source other(arguments, {.max_memory = options.executor.max_memory}, "OTHER");
  RunSpec second = run_of_other(run, job.source(), other, signature_key);
  add_start(other, arguments, second);
  return compare(run, second, options);
}

void compare_runs(const Arguments& given, Console& console) {
  Arguments arguments = given;
  for (const std::string& option : options_left_out) arguments.set(option, {});
  if (arguments.has("--of") || arguments.has("--wrt")) arguments.require({"--of", "--wrt"});
  for (const std::string& word : arguments.all("--fetch")) {
    if (read_assignment("--fetch", word).value) throw UsageError("compare writes no files");
  }
  CompareOptions options;
  if (arguments.has("--rtol")) options.rtol = read_tolerance("--rtol", arguments.one("--rtol"));
  if (arguments.has("--atol")) options.atol = read_tolerance("--atol", arguments.one("--atol"));

  const Job job(arguments, console);
  options.executor = job.executor_options();
  options.run = job.run_options();
  Comparison comparison = comparison_of(job, arguments, options);
  for (std::size_t i = 0; i < job.fetches().size(); ++i)
    comparison.tensors[i] = job.fetches()[i].name;
  console.deliver(arguments.has("--json") ? comparison_json(comparison)
                                          : printable(to_string(comparison)));
  if (comparison.disagreement) throw Error(*comparison.disagreement);
}

std::vector<Option> compare_options() {
  std::vector<Option> options = job_options();
  std::erase_if(options, [](const Option& option) {
    return std::count(options_left_out.begin(), options_left_out.end(), option.name) > 0;
  });
  for (Option& option : options) {
    if (option.name == "--fetch")
      option = {"--fetch", "NAME", "Compare NAME; by default, the model's outputs",
                Option::repeated};
  }
  options.insert(
      options.end(),
      {{"OTHER", "FILE", "A second model; by default, GRAPH in its other form", Option::optional},
       {"--of", "Y", "Compare the gradients of Y too"},
       {"--wrt", "X", "A float tensor or a variable to differentiate Y by", Option::repeated},
       {"--rtol", "R", "Floats may differ by A + R times their size; by default R is 1e-4"},
       {"--atol", "A", "By default 1e-6"}});
  return options;
}

}  // namespace

Verb compare_verb() {
  return {
      .name = "compare",
      .summary = "Run a graph in both forms, or two graphs, and tell whether they agree",
      .options = compare_options(),
      .examples = {"sluice compare model.pb --random-feeds 0",
                   "sluice compare loop.pb --feed x=3 --fetch y --of y --wrt x",
                   "sluice compare old.pb new.pb --feed x=image.npy --fetch scores --rtol 1e-6"},
      .perform = compare_runs};
}

}  // namespace sluice::cli
