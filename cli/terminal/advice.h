#pragma once

#include <sluice/error.h>

namespace sluice::cli {

/// The library says what to do in words that suit any caller. This adds the options that do it.
Error with_options_named(const Error& failure);

}  // namespace sluice::cli
