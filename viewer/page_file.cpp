#include "viewer/page_file.h"

#include <string_view>

#include "viewer/scene/text.h"

namespace sluice {

std::string page_file(const std::string& title, const std::string& members) {
  std::string page =
#include "page.inc"
      ;
  const auto fill = [&](std::string_view place, const std::string& text) {
    page.replace(page.find(place), place.size(), text);
  };
  // The later place is filled first, so that no user's text is ever searched.
  fill("{{data}}", "{" + members + "}");
  fill("{{title}}", html_text(title));
  return page;
}

}  // namespace sluice
