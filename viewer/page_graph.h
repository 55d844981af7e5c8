#pragma once

#include <span>
#include <string>

#include "viewer/scene.h"

namespace sluice {

/// The members `boxes`, `nodes` and `fetches` of the page's data, which page/data.js describes.
std::string graph_members(const Graph& graph, const Scene& scene, std::span<const Value> fetches);

}  // namespace sluice
