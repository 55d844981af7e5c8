#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include <sluice/sluice.h>

#include "checks.h"

namespace sluice::testing {

/// A name that would be markup in HTML, and would end a string in DOT or JSON.
inline const std::string hostile_name = "</script><b>\"x";

inline Graph graph_from(const std::string& listing) {
  return decode_graph(listing, standard_ops());
}

/// Squares `x` until it reaches 100, giving `y`.
inline Graph squaring_loop() {
  return graph_from(R"(
      x: float64[] = Placeholder()
      start = Enter(x) {frame_name = "grow"}
      p = Merge(start, next)
      limit: float64 = Const(^p) {value = 100}
      small = Less(p, limit)
      route = Switch(p, small)
      squared = Square(route:1)
      next = NextIteration(squared)
      y = Exit(route:0))");
}

using Json = nlohmann::json;

/// What viewer/page/model/data.js describes.
inline Json data_in(const std::string& page) {
  const std::string opening = "id=\"data\">";
  const std::size_t start = page.find(opening) + opening.size();
  return Json::parse(page.substr(start, page.find("</script>", start) - start));
}
inline Json data_in(const Recording& page) { return data_in(page.text); }

inline int count_of(std::string_view part, std::string_view text) {
  int count = 0;
  for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

}  // namespace sluice::testing
