#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <unistd.h>

#include <sluice/summary.h>

#include "options/model_options.h"
#include "output/json.h"
#include "running/runner.h"
#include "terminal/escaping.h"
#include "verbs/verb.h"

namespace sluice::cli {
namespace {

/// Longer lists are cut short in text; JSON has them whole.
constexpr std::size_t most_lines = 40;
constexpr std::size_t line_width = 100;

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// The option that gives a value to an input of the sample run, if --random-feeds alone will not.
std::string feed_option(const std::string& input_name, Value input) {
  const bool is_placeholder = input.node().op() == "Placeholder";
  const PartialShape shape = declared_type(input).shape;
  const std::string name = input_name + "=";
  if (input.dtype() == DType::string && shape.rank() <= 0)
    return " --feed " + shell_quoted(name + "text");
  if (!is_plain(input.dtype()) || (!is_placeholder && !shape.has_rank())) {
    return " --feed " + shell_quoted(name + "FILE.npy");
  }
  if (is_placeholder && shape.is_complete()) return "";
  std::string sizes;
  for (const std::int64_t size : shape.sizes()) {
    sizes += fmt::format("{}{}", sizes.empty() ? "" : ",", size < 0 ? 1 : size);
  }
  return " --shape " + shell_quoted(name + (sizes.empty() ? "[]" : sizes));
}

using NamedInputs = std::vector<std::pair<std::string, Value>>;

std::string feed_options(const NamedInputs& inputs) {
  std::string options = inputs.empty() ? "" : " --random-feeds 0";
  for (const auto& [name, input] : inputs) options += feed_option(name, input);
  return options;
}

std::string path_word(const std::string& path) {
  return shell_quoted(path.starts_with('-') ? "./" + path : path);
}

/// The checkpoint that was given, or else the one that lies beside a MetaGraph; or nothing.
std::string checkpoint_option(const Arguments& arguments) {
  const std::string prefix =
      arguments.one_or("--checkpoint", checkpoint_beside(arguments.one("GRAPH")));
  return prefix.empty() ? "" : " --checkpoint " + path_word(prefix);
}

/// A command that runs a signature, or else as much of the graph as can be; empty if none can.
std::string sample_command(const Arguments& arguments, const Session& session,
                           const Summary& summary) {
  const std::string checkpoint = checkpoint_option(arguments);
  std::string command = "sluice run " + path_word(arguments.one("GRAPH")) + checkpoint;
  NamedInputs inputs;
  if (const auto& signatures = session.model().signatures(); !signatures.empty()) {
    std::string key = arguments.one_or("--signature", "");
    if (key.empty() && session.signature().outputs.empty()) key = signatures.begin()->first;
    if (!key.empty()) command += " --signature " + shell_quoted(key);
    for (const auto& [name, value] : session.model().signature(key).inputs) {
      inputs.emplace_back(name, session.graph().value(value));
    }
    return command + feed_options(inputs);
  }

  if (summary.sample_fetches.empty()) return "";
  if (checkpoint.empty()) {
    for (const Node* node : summary.initialisers) command += " --init " + node->name();
  }
  std::vector<Value> feeds = summary.sample_feeds;
  std::vector<Value> fetches = summary.sample_fetches;
  if (summary.unsupported_op_counts.empty() && !summary.fault) {
    fetches = likely_outputs(session.graph());
    feeds = missing_feeds(session.graph(), {}, fetches);
  }
  for (const Value input : feeds) inputs.emplace_back(input.name(), input);
  command += feed_options(inputs);
  if (fetches.size() > 3 && std::ranges::is_permutation(fetches, summary.outputs)) return command;
  for (const Value output : fetches) command += " --fetch " + shell_quoted(output.name());
  return command;
}

std::string section(std::string_view title, const std::vector<std::string>& lines) {
  if (lines.empty()) return "";
  std::string text = fmt::format("\n{}\n", title);
  for (std::size_t i = 0; i < std::min(lines.size(), most_lines); ++i)
    text += "  " + lines[i] + "\n";
  if (lines.size() > most_lines) {
    text += fmt::format("  and {} more, which --json lists\n", lines.size() - most_lines);
  }
  return text;
}

std::string value_text(Value value) {
  const ValueType type = declared_type(value);
  const bool has_default = value.node().op() == "PlaceholderWithDefault";
  return fmt::format("{}: {}{}{}", value.name(), to_string(type.dtype), to_string(type.shape),
                     has_default ? ", optional" : "");
}

std::vector<std::string> value_lines(const std::vector<Value>& values) {
  std::vector<std::string> lines(values.size());
  std::ranges::transform(values, lines.begin(), value_text);
  return lines;
}

std::vector<std::string> output_lines(const Graph& graph, const Summary& summary) {
  const std::vector<Value> likely = likely_outputs(graph);
  std::vector<std::string> lines = value_lines(likely);
  const auto others = std::ranges::count_if(
      summary.outputs, [&](Value sink) { return std::ranges::count(likely, sink) == 0; });
  if (others > 0)
    lines.push_back(fmt::format("and {} that nothing uses, which --json lists",
                                counted(others, "other value")));
  return lines;
}

std::string signature_sections(const Model& model) {
  std::string text;
  for (const auto& [key, signature] : model.signatures()) {
    std::vector<std::string> lines;
    for (const auto* ports : {&signature.inputs, &signature.outputs}) {
      for (const auto& [name, value] : *ports) {
        lines.push_back(fmt::format("{} {} = {}", ports == &signature.inputs ? "input " : "output",
                                    name, value_text(model.graph().value(value))));
      }
    }
    text += section("Signature " + key, lines);
  }
  return text;
}

std::vector<std::string> region_lines(const Summary& summary) {
  std::vector<std::string> lines;
  for (const Region& region : summary.regions) {
    const bool is_v1_branch = region.op == "Switch";
    lines.push_back(fmt::format("{:{}}{} {}{} ({}, {})", "", 2 * region.depth,
                                to_string(region.kind), is_v1_branch ? "on " : "", region.name,
                                is_v1_branch || region.op == "Enter" ? "v1" : region.op,
                                counted(region.node_count, "node")));
  }
  return lines;
}

/// The ops with their counts, commonest first, as many to a line as fit.
std::vector<std::string> op_lines(const std::map<std::string, std::size_t>& counts) {
  std::vector<std::pair<std::string, std::size_t>> ops(counts.begin(), counts.end());
  std::ranges::stable_sort(ops, [](const auto& a, const auto& b) { return a.second > b.second; });
  std::vector<std::string> lines;
  for (const auto& [op, count] : ops) {
    const std::string item = fmt::format("{} {}", op, count);
    if (!lines.empty()) lines.back() += ',';
    if (lines.empty() || lines.back().size() + item.size() + 4 > line_width) {
      lines.push_back(item);
    } else {
      lines.back() += " " + item;
    }
  }
  return lines;
}

std::string summary_text(const std::string& path, const Model& model, const Summary& summary,
                         const std::vector<LoopMemory>& loops, const std::string& command) {
  std::string text = fmt::format("{}: {}", path, counted(summary.node_count, "node"));
  if (summary.function_count > 0) text += ", " + counted(summary.function_count, "function");
  text += "\n" + signature_sections(model);
  if (model.signatures().empty()) {
    text += section("Inputs", value_lines(summary.inputs));
    text += section("Outputs", output_lines(model.graph(), summary));
  }
  text += section("Variables", value_lines(summary.variables));
  text += section("Loops and branches", region_lines(summary));
  std::vector<std::string> kept(loops.size());
  std::ranges::transform(loops, kept.begin(),
                         [](const LoopMemory& each) { return to_string(each); });
  text += section("What loops keep for gradients", kept);
  text += section("Ops", op_lines(summary.op_counts));
  text += section("Unsupported ops", op_lines(summary.unsupported_op_counts));
  if (summary.fault) text += section("Fault", {summary.fault->what()});
  if (!command.empty()) {
    const bool is_whole = summary.unsupported_op_counts.empty() || !model.signatures().empty();
    text += section(is_whole ? "To run it" : "To run it without the unsupported ops", {command});
  }
  return text;
}

/// The compiler works from the shapes that it sees, so this has to make the run.
void show_plan(const Arguments& arguments, Console& console) {
  const Runner runner(arguments, console);
  ExecutorOptions options = runner.executor_options();
  options.schedule = Schedule::sequential;
  options.without.push_back(Optimization::tiering);
  const Executor executor(runner.session().graph(), options);
  const PreparedRun prepared = runner.prepare(executor);
  runner.initialise(executor);
  runner.run_steps(prepared);
  const std::string listing = prepared.compiled_code();
  console.deliver(listing.empty() ? "No frame of this run can be compiled.\n" : listing);
}

/// The options of `run` that say what is to be planned.
std::vector<Option> plan_options() {
  constexpr std::array names = {"--feed",    "--example",      "--fetch", "--target",
                                "--init",    "--random-feeds", "--shape", "--size",
                                "--range",   "--threads",      "--calls", "--without",
                                "--timeout", "--max-memory"};
  std::vector<Option> options = runner_options();
  std::erase_if(options,
                [&](const Option& option) { return std::ranges::count(names, option.name) == 0; });
  return options;
}

void inspect(const Arguments& arguments, Console& console) {
  if (arguments.has("--plan")) return show_plan(arguments, console);
  for (const Option& option : plan_options()) {
    if (arguments.has(option.name)) throw UsageError(fmt::format("{} needs --plan", option.name));
  }
  const std::string& path = arguments.one("GRAPH");
  const Session session = open_session(arguments, {.restore = arguments.has("--checkpoint")});
  const Graph& graph = session.graph();
  if (arguments.has("--nodes") && !arguments.has("--json")) {
    const bool is_terminal = isatty(STDOUT_FILENO) != 0;
    return console.deliver(is_terminal ? list_nodes(graph) : list_nodes(graph, unabridged));
  }
  const Summary summary = summarize(graph);
  const std::string command = sample_command(arguments, session, summary);
  const std::vector<LoopMemory> loops = loop_memory(graph);
  const auto listing = arguments.has("--nodes") ? std::optional(list_nodes(graph)) : std::nullopt;
  console.deliver(arguments.has("--json")
                      ? summary_json(session.model(), summary, loops, command, listing)
                      : printable(summary_text(path, session.model(), summary, loops, command)));
}

}  // namespace

Verb inspect_verb() {
  std::vector<Option> options = model_options(
      {{"--nodes", "", "List the graph and its functions, a node to a line"},
       {"--json", "", "Print JSON"},
       {"--plan", "", "Make a run, with the options below, and list what is compiled for it"}});
  std::ranges::move(plan_options(), std::back_inserter(options));
  return {.name = "inspect",
          .summary = "Describe a model's inputs, outputs, loops and ops, and how to run it",
          .options = std::move(options),
          .examples = {"sluice inspect model.pb", "sluice inspect model.pb --nodes | grep Switch",
                       "sluice inspect loop.pbtxt --plan --feed n=10"},
          .perform = inspect};
}

}  // namespace sluice::cli
