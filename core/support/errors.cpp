#include "core/support/errors.h"

#include <algorithm>
#include <cctype>
#include <iostream>
#include <new>
#include <numeric>
#include <vector>

namespace sluice {
namespace {

/// The edits that turn one name into the other, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replaced = diagonal + (lower(letter) == lower(b[j]) ? 0 : 1);
      diagonal = std::exchange(row[j + 1], std::min({replaced, row[j] + 1, row[j + 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string to_string(const Tag& tag) {
  // A deep nest would bury the message, so only its two ends are shown.
  constexpr std::size_t shown = 4;
  std::string text;
  for (std::size_t i = 0; i < tag.size(); ++i) {
    if (i < shown || i + shown >= tag.size()) {
      text += fmt::format("{}frame '{}' iteration {}", i == 0 ? "" : " > ", tag[i].frame,
                          tag[i].iteration);
    } else if (i == shown) {
      text += " > ...";
    }
  }
  return text;
}

Error::Error(std::string problem, Kind kind) : kind_(kind), problem_(std::move(problem)) {
  compose();
}

Error Error::with_fix(std::string fix) const {
  Error result = *this;
  result.fix_ = std::move(fix);
  result.compose();
  return result;
}

Error Error::at_node(std::string node, std::string op) const {
  Error result = *this;
  if (!node_.empty()) return result;
  result.node_ = std::move(node);
  result.op_ = std::move(op);
  result.compose();
  return result;
}

Error Error::inside(const Tag& outer) const {
  Error result = *this;
  result.tag_.insert(result.tag_.begin(), outer.begin(), outer.end());
  result.compose();
  return result;
}

Error Error::with_problem(std::string problem) const {
  Error result = *this;
  result.problem_ = std::move(problem);
  result.cause_ = std::make_shared<const Error>(*this);
  result.compose();
  return result;
}

void Error::compose() {
  std::string place = node_.empty() ? "" : fmt::format("node '{}' ({})", node_, op_);
  if (!tag_.empty()) place += (place.empty() ? "" : ", ") + to_string(tag_);
  message_ = place.empty() ? problem_ + "." : fmt::format("{}:\n  {}.", place, problem_);
  if (!fix_.empty()) message_ += fmt::format("\n  fix: {}{}", fix_, fix_.ends_with('?') ? "" : ".");
}

Error too_deeply_nested() {
  return error("loops, branches and calls are nested more than {} deep", max_nesting)
      .with_fix("flatten the graph, or end the recursion sooner");
}

Error current_error() {
  try {
    throw;
  } catch (const Error& failure) {
    return failure;
  } catch (const std::bad_alloc&) {
    return Error("the system has no more memory to give", Error::Kind::out_of_memory);
  } catch (const std::exception& failure) {
    return Error(failure.what());
  } catch (...) {
    return Error("something other than a std::exception was thrown");
  }
}

NearestName::NearestName(std::string_view misspelt)
    : misspelt_(misspelt), best_distance_(std::min<std::size_t>(misspelt.size() / 3 + 1, 8) + 1) {}

void NearestName::consider(std::string_view name) {
  const std::size_t gap =
      std::max(name.size(), misspelt_.size()) - std::min(name.size(), misspelt_.size());
  if (gap >= best_distance_) return;
  const std::size_t distance = edit_distance(misspelt_, name);
  if (distance >= best_distance_ || distance >= name.size()) return;
  best_ = name;
  best_distance_ = distance;
}

std::string NearestName::suggestion(std::string otherwise) const {
  return best_.empty() ? std::move(otherwise) : fmt::format("did you mean '{}'?", best_);
}

std::string escape_controls(std::string_view text, std::string_view kept) {
  std::string result;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    const bool is_kept = std::iscntrl(code) == 0 || kept.find(letter) != std::string_view::npos;
    result += is_kept ? std::string(1, letter) : fmt::format("\\x{:02x}", code);
  }
  return result;
}

void warn(std::string_view message) {
  // In one piece, so that the lines of two threads do not mix.
  std::cerr << "sluice: warning: " + escape_controls(message) + '\n';
}

}  // namespace sluice
