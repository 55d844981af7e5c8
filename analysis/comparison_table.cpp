#include <algorithm>
#include <functional>
#include <ostream>

#include <fmt/core.h>

#include <sluice/compare.h>

namespace sluice {
namespace {

using Row = std::vector<std::string>;

std::vector<Row> rows_of(const Comparison& comparison) {
  using Column = Comparison::Column;
  std::vector<Row> rows;
  const auto add_row = [&](std::string label,
                           const std::function<std::string(const Column&)>& cell) {
    Row& row = rows.emplace_back(Row{std::move(label)});
    for (const Column& column : comparison.columns) row.push_back(cell(column));
  };
  const auto add_count = [&](const char* label, auto member) {
    add_row(label, [&](const Column& column) { return std::to_string(column.*member); });
  };
  add_row("", &Column::title);
  add_count("nodes", &Column::nodes);
  add_count("functions", &Column::functions);
  add_count("frames", &Column::frames);
  add_count("iterations", &Column::iterations);
  add_count("live tokens", &Column::live_tokens);
  add_count("dead tokens", &Column::dead_tokens);
  add_count("most iterations in flight", &Column::most_in_flight);
  add_count("values stored", &Column::stored_values);
  add_count("peak memory, bytes", &Column::peak_memory);
  add_row("time, ms",
          [](const Column& column) { return fmt::format("{:.3f}", column.seconds * 1e3); });
  for (std::size_t i = 0; i < comparison.tensors.size(); ++i) {
    add_row("difference in " + comparison.tensors[i],
            [&](const Column& column) { return fmt::format("{:.2g}", column.differences[i]); });
    rows.back()[1] = "-";
  }
  return rows;
}

std::string worst_difference_in(const Comparison& comparison) {
  double worst = 0;
  std::size_t tensor = 0;
  for (const Comparison::Column& column : comparison.columns) {
    const auto largest = std::ranges::max_element(column.differences);
    if (largest == column.differences.end() || *largest <= worst) continue;
    worst = *largest;
    tensor = largest - column.differences.begin();
  }
  if (worst == 0) return comparison.disagreement ? "" : " There is no difference at all.";
  return fmt::format(" The worst difference is {:.2g}, in '{}'.", worst,
                     comparison.tensors[tensor]);
}

std::string verdict_of(const Comparison& comparison) {
  const std::size_t count = comparison.tensors.size();
  const std::string verdict =
      comparison.disagreement
          ? fmt::format("The columns disagree: {}.", *comparison.disagreement)
          : fmt::format("The columns agree on {} tensor{}.", count, count == 1 ? "" : "s");
  return verdict + worst_difference_in(comparison);
}

}  // namespace

std::string to_string(const Comparison& comparison) {
  const std::vector<Row> rows = rows_of(comparison);
  std::vector<std::size_t> widths(rows[0].size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    text += fmt::format("{:<{}}", row[0], widths[0]);
    for (std::size_t i = 1; i < row.size(); ++i)
      text += fmt::format("   {:>{}}", row[i], widths[i]);
    text += '\n';
  }
  if (!comparison.columns.empty()) {
    for (const std::string& side : comparison.columns[0].never_entered)
      text += "No trial entered " + side + ".\n";
  }
  return text + verdict_of(comparison) + '\n';
}

std::ostream& operator<<(std::ostream& out, const Comparison& comparison) {
  return out << to_string(comparison);
}

}  // namespace sluice
