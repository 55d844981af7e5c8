#pragma once

#include <string_view>

namespace sluice {

/// Reports on standard error something that is probably a mistake, but that a working program could
/// rely on, and so cannot be an Error. Control characters in the message are escaped.
void warn(std::string_view message);

}  // namespace sluice
