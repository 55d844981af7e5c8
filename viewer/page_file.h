#pragma once

#include <string>

namespace sluice {

/// The files of page/ as one HTML file, around the members of the JSON object that
/// page/model/data.js describes.
std::string page_file(const std::string& title, const std::string& members);

}  // namespace sluice
