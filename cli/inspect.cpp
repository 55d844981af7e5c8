#include <algorithm>

#include <fmt/core.h>

#include <sluice/registry.h>
#include <sluice/summary.h>

#include "job.h"
#include "json.h"
#include "words.h"

namespace sluice::cli {
namespace {

/// Longer lists are cut short in text; JSON has them whole.
constexpr std::size_t most_lines = 40;
constexpr std::size_t line_width = 100;

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// The option that gives a value to an input of the sample run, if --random-feeds alone will not.
std::string feed_option(Value input) {
  const bool is_placeholder = input.node().op() == "Placeholder";
  const PartialShape& shape = input.shape();
  const std::string name = input.name() + "=";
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

/// A command that runs as much of the graph as can be; empty if none of it can.
std::string sample_command(const std::string& path, const Graph& graph, const Summary& summary) {
  if (summary.sample_fetches.empty()) return "";
  std::string command = "sluice run " + shell_quoted(path.starts_with('-') ? "./" + path : path);
  if (!summary.variables.empty() && graph.find("init") != nullptr) command += " --init init";
  if (!summary.sample_feeds.empty()) command += " --random-feeds 0";
  for (const Value input : summary.sample_feeds) command += feed_option(input);
  if (summary.sample_fetches == summary.outputs && summary.outputs.size() > 3) return command;
  for (const Value output : summary.sample_fetches) {
    command += " --fetch " + shell_quoted(output.name());
  }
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

std::vector<std::string> value_lines(const std::vector<Value>& values) {
  std::vector<std::string> lines;
  for (const Value value : values) {
    const ValueType type = declared_type(value);
    const bool has_default = value.node().op() == "PlaceholderWithDefault";
    lines.push_back(fmt::format("{}: {}{}{}", value.name(), to_string(type.dtype),
                                to_string(type.shape), has_default ? ", optional" : ""));
  }
  return lines;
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
  std::stable_sort(ops.begin(), ops.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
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

std::string summary_text(const std::string& path, const Summary& summary,
                         const std::string& command) {
  std::string text = fmt::format("{}: {}", path, counted(summary.node_count, "node"));
  if (summary.function_count > 0) text += ", " + counted(summary.function_count, "function");
  text += "\n" + section("Inputs", value_lines(summary.inputs));
  text += section("Outputs", value_lines(summary.outputs));
  text += section("Variables", value_lines(summary.variables));
  text += section("Loops and branches", region_lines(summary));
  text += section("Ops", op_lines(summary.op_counts));
  text += section("Unsupported ops", op_lines(summary.unsupported_op_counts));
  if (summary.fault) text += section("Fault", {summary.fault->what()});
  if (!command.empty()) {
    text += section(summary.unsupported_op_counts.empty() ? "To run it"
                                                          : "To run it without the unsupported ops",
                    {command});
  }
  return text;
}

void inspect(const Arguments& arguments, Console& console) {
  const std::string& path = arguments.one("GRAPH");
  const Graph graph = load_graph(path, standard_ops());
  if (arguments.has("--nodes") && !arguments.has("--json")) {
    return console.deliver(list_nodes(graph));
  }
  const Summary summary = summarize(graph);
  const std::string command = sample_command(path, graph, summary);
  const auto listing = arguments.has("--nodes") ? std::optional(list_nodes(graph)) : std::nullopt;
  console.deliver(arguments.has("--json") ? summary_json(summary, command, listing)
                                          : printable(summary_text(path, summary, command)));
}

}  // namespace

Verb inspect_verb() {
  return {.name = "inspect",
          .summary = "Describe a graph's inputs, outputs, loops and ops, and how to run it",
          .options = {graph_option(),
                      {"--nodes", "", "List the graph and its functions, a node to a line"},
                      {"--json", "", "Print JSON"}},
          .examples = {"sluice inspect model.pb", "sluice inspect model.pb --nodes | grep Switch"},
          .perform = inspect};
}

}  // namespace sluice::cli
